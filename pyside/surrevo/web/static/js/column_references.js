// The controls that refer to columns by index: a mixture's parts, and the result of a word.

import { createElement } from "./dom.js";

export function getField(row, suffix) {
  return row.querySelector(`[name$=".${suffix}"]`);
}

/** Returns `[index, name]` of each named column that has `role` and is not removed. */
function listColumns(role) {
  return [...document.querySelectorAll(".column:not(.is-removed)")]
    .filter((row) => getField(row, "role").value === role && getField(row, "name").value.trim())
    .map((row) => [row.dataset.location, getField(row, "name").value]);
}

function updateParts(mixture) {
  const field = getField(mixture, "parts");
  const list = mixture.querySelector(".parts div");
  const selected = field.value.split(" ");
  const labels = listColumns("number").map(([value, name]) => {
    const checked = selected.includes(value);
    return createElement(
      "label",
      {},
      createElement("input", { type: "checkbox", value, checked }),
      name,
    );
  });
  list.replaceChildren(...(labels.length ? labels : ["Name its inputs above first."]));
}

export function storeParts(mixture) {
  const boxes = mixture.querySelectorAll(".parts :checked");
  getField(mixture, "parts").value = [...boxes].map((box) => box.value).join(" ");
}

function updateResults(select) {
  const selected = select.selectedOptions[0];
  const options = [["", "Every result"], ...listColumns("result")].map(
    ([i, n]) => new Option(n, i),
  );
  if (!options.some((option) => option.value === selected.value)) options.push(selected);
  select.replaceChildren(...options);
  select.value = selected.value;
}

export function updateReferences() {
  document.querySelectorAll(".mixture").forEach(updateParts);
  document.querySelectorAll(".word [name$='.column']").forEach(updateResults);
}
