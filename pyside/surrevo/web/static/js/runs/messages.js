// The texts around the grid: the heading, the state of saving, and warnings.

import { createElement } from "../dom.js";
import { formatTsv } from "./tsv.js";

const MAX_LISTED_COUNT = 50;

export function createMessage(className, text, ...buttons) {
  const role = className === "error" ? "alert" : null;
  const sentence = text
    .replace(/^(?!surrevo|runs\.csv|setup\.toml)./, (letter) => letter.toUpperCase())
    .replace(/[^.?!]$/, "$&.");
  return createElement("p", { className, role }, sentence, ...buttons);
}

export function renderHeading({ grid, url }) {
  document.querySelector("h1").textContent = grid.heading;
  document.getElementById("verdict").textContent = grid.verdict ?? "";
  const planButton = document.querySelector("#plan button");
  if (!planButton.disabled) planButton.textContent = `Plan round ${grid.lastRound + 1}`;
  planButton.classList.toggle("main", !grid.openRuns.length);
  Object.assign(document.getElementById("print-link"), {
    hidden: !grid.lastRound,
    href: `${url}round/${grid.lastRound}`,
    textContent: `Print round ${grid.lastRound}`,
  });
  for (const [action, label] of Object.entries({ undo: "Undo", redo: "Redo" })) {
    const reversal = grid[action];
    Object.assign(document.querySelector(`[data-action=${action}]`), {
      disabled: !reversal,
      textContent: reversal ? `${label} ${reversal.description}` : label,
      title: reversal ? `It ${reversal.effects.slice(0, 6).join("; ")}` : "",
    });
  }
}

export function renderSaveStatus(store) {
  const unsentCount = store.unsentDrafts.length;
  const unsavedCount = store.drafts.size - (store.failure ? 0 : unsentCount);
  const status = document.getElementById("save-status");
  status.classList.toggle("unsaved", unsavedCount > 0);
  status.textContent = unsentCount ? "Saving…" : "All saved";
  if (unsavedCount)
    status.textContent = `${unsavedCount} cell${unsavedCount > 1 ? "s" : ""} not saved`;
}

/** Returns the messages that follow from the store's state. `dismiss` keeps the stored values. */
export function listStoreMessages(store, dismiss) {
  const messages = [];
  if (store.failure && store.unsentDrafts.length) {
    const cause =
      store.failure.status === 403 ? "surrevo has a new address" : store.failure.message;
    const text =
      `${cause}, so your last edits are not saved. They stay here, and saving is retried. If ` +
      "surrevo was started again, download them, and choose Upload results in its new tab";
    const button = createButton("Download the edits", () => downloadDrafts(store));
    messages.push(createMessage("error", text, button));
  }
  const refused = store.refusedDrafts;
  for (const draft of refused.slice(0, MAX_LISTED_COUNT)) {
    const text = `Run ${draft.run}, ${draft.name} is not saved: ${draft.error}`;
    messages.push(
      createMessage(
        "error",
        text,
        createButton("Discard", () => store.discard([draft])),
      ),
    );
  }
  if (refused.length > 1) {
    messages[messages.length - Math.min(refused.length, MAX_LISTED_COUNT)].append(
      createButton(`Discard all ${refused.length}`, () => store.discard(refused)),
    );
  }
  const { warnings, hasIssues } = store.grid;
  if (hasIssues) {
    const text =
      "Some cells of runs.csv are not used. Type the right values, or keep the stored ones";
    messages.push(createMessage("warning", text, createButton("Keep the stored values", dismiss)));
  }
  const listed = warnings.slice(0, MAX_LISTED_COUNT);
  if (warnings.length > listed.length)
    listed.push(`${warnings.length - listed.length} more warnings`);
  return [...messages, ...listed.map((text) => createMessage("warning", text))];
}

function createButton(label, onclick) {
  return createElement("button", { type: "button", onclick }, label);
}

function downloadDrafts({ drafts }) {
  const names = [...new Set(drafts.values().map((draft) => draft.name))];
  const rows = [...Map.groupBy(drafts.values(), (draft) => draft.run)].map(([run, own]) => [
    run,
    ...names.map((name) => own.find((draft) => draft.name === name)?.text ?? ""),
  ]);
  const blob = new Blob([`\ufeff${formatTsv([["run", ...names], ...rows])}\n`]);
  createElement("a", { href: URL.createObjectURL(blob), download: "unsaved edits.tsv" }).click();
}
