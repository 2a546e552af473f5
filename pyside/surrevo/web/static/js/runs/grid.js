// The Tabulator grid of a `RunStore`.

import { TabulatorFull as Tabulator } from "../../vendor/tabulator_esm.min.js";
import { createElement } from "../dom.js";
import { buildRow, computeWidth, formatCell, formatRound, formatRow, formatRun } from "./cells.js";
import { CellEditor } from "./editor.js";

const ROW_HEIGHT = 34;
const LEADING_COLUMN_COUNT = 2;

export class RunGrid {
  /** The open `CellEditor`, or null. */
  editor = null;
  #bestRuns = new Set();
  #isBuilt = false;
  #rendering = Promise.resolve();
  #layoutSignature;

  constructor(element, store) {
    Object.assign(this, { element, store });
    this.#layoutSignature = this.#computeLayoutSignature();
    this.table = new Tabulator(element, {
      data: this.#buildRows(),
      columns: this.#buildColumns(),
      columnDefaults: { headerSort: false, resizable: false },
      index: "run",
      height: "100%",
      layout: "fitDataStretch",
      rowHeight: ROW_HEIGHT,
      rowFormatter: formatRow,
      placeholder: "No runs yet. Plan the first round, or add a run of your own.",
      selectableRange: 1,
      selectableRangeColumns: true,
      selectableRangeRows: true,
      selectableRangeAutoFocus: false,
      keybindings: { scrollToStart: false, scrollToEnd: false },
    });
    this.table.on("cellDblClick", () => this.openEditor());
    for (const type of ["scrollVertical", "scrollHorizontal"]) {
      this.table.on(type, () => this.editor?.updatePosition());
    }
    this.ready = new Promise((resolve) => this.table.on("tableBuilt", resolve)).then(() => {
      this.#isBuilt = true;
      // A new message makes the grid shorter.
      new ResizeObserver(() => requestAnimationFrame(() => this.#revealSelection())).observe(
        element,
      );
      return this.render();
    });
  }

  /** The selection: `runs`, and column `indices` with -1 for a column that cannot be edited. */
  get selection() {
    const [range] = this.table.getRanges();
    if (!range || !this.table.getDataCount()) return { runs: [], indices: [] };
    const columns = range.getColumns().filter((column) => column.getField() !== "run");
    return {
      runs: range.getRows().map((row) => row.getIndex()),
      indices: columns.map((column) => column.getDefinition().formatterParams?.index ?? -1),
    };
  }

  get activeCell() {
    return this.table.modules.selectRange.getActiveCell()?.getComponent();
  }

  findCell(run, name) {
    const index = this.store.grid.columns.findIndex((column) => column.name === name);
    const row = this.table.getRows().find((each) => each.getIndex() === run);
    return index < 0 ? undefined : row?.getCells()[index + LEADING_COLUMN_COUNT];
  }

  /** Returns an editor on the active cell, or null if that cannot be edited. */
  openEditor() {
    const cell = this.activeCell;
    const index = cell?.getColumn().getDefinition().formatterParams?.index;
    if (index === undefined || this.editor) return null;
    this.#revealSelection();
    return new CellEditor(this, cell.getRow().getIndex(), index);
  }

  setBestRuns(runs) {
    this.#bestRuns = new Set(runs);
    return this.render();
  }

  /** Moves the selection by one cell: "up", "down", "left" or "right". */
  move(direction) {
    this.table.modules.selectRange.navigate(false, false, direction);
  }

  async select(run, index) {
    await this.#rendering;
    const row = this.table.getRow(run);
    if (!row || this.editor) return;
    await this.table.scrollToRow(row, "center", false).catch(() => {});
    const cell = row.getCells()[index + LEADING_COLUMN_COUNT];
    this.table.getRanges()[0].setBounds(cell, cell);
    this.focus();
    this.#revealSelection();
  }

  focus() {
    this.element.querySelector(".tabulator-tableholder").focus({ preventScroll: true });
  }

  /** Shows the store's current state. */
  render() {
    this.#rendering = this.#rendering.then(() => this.#isBuilt && this.#update());
    return this.#rendering;
  }

  #revealSelection() {
    const cell = this.element.contains(document.activeElement) && this.activeCell;
    if (!cell) return;
    const { selectRange } = this.table.modules;
    const row = cell.getRow();
    if (!row.getElement().isConnected) row.scrollTo("center");
    selectRange.autoScroll(null, row.getElement(), cell.getColumn().getElement());
    this.editor?.updatePosition();
  }

  async #update() {
    const rows = this.#buildRows();
    const signature = this.#computeLayoutSignature();
    if (signature !== this.#layoutSignature) {
      await this.#replaceRows(rows, signature);
      return this.editor?.updatePosition();
    }
    this.table.getRows().forEach((row, position) => {
      const data = row.getData();
      if (data.signature === rows[position].signature) return;
      Object.assign(data, rows[position]);
      row.reformat();
    });
    this.table
      .getColumns()
      .slice(LEADING_COLUMN_COUNT)
      .forEach((column, index) => {
        const width = computeWidth(this.store.grid, index);
        if (width > column.getWidth()) column.setWidth(width);
      });
    this.editor?.updatePosition();
  }

  async #replaceRows(rows, signature) {
    const holder = this.element.querySelector(".tabulator-tableholder");
    const { scrollLeft, scrollTop } = holder;
    const { runs, indices } = this.selection;
    const hasFocus = holder.contains(document.activeElement);
    this.#layoutSignature = signature;
    this.table.clearData();
    this.table.setColumns(this.#buildColumns());
    await this.table.setData(rows);
    Object.assign(holder, { scrollLeft, scrollTop });
    if (hasFocus) this.focus();
    if (!this.store.rows.has(runs[0])) return;
    const cell = this.table.getRow(runs[0]).getCells()[indices[0] + LEADING_COLUMN_COUNT];
    if (cell) this.table.getRanges()[0].setBounds(cell, cell);
  }

  #computeLayoutSignature() {
    const { columns, rows } = this.store.grid;
    const titles = columns.map(({ title, role }) => [title, role]);
    return JSON.stringify([titles, rows.map((row) => row.run)]);
  }

  #buildRows() {
    const { rows, columns, openRuns } = this.store.grid;
    const open = new Set(openRuns);
    const statusIndex = columns.findIndex((column) => column.role === "status");
    return rows.map((row, position) =>
      buildRow(this.store, row, {
        open: open.has(row.run),
        best: this.#bestRuns.has(row.run),
        dropped: row.cells[statusIndex] === "dropped",
        "round-start": position > 0 && rows[position - 1].round !== row.round,
      }),
    );
  }

  #buildColumns() {
    const { grid } = this.store;
    const alignment = (side) => ({ hozAlign: side, headerHozAlign: side });
    return [
      {
        title: "Run",
        field: "run",
        width: 74,
        frozen: true,
        cssClass: "run",
        formatter: formatRun,
        ...alignment("right"),
      },
      {
        title: "Round",
        field: "stored.round",
        width: 118,
        cssClass: "round",
        formatter: formatRound,
      },
      ...grid.columns.map((column, index) => ({
        // Tabulator would parse a `title` as HTML, and a name as a path.
        titleFormatter: () => createElement("span", { title: column.title }, column.title),
        field: `cells.${index}.text`,
        width: computeWidth(grid, index),
        cssClass: column.role,
        formatter: formatCell,
        formatterParams: { index, column },
        ...alignment(column.isText ? "left" : "right"),
      })),
    ];
  }
}
