"""The Setup screen."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import render_template, request, url_for

from surrevo.campaign.campaign import Campaign
from surrevo.campaign.editable_setup import EditableSetup
from surrevo.campaign.setup_revision import SetupRevision
from surrevo.errors import InputError, StaleWrite
from surrevo.web import setup_form
from surrevo.web.blueprint import open_campaign, pages, redirect_form
from surrevo.web.column_samples import sample_columns
from surrevo.web.error_display import format_error, locate_error
from surrevo.web.form_error import FormError
from surrevo.web.form_notation import LEVEL_SEPARATOR, FormNotation
from surrevo.web.from_fields import parse_objective_form
from surrevo.web.library import prefetch_suggestions
from surrevo.web.setup_submission import build_revision
from surrevo.web.to_fields import build_form_values, list_observed_levels

_SETUP_CHANGES = ("changing the setup", "renaming '", 'renaming "', "removing '", 'removing "')
"""How the descriptions of this screen's changes start."""


@pages.get("/c/<name>/setup", endpoint="setup")
def show_setup() -> Any:
    campaign = open_campaign()
    state, undo = campaign.state, campaign.preview_undo()
    setup, values = EditableSetup.from_state(state), build_form_values(state)
    needs_goal = state.runs.has_values and not state.modelled_outcomes and not setup.malformed
    questions = setup.draft.questions if setup.draft else ()
    if not setup.columns:
        for index, role in enumerate(("number", "number", "result")):
            values |= {f"{index}.name": "", f"{index}.role": role, f"{index}.goal": "maximize"}
    return render_template(
        "goal.html" if needs_goal and "full" not in request.args else "setup.html",
        state=state,
        setup=setup,
        setup_error=setup.error and format_error(setup.error),
        values=values,
        observed_levels={name: list_observed_levels(state, name, {}) for name in state.levels},
        samples=sample_columns(state),
        notation=FormNotation.from_state(state),
        column_questions={q.subject: q for q in questions if q.topic != "word"},
        word_questions={q.subject: q for q in questions if q.topic == "word"},
        undo=undo if undo and undo.description.startswith(_SETUP_CHANGES) else None,
        level_separator=LEVEL_SEPARATOR,
        form=setup_form,
        Path=Path,
    )


@pages.post("/c/<name>/setup", endpoint="save_setup")
def save_setup() -> Any:
    campaign, values = open_campaign(), request.form.to_dict()
    try:
        url = _save_objectives(campaign) if "objective_form" in values else _save_setup(campaign)
    except FormError:
        raise
    except StaleWrite as error:
        message = f"{error.message}. Save again to replace those changes with what you see here."
        raise FormError(message, "", {"setup_version": campaign.state.setup_version}) from error
    except InputError as error:
        field = locate_error(error, values, FormNotation.from_state(campaign.state))
        raise FormError(format_error(error), field) from error
    prefetch_suggestions(campaign)
    return redirect_form(url)


@pages.post("/c/<name>/setup/undo", endpoint="undo_setup")
def undo_setup() -> Any:
    open_campaign().undo(expected_version=request.form.get("version", "?"))
    return redirect_form(url_for(".setup"))


def _save_objectives(campaign: Campaign) -> str:
    options = EditableSetup.from_state(campaign.state).options | parse_objective_form(request.form)
    campaign.replace_setup(options, request.form.get("setup_version", "?"))
    return url_for(".setup")


def _save_setup(campaign: Campaign) -> str:
    """Return the next URL: Setup again if there is a question to answer or a change to undo."""
    try:
        revision = _revise_setup(campaign, replaces_all=False)
    except InputError:  # The cause may be a stored entry that no field shows.
        revision = _revise_setup(campaign, replaces_all=True)
    draft = EditableSetup.from_state(campaign.state).draft
    if revision.renamed or revision.removed or (draft and draft.questions):
        return url_for(".setup", saved=1)
    return url_for(".runs")


def _revise_setup(campaign: Campaign, *, replaces_all: bool) -> SetupRevision:
    revision = build_revision(campaign.state, request.form.to_dict(), replaces_all=replaces_all)
    revision = replace(revision, options=_apply_uploads(campaign, revision.options))
    campaign.revise_setup(revision, request.form.get("setup_version", "?"))
    return revision


def _apply_uploads(campaign: Campaign, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` with the request's uploads added and its removed files omitted.

    A request contains no paths, so it cannot refer to a file outside the campaign's directory.
    """

    def save_uploads(field_name: str) -> list[Path]:
        paths = []
        for upload in request.files.getlist(field_name):
            if upload.filename:
                upload.seek(0)
                paths.append(campaign.directory.store_file(upload.filename, upload.read()))
        return paths

    removed = request.form.getlist("remove")
    files: dict[str, Any] = {}
    for field in setup_form.list_setup_fields():
        if field.option.kind.is_source:
            retained = [p for key, p in field.list_files(options).items() if key not in removed]
            paths = [*retained, *save_uploads(field.spec.name)]
            files[field.keyword] = paths[-1] if paths and not field.allows_multiple_files else paths
    files["properties"] = {
        name: table
        for name, table in options.get("properties", {}).items()
        if f"properties {name}" not in removed
    }
    for index, name in setup_form.get_column_names(request.form).items():
        if paths := save_uploads(f"{index}.properties"):
            files["properties"][name] = paths[-1]
    emptied = {key for key, value in files.items() if not value and options.get(key) != value}
    return {key: value for key, value in {**options, **files}.items() if key not in emptied}
