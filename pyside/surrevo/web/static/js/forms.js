// Submits each form that has `data-submit` without leaving the page, so that an error keeps its
// values and files. With `data-guard`, leaving a changed form needs confirmation.

import { showBusy } from "./busy.js";
import { clearErrorOf, clearErrors, showError } from "./form_errors.js";
import { RequestError, requestJson } from "./requests.js";

const changedForms = new Set();

async function submitForm(form, button) {
  // A field's name can shadow a property of its form.
  const url = form.getAttribute("action") || location.href;
  form.ariaBusy = "true";
  showBusy(form.dataset.busy || "Working");
  try {
    const response = await requestJson(url, new FormData(form, button));
    changedForms.delete(form);
    if (changedForms.size) stopWaiting(form); // The user may choose to stay.
    location.assign(response.location);
  } catch (error) {
    stopWaiting(form);
    if (!(error instanceof RequestError)) throw error;
    for (const [name, value] of Object.entries(error.details.values ?? {})) {
      form.elements.namedItem(name).value = value;
    }
    showError(form, describeError(error, form), error.details.field);
  }
}

function describeError(error, form) {
  if (error.status) return error.message;
  const hasFiles = [...form.querySelectorAll("[type=file]")].some((input) => input.files.length);
  const advice = hasFiles ? " If your file has changed since you chose it, choose it again." : "";
  return `${error.message}, so nothing was saved. What you typed is still here.${advice}`;
}

function stopWaiting(form) {
  form.ariaBusy = "false";
  showBusy();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-submit]")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  clearErrors();
  submitForm(form, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  const form = target.closest("form[data-submit][data-guard]");
  if (form) changedForms.add(form);
  clearErrorOf(target);
});

document.querySelector("header nav")?.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || !event.target.closest("a")) return;
  showBusy("Working");
  // The navigation may be cancelled, which has no event.
  addEventListener("focus", () => showBusy(), { once: true });
  addEventListener("pointerdown", () => showBusy(), { once: true });
});

addEventListener("beforeunload", (event) => changedForms.size && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
