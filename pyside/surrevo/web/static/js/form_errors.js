// Showing the server's error at the field that it names.

import { createElement } from "./dom.js";

const ERROR_ID = "form-error";

export function clearErrors() {
  document.getElementById(ERROR_ID)?.remove();
  for (const control of document.querySelectorAll(`[aria-describedby=${ERROR_ID}]`)) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

export function clearErrorOf(control) {
  if (control.getAttribute("aria-describedby") === ERROR_ID) clearErrors();
}

/** `field` is a control's name, or the `data-location` of a part of the form. */
export function showError(form, text, field = "") {
  const sentence = text.startsWith("surrevo") ? text : text[0].toUpperCase() + text.slice(1);
  const properties = { id: ERROR_ID, className: "error", role: "alert", tabIndex: -1 };
  const message = createElement("p", properties, sentence);
  const named = form.querySelector(`[name="${CSS.escape(field)}"]`);
  const wrapper = named?.closest("label, fieldset");
  const part =
    named?.closest(".row") ?? form.querySelector(`[data-location="${CSS.escape(field)}"]`);
  if (part) part.append(message);
  else if (wrapper) wrapper.after(message);
  else form.querySelector(".bar, button.main, button").before(message);

  const control = wrapper?.querySelector("input:not([type=hidden]), select") ?? named;
  if (wrapper) wrapper.hidden = false;
  const details = message.closest("details");
  if (details) details.open = true;
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", ERROR_ID);
  (control?.checkVisibility() ? control : message).focus({ preventScroll: true });
  message.scrollIntoView({ block: "center" });
}
