// A spreadsheet's keys and clipboard, for a `RunGrid`. Tabulator itself moves and extends ranges.

import { formatTsv, parseTsv } from "./tsv.js";

/** `actions` has the functions `undo`, `redo`, `leave` and `warn`. */
export function bindKeyboard(grid, actions) {
  const handleKey = (event) => {
    const isHandled = grid.editor
      ? handleEditorKey(grid, event)
      : handleGridKey(grid, event, actions);
    if (isHandled) event.preventDefault();
    if (isHandled || grid.editor) event.stopPropagation();
  };
  grid.element.addEventListener("keydown", handleKey, { capture: true });

  const handleClipboard = (event) => {
    if (!grid.element.contains(document.activeElement)) return;
    const text = event.clipboardData.getData("text/plain");
    // Within the editor, only a block of cells is not plain typing.
    if (grid.editor && !(event.type === "paste" && /[\t\n]/.test(text))) return;
    event.preventDefault();
    grid.editor?.close(false);
    if (event.type === "paste") return text && pasteBlock(grid, parseTsv(text), actions.warn);
    event.clipboardData.setData("text/plain", formatTsv(listSelectedTexts(grid)));
    if (event.type === "cut") fillSelection(grid, "");
  };
  for (const type of ["copy", "cut", "paste"]) document.addEventListener(type, handleClipboard);
}

function getDirection({ key, shiftKey }) {
  return { Enter: shiftKey ? "up" : "down", Tab: shiftKey ? "left" : "right" }[key];
}

function handleEditorKey(grid, event) {
  const { editor } = grid;
  // The arrows choose among a category's levels.
  const arrows = editor.hasChoices ? {} : { ArrowUp: "up", ArrowDown: "down" };
  const direction = getDirection(event) ?? arrows[event.key];
  if (event.isComposing || (!direction && event.key !== "Escape")) return false;
  editor.close(Boolean(direction));
  if (direction) grid.move(direction);
  return true;
}

function handleGridKey(grid, event, actions) {
  const { key = "", shiftKey } = event;
  if (!grid.activeCell) return false;
  if ((event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph")) {
    const action = { z: shiftKey ? actions.redo : actions.undo, y: actions.redo }[
      key.toLowerCase()
    ];
    action?.();
    return Boolean(action);
  }
  if (getDirection(event)) grid.move(getDirection(event));
  else if (key === "Escape") actions.leave();
  else if (key === "Delete" || key === "Backspace") fillSelection(grid, "");
  else if (key === "F2") grid.openEditor();
  else {
    // The browser then types the key into the editor, in place of its selected text.
    if (key.length === 1 || key === "Dead" || key === "Process") grid.openEditor()?.input.select();
    return false;
  }
  return true;
}

function listSelectedTexts({ selection, store }) {
  return selection.runs.map((run) =>
    selection.indices.map((index) =>
      index < 0 ? store.rows.get(run).round : store.getText(run, index),
    ),
  );
}

function fillSelection({ selection, store }, text) {
  const names = selection.indices.filter((i) => i >= 0).map((i) => store.grid.columns[i].name);
  store.edit(selection.runs.flatMap((run) => names.map((name) => ({ run, name, text }))));
}

function pasteBlock(grid, block, warn) {
  if (block.length === 1 && block[0].length === 1) return fillSelection(grid, block[0][0]);
  const { rows, columns } = grid.store.grid;
  const { runs, indices } = grid.selection;
  const top = rows.findIndex((row) => row.run === runs[0]);
  const left = indices[0];
  const width = block.reduce((maximum, row) => Math.max(maximum, row.length), 0);
  if (top < 0 || top + block.length > rows.length || left + width > columns.length) {
    const size = `${block.length} × ${width}`;
    return warn(
      `Nothing was pasted: a block of ${size} cells does not fit from the selected cell.`,
    );
  }
  const drafts = block.flatMap((texts, i) =>
    texts.map((text, j) => ({ run: rows[top + i].run, name: columns[left + j]?.name, text })),
  );
  grid.store.edit(drafts.filter((draft) => draft.name !== undefined));
}
