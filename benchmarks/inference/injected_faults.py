"""Detection rate of faults injected into generated tables, and false positives on clean tables.

    python -m benchmarks.inference.injected_faults [--tables 12] [--show] [FAMILY ...]

Each family runs at several sizes. A cell counts the tables that were inferred correctly and, after
a slash, those that raised a question. The rest are wrong. FAMILY is a substring of a family's name.
This is the regression benchmark for the constants in advisor/inference/. For real tables, see
published_tables.py.
"""

import itertools
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import create_parser
from surrevo import InputError, draft
from surrevo.advisor.inference.statuses import infer_dataset
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.table import read_table
from surrevo.objective import Array
from surrevo.threads import limit_blas_threads

Random = np.random.Generator
SIZES = (8, 15, 30, 60, 200)
RANGES = [(40, 140, 0), (5, 120, 0), (0.5, 5, 2), (1, 3, 2), (200, 900, 0), (2, 12, 1)]


@dataclass
class Case:
    """A table with objective `y`, and its expected interpretation. Row indices are 0-based."""

    frame: pd.DataFrame
    non_parameters: set[str] = field(default_factory=set)
    invalid_rows: set[int] = field(default_factory=set)
    relation_count: int = 0
    """The number of derived parameters and hard constraints that the rows satisfy."""
    options: dict[str, object] = field(default_factory=dict)

    def list_errors(self, dataset: Dataset) -> list[str]:
        expected_parameters = set(self.frame) - self.non_parameters - {"y"}
        used_rows = {row - 1 for row in dataset.get_observations("y").trial_numbers.tolist()}
        dropped_rows = set(np.flatnonzero(self.frame["y"].notna()).tolist()) - used_rows
        relation_count = len(dataset.derived) + len(dataset.inferred.hard)
        errors = {
            "extra parameters": self.non_parameters & set(dataset.names),
            "missing parameters": expected_parameters - set(dataset.names),
            "invalid rows kept": self.invalid_rows - dropped_rows,
            "valid rows dropped": dropped_rows - self.invalid_rows,
            "excess constraints": relation_count - self.relation_count,
        }
        return [f"{label} {difference}" for label, difference in errors.items() if difference]


def make_response_surface(rng: Random, dimension: int) -> Callable[[Array], Array]:
    """Return a Gaussian, quadratic or logistic function on the unit cube, from about 0 to 1."""
    optimum, weights = rng.uniform(0.15, 0.85, dimension), rng.dirichlet(np.full(dimension, 2.0))
    signs, kind = rng.choice([-1, 1], dimension), rng.integers(3)

    def evaluate(x_unit: Array) -> Array:
        if kind == 0:
            return np.exp(-7 * (x_unit - optimum) ** 2 @ weights)
        slope = (x_unit - 0.5) @ (weights * signs)
        if kind == 1:
            return 0.65 + 0.8 * slope - 0.9 * (x_unit - optimum) ** 2 @ weights
        return 1 / (1 + np.exp(-7 * slope - 2 * (x_unit[:, 0] - 0.5) * (x_unit[:, -1] - 0.5)))

    return evaluate


def scale_to_frame(x_unit: Array) -> pd.DataFrame:
    """Scale points of the unit cube to `RANGES`, under uninformative headings."""
    ranges = zip("abcdef", x_unit.T, RANGES, strict=False)
    return pd.DataFrame(
        {
            name: (low + (high - low) * values).round(decimals)
            for name, values, (low, high, decimals) in ranges
        }
    )


def simulate_outcome(rng: Random, x_unit: Array, noise: float | None = None) -> Array:
    noise = rng.choice([0.5, 1.5, 3.0]) if noise is None else noise
    return np.abs(
        10
        + 75 * make_response_surface(rng, x_unit.shape[1])(x_unit)
        + rng.normal(0, noise, len(x_unit))
    ).round(1)


def make_base_table(rng: Random, row_count: int) -> tuple[pd.DataFrame, Array]:
    x_unit = rng.random((row_count, rng.integers(2, 4 if row_count < 15 else 6)))
    if rng.random() < 0.3:
        x_unit = np.floor(4 * x_unit) / 3
    return scale_to_frame(x_unit).assign(y=simulate_outcome(rng, x_unit)), x_unit


def move_column(rng: Random, frame: pd.DataFrame, name: str, position: str) -> pd.DataFrame:
    others = [column for column in frame if column not in (name, "y")]
    orders = {
        "after": [*others, "y", name],
        "before": [*others, name, "y"],
        "first": [name, *others, "y"],
        "shuffled": rng.permutation(list(frame)).tolist(),
    }
    return frame[orders[position]]


def make_clean_case(rng: Random, row_count: int, kind: str = "") -> Case:
    frame, x_unit = make_base_table(rng, row_count)
    dimension, noise = x_unit.shape[1], rng.normal(size=row_count)
    if kind == "exact":
        frame = pd.DataFrame(x_unit, columns=list(frame)[:-1]).assign(
            y=make_response_surface(rng, dimension)(x_unit)
        )
    elif kind == "exact sum":
        frame["y"] = frame.drop(columns="y") @ rng.normal(size=dimension)
    elif kind == "exact product":
        frame["y"] = frame["a"] * frame["b"] ** rng.choice([-1, 0.5, 2])
    elif kind == "one input dominates":
        frame["y"] = (
            20 + 60 * x_unit[:, -1] + 3 * x_unit[:, 0] + rng.uniform(0.1, 2) * noise
        ).round(1)
    elif kind == "goal anywhere":
        frame = frame[rng.permutation(list(frame))]
    elif kind == "correlated inputs":
        x_unit = 0.65 * x_unit[:, :1] + 0.35 * rng.random(x_unit.shape)
        frame = scale_to_frame(x_unit).assign(y=simulate_outcome(rng, x_unit))
    elif kind == "skewed":
        frame["y"] = np.exp(frame["y"] / 12 + 0.2 * noise).round(2)
    elif kind == "heavy tails":
        frame["y"] = (simulate_outcome(rng, x_unit, 0) + 2 * rng.standard_t(4, row_count)).round(1)
    elif kind == "mostly zeros":
        frame["y"] = (3 * (frame["y"] - frame["y"].quantile(0.7))).clip(0).round(1)
    elif kind == "narrow peak":
        peak = 90 * np.exp(-25 * ((x_unit[:, :2] - rng.uniform(0.2, 0.8, 2)) ** 2).sum(axis=1))
        frame["y"] = (peak + np.abs(noise)).round(1)
    elif kind == "cliff":
        frame["y"] = np.where(x_unit[:, 0] + x_unit[:, 1] > 1.5, np.abs(noise), frame["y"]).round(1)
    elif kind == "sweep":
        frame["a"] = np.arange(1, row_count + 1)
        x_unit[:, 0] = np.linspace(0, 1, row_count)
        frame["y"] = (simulate_outcome(rng, x_unit) / 3 + 50 * np.sin(2.5 * x_unit[:, 0])).round(1)
    elif kind == "categories":
        for name in "gh":
            level = rng.permutation(np.arange(row_count) % min(4, row_count // 4))
            frame.insert(0, name, np.array(["DMF", "THF", "water", "toluene"])[level])
            frame["y"] = (frame["y"] * rng.uniform(0.3, 1, 4)[level]).round(1)
    return Case(frame)


def make_design_case(rng: Random, row_count: int, kind: str) -> Case:
    dimension = 3 if row_count < 30 else 4
    if kind == "factorial":
        levels = np.linspace(0, 1, max(2, int(row_count ** (1 / dimension))))
        x_unit = np.array(
            [*itertools.product(levels, repeat=dimension), *[[0.5] * dimension] * rng.integers(4)]
        )
    else:
        x_unit = np.full((row_count, dimension), 0.5)
        for j, part in enumerate(np.array_split(np.arange(1, row_count), dimension)):
            x_unit[part, j] = np.linspace(0, 1, len(part))
    frame = scale_to_frame(x_unit).assign(y=simulate_outcome(rng, x_unit))
    return Case(frame[rng.permutation(list(frame))] if rng.random() < 0.3 else frame)


def make_campaign_case(rng: Random, row_count: int, has_bounds: bool) -> Case:
    """Sample a few random trials, then batches with a shrinking spread around the incumbent."""
    dimension = rng.integers(2, 6)
    evaluate = make_response_surface(rng, dimension)
    x_unit = rng.random((6, dimension))
    y = np.empty(0)
    for std in np.geomspace(0.3, 0.02, row_count // 3):
        y = np.r_[y, 10 + 80 * evaluate(x_unit[len(y) :]) + rng.normal(0, 1, len(x_unit) - len(y))]
        neighbors = x_unit[y.argmax()] + rng.normal(0, std, (3, dimension))
        x_unit = np.vstack(
            [x_unit, neighbors.clip(0, 1), rng.random((int(rng.random() < 0.25), dimension))]
        )
    frame = scale_to_frame(x_unit[: len(y)]).assign(y=y.round(1))[:row_count]
    bounds = {name: limits[:2] for name, limits in zip(list(frame)[:-1], RANGES, strict=False)}
    return Case(frame, options={"bounds": bounds} if has_bounds else {})


def make_mixture_case(rng: Random, row_count: int, has_violation: bool = False) -> Case:
    x_unit = rng.dirichlet(np.full(rng.integers(3, 5), 2.0), row_count)
    frame = pd.DataFrame((100 * x_unit).round(1), columns=list("abcd")[: x_unit.shape[1]])
    frame = frame.assign(e=rng.integers(20, 90, row_count), y=simulate_outcome(rng, x_unit))
    if has_violation:
        frame.loc[(row := int(rng.integers(row_count))), "a"] += rng.choice([9, 18, 27])
    return Case(frame, invalid_rows={row} if has_violation else set(), relation_count=1)


def make_second_outcome_case(
    rng: Random, row_count: int, kind: str, position: str, name: str = "z"
) -> Case:
    frame, x_unit = make_base_table(rng, row_count)
    y = frame["y"]
    frame[name] = {
        "own": simulate_outcome(rng, x_unit),
        "related": (0.6 * y + 0.4 * simulate_outcome(rng, x_unit)).round(1),
        "copy": (1.8 * y + 32).round(1),
        "ratio": (100 * y / frame["a"]).round(1),
    }[kind]
    return Case(move_column(rng, frame, name, position), {name})


def make_replicates_case(rng: Random, row_count: int) -> Case:
    frame, _ = make_base_table(rng, row_count)
    replicate_values = (
        frame.pop("y").to_numpy()[:, None] + rng.normal(0, 2, (row_count, 3))
    ).round(1)
    frame[["m1", "m2", "m3"]] = replicate_values
    frame = frame.assign(
        y=replicate_values.mean(axis=1).round(2), s=replicate_values.std(axis=1, ddof=1).round(2)
    )
    return Case(frame, {"m1", "m2", "m3", "s"})


def make_counter_case(rng: Random, row_count: int, kind: str) -> Case:
    frame, _ = make_base_table(rng, row_count)
    numbers = np.arange(row_count + row_count // 6) + rng.choice([0, 1, 101, 24001])
    frame.insert(
        0, "Lfd", np.sort(rng.choice(numbers, row_count, False)) if kind else numbers[:row_count]
    )
    if kind == "sorted":
        frame = frame.sort_values("y", ignore_index=True)
    return Case(frame, {"Lfd"})


def make_derived_case(rng: Random, row_count: int, kind: str, has_violation: bool = False) -> Case:
    frame, _ = make_base_table(rng, row_count)
    level = rng.permutation(np.arange(row_count) % (3 if row_count < 30 else 5))
    labels = np.array(["ohne", "LiCl", "KBr", "NaI", "CsF"])[level]
    if kind == "descriptors":
        frame.insert(0, "g", labels)
        frame.insert(1, "h", rng.uniform(1, 5, 5).round(2)[level])
        values = rng.choice(np.arange(120, 200), 5, False)[level]
    elif kind == "dose":
        frame.insert(0, "g", labels)
        values = rng.integers(5, 40, row_count) * (level > 0)
    else:
        a, b = frame["a"], frame["b"]
        values = {"product": a * b, "ratio": (b / a).round(3), "sum": a + b}[kind]
    frame.insert(frame.shape[1] - 1, "z", np.array(values, float))
    if has_violation:
        row = int(rng.choice(np.flatnonzero(level == 0)))
        frame.loc[row, "z"] += round(frame["z"].std(), 1)
    return Case(frame, set(), {row} if has_violation else set(), 1 + (kind == "descriptors"))


def make_typo_case(rng: Random, row_count: int, column: str, change: str, count: int = 1) -> Case:
    frame, _ = make_base_table(rng, row_count)
    values = frame[column].to_numpy(copy=True)
    corrupted = (
        values * float(change[1:]) if change[0] == "x" else np.full(row_count, float(change))
    )
    eligible = values >= np.quantile(values, 0.25)
    corrupted_rows = rng.permutation(np.flatnonzero(eligible))[:count]
    values[corrupted_rows] = corrupted[corrupted_rows].round(2)
    return Case(frame.assign(**{column: values}), invalid_rows=set(corrupted_rows.tolist()))


def make_summary_case(
    rng: Random, row_count: int, statistics: str, position: str, has_labels: bool
) -> Case:
    frame, _ = make_base_table(rng, row_count)
    parts = []
    for block in np.array_split(np.arange(row_count), 2 if position == "between" else 1):
        summary_rows = frame.iloc[block].agg(statistics.split()).round(2).assign(bad=True)
        parts += [frame.iloc[block].assign(bad=False), summary_rows][
            :: -1 if position == "top" else 1
        ]
    frame = pd.concat(parts, ignore_index=True)
    is_summary = frame.pop("bad")
    if has_labels:
        labels = [
            "合計" + "値" * (k % 4) if is_summary_row else f"P-{k}"
            for k, is_summary_row in enumerate(is_summary)
        ]
        frame.insert(0, "sample", labels)
    return Case(frame, {"sample"}, set(np.flatnonzero(is_summary).tolist()))


def build_families() -> dict[str, Callable[[Random, int], Case]]:
    factories: dict[str, Callable[[Random, int], Case]] = {"clean: plain": make_clean_case}
    for kind in (
        *("exact", "exact sum", "exact product", "one input dominates", "goal anywhere"),
        *("correlated inputs", "skewed", "heavy tails", "mostly zeros", "narrow peak", "cliff"),
        *("sweep", "categories"),
    ):
        factories[f"clean: {kind}"] = partial(make_clean_case, kind=kind)
    for kind in ("factorial", "one factor at a time"):
        factories[f"clean: {kind}"] = partial(make_design_case, kind=kind)
    factories["clean: mixture"] = make_mixture_case
    factories["clean: campaign"] = partial(make_campaign_case, has_bounds=False)
    factories["clean: campaign with bounds"] = partial(make_campaign_case, has_bounds=True)
    for kind in ("own", "related", "copy", "ratio"):
        for position in ("after", "before", "shuffled"):
            factories[f"result: {kind}, {position}"] = partial(
                make_second_outcome_case, kind=kind, position=position
            )
    factories["result: named, first"] = partial(
        make_second_outcome_case, kind="own", position="first", name="purity"
    )
    factories["result: replicates"] = make_replicates_case
    for kind in ("", "gaps", "sorted"):
        factories[f"counter: {kind or 'plain'}"] = partial(make_counter_case, kind=kind)
    for kind in ("descriptors", "dose", "product", "ratio", "sum"):
        factories[f"link: {kind}"] = partial(make_derived_case, kind=kind)
        factories[f"link: {kind}, one broken"] = partial(
            make_derived_case, kind=kind, has_violation=True
        )
    factories["link: mixture, one broken"] = partial(make_mixture_case, has_violation=True)
    for change in ("x10", "x0.1", "-999", "9999", "-1"):
        factories[f"typo: result {change}"] = partial(make_typo_case, column="y", change=change)
    for change in ("x10", "-999"):
        factories[f"typo: result {change}, three"] = partial(
            make_typo_case, column="y", change=change, count=3
        )
    for change in ("x10", "x0.1", "-999", "9999", "-1"):
        factories[f"typo: input {change}"] = partial(make_typo_case, column="a", change=change)
    factories["typo: input -999, three"] = partial(
        make_typo_case, column="a", change="-999", count=3
    )
    for statistics, position in [
        *[("sum", position) for position in ("bottom", "top", "between")],
        *[("mean", "between"), ("mean std min max", "bottom"), ("max min median", "top")],
    ]:
        for has_labels in (True, False):
            name = f"summary: {statistics}, {position}{'' if has_labels else ', bare'}"
            factories[name] = partial(
                make_summary_case, statistics=statistics, position=position, has_labels=has_labels
            )
    return factories


def evaluate_case(case: Case) -> list[str] | None:
    """Return the inference errors for `case`, or None on a question or an `InputError`."""
    table = read_table(case.frame)
    with suppress(InputError):
        setup = draft(table, maximize="y", **case.options)
        is_open = bool(setup.questions)
        if case.invalid_rows or case.relation_count:
            # The questions that any small table raises would mask a missed fault or relation.
            is_open = any("rows are too few" not in each.reason for each in setup.questions)
        return None if is_open else case.list_errors(infer_dataset(table, setup))
    return None


@limit_blas_threads()
def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("family", nargs="*")
    parser.add_argument("--tables", type=int, default=12, help="for each family and size")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print the errors for each table")
    args = parser.parse_args()
    print(f"{f'of {args.tables} tables, at rows':44}", *(f"{size:>6}" for size in args.sizes))
    for name, make_case in build_families().items():
        if args.family and not any(part in name for part in args.family):
            continue
        cells, failures = [], []
        for size in args.sizes:
            seeds = [(zlib.crc32(name.encode()), size, k, args.seed) for k in range(args.tables)]
            errors_by_table = [
                evaluate_case(make_case(np.random.default_rng(seed), size)) for seed in seeds
            ]
            question_count = errors_by_table.count(None)
            cells.append(
                f"{errors_by_table.count([])}{f'/{question_count}' if question_count else ''}"
            )
            failures += [
                f"    {size} rows, table {k}: {errors}"
                for k, errors in enumerate(errors_by_table)
                if errors
            ]
        print(f"{name:44}", *(f"{cell:>6}" for cell in cells), flush=True)
        if args.show and failures:
            print(*failures, sep="\n")


if __name__ == "__main__":
    main()
