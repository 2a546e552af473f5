// An editor of a list of levels, as chips. Its value is a hidden textarea with one on each line.

import { createElement } from "./dom.js";

/**
 * `separator` matches what divides several levels that are typed or pasted together.
 * Returns a function that shows the levels in the textarea again, after a script has set its value.
 */
export function createLevelEditor(textarea, separator) {
  let levels;
  const chips = createElement("span", { className: "chips" });
  const input = createElement("input", {
    placeholder: "Add a value",
    autocomplete: "off",
  });
  const label = textarea.closest("label");
  input.id = label.htmlFor = `levels-${textarea.name}`;
  input.ariaLabel = label.querySelector("span").textContent;
  const split = (text) => text.split(/\r?\n/).flatMap((line) => line.split(separator));

  // Text that is still being typed counts too.
  function storeLevels() {
    textarea.value = [...levels, input.value].join("\n").trim();
  }

  function createChip(level) {
    const button = createElement("button", { type: "button", ariaLabel: `Remove ${level}` }, "×");
    button.addEventListener("click", () => {
      levels.delete(level);
      input.dispatchEvent(new Event("input", { bubbles: true }));
      chip.remove();
      input.focus();
    });
    const chip = createElement(
      "span",
      { className: "chip" },
      createElement("span", {}, level),
      button,
    );
    return chip;
  }

  function addLevels(text) {
    for (const level of split(text).map((part) => part.trim())) {
      if (level && !levels.has(level)) chips.append(createChip(level));
      if (level) levels.add(level);
    }
    input.value = "";
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function loadLevels() {
    levels = new Set(textarea.value.split("\n").filter(Boolean));
    input.value = "";
    chips.replaceChildren(...[...levels].map(createChip));
  }

  input.addEventListener("input", storeLevels);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    addLevels(input.value);
  });
  input.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (!/[\n\t]/.test(text)) return;
    event.preventDefault();
    addLevels(`${input.value}\n${text}`);
  });
  loadLevels();
  textarea.hidden = true;
  textarea.before(createElement("span", { className: "levels" }, chips, input));
  return loadLevels;
}
