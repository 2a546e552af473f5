// The input over a cell that is being edited. It is outside the cell, which Tabulator may redraw.

import { createElement } from "../dom.js";

export class CellEditor {
  #grid;
  #base;
  #initialValue;

  /** Opens on `run` and the column at `index`, and becomes `grid.editor`. */
  constructor(grid, run, index) {
    const { name, title, values, isText } = grid.store.grid.columns[index];
    Object.assign(this, { run, name, hasChoices: values.length > 0 });
    this.#grid = grid;
    this.#base = grid.store.track(run);
    this.#initialValue = grid.store.getText(run, index).replaceAll("\n", " ");
    this.input = createElement("input", {
      value: this.#initialValue,
      className: isText ? "" : "numeric",
      autocomplete: "off",
      ariaLabel: `${title} of run ${run}`,
    });
    this.input.setAttribute("list", "cell-values");
    const options = values.map((value) => createElement("option", { value }));
    const list = createElement("datalist", { id: "cell-values" }, ...options);
    this.element = createElement("div", { className: "cell-editor" }, this.input, list);
    grid.element.append(this.element);
    grid.editor = this;
    this.updatePosition();
    this.input.focus({ preventScroll: true });
    // Switching to another window does not end the edit.
    this.input.addEventListener("blur", () => document.hasFocus() && this.close(true));
  }

  updatePosition() {
    const cell = this.#grid.findCell(this.run, this.name)?.getElement();
    if (!cell?.isConnected) return;
    const { left, top, width, height } = cell.getBoundingClientRect();
    const origin = this.#grid.element.getBoundingClientRect();
    const box = { left: left - origin.left - 1, top: top - origin.top - 1, width, height };
    for (const [property, pixels] of Object.entries(box))
      this.element.style[property] = `${pixels}px`;
  }

  close(shouldSave) {
    const { store } = this.#grid;
    if (this.#grid.editor !== this) return;
    this.#grid.editor = null;
    if (document.activeElement === this.input) this.#grid.focus();
    this.element.remove();
    const text = this.input.value;
    const hasChanged = text !== this.#initialValue || store.getDraft(this.run, this.name)?.error;
    if (shouldSave && hasChanged) store.edit([{ ...this.#base, name: this.name, text }]);
  }
}
