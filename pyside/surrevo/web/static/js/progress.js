// Progress: draws the stored parts, and then loads those that need the model, one at a time.

import { drawCharts } from "../../figures.js";
import { requestJson } from "./requests.js";

function showError(part, error) {
  const notice = document.getElementById("part-error").content.cloneNode(true);
  notice.querySelector(".error").textContent = error.message;
  part.replaceChildren(notice);
}

/** Returns whether the later parts can be loaded too. */
async function loadPart(part) {
  try {
    const { html, hasModel } = await requestJson(part.dataset.part);
    part.innerHTML = html; // The server's templates have escaped the user's text.
    drawCharts(part);
    return hasModel;
  } catch (error) {
    showError(part, error);
    return false;
  }
}

const PENDING = "[data-part][aria-busy=true]";

drawCharts(document);
// A part can bring further parts.
for (let part = document.querySelector(PENDING); part; part = document.querySelector(PENDING)) {
  const canContinue = await loadPart(part);
  part.ariaBusy = "false";
  if (!canContinue) for (const later of document.querySelectorAll(PENDING)) later.remove();
}
