// The Setup screen: adding and removing rows, and showing the fields that apply to each.

import { getField, storeParts, updateReferences } from "./column_references.js";
import { createLevelEditor } from "./levels.js";

const form = document.getElementById("setup");
const levelSeparator = new RegExp(form.dataset.levelSeparator);
const levelLoaders = new WeakMap();

function listActiveRoles(row) {
  const [role, goal, meaning] = ["role", "goal", "meaning"].map((key) => getField(row, key)?.value);
  if (!role) return [meaning ?? goal];
  return role === "result" && goal === "target" ? [role, goal] : [role];
}

/** A field under "More" is always visible if it has a value. */
function updateVisibility(row) {
  const activeRoles = listActiveRoles(row);
  const isExpanded = row.querySelector("[data-action=expand]")?.ariaExpanded === "true";
  for (const field of row.querySelectorAll("[data-roles]")) {
    const roles = field.dataset.roles.split(" ");
    const input = field.querySelector("[name]");
    const hasValue = input && (input.type === "checkbox" ? input.checked : input.value);
    const isAdvanced = roles.includes(`more-${activeRoles[0]}`);
    field.hidden = !(
      activeRoles.some((r) => roles.includes(r)) ||
      (isAdvanced && (isExpanded || hasValue))
    );
  }
}

function initializeRow(row) {
  for (const textarea of row.querySelectorAll("[data-levels]")) {
    levelLoaders.set(textarea, createLevelEditor(textarea, levelSeparator));
  }
  updateVisibility(row);
}

/** A column that becomes a choice starts with the levels in its runs, so that typing adds one. */
function updateLevels(row, role) {
  const textarea = getField(row, "levels");
  const { observed } = row.dataset;
  if (textarea.value && textarea.value !== observed) return;
  textarea.value = role === "category" ? observed : "";
  levelLoaders.get(textarea)();
}

function moveToGroup(row, roleSelect) {
  const group = form.querySelector(`[data-group~="${roleSelect.value}"]`);
  if (group === row.parentElement) return;
  group.append(row);
  roleSelect.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function addRow({ kind, list, role }) {
  const template = document.getElementById(`${kind}-template`);
  const index = template.dataset.next++;
  const row = document.importNode(template.content.firstElementChild, true);
  for (const field of row.querySelectorAll("[name]")) field.name = field.name.replace("NEW", index);
  if (role) {
    row.dataset.location = index;
    getField(row, "role").value = role;
  }
  document.getElementById(list).append(row);
  initializeRow(row);
  updateReferences();
  row.querySelector("textarea, input:not([type=hidden])").focus();
}

/** A stored column stays in the form until the setup is saved. */
function setRemoved(row, isRemoved) {
  const section = row.closest("section");
  if (getField(row, "original")) {
    getField(row, "removed").value = isRemoved ? "on" : "";
    row.classList.toggle("is-removed", isRemoved);
    row.querySelector(`[data-action=${isRemoved ? "keep" : "remove"}]`).focus();
  } else {
    row.remove();
    section.querySelector(".add")?.focus();
  }
  updateReferences();
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

function toggleMore(row, button) {
  const isExpanded = button.ariaExpanded !== "true";
  button.ariaExpanded = String(isExpanded);
  button.textContent = isExpanded ? "Less" : "More";
  updateVisibility(row);
}

form.addEventListener("input", ({ target }) => {
  const row = target.closest(".row");
  if (target.matches(".parts input")) storeParts(row);
  if (target.matches("[name$='.role']")) updateLevels(row, target.value);
  if (target.matches(".row select")) updateVisibility(row);
  if (target.matches("[name$='.role']")) moveToGroup(row, target);
  if (target.matches("[name$='.name']")) row.ariaLabel = target.value || "A new column";
  if (target.matches("[name$='.name'], [name$='.role']")) updateReferences();
});

// A name is in a textarea only so that a long one wraps.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("[name$='.name']"))
    return;
  event.preventDefault();
  form.requestSubmit();
});

form.addEventListener("click", ({ target }) => {
  const { action } = target.dataset;
  const row = target.closest(".row");
  if (action === "add") addRow(target.dataset);
  else if (action === "expand") toggleMore(row, target);
  else if (action) setRemoved(row, action === "remove");
});

form.querySelectorAll(".row").forEach(initializeRow);
updateReferences();
form.classList.add("is-ready");
