"""From a submitted setup form to the revision that it asks for."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from surrevo.campaign.editable_setup import EditableSetup
from surrevo.campaign.setup_revision import SetupRevision
from surrevo.campaign.state import State
from surrevo.config.option_spec import ColumnRole
from surrevo.config.options import OBJECTIVE_KEYWORDS
from surrevo.config.options_diff import apply_option_changes
from surrevo.errors import InputError
from surrevo.names import make_name_key
from surrevo.web.form_error import FormError
from surrevo.web.form_notation import FormNotation
from surrevo.web.from_fields import parse_setup_form
from surrevo.web.setup_form import FormValues, clean_name, get_column_names, list_indices
from surrevo.web.to_fields import build_form_values

_ROLE_KEYWORDS = ("inputs", "settable", "nuisance", "ignore", "measured", "derived", "categories")
_KEYWORDS_BY_TOPIC = {"role": _ROLE_KEYWORDS, "word": ("words",), "blank": ("blanks",)}


def build_revision(
    state: State, values: FormValues, *, replaces_all: bool = False
) -> SetupRevision:
    """Return the stored setup with what was edited in `values`, and with its questions answered.

    Args:
        replaces_all: Also drop what the form does not show, such as a step for a result.

    Raises:
        FormError: If a name is missing or duplicated, or a field cannot be parsed.
    """
    _check_names(values)
    setup, notation = EditableSetup.from_state(state), FormNotation.from_state(state)
    entries = enumerate(setup.options.get("leave_out", ()))
    exclusions = [entry for index, entry in entries if not values.get(f"exclusion{index}.removed")]
    previous = setup.options | {"leave_out": exclusions}
    edited = parse_setup_form(_fill_mixture_ranges(state, values), previous, notation)
    shown = {}
    with suppress(InputError):  # The stored options are invalid, so all of them are replaced.
        shown = parse_setup_form(build_form_values(state), setup.options, notation)

    names = get_column_names(values)
    new_names = {name: clean_name(values[f"{index}.name"]) for index, name in names.items()}
    renamed = {old: new for old, new in new_names.items() if new != clean_name(old)}
    removed = [
        values[f"{index}.original"]
        for index in list_indices(values, "", "original")
        if values.get(f"{index}.removed")
    ]

    confirmed = _list_confirmed_keywords(setup, shown, edited)
    if replaces_all or not shown:
        confirmed.update(setup.options, _ROLE_KEYWORDS)
    if any(shown.get(keyword) != edited.get(keyword) for keyword in OBJECTIVE_KEYWORDS):
        confirmed.add("results")  # It may also list a column that had a goal.
    if renamed:  # Roles are also inferred from headings.
        confirmed.update(_ROLE_KEYWORDS)
    options = apply_option_changes(setup.options, shown, edited, confirmed)
    if not (renamed or removed or replaces_all):
        # Keeps the spelling, such as a column's prefix, of each option that is unchanged.
        options |= {k: state.options[k] for k, v in setup.options.items() if options.get(k) == v}
    earlier = {name: values.get(f"{index}.earlier", "").strip() for index, name in names.items()}
    columns = sorted(names.values(), key=lambda name: name not in edited.get("inputs", ()))
    return SetupRevision(options, columns, renamed, removed, earlier)


def _list_confirmed_keywords(
    setup: EditableSetup, shown: Mapping[str, Any], edited: Mapping[str, Any]
) -> set[str]:
    """Roles are stored together, and with any edit, which could change the inferred ones."""
    questions = setup.draft.questions if setup.draft else ()
    confirmed = {key for question in questions for key in _KEYWORDS_BY_TOPIC[question.topic]}
    has_new_roles = any(shown.get(key) != edited.get(key) for key in _ROLE_KEYWORDS)
    if has_new_roles or (shown != edited and not setup.options.get("inputs")):
        confirmed.update(_ROLE_KEYWORDS)
    return confirmed


def _check_names(values: FormValues) -> None:
    indices = [i for i in list_indices(values, "", "name") if not values.get(f"{i}.removed")]
    used = {make_name_key(name): name for i in indices if (name := values.get(f"{i}.original"))}
    for index in indices:
        name, original = clean_name(values[f"{index}.name"]), values.get(f"{index}.original", "")
        if not name and (original or _has_entries(values, index)):
            raise FormError("give this column a name", f"{index}.name")
        if not name or (original and make_name_key(name) == make_name_key(original)):
            continue
        if (key := make_name_key(name)) in used:
            message = f"there is a column {used[key]!r} already; choose another name"
            raise FormError(message, f"{index}.name")
        used[key] = name


def _has_entries(values: FormValues, index: int) -> bool:
    """The role and the goal always have a value."""
    prefix = f"{index}."
    fields = {name for name in values if name.startswith(prefix)}
    return any(values[name].strip() for name in fields - {f"{prefix}role", f"{prefix}goal"})


def _fill_mixture_ranges(state: State, values: FormValues) -> FormValues:
    """Return `values`, in which a part with no runs and no limits goes from 0 to the total."""
    filled = dict(values)
    for mixture in list_indices(values, "mixture", "total"):
        total = values[f"mixture{mixture}.total"].strip()
        for index in values.get(f"mixture{mixture}.parts", "").split():
            has_limits = any(values.get(f"{index}.{field}") for field in ("levels", "fixed"))
            is_number = values.get(f"{index}.role") == ColumnRole.NUMBER
            if is_number and not has_limits and values.get(f"{index}.original") not in state.ranges:
                zero = "0%" if total.endswith("%") else "0"
                filled[f"{index}.low"] = filled.get(f"{index}.low", "").strip() or zero
                filled[f"{index}.high"] = filled.get(f"{index}.high", "").strip() or total
    return filled
