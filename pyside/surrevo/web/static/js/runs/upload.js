// Uploading a filled-in sheet: a preview of its changes, and then recording them.

import { createElement } from "../dom.js";
import { createMessage } from "./messages.js";

/** `runAction` shows the error of a failed request. */
export function bindUpload(store, runAction) {
  const input = document.getElementById("upload");
  const dialog = document.getElementById("import-preview");
  const { force } = dialog.querySelector("form").elements;
  const confirmButton = dialog.querySelector("[value=confirm]");
  let file, version;

  const sendSheet = (fields) =>
    store.send("import", () => {
      const body = new FormData();
      body.set("sheet", file);
      if (force.checked) body.set("force", "on");
      for (const [name, value] of Object.entries(fields)) body.set(name, value);
      return body;
    });

  async function showPreview() {
    confirmButton.disabled = true;
    let content;
    try {
      const preview = await sendSheet({});
      ({ version } = preview);
      content = describePreview(preview);
      confirmButton.disabled = !preview.changeCount;
    } catch (error) {
      content = [createMessage("error", error.message)];
    }
    dialog.querySelector("h2").textContent = `Changes in ${file.name}`;
    dialog.querySelector(".import-details").replaceChildren(...content);
    dialog.returnValue = "";
    if (!dialog.open) dialog.showModal();
  }

  document.getElementById("upload-button").addEventListener("click", () => input.click());
  input.addEventListener("change", async () => {
    const [chosen] = input.files;
    if (!chosen) return;
    // A copy, so that what is recorded is what was previewed.
    file = new File([await chosen.arrayBuffer()], chosen.name);
    input.value = "";
    force.checked = false;
    showPreview();
  });
  force.addEventListener("change", showPreview);
  dialog.addEventListener("close", () => {
    if (dialog.returnValue === "confirm") runAction(() => sendSheet({ version }));
  });
}

function describePreview({ changes, changeCount, refusals, notices }) {
  const createRow = (tag, texts) =>
    createElement("tr", {}, ...texts.map((text) => createElement(tag, {}, String(text))));
  const content = [
    ...refusals.map((text) => createMessage("error", text)),
    ...notices.map((text) => createMessage("warning", text)),
  ];
  if (!changeCount) return [...content, createElement("p", {}, "There is nothing new to record.")];
  const suffix =
    changeCount > changes.length ? `, of which the first ${changes.length} follow` : "";
  const summary = `${changeCount} cell${changeCount > 1 ? "s" : ""} will change${suffix}.`;
  const table = createElement(
    "table",
    {},
    createElement("thead", {}, createRow("th", ["Run", "Column", "Now", "From the file"])),
    createElement("tbody", {}, ...changes.map((change) => createRow("td", change))),
  );
  return [...content, createElement("p", {}, summary), table];
}
