"""Check that a refactoring preserves the recipes, predictions and verdicts of simulated problems.

    python -m benchmarks.suggest.compare_revisions record FILE.pickle     # before the change
    python -m benchmarks.suggest.compare_revisions compare FILE.pickle    # after it

It uses only the public interface, so it runs on any revision. `compare` prints each output that
differs, and exits with status 1 if there is one.
"""

import difflib
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import surrevo
from benchmarks.harness import create_parser

type Outputs = dict[str, Any]

LIGANDS = {"L1": 0.0, "L2": 6.0, "L3": -4.0, "L4": 2.0}
BOUNDS = {"a": (0, 100), "b": (0, 100), "c": (0, 100)}


def simulate_table(row_count: int = 40, seed: int = 0, *, ligands: bool = False) -> pd.DataFrame:
    """Return the inputs a, b and c, the result y with an interior maximum, and the result z."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 100, (row_count, 3)).round(1), columns=list("abc"))
    if ligands:
        table["ligand"] = rng.choice(list(LIGANDS), row_count)
    return add_results(table, rng)


def add_results(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    y = 80 - ((table.a - 35) ** 2 + (table.b - 60) ** 2) / 120 + table.c / 20
    y += table.ligand.map(LIGANDS) if "ligand" in table else 0
    z = 2 + table.a / 25 + (table.c - 40) ** 2 / 1500
    noise = rng.normal(size=(2, len(table)))
    return table.assign(y=(y + noise[0]).round(2), z=(z + noise[1] / 10).round(3))


def replace_cells(table: pd.DataFrame, column: str, rows: Any, value: Any) -> pd.DataFrame:
    table = table.astype({column: object})
    table.loc[rows, column] = value
    return table


def build_suggest_cases() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Yield a name, a table and the options that differ from maximising y."""
    base = simulate_table()
    mixed = simulate_table(48, 1, ligands=True)
    rng = np.random.default_rng(2)
    two_objectives = {"minimize": "z"}
    for name, options in {
        "default": {},
        "best bets": {"explore": False},
        "one recipe": {"count": 1, "seed": 3},
        "target": {"maximize": None, "target": {"y": 70}},
        "two goals": two_objectives,
        "two goals, best bets": two_objectives | {"explore": False},
        "requirement": {"require": "z <= 3"},
        "requirements only": {"maximize": None, "require": ["y >= 75", "2 <= z <= 4"]},
        "cost": {"maximize": None, "require": "y >= 70", "cost": "2 * a + b"},
        "cost and goal": {"cost": "a + c"},
        "formula goal": {"maximize": "y - 5 * z"},
        "wide bounds": {"bounds": {"c": (0, 150)}},
        "narrow bounds": {"bounds": {"b": (0, 30)}},
        "fixed": {"fixed": {"c": 20}},
        "steps": {"steps": {"a": 5, "b": 2.5}},
        "numeric levels": {"levels": {"a": [10, 30, 70]}},
        "linear constraint": {"constraints": "a + b <= 70"},
        "nonlinear constraint": {"constraints": "a * b <= 1500"},
        "nonlinear equality": {"constraints": "a * b == 1200"},
        "disjunction": {"constraints": "a == 0 or a >= 50", "bounds": BOUNDS},
        "cardinality": {"constraints": "nonzero(a, b, c) <= 2", "bounds": BOUNDS},
        "same": {"same": "c"},
        "tolerance": {"tolerance": {"a": 4}, "require": "z <= 4"},
        "nuisance": {"nuisance": "c"},
        "nuisance range": {"nuisance": "c", "bounds": {"c": (20, 60)}, "require": "y >= 70"},
        "known nuisance": {"nuisance": "c", "fixed": {"c": 30}},
        "candidates": {"candidates": simulate_table(300, 5)[list("abc")]},
        "paper mode": {"method": "density", "count": 2},
        "own model": {"model": Ridge(), "explore": False},
        "history": {"history": [simulate_table(30, 6), simulate_table(25, 7)]},
    }.items():
        yield name, base, options
    yield "categories", mixed, {}
    yield "untried level", mixed, {"levels": {"ligand": [*LIGANDS, "L5"]}}
    yield "excluded level", mixed, {"constraints": "ligand != L2"}
    yield "properties", mixed, {"properties": {"ligand": LIGANDS | {"L5": 7.0}}}
    yield "block", mixed, {"nuisance": "ligand"}
    yield "lookup", mixed.assign(cone=mixed.ligand.map(LIGANDS) + 150), {"accept": True}
    yield "few rows", base[:8], {}
    yield "few rows and history", base[:3], {"history": simulate_table(30, 6)}
    yield "300 rows", simulate_table(300, 8), {}
    yield "1,400 rows", simulate_table(1400, 9), {"count": 2}
    yield "pending", replace_cells(base[list("abcy")], "y", [3, 9], None), {}
    yield "failed", replace_cells(base, "y", base.a > 80, "failed"), {}
    yield "censored", replace_cells(base, "y", base.y < 55, "<55"), {}
    yield "outlier", replace_cells(base, "y", [4], 140), {"trust": [5, 6]}
    yield "binary", base.assign(z=(base.z < 4).astype(int)), {"require": "z >= 0.5"}
    yield "skewed", base.assign(y=np.exp(base.y / 8).round(2)), {}
    yield "replicates", add_results(base[list("abc")].iloc[[*range(15)] * 3], rng), {}
    yield "standard errors", base.assign(sem=rng.uniform(0.5, 3, 40)), {"errors": {"y": "sem"}}
    yield "log scale", base.assign(c=(10 ** (base.c / 25)).round(2)), {"log_scale": "c"}
    yield "grid", add_results((base[list("abc")] / 10).round() * 10, rng), {}
    mixture = pd.DataFrame(100 * rng.dirichlet([2] * 3, 30), columns=list("abc")).round(1)
    yield "mixture", add_results(mixture.assign(c=100 - mixture.a - mixture.b), rng), {}
    yield "derived", base.assign(r=base.a / (base.b + 5)), {"derived": {"r": "a / (b + 5)"}}
    candidate_table = replace_cells(
        simulate_table(120, 4)[list("abcy")], "y", slice(14, None), None
    )
    yield "listed space", candidate_table, {}


def run_suggest(table: pd.DataFrame, options: dict[str, Any]) -> Outputs:
    suggestions = surrevo.suggest(
        table.reset_index(drop=True), **{"maximize": "y", "accept": True} | options
    )
    outputs = {
        "recipes": suggestions.table,
        "verdict": str(suggestions.verdict),
        "window": suggestions.window,
        "predictions": suggestions.model.predict(table[:3]),
        "text": suggestions.explain(),
    }
    if "minimize" in options:
        outputs["front"] = suggestions.front
    if "model" not in options:
        with tempfile.TemporaryDirectory() as directory:
            suggestions.model.save(path := Path(directory, "model.json"))
            outputs["saved model"] = path.read_text()
            outputs["reloaded"] = surrevo.load(path).predict(table[:3])
    return outputs


def run_design(options: dict[str, Any]) -> Outputs:
    return {"recipes": surrevo.design(**{"bounds": BOUNDS, "results": "y"} | options)}


def run_campaign() -> Outputs:
    rng, outputs = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as directory:
        campaign = surrevo.Campaign.start(directory, maximize="y", bounds=BOUNDS)
        for round_index in range(3):
            planned_round = campaign.next()
            outputs |= {
                f"round {round_index}": planned_round.table,
                f"verdict {round_index}": str(planned_round.verdict),
            }
            for row in add_results(planned_round.table, rng).itertuples():
                campaign.record(row.run, {"y": row.y})
    return outputs


def build_cases() -> dict[str, Callable[[], Outputs]]:
    cases = {name: partial(run_suggest, *case) for name, *case in build_suggest_cases()}
    for name, options in {
        "box": {},
        "levels": {"levels": {"ligand": list(LIGANDS)}, "count": 16},
        "mixture": {"constraints": "a + b + c == 100"},
        "batches": {"batches": 3, "same": "c", "center": 3, "repeats": 2, "count": 18},
        "history": {"maximize": "y", "history": simulate_table(30, 6)},
    }.items():
        cases[f"design, {name}"] = partial(run_design, options)
    return cases | {"campaign": run_campaign}


def describe_difference(expected: Any, actual: Any) -> str:
    """Return an empty string if two outputs are equal, with numbers to a relative 1e-7."""
    if isinstance(expected, pd.DataFrame):
        try:
            pd.testing.assert_frame_equal(actual, expected, rtol=1e-7)
        except AssertionError:
            expected, actual = expected.to_string(), actual.to_string()
        else:
            return ""
    lines = difflib.unified_diff(expected.splitlines(), actual.splitlines(), n=0, lineterm="")
    return "\n".join(line[:200] for line in list(lines)[2:14])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--ignore", nargs="*", default=[], metavar="OUTPUT", help="such as 'text'")
    args = parser.parse_args()
    outputs = {name: run_case() for name, run_case in build_cases().items()}
    if args.action == "record":
        args.file.write_bytes(pickle.dumps(outputs))
        return
    changed = set()
    for name, recorded in pickle.loads(args.file.read_bytes()).items():
        for key in [key for key in recorded if key not in args.ignore]:
            if difference := describe_difference(recorded[key], outputs[name][key]):
                print(f"{name}: {key}\n{difference}")
                changed.add(name)
    print(f"{len(outputs) - len(changed)} of {len(outputs)} problems are unchanged")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
