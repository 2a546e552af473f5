"""Accuracy of role inference on published tables, with only the objective declared.

    python -m benchmarks.inference.published_tables [--sets unseen] [--show]

published_tables.json gives each table's source and licence. Its roles are model-labelled, from the
authors' code, text and headings: the `inputs` must be parameters, those under `either` may be, and
no other non-constant column may be. A relabelled copy counts as its column. The "unseen" tables
were held out while the heuristics were developed.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import urlretrieve

import surrevo
from benchmarks.harness import create_parser
from surrevo.advisor.table import read_table

SETS = ("unseen", "development")
GRADES = ("right", "asks, draft right", "asks, draft wrong", "refused", "wrong")


def download_table(entry: dict[str, Any], cache_directory: Path) -> Path:
    relative_path = f"{entry['repository']}/{entry['commit']}/{entry['path']}"
    if not (path := cache_directory / relative_path).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        urlretrieve(f"https://raw.githubusercontent.com/{quote(relative_path)}", path)
    return path


def grade_inference(entry: dict[str, Any], path: Path) -> tuple[str, str]:
    try:
        setup = surrevo.draft(path, **entry["options"])
    except surrevo.InputError as error:
        return "refused", str(error)
    frame = read_table(path, sheet=entry["options"].get("sheet")).frame

    def find_unmatched(names: list[str], others: list[str]) -> list[str]:
        """Return the non-constant `names` that are not in `others`, even as a relabelled copy."""
        patterns = {
            frame[name].factorize()[0].tobytes()
            for name in others
            if frame[name].duplicated().any()
        }
        varying = [name for name in names if name not in others and frame[name].nunique() > 1]
        return [name for name in varying if frame[name].factorize()[0].tobytes() not in patterns]

    inferred = setup.columns("input")
    extra = find_unmatched(
        inferred, [name for name in entry["inputs"] + entry["either"] if name in frame]
    )
    missing = [name for name in entry["inputs"] if name not in frame]
    missing += find_unmatched([name for name in entry["inputs"] if name in frame], inferred)
    grade = "wrong" if extra or missing else "right"
    details = f"{len(setup.questions)} questions; sets {extra}; does not set {missing}"
    return f"asks, draft {grade}" if setup.questions else grade, details


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--cache-directory",
        type=Path,
        default=Path("tables"),
        help="download directory",
    )
    parser.add_argument("--show", action="store_true", help="print a line for each table")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    args = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    for entry in json.loads(Path(__file__).with_suffix(".json").read_bytes()):
        if entry["set"] not in args.sets:
            continue
        grade, details = grade_inference(entry, download_table(entry, args.cache_directory))
        counts.setdefault(entry["set"], Counter())[grade] += 1
        if args.show:
            print(f"{entry['set']} {entry['repository']} {entry['path']}: {grade}; {details}")
    for name, count in counts.items():
        print(
            f"{name}, {count.total()} tables:",
            *(f"{count[grade]} {grade}" for grade in GRADES),
            sep="\n  ",
        )


if __name__ == "__main__":
    main()
