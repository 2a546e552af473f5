// The Runs screen: connects the store, the grid and the controls around it.

import { readJsonElement } from "../dom.js";
import { requestJson } from "../requests.js";
import { describeCell } from "./cells.js";
import { RunGrid } from "./grid.js";
import { bindKeyboard } from "./keyboard.js";
import { createMessage, listStoreMessages, renderHeading, renderSaveStatus } from "./messages.js";
import { RunStore } from "./store.js";
import { bindUpload } from "./upload.js";

const REFRESH_INTERVAL_MS = 5_000;
const BEST_RUN_DELAY_MS = 1_500;
const KEY_HINT = "Type or paste results. Enter moves down, F2 edits, and Esc leaves the grid.";

const store = new RunStore(
  document.querySelector(".runs").dataset.url,
  readJsonElement("grid-data"),
);
const grid = new RunGrid(document.getElementById("grid"), store);
const planForm = document.getElementById("plan");
let actionMessages = [];
let bestRunTimer, bestRunVersion;

function render() {
  renderHeading(store);
  renderSaveStatus(store);
  const messages = listStoreMessages(store, () => postAction("dismiss", store.grid.version));
  document.getElementById("messages").replaceChildren(...messages, ...actionMessages);
  grid.render().then(renderCellDetails);
}

function renderCellDetails() {
  const { runs, indices } = grid.selection;
  const cell =
    grid.table.getRows().length && grid.table.getRow(runs[0]).getData().cells[indices[0]];
  document.getElementById("cell-details").textContent = (cell && describeCell(cell)) || KEY_HINT;
}

function showMessages(...messages) {
  actionMessages = messages;
  render();
}

async function runAction(action) {
  try {
    showMessages();
    return await action();
  } catch (error) {
    await store.refresh();
    showMessages(createMessage("error", error.message));
  }
}

/** Without a `version`, the action applies to the campaign as it is after any pending edits. */
async function postAction(action, version) {
  const send = () => store.send(action, () => ({ version: version ?? store.grid.version }));
  if ((await runAction(send)) && action === "add") grid.select(store.grid.rows.at(-1).run, 0);
}

/** A refused edit is the last thing that was typed, and is not in the campaign's log. */
async function undoLastEdit() {
  await store.flush();
  if (store.refusedDrafts.length) store.discard(store.refusedDrafts);
  else await postAction("undo");
}

async function planRound() {
  const { count, aim } = planForm.elements;
  const { lastRound } = store.grid;
  const button = planForm.querySelector("button");
  Object.assign(button, { disabled: true, textContent: "Choosing recipes…" });
  const createBody = () => ({
    count: count.value ? Number(count.value) : null,
    aim: aim.value,
    // Saving an edit may have revealed a round that was planned elsewhere.
    version: store.grid.lastRound === lastRound ? store.grid.version : null,
  });
  const answer = await runAction(() => store.send("plan", createBody));
  button.disabled = false;
  render();
  if (answer?.redirect) location.assign(answer.redirect);
  else if (answer && !grid.element.contains(document.activeElement)) {
    selectFirstResult(store.grid.rows.find((row) => Number(row.round) > lastRound).run);
  }
}

function selectFirstResult(run) {
  const index = store.grid.columns.findIndex((column) => column.role === "result");
  return grid.select(run, index);
}

/** Finding the best run fits the models, so it waits for a pause in typing. */
function scheduleBestRuns(delay) {
  if (bestRunVersion === store.grid.version) return;
  bestRunVersion = store.grid.version;
  clearTimeout(bestRunTimer);
  bestRunTimer = setTimeout(async () => {
    const answer = await requestJson(`${store.url}runs/best`).catch(() => null);
    if (answer?.version === store.grid.version) grid.setBestRuns(answer.runs);
  }, delay);
}

store.addEventListener("change", ({ detail: answer }) => {
  const messages = [
    ...(answer?.notices ?? []).map((text) => createMessage("notice", text)),
    ...(answer?.warnings ?? []).map((text) => createMessage("warning", text)),
    ...(answer?.remarks ?? []).map((text) => createMessage("soft", text)),
  ];
  // A notice applies to one version. The warnings of a plan stay while its results are typed.
  const retained = actionMessages.filter((each) => !answer || each.matches(".warning, .soft"));
  showMessages(...(messages.length ? messages : retained));
  scheduleBestRuns(BEST_RUN_DELAY_MS);
});

planForm.addEventListener("submit", (event) => {
  event.preventDefault();
  planRound();
});

for (const button of document.querySelectorAll("[data-action]")) {
  // Pressing the button saves an open editor, after which its label would no longer apply.
  let pressedVersion;
  button.addEventListener("pointerdown", () => {
    pressedVersion = store.grid.version;
  });
  button.addEventListener("click", ({ pointerType }) => {
    postAction(button.dataset.action, pointerType ? pressedVersion : store.grid.version);
  });
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || !store.unsentDrafts.length || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  await store.flush();
  if (!store.failure) link.click();
});
addEventListener("beforeunload", (event) => {
  grid.editor?.close(true);
  if (store.unsentDrafts.length) event.preventDefault();
});
addEventListener("focus", () => store.refresh());
setInterval(() => document.hidden || store.refresh(), REFRESH_INTERVAL_MS);

bindUpload(store, runAction);
bindKeyboard(grid, {
  undo: undoLastEdit,
  redo: () => postAction("redo"),
  leave: () => planForm.elements.count.focus(),
  warn: (text) => showMessages(createMessage("error", text)),
});
grid.table.on("rangeChanged", () => queueMicrotask(renderCellDetails));

await grid.ready;
render();
await selectFirstResult(store.grid.openRuns[0] ?? store.grid.rows.at(-1)?.run);
grid.element.dataset.ready = "true";
store.flush();
scheduleBestRuns(0);
