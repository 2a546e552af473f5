"""The steps from a table and keywords to a dataset: read, infer the setup, and load."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from surrevo.advisor.history import infer_setup_with_history, list_history_files, load_history
from surrevo.advisor.inference.run_table import has_proposed_runs, prepare_run_table, read_rounds
from surrevo.advisor.inference.setup import infer_setup
from surrevo.advisor.inference.statuses import KnownStatuses, infer_dataset
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.formula_objectives import add_formula_outcomes, check_formula_outcomes
from surrevo.advisor.loading.point_table import PointTable, read_point_table
from surrevo.advisor.loading.sources import (
    check_outcome_columns,
    list_categories,
    read_trial_table,
    select_read_options,
)
from surrevo.advisor.loading.times import read_times
from surrevo.advisor.presentation.questions import (
    describe_unconfirmed_answers,
    make_questions_error,
)
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable
from surrevo.bayesopt.models.regressors import Learner, make_estimator_learner
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.config.merging import merge_options
from surrevo.config.options import (
    FILE_KEYS,
    ReadKeywords,
    SuggestKeywords,
    TableSource,
    check_keywords,
    get_option,
    select_options,
)
from surrevo.config.options_file import read_options
from surrevo.config.problem import NO_OBJECTIVE_MESSAGE, has_goal
from surrevo.config.requirements import list_formulas
from surrevo.domain.encoding import Encoding
from surrevo.domain.trial import Purpose
from surrevo.errors import InputError, error_context


@dataclass(frozen=True, eq=False)
class InferredTable:
    """A table with its inferred setup.

    Attributes:
        is_accepted: Whether the drafted answers to open questions may be used.
        earlier_setup: The `Setup` that was passed in, whose questions count as unconfirmed too.
        files: Those that belong to this campaign, and so not to its history.
        purposes: By row number, for the rows that the optimiser is known to have proposed.
        rounds: By row number, for a campaign's runs.
    """

    table: TypedTable
    setup: Setup
    statuses: KnownStatuses
    candidates: PointTable | None
    is_accepted: bool
    earlier_setup: Setup | None
    files: tuple[Path, ...]
    purposes: Mapping[int, Purpose] = frozendict()
    rounds: Mapping[int, int] = frozendict()

    @classmethod
    def read(
        cls,
        source: TableSource,
        keywords: Mapping[str, Any],
        statuses: KnownStatuses | None = None,
        *,
        needs_goal: bool = False,
        purposes: Mapping[int, Purpose] = frozendict(),
    ) -> Self:
        """Read `source`, and infer whatever `keywords` and `statuses` leave open.

        If `statuses` is None and `source` is a campaign's run table, its status column applies.
        """
        given = {k: list(v) if isinstance(v, Iterator) else v for k, v in keywords.items()}
        earlier = given.pop("setup", None)
        saved = read_setup_options(earlier)
        options = merge_options(saved, given)
        if needs_goal and not has_goal(options):
            raise InputError(NO_OBJECTIVE_MESSAGE)
        reading = select_options(options, ReadKeywords)
        objectives = [*options.get("maximize", ()), *options.get("minimize", ())]
        has_candidates = options.get("candidates") is not None
        own_reading = select_read_options(source, reading) if has_candidates else reading
        table = read_trial_table(source, objectives, own_reading, list_categories(options))
        check_outcome_columns(table, [*objectives, *options.get("results", ())])
        options = merge_options(saved, given, list(table.kinds))
        label_names = [name for name, kind in table.kinds.items() if kind == "category"]
        candidates = read_candidates(options, list(table.kinds), reading, label_names)
        is_accepted = get_option(options, "accept")
        options.pop("accept", None)
        candidate_columns = candidates.filled_columns if candidates else ()
        if statuses is None:
            table, options, statuses = prepare_run_table(table, options, candidate_columns)
        has_proposals = bool(purposes) or has_proposed_runs(table)
        setup = infer_setup(
            table, options, candidate_columns, statuses, has_proposals=has_proposals
        )
        files = list_paths(
            source, options.get("candidates"), *options.get("properties", {}).values()
        )
        setup = infer_setup_with_history(table, setup, options, files, statuses)
        earlier_setup = earlier if isinstance(earlier, Setup) else None
        return cls(table, setup, statuses, candidates, is_accepted, earlier_setup, files, purposes)

    @property
    def sources(self) -> tuple[Path, ...]:
        """Every file that is read."""
        return (*self.files, *list_history_files(self.setup.options.get("history", ())))

    def load(self, *, allow_sparse: bool = False) -> tuple[Dataset, SurrogateSet]:
        """Return the dataset, and its unfitted models.

        Args:
            allow_sparse: Accept outcomes that have too few rows, as long as one has enough.

        Raises:
            OpenQuestions: If the setup has questions, and its draft is not accepted.
            TooLittleData: If an outcome has too few rows.
        """
        setup = self.setup
        if setup.questions and not self.is_accepted:
            raise make_questions_error(setup)
        dataset = infer_dataset(
            self.table, replace(setup, questions=()), self.statuses, allow_sparse=allow_sparse
        )
        rounds = self.rounds or read_rounds(self.table)
        if timing := read_times(self.table, setup, dataset.numbers.tolist(), rounds):
            dataset = replace(dataset, times=timing[0], time_scale=timing[1])
        dataset = add_formula_outcomes(dataset, list_formulas(setup.options, dataset.schema))
        if not allow_sparse:
            check_formula_outcomes(dataset, has_history=bool(setup.options.get("history")))
        dataset, source_tasks = load_history(dataset, self.files, allow_sparse=allow_sparse)
        questions = [
            *setup.questions,
            *(self.earlier_setup.questions if self.earlier_setup else ()),
        ]
        warnings = *describe_unconfirmed_answers(questions, setup), *dataset.warnings
        dataset = replace(dataset.sort_canonically(), warnings=warnings, purposes=self.purposes)
        return dataset, SurrogateSet(dataset, dataset.derived, source_tasks)


def create_learner(dataset: Dataset, models: SurrogateSet) -> Learner | None:
    """Return the learner for the setup's `model` option, if it has one."""
    options = dataset.setup.options
    if (estimator := options.get("model")) is None:
        return None
    with error_context(option="model"):
        if models.source_tasks or dataset.descriptors:
            raise InputError("a model of your own cannot use history or properties; leave one out")
        # The caller's model may address its columns by their positions in the table.
        encoding = Encoding(dataset.parameters, dataset.table_order)
        return make_estimator_learner(estimator, encoding, get_option(options, "seed"))


def read_setup_options(setup: Any) -> dict[str, Any]:
    """Return the keywords of `suggest` in a `Setup`, a mapping or an options file."""
    if isinstance(setup, str | PathLike):
        return select_options(read_options(Path(setup), FILE_KEYS), SuggestKeywords)
    if isinstance(setup, Mapping):
        check_keywords("suggest", setup, SuggestKeywords)
        return dict(setup)
    if not isinstance(setup, Setup | None):
        message = f"setup is a Setup or the path of an options file; got {setup!r}"
        raise InputError(message, option="setup")
    return setup.keywords() if setup else {}


def read_candidates(
    options: Mapping[str, Any],
    columns: Any,
    reading: Mapping[str, Any],
    label_names: Collection[str],
) -> PointTable | None:
    """Return the table of the `candidates` option, matched to `columns`, if there is one."""
    if (source := options.get("candidates")) is None:
        return None
    with error_context(option="candidates"):
        return read_point_table(source, columns, "the candidates", reading, label_names)


def list_paths(*sources: object) -> tuple[Path, ...]:
    """Return the absolute paths of those `sources` that are paths."""
    return tuple(Path(each).absolute() for each in sources if isinstance(each, str | PathLike))
