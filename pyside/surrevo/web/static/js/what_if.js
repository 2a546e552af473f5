// What if: sends each change of a control to the server, and shows the profile that it returns.

import { ContourMap } from "./contour_map.js";
import { createElement, readJsonElement } from "./dom.js";
import { ProfileRows } from "./profile_rows.js";
import { requestJson } from "./requests.js";

const { signature, decimal, starts, urls } = readJsonElement("what-if-data");
const [profiler, startSelect, addButton, errorMessage, addedNotice] = [
  "profiler",
  "start",
  "add-run",
  "input-error",
  "added-run",
].map((id) => document.getElementById(id));
const controls = [...profiler.querySelectorAll(".profiler-input")].map((element) => ({
  field: element.querySelector(".field"),
  slider: element.querySelector("[type=range]"),
  option: element.querySelector(".current-option"),
}));

/** The settings whose profile is shown. */
let settings = starts[0];
/** Successive changes of one input all start here, so that a mixture's rounding cannot add up. */
let origin = { index: -1, settings };
/** The actions that await the server, in order. */
const queue = [];
/** The field with text that was typed, and not yet sent. */
let editedField = null;

const post = (url, body) => requestJson(url, { signature, settings, ...body });
const rows = new ProfileRows(profiler, decimal);
const map = document.getElementById("map") && new ContourMap((b) => post(urls.map, b), decimal);

function showControls(profile) {
  for (const [index, { field, slider, option }] of controls.entries()) {
    const text = profile.settings[index];
    if (queue.slice(1).some((action) => action.change?.index === index)) continue;
    if (field !== editedField && field.value !== text) {
      const isSelected = field === document.activeElement && field.selectionEnd > 0;
      field.value = text;
      if (isSelected) field.select();
    }
    slider.value = Math.round(profile.positions[index] * slider.max);
    slider.ariaValueText = text;
    option?.replaceChildren(createElement("bdi", {}, text));
  }
}

function showNotes({ isAllowed, warnings, remarks }) {
  const [tone, textContent] = !isAllowed
    ? ["bad", "Breaks a rule"]
    : warnings.length
      ? ["unsure", "Far from every run"]
      : ["good", "Within your limits"];
  const tag = { className: `tag ${tone}`, textContent, title: warnings.join("\n") };
  Object.assign(document.getElementById("support"), tag);
  profiler.classList.toggle("violating", !isAllowed);
  document
    .getElementById("point-notes")
    .replaceChildren(
      ...warnings.map((text) => createElement("p", { className: "warning" }, text)),
      ...remarks.map((text) => createElement("p", { className: "remark" }, text)),
    );
}

/** Shows `error`, or clears it. The profile is dimmed, since it is not that of the controls. */
function showError(error, field) {
  for (const control of controls) control.field.ariaInvalid = String(control.field === field);
  errorMessage.hidden = !error;
  errorMessage.textContent = error?.message ?? "";
  if (error?.details?.isStale)
    errorMessage.append(". ", createElement("a", { href: "" }, "Reload"));
  profiler.classList.toggle("outdated", Boolean(error));
  addButton.disabled = Boolean(error);
}

async function updateProfile({ change, start }) {
  if (start) origin = { index: -1, settings: start };
  else if (change.index !== origin.index) origin = { index: change.index, settings };
  const profile = await post(urls.profile, { settings: origin.settings, change });
  settings = profile.settings;
  const startIndex = starts.findIndex((each) => each.every((text, i) => text === settings[i]));
  if (!start) startSelect.selectedIndex = startIndex < 0 ? starts.length : startIndex;
  addedNotice.hidden = true;
  showError(null);
  showControls(profile);
  showNotes(profile);
  rows.show(profile.rows);
  map?.scheduleUpdate();
}

async function addRun() {
  if (addButton.disabled) return;
  addButton.disabled = true;
  const { run } = await post(urls.run);
  addedNotice.firstChild.textContent = `Added as run ${run}.`;
  addedNotice.hidden = false;
  addedNotice.scrollIntoView({ block: "nearest" });
}

/** Sends one request at a time. A waiting change gives way to a newer one of the same input. */
async function enqueue(action) {
  const isSameInput = action.change && queue.at(-1)?.change?.index === action.change.index;
  if (queue.length > 1 && isSameInput) queue.pop();
  if (queue.push(action) > 1) return;
  profiler.ariaBusy = "true";
  for (; queue.length; queue.shift()) {
    const [next] = queue;
    try {
      await (next.isAddition ? addRun() : updateProfile(next));
    } catch (error) {
      const isRefused = error.status === 422 && !error.details.isStale;
      showError(error, isRefused ? controls[next.change?.index]?.field : undefined);
    }
  }
  profiler.ariaBusy = "false";
}

for (const [index, { field, slider }] of controls.entries()) {
  slider.addEventListener("input", () =>
    enqueue({ change: { index, position: slider.value / slider.max } }),
  );
  field.addEventListener("input", () => {
    editedField = field;
  });
  field.addEventListener("blur", () => {
    editedField = null;
  });
  field.addEventListener("change", () => {
    editedField = null;
    enqueue({ change: { index, text: field.value } });
  });
}
startSelect.addEventListener("change", () => enqueue({ start: starts[startSelect.selectedIndex] }));
addButton.addEventListener("click", () => enqueue({ isAddition: true }));
startSelect.selectedIndex = 0;
enqueue({ start: starts[0] });
