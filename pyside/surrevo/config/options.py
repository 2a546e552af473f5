"""Every public option, declared once.

Each `TypedDict` types the keywords of some functions. The `Option` beside a keyword gives its
TOML key, its command-line flag, its form field and its validation.

A column is a name, a prefix of one, or a position from 1. A number may be text such as "10%".
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from surrevo.config.option_spec import ColumnRole as Role
from surrevo.config.option_spec import FormField, Option, get_options
from surrevo.config.option_spec import FormSection as Section
from surrevo.config.option_spec import OptionKind as Kind
from surrevo.config.probability_option import ProbabilityOption
from surrevo.doe.kinds import DesignKind

if TYPE_CHECKING:
    import pandas as pd
    from _typeshed import DataclassInstance

    from surrevo.advisor.setup import Setup
    from surrevo.advisor.table import TypedTable

type Column = str | int
type Columns = Iterable[Column] | Column | None
type Texts = Iterable[str] | str | None
type ByColumn = Mapping[Any, Any] | None
type TableSource = pd.DataFrame | TypedTable | str | PathLike[str]
type SetupSource = Setup | Mapping[str, Any] | str | PathLike[str] | None

METHODS = ("auto", "predicted", "density", "density-input", "interval")
MAX_COUNT = 1_000
DEFAULT_BATCH_SIZE, DEFAULT_DESIGN_SIZE = 5, 12

_NUMERIC_ROLES = (Role.NUMBER, Role.NUISANCE, Role.DERIVED)
_OBSERVED_ROLES = (Role.NUMBER, Role.CATEGORY, Role.NUISANCE)
_DETECTED = "Found for you"


class ReadKeywords(TypedDict, total=False):
    """How to read a file, where the reader should not detect it."""

    sheet: Annotated[
        str | int | None,
        Option(
            Kind.TEXT,
            "the sheet of a workbook",
            metavar="NAME",
            form=[FormField("Sheet", placeholder=_DETECTED, width="medium")],
        ),
    ]
    header: Annotated[
        bool | None,
        Option(
            Kind.BOOLEAN,
            "whether the columns have names",
            form=[
                FormField(
                    "Headings",
                    choices={"": _DETECTED, "yes": "It has headings", "no": "It has none"},
                )
            ],
        ),
    ]
    decimal: Annotated[
        str | None,
        Option(
            Kind.TEXT,
            "'.' or ','",
            metavar="MARK",
            form=[
                FormField(
                    "Decimal mark", choices={"": _DETECTED, ".": "Point: 1.5", ",": "Comma: 1,5"}
                )
            ],
        ),
    ]
    encoding: Annotated[
        str | None,
        Option(
            Kind.TEXT,
            "such as cp1252",
            metavar="NAME",
            form=[FormField("Text encoding", placeholder=_DETECTED, width="medium")],
        ),
    ]


class ColumnKeywords(TypedDict, total=False):
    """The values that parameters and outcomes can take."""

    bounds: Annotated[
        ByColumn,
        Option(
            Kind.RANGE_BY_COLUMN,
            "the range of an input, result or nuisance",
            form=[
                FormField(
                    "From", "low", order=2, roles=_NUMERIC_ROLES, advanced_roles=(Role.RESULT,)
                ),
                FormField(
                    "To", "high", order=2, roles=_NUMERIC_ROLES, advanced_roles=(Role.RESULT,)
                ),
            ],
        ),
    ]
    """`{"water": (140, 200)}`; None is the observed end. For a result: its possible values. For a
    nuisance: the range over which a recipe must perform."""
    levels: Annotated[
        ByColumn,
        Option(
            Kind.LIST_BY_COLUMN,
            "the only values allowed, tried or not",
            allows_equals_in_value=True,
            form=[
                FormField(
                    "Allowed values",
                    order=3,
                    roles=(Role.CATEGORY,),
                    advanced_roles=(Role.NUMBER,),
                    width="wide",
                )
            ],
        ),
    ]
    integers: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "it takes whole numbers only",
            "--integer",
            form=[
                FormField(
                    "Whole numbers only", order=12, advanced_roles=(Role.NUMBER, Role.DERIVED)
                )
            ],
        ),
    ]
    results: Annotated[
        Columns, Option(Kind.COLUMNS, "measured: predicted, and never set", "--result", form=None)
    ]


class SeedKeywords(TypedDict, total=False):
    seed: Annotated[
        int,
        Option(
            Kind.INTEGER,
            "the same seed gives the same answer",
            default=0,
            form=[FormField("Random seed", order=5, placeholder="0")],
        ),
    ]


class LimitKeywords(TypedDict, total=False):
    """Limits on the points that are proposed."""

    fixed: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "every recipe has this value",
            "--fix",
            allows_equals_in_value=True,
            form=[
                FormField(
                    "Fixed at",
                    order=4,
                    roles=(Role.NUISANCE,),
                    advanced_roles=(Role.NUMBER, Role.CATEGORY, Role.DERIVED),
                )
            ],
        ),
    ]
    steps: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "0 allows any value",
            "--step",
            "COL=SIZE",
            form=[FormField("In steps of", "step", order=2, roles=(Role.NUMBER,))],
        ),
    ]
    constraints: Annotated[
        Texts,
        Option(
            Kind.TEXTS,
            "as in 'a <= 0.5 * b' or 'a == 0 or a >= 25'",
            "--constraint",
            form=[
                FormField(
                    "Rules that every recipe must keep, one to a line",
                    section=Section.CONSTRAINTS,
                    order=1,
                    placeholder="e.g. speed * time <= 2000",
                    width="full",
                )
            ],
        ),
    ]
    """`["a + b == 1", "nonzero(a, b, c) <= 2", "a == 0 or a >= 25", "ligand != L3"]`."""
    same: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "one value for the whole batch",
            form=[
                FormField(
                    "Hard to change: one value for a whole round",
                    order=10,
                    advanced_roles=(Role.NUMBER, Role.CATEGORY),
                )
            ],
        ),
    ]


class DirectionKeywords(TypedDict, total=False):
    maximize: Annotated[
        Columns, Option(Kind.COLUMNS, "make this result as large as possible", form=None)
    ]
    minimize: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "make this result as small as possible",
            flag_aliases=("--min", "--mi"),
            form=None,
        ),
    ]
    cost: Annotated[
        str | None,
        Option(
            Kind.TEXT,
            "to minimise, as in '0.12*cement + 0.05*slag'",
            form=[
                FormField(
                    "A cost to keep low",
                    section=Section.CONSTRAINTS,
                    order=2,
                    placeholder="e.g. 12 * cement + 5 * slag",
                    width="full",
                )
            ],
        ),
    ]
    """A known formula of the inputs. A design only uses it in constraints."""


class GoalKeywords(DirectionKeywords, total=False):
    """Objectives and outcome constraints."""

    target: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "bring this result to a value",
            form=[
                FormField(
                    "Value", section=Section.OBJECTIVE, roles=(Role.TARGET,), is_required=True
                )
            ],
        ),
    ]
    require: Annotated[
        Texts, Option(Kind.TEXTS, "a limit on a result, as in 'strength >= 45'", form=None)
    ]


class SearchKeywords(TypedDict, total=False):
    """How a model-based search chooses."""

    tolerance: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "in production it may be off by this much",
            metavar="COL=SIZE",
            form=[FormField("May be off by ±", order=6, advanced_roles=(Role.NUMBER,))],
        ),
    ]
    candidates: Annotated[
        Any,
        Option(
            Kind.SOURCE,
            "choose among these rows",
            form=[FormField("A table of the only settings that may be chosen", order=2)],
        ),
    ]
    """A table of allowed points, which replaces the search."""
    explore: Annotated[
        bool,
        Option(
            Kind.BOOLEAN,
            "best bets only",
            "--no-explore",
            default=True,
            form=[FormField("Explore, beside the best bet", order=7)],
        ),
    ]
    """False gives best bets only: for the last batch, or for one-off advice."""
    min_chance: Annotated[
        float | str | None,
        ProbabilityOption(
            Kind.TEXT,
            "a best bet's least chance to meet the requirements, as in 90%",
            metavar="CHANCE",
            form=[
                FormField(
                    "A best bet's least chance to meet the requirements",
                    section=Section.CONSTRAINTS,
                    order=3,
                    placeholder="e.g. 90%",
                    width="wide",
                )
            ],
        ),
    ]
    """0.9 or "90%". Without it, the best bets of a final batch need 80%."""
    method: Annotated[
        str,
        Option(
            Kind.TEXT,
            "auto, or a mode of the density paper: " + ", ".join(METHODS[1:]),
            metavar="NAME",
            default=METHODS[0],
            choices=METHODS,
            form=[FormField("Method", order=6)],
        ),
    ]


class CountKeywords(TypedDict, total=False):
    count: Annotated[
        int,
        Option(
            Kind.INTEGER,
            "the number of recipes",
            limits=(1, MAX_COUNT),
            form=[
                FormField(
                    "Runs in a round",
                    order=1,
                    placeholder=f"{DEFAULT_DESIGN_SIZE}, then {DEFAULT_BATCH_SIZE}",
                )
            ],
        ),
    ]


class PriorKnowledgeKeywords(TypedDict, total=False):
    """What is known besides the trials."""

    history: Annotated[
        Any,
        Option(
            Kind.SOURCES,
            "earlier campaigns to learn from",
            form=[
                FormField(
                    "Tables or saved models of the same process on another substrate, scale "
                    "or machine",
                    order=1,
                )
            ],
        ),
    ]
    """Tables, models, their files, or directories of those."""
    properties: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "numbers or SMILES for each level",
            metavar="COL=FILE",
            allows_equals_in_value=True,
            form=None,
        ),
    ]
    """`{"ligand": table}`: for each level, tried or not, its name and then numbers or `smiles`."""


class FeatureKeywords(TypedDict, total=False):
    derived: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "as in 'wc=water / cement'",
            metavar="COL=FORMULA",
            form=[
                FormField(
                    "Formula",
                    "formula",
                    order=1,
                    roles=(Role.DERIVED,),
                    placeholder="e.g. water / cement",
                    width="wide",
                    is_text=True,
                    is_required=True,
                )
            ],
        ),
    ]
    """`{"wc": "water / cement", "cone": "lookup(ligand)"}`: columns computed from others."""
    log_scale: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "only these inputs are on a log scale",
            form=[FormField("Spans powers of ten", order=11, advanced_roles=(Role.NUMBER,))],
        ),
    ]


class CategoryKeywords(TypedDict, total=False):
    """The parameters whose numbers are labels."""

    categories: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "its numbers only name a kind",
            "--category",
            form=[
                FormField(
                    "Its numbers only name a lot or a day",
                    "named",
                    order=13,
                    advanced_roles=(Role.NUISANCE,),
                )
            ],
        ),
    ]


class ModelKeywords(FeatureKeywords, CategoryKeywords, total=False):
    """How parameters enter the model."""

    nuisance: Annotated[
        Columns, Option(Kind.COLUMNS, "learned from, averaged over and never set", form=None)
    ]


class TableKeywords(TypedDict, total=False):
    """How a table is interpreted. Inference fills in what is absent."""

    setup: Annotated[SetupSource, Option(Kind.OBJECT, "a Setup or an options file", None)]
    """The other keywords are merged over it."""
    accept: Annotated[
        bool, Option(Kind.BOOLEAN, "take the drafted answers", "--yes", default=False, form=None)
    ]
    inputs: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "use only the inputs named so",
            "--input",
            flag_aliases=("--in",),
            form=None,
        ),
    ]
    settable: Annotated[
        Columns, Option(Kind.COLUMNS, "an input, whatever its numbers suggest", form=None)
    ]
    measured: Annotated[
        Columns, Option(Kind.COLUMNS, "measured: neither predicted nor set", form=None)
    ]
    ignore: Annotated[Columns, Option(Kind.COLUMNS, "not used at all", form=None)]
    time: Annotated[
        Columns,
        Option(
            Kind.COLUMNS,
            "it gives the order of the runs, to allow for drift",
            form=[
                FormField(
                    "Gives the order of the runs",
                    order=12,
                    advanced_roles=(Role.IGNORED, Role.NUISANCE),
                )
            ],
        ),
    ]
    """Dates or numbers. A column of dates, and a campaign's rounds, count without it."""
    errors: Annotated[
        ByColumn,
        Option(
            Kind.VALUE_BY_COLUMN,
            "a result, and the column of its standard errors",
            "--error",
            "COL=COL",
            form=[
                FormField(
                    "Column with its standard error",
                    "error",
                    order=8,
                    advanced_roles=(Role.RESULT,),
                    width="medium",
                    is_text=True,
                )
            ],
        ),
    ]
    words: Annotated[
        Mapping[str, Any] | None,
        Option(
            Kind.MAPPING,
            "failed, pending, unknown, low, high or a number",
            "--word",
            "TEXT=MEANING",
            form=None,
        ),
    ]
    """`{"foamed": "failed", "none": 0}`, or such a mapping under a result's name."""
    blanks: Annotated[
        Mapping[Any, Any] | float | str | None,
        Option(
            Kind.VALUE_BY_COLUMN,
            "what a blank input means: 0, say, or drop",
            "--blank",
            "[COL=]VALUE",
            allows_scalar=True,
            form=[
                FormField(
                    "A blank means",
                    "blank",
                    order=7,
                    advanced_roles=_OBSERVED_ROLES,
                    placeholder="0, or drop",
                )
            ],
        ),
    ]
    """For all columns, or by column."""
    trust: Annotated[
        Iterable[int] | int | None,
        Option(
            Kind.ROWS,
            "use this row, though it looks like a mistake",
            form=[
                FormField(
                    "Runs to use, though they look like mistakes",
                    section=Section.INFERENCE,
                    order=4,
                    placeholder="e.g. 7, 12",
                    width="wide",
                )
            ],
        ),
    ]
    leave_out: Annotated[
        Iterable[int | Mapping[str, Any]] | int | None,
        Option(
            Kind.ROWS,
            "do not use this row",
            form=[FormField("Runs to leave out", section=Section.INFERENCE, order=5, width="wide")],
        ),
    ]
    """`{"row": 4, "column": "temp", "value": 850}` applies only while that cell has that value.
    With "result" for "column", only that result is excluded."""
    rules: Annotated[
        Texts,
        Option(
            Kind.TEXTS,
            "constraints that the rows obey",
            None,
            form=[
                FormField(
                    "Those rules, if you would rather list them",
                    section=Section.INFERENCE,
                    order=2,
                    width="full",
                )
            ],
        ),
    ]
    """If this is given, no constraints or formulas are inferred."""
    soft_rules: Annotated[
        Texts,
        Option(
            Kind.TEXTS,
            "constraints that yield to your limits",
            None,
            form=[
                FormField(
                    "Rules that give way to your limits",
                    section=Section.INFERENCE,
                    order=3,
                    width="full",
                )
            ],
        ),
    ]
    assumed_limits: Annotated[
        ByColumn,
        Option(
            Kind.RANGE_BY_COLUMN,
            "they only clip the displayed intervals",
            None,
            form=[
                FormField(
                    "Show nothing below", "assumed_low", order=9, advanced_roles=(Role.RESULT,)
                ),
                FormField(
                    "Show nothing above", "assumed_high", order=9, advanced_roles=(Role.RESULT,)
                ),
            ],
        ),
    ]


class InferredConstraintKeywords(TypedDict, total=False):
    keep_sums: Annotated[
        bool,
        Option(
            Kind.BOOLEAN,
            "lift the rules that rows obey",
            "--no-sums",
            default=True,
            form=[
                FormField(
                    "Keep the sums and other rules that all runs obey",
                    section=Section.INFERENCE,
                    order=1,
                )
            ],
        ),
    ]


class ReplicationKeywords(TypedDict, total=False):
    """The structure of an initial design."""

    kind: Annotated[
        str | None,
        Option(
            Kind.TEXT,
            "space-filling; screening, for main effects; or quadratic, for a response surface",
            metavar="KIND",
            choices=tuple(kind.value for kind in DesignKind),
            form=[
                FormField(
                    "Kind of design",
                    section=Section.DESIGN,
                    order=1,
                    choices={
                        "": "Automatic",
                        DesignKind.SPACE_FILLING: "Space-filling",
                        DesignKind.SCREENING: "Screening",
                        DesignKind.QUADRATIC: "Response surface",
                    },
                    descriptions={
                        "": "Space-filling, or screening if every input has two levels.",
                        DesignKind.SPACE_FILLING: "Spreads the runs evenly, to start optimising.",
                        DesignKind.SCREENING: "Finds which of many inputs matter, in few runs.",
                        DesignKind.QUADRATIC: "Maps curvature and interactions.",
                    },
                )
            ],
        ),
    ]
    repeats: Annotated[
        int,
        Option(
            Kind.INTEGER,
            "so many of the runs repeat another",
            default=0,
            form=[FormField("Repeated runs", section=Section.DESIGN, order=2, placeholder="0")],
        ),
    ]
    center: Annotated[
        int,
        Option(
            Kind.INTEGER,
            "so many lie at the centre",
            default=0,
            form=[FormField("Centre points", section=Section.DESIGN, order=3, placeholder="0")],
        ),
    ]
    batches: Annotated[
        int,
        Option(
            Kind.INTEGER,
            "groups of runs, within each of which --same holds",
            default=1,
            limits=(1, None),
            form=[FormField("Batches", section=Section.DESIGN, order=4, placeholder="1")],
        ),
    ]


class _CommonKeywords(ColumnKeywords, SeedKeywords, total=False):
    pass


class FitKeywords(
    ReadKeywords, _CommonKeywords, PriorKnowledgeKeywords, ModelKeywords, TableKeywords, total=False
):
    """Of `fit`."""

    model: Annotated[Any, Option(Kind.OBJECT, "a scikit-learn regressor to predict with", None)]


class RecommendKeywords(
    ReadKeywords,
    _CommonKeywords,
    GoalKeywords,
    LimitKeywords,
    SearchKeywords,
    CountKeywords,
    InferredConstraintKeywords,
    total=False,
):
    """Of `FittedModel.suggest`."""


class SuggestKeywords(FitKeywords, RecommendKeywords, total=False):
    """Of `suggest` and `draft`."""


class DesignKeywords(
    _CommonKeywords,
    DirectionKeywords,
    LimitKeywords,
    PriorKnowledgeKeywords,
    FeatureKeywords,
    CategoryKeywords,
    ReplicationKeywords,
    CountKeywords,
    total=False,
):
    """Of `design`, whose objectives only select what was good in the `history`."""

    existing: Annotated[Any, Option(Kind.SOURCE, "a table of runs to extend", form=None)]


class OptimizerKeywords(
    _CommonKeywords, GoalKeywords, LimitKeywords, SearchKeywords, ModelKeywords, total=False
):
    """Of `Optimizer`."""


class CampaignKeywords(SuggestKeywords, ReplicationKeywords, total=False):
    """Of a `Campaign` and of an options file. It has every option but `existing`."""


OPTIONS = get_options(CampaignKeywords)
OBJECTIVE_KEYWORDS = ("maximize", "minimize", "target")
CAMPAIGN_FORMAT = "campaign_format"
FILE_KEYS = (*OPTIONS, CAMPAIGN_FORMAT)


def check_keywords(function: str, given: Iterable[str], keywords: Any) -> None:
    """Raise `TypeError`, as Python would, if `given` has a name that `keywords` lacks."""
    if unknown := [name for name in given if name not in get_options(keywords)]:
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")


def select_options(options: Mapping[str, Any], keywords: Any) -> dict[str, Any]:
    """Return those of `options` that belong to the `TypedDict` `keywords`, and are not None."""
    return {key: options[key] for key in get_options(keywords) if options.get(key) is not None}


def get_option(options: Mapping[str, Any], keyword: str) -> Any:
    """Return the validated value of a scalar option, or its default."""
    return OPTIONS[keyword].parse_scalar(keyword, options.get(keyword))


def parse_scalars[T: DataclassInstance](cls: type[T], options: Mapping[str, Any]) -> T:
    """Return the dataclass `cls`, with each field set to the option of the same name."""
    return cls(**{field.name: get_option(options, field.name) for field in fields(cls)})
