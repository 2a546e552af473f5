// The indicator of a slow request.

const UPDATE_INTERVAL_MS = 300;
let timer;

/** Shows `text` with the elapsed time, after a short delay. With no `text`, hides the indicator. */
export function showBusy(text) {
  const indicator = document.getElementById("busy");
  const startTime = Date.now();
  clearInterval(timer);
  indicator.hidden = true;
  if (!text) return;
  timer = setInterval(() => {
    const seconds = Math.floor((Date.now() - startTime) / 1000);
    indicator.querySelector("span").textContent = `${text}…${seconds > 1 ? ` ${seconds} s` : ""}`;
    indicator.hidden = false;
  }, UPDATE_INTERVAL_MS);
}
