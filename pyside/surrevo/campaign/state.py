"""One version of a campaign, parsed into options and trials."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any

import pandas as pd

from surrevo.advisor.api import create_optimizer
from surrevo.advisor.fitted_model import Suggestions, build_suggestions
from surrevo.advisor.inference.statuses import KnownStatuses, is_candidate_list
from surrevo.advisor.loading.sufficiency import MAX_FEATURES
from surrevo.advisor.pipeline import InferredTable
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable
from surrevo.campaign.cells import NOTE, PURPOSE, ROUND, STATUS
from surrevo.campaign.column_rules import build_column_rules, resolve_column
from surrevo.campaign.runs import Runs
from surrevo.campaign.setup_file import parse_setup
from surrevo.campaign.snapshot import Snapshot
from surrevo.config.option_spec import get_options
from surrevo.config.options import (
    DEFAULT_BATCH_SIZE,
    OBJECTIVE_KEYWORDS,
    OPTIONS,
    ReadKeywords,
    SuggestKeywords,
    select_options,
)
from surrevo.config.outcome_words import remove_compared_words
from surrevo.config.schema import to_list
from surrevo.config.tokens import find_named_columns, split_clauses
from surrevo.domain.parameter import Parameter
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.errors import TooLittleData
from surrevo.threads import limit_blas_threads


@dataclass(frozen=True, eq=False)
class State:
    """A `snapshot` of the campaign in the directory `path`, parsed. It caches its suggestions.

    Attributes:
        version: The token of the change that stored `snapshot`, or "" if it is not stored.
    """

    path: Path
    snapshot: Snapshot
    version: str = ""
    _suggestions: dict[str, Suggestions] = field(default_factory=dict, repr=False)
    _suggestions_lock: RLock = field(default_factory=RLock, repr=False)

    @cached_property
    def setup_version(self) -> str:
        return hashlib.sha256(self.snapshot.setup.encode()).hexdigest()[:20]

    @cached_property
    def options(self) -> Mapping[str, Any]:
        return frozendict(parse_setup(self.snapshot.setup, self.path))

    @cached_property
    def runs(self) -> Runs:
        rules = build_column_rules(
            self.snapshot, self.options, self.modelled_outcomes, self.measured_columns
        )
        return Runs(self.snapshot, rules, self.outcome_columns)

    @cached_property
    def modelled_outcomes(self) -> list[str]:
        """The columns that an objective, an outcome constraint or `results` names."""
        return self._find_outcome_columns()

    @cached_property
    def outcome_columns(self) -> list[str]:
        """`modelled_outcomes`, and the outcomes that are only recorded."""
        return self._find_outcome_columns("measured")

    @cached_property
    def measured_columns(self) -> list[str]:
        """The outcome and nuisance columns, whose values are known only after a run."""
        nuisances = [
            name for name in self.list_columns("nuisance") if name in self.snapshot.user_columns
        ]
        return [*self.outcome_columns, *nuisances]

    @cached_property
    def parameter_columns(self) -> list[str]:
        """The inputs. Until they are stored, every column that is not measured or ignored."""
        columns = self.snapshot.user_columns
        excluded = {*self.measured_columns, *self.list_columns("ignore")}
        inputs = self.list_columns("inputs") or columns
        return [name for name in columns if name in inputs and name not in excluded]

    @cached_property
    def named_columns(self) -> set[str]:
        """The columns to which the setup gives a role, other than being ignored."""
        keywords = [key for key, option in OPTIONS.items() if option.kind.is_by_column]
        named = self.list_columns(*keywords, "inputs", "settable", "categories")
        return {*named, *self.measured_columns}

    @cached_property
    def non_ascii_texts(self) -> set[str]:
        texts = {cell.text for row in self.snapshot.runs.values() for cell in row.values()}
        return {text for text in (*texts, *self.snapshot.columns) if not text.isascii()}

    @cached_property
    def display_columns(self) -> list[str]:
        """The parameters, `measured_columns`, the note, and then the unused columns."""
        inputs = self.list_columns("inputs", "derived")
        others = [name for name in self.snapshot.user_columns if name not in self.measured_columns]
        leading = [name for name in others if not inputs or name in inputs]
        return [
            *leading,
            *self.measured_columns,
            NOTE,
            *(name for name in others if name not in leading),
        ]

    @cached_property
    def statuses(self) -> pd.Series[str]:
        return pd.Series(self.runs.list_texts(STATUS), self.runs.numbers, dtype=object)

    @cached_property
    def candidate_mask(self) -> pd.Series[bool]:
        """True for each imported row that is a candidate point, and not a planned run."""
        is_imported = self.runs.cells[ROUND] == "0"
        is_unmeasured = is_imported & (self.statuses == "planned")
        is_candidate_set = is_candidate_list(is_unmeasured.sum(), is_imported.sum())
        return is_unmeasured & bool(is_candidate_set and self.modelled_outcomes)

    @cached_property
    def pending_runs(self) -> list[int]:
        """The runs that are planned, without the candidate points."""
        return self.statuses.index[(self.statuses == "planned") & ~self.candidate_mask].tolist()

    @cached_property
    def purposes(self) -> dict[int, Purpose]:
        """By run number, for the runs that the optimiser proposed."""
        texts = self.runs.cells[PURPOSE]
        return texts[texts.isin(list(Purpose))].map(Purpose).to_dict()  # type: ignore[return-value]

    @cached_property
    def setup(self) -> Setup | None:
        """The setup as inferred from the runs. None while they are too few, or there is no goal."""
        with suppress(TooLittleData):
            if self.modelled_outcomes:
                return self.infer().setup
        return None

    @cached_property
    def ranges(self) -> dict[str, tuple[str, str]]:
        """The minimum and maximum of each numeric column, as text that `bounds` accepts."""
        if not self.runs.has_values:
            return {}
        table, ranges = self.runs.typed_table, {}
        for name, cells in table.frame.select_dtypes(float).dropna(axis=1, how="all").items():
            format_value = Parameter(str(name), 0, 0, is_percent=name in table.percent).format_value
            ranges[str(name)] = format_value(cells.min()), format_value(cells.max())
        return ranges

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The distinct cells of each column that has few enough to be categorical."""
        distinct = {
            name: sorted({*self.runs.cells[name]} - {""}) for name in self.snapshot.user_columns
        }
        return {name: cells for name, cells in distinct.items() if 0 < len(cells) <= MAX_FEATURES}

    def list_columns(self, *keywords: str) -> list[str]:
        """Return the columns that these options name, in full where the runs have them."""
        names = [name for keyword in keywords for name in to_list(self.options.get(keyword))]
        return [resolve_column(self.snapshot.user_columns, name) for name in names]

    @limit_blas_threads()
    def infer(self, **overrides: Any) -> InferredTable:
        """Return the runs as trials with known statuses and purposes, with the rest inferred.

        Raises:
            TooLittleData: If the runs have too few results.
        """
        options = select_options({**self.options, **overrides}, SuggestKeywords)
        options = {key: v for key, v in options.items() if key not in get_options(ReadKeywords)}
        for keyword in options.keys() & {"trust", "leave_out"}:
            options[keyword] = [e for e in to_list(options[keyword]) if not self._is_removed(e)]
        if self._separates_candidates and "candidates" not in options:
            cells = self.runs.canonical_cells[self.candidate_mask]
            options["candidates"] = self.runs.parse_cells(cells)
        if len(self.purposes) == len(self.runs.cells):
            # A pattern in the optimiser's own proposals is no constraint of the user's.
            options.setdefault("rules", [])
        inferred = InferredTable.read(
            self._table,
            options,
            self._known_statuses,
            needs_goal=bool(overrides),
            purposes=self.purposes,
        )
        rows = self.snapshot.runs.items()
        rounds = {run: int(row[ROUND].text) for run, row in rows if ROUND in row}
        return replace(inferred, rounds=rounds)

    @limit_blas_threads()
    def get_suggestions(self, **overrides: Any) -> Suggestions:
        """Return the next model-based round. `overrides` may set `count` and `explore`.

        Raises:
            TooLittleData: If no goal or requirement has enough results for a model.
        """
        options = {"count": DEFAULT_BATCH_SIZE, "explore": True, **self.options, **overrides}
        options = {keyword: options[keyword] for keyword in ("count", "explore")}
        with self._suggestions_lock:
            if (key := repr(options)) not in self._suggestions:
                arguments = create_optimizer(self.infer(**options), allow_sparse=True)
                self._suggestions[key] = build_suggestions(*arguments)
            return self._suggestions[key]

    @cached_property
    def _table(self) -> TypedTable:
        all_cells, statuses = self.runs.canonical_cells, self.statuses
        cells = all_cells.copy()
        # Partial results of a failed run are usable. Complete ones are what was declared failed.
        is_complete = (cells[self.modelled_outcomes] != "").all(axis=1)
        cells.loc[(statuses == "failed") & is_complete, self.modelled_outcomes] = ""
        is_used = (statuses != "dropped") & ~(self.candidate_mask & self._separates_candidates)
        if not (is_used & statuses.isin(["done", "failed"])).any():
            raise TooLittleData("no run has a result yet")
        cells = cells[is_used]
        return self.runs.typed_table if cells.equals(all_cells) else self.runs.parse_cells(cells)

    @cached_property
    def _known_statuses(self) -> KnownStatuses:
        """A finished run is absent, since a word in its result may mean that it failed."""
        statuses = self.statuses.map({"planned": TrialStatus.PENDING, "failed": TrialStatus.FAILED})
        return statuses.mask(self.candidate_mask, TrialStatus.CANDIDATE).dropna().to_dict()  # type: ignore[return-value]

    @property
    def _separates_candidates(self) -> bool:
        """Until the inputs are stored, inference needs the candidate rows in the table."""
        return bool(self.candidate_mask.any() and self.options.get("inputs"))

    def _is_removed(self, entry: Any) -> bool:
        """Return whether an entry of `trust` or `leave_out` names a dropped or deleted run."""
        run = entry.get("row") if isinstance(entry, Mapping) else entry
        was_issued = isinstance(run, int) and 0 < run <= self.snapshot.last_run
        return was_issued and self.statuses.get(run, "dropped") == "dropped"

    def _find_outcome_columns(self, *extra_keywords: str) -> list[str]:
        columns = self.snapshot.user_columns
        names = set(self.list_columns(*OBJECTIVE_KEYWORDS, "results", *extra_keywords))
        for text in names - {*columns}:
            names.update(find_named_columns(str(text), columns))
        limited = self.list_columns("bounds", "levels", "fixed", "derived", "settable")
        for text in to_list(self.options.get("require")):
            for clause in split_clauses(remove_compared_words(text, columns)):
                operands = {*find_named_columns(clause, columns)}
                # Until the inputs are stored, a formula's operand with limits is one of them.
                is_ambiguous = len(operands) > 1 and not self.options.get("inputs")
                names.update(operands.difference(limited if is_ambiguous else ()))
        return [name for name in columns if name in names - {*self.list_columns("inputs")}]
