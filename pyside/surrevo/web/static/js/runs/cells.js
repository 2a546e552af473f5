// How the grid's rows and cells look. Each row's `cells` are views that `buildRow` creates.

import { createElement } from "../dom.js";

const CHARACTER_WIDTH = 8.5;
const CELL_PADDING = 26;
const MIN_WIDTHS = { input: 80, result: 100, status: 124, note: 200, unused: 80 };
const MAX_TEXT_WIDTH = 240;
const MAX_TITLE_WIDTH = 170;
const STATUS_TAGS = { planned: "", incomplete: "unsure", failed: "bad" };

/** Returns a row's data for Tabulator. `signature` changes whenever its appearance does. */
export function buildRow(store, row, flags) {
  const cells = store.grid.columns.map(({ name }, index) => {
    const draft = store.drafts.size ? store.getDraft(row.run, name) : undefined;
    return {
      text: draft?.text ?? row.cells[index],
      isDraft: Boolean(draft),
      error: draft?.error,
      issue: row.issues?.[index],
      prediction: row.predictions?.[index],
    };
  });
  const drafts = cells.flatMap((cell, index) => (cell.isDraft ? [index, cell] : []));
  return {
    run: row.run,
    stored: row,
    flags,
    cells,
    signature: JSON.stringify([row, flags, drafts]),
  };
}

export function formatRow(row) {
  const { flags } = row.getData();
  for (const [name, isSet] of Object.entries(flags)) row.getElement().classList.toggle(name, isSet);
  row.getElement().dataset.run = row.getIndex();
}

export function formatRun(cell) {
  const { run, flags } = cell.getData();
  if (!flags.best) return String(run);
  return createElement("span", { title: "The best run" }, `★ ${run}`);
}

export function formatRound(cell) {
  const { round, purpose } = cell.getData().stored;
  const label = round === "0" ? "imported" : round;
  const hasPurpose = ["best bet", "check"].includes(purpose);
  return createElement("span", {}, hasPurpose ? `${label} · ${purpose}` : label);
}

export function formatCell(cell, { index, column }) {
  const { cells, stored } = cell.getData();
  const { text, isDraft, error, issue, prediction } = cells[index];
  const element = cell.getElement();
  const classes = { blank: !text, unsaved: isDraft && !error, refused: error, conflict: issue };
  for (const [name, value] of Object.entries(classes)) element.classList.toggle(name, !!value);
  element.ariaInvalid = error ? "true" : null;
  element.title = describeCell(cells[index]) || (text.length > 20 ? text : "");
  const content = createElement("span", {}, text.replaceAll("\n", " "));
  if (column.role === "status" && !isDraft) {
    const status = stored.isIncomplete ? "incomplete" : text;
    content.textContent = status;
    if (STATUS_TAGS[status]) content.className = `tag ${STATUS_TAGS[status]}`;
  }
  if (!prediction) return content;
  const [predicted, , isMissed] = prediction;
  const className = isMissed ? "prediction missed" : "prediction";
  return createElement("span", {}, createElement("span", { className }, `≈ ${predicted}`), content);
}

/** Returns a sentence on a cell's error, conflict or prediction, or "". */
export function describeCell({ error, issue, prediction }) {
  if (error || issue) return error ? `Not saved: ${error}.` : `Not used: ${issue}.`;
  if (!prediction) return "";
  const [predicted, interval, isMissed] = prediction;
  const suffix = isMissed ? " The result is outside that range." : "";
  return `Predicted ${predicted} when planned, with nine in ten measurements from ${interval}.${suffix}`;
}

/** Estimates a column's width from its texts, since measuring would render every row. */
export function computeWidth(grid, index) {
  const { title, role } = grid.columns[index];
  let [textLength, predictionLength] = [role === "result" ? 6 : 0, 0];
  for (const row of grid.rows) {
    textLength = Math.max(textLength, row.cells[index].length);
    const prediction = row.predictions?.[index];
    if (prediction) predictionLength = Math.max(predictionLength, prediction[0].length + 2);
  }
  const toPixels = (length) => Math.ceil(length * CHARACTER_WIDTH) + CELL_PADDING;
  return Math.max(
    MIN_WIDTHS[role],
    Math.min(toPixels(title.length), MAX_TITLE_WIDTH),
    Math.min(toPixels(textLength + predictionLength), MAX_TEXT_WIDTH),
  );
}
