"""`surrevo reproduce surrogate`."""

import argparse
from fractions import Fraction
from pathlib import Path

from surrevo.errors import InputError
lazy from surrevo.report.page import Section
lazy from surrevo.report.surrogate import build_surrogate_sections, describe_scope
lazy from surrevo.report.surrogate_ranks import describe_friedman_test
lazy from surrevo.report.surrogate_readings import build_readings_table
lazy from surrevo.studies.surrogate import (
    Readings,
    SurrogateResults,
    SurrogateStudy,
    load_results,
    run_study,
)

FACTORS = {
    "functions": "ackley, rosenbrock, rastrigin, weighted-sphere",
    "distributions": "normal, uniform",
    "fits": "good, average, bad",
    "encodings": "bit, gray, real",
    "selectors": "elite, stochastic",
    "modes": "standard, predicted, density, density-value, density-input, interval, "
    "density-divided, authors-output, authors-input, authors-both, control",
}
COUNTS = {
    "targets": "targets per configuration",
    "runs": "runs per setup and mode",
    "dimension": "inputs of each function",
    "rows": "training rows",
    "folds": "folds that rank the levels of fit",
    "population": "individuals",
    "generations": "generations per run",
}
CHOICES = {
    "direction": "maximize the negated fitness (default), or minimize the fitness",
    "target_rule": "targets span the range of the function (default), or of the training data",
}
NUMBERS = {
    "noise": "noise, as a fraction of the standard deviation of y",
    "coverage": "fraction of each input's range that the training data spans, such as 1/3",
    "r": "the root in Eq. 5",
    "s": "the power in Eq. 5",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for name, levels in FACTORS.items():
        add(f"--{name}", nargs="+", action="extend", metavar="NAME", help=f"any of: {levels}")
    for name, help_text in COUNTS.items():
        add(f"--{name}", type=int, metavar="N", help=help_text)
    for name, help_text in NUMBERS.items():
        add(f"--{name}", type=fraction, metavar="X", help=help_text)
    for name, help_text in CHOICES.items():
        add(f"--{name.replace('_', '-')}", metavar="NAME", help=help_text)
    add("--mode-targets", type=mode_count, nargs="+", metavar="MODE=N", help="fewer for a mode")
    add(
        "--readings",
        type=int,
        metavar="N",
        help="also run every reading under each choice, on N targets",
    )
    add("--readings-without", nargs="+", metavar="MODE", help="leave these out of the readings")
    add(
        "--thin",
        action="store_true",
        help="in --mode-targets and --readings, one encoding for each target",
    )
    add(
        "--reuse", type=Path, nargs="+", metavar="DIR", help="copy work that these directories hold"
    )
    add(
        "--keep-history",
        action="store_true",
        help="record the true error of each generation's best individual, and plot it",
    )


def run(args: argparse.Namespace) -> None:
    options = vars(args)
    changes = {name: options[name] for name in (*COUNTS, *NUMBERS, *CHOICES) if name in options}
    changes |= {name: ",".join(options[name]).split(",") for name in FACTORS if name in options}
    changes["mode_targets"] = dict(options.get("mode_targets", ()))
    changes["keep_history"] = "keep_history" in options
    thin, readings = "thin" in options, None
    if thin:
        changes["thinned"] = list(changes["mode_targets"])
    if "readings" in options:
        readings = Readings(args.readings, thin=thin, without=options.get("readings_without", ()))
    elif "readings_without" in options:
        raise InputError("--readings-without needs --readings")
    elif thin and not changes["thinned"]:
        raise InputError("--thin needs --mode-targets or --readings")
    results = run_study(
        SurrogateStudy.preset(args.preset, seed=args.seed, **changes),
        args.out,
        readings=readings,
        reuse=options.get("reuse", ()),
        jobs=args.jobs,
        scheduler=args.scheduler,
        worker_timeout=args.worker_timeout,
        force=args.force,
    )
    print(f"Surrogate study: {len(results.runs):,} runs, in {args.out / 'runs.csv'}")
    _print_outcome(results)


def _print_outcome(results: SurrogateResults) -> None:
    print(describe_scope(results), end="\n\n")
    wins = results.wins().query("confidence == 0.95").drop(columns="confidence")
    if len(wins):
        print("Setups won and lost, by one-sided Welch tests at 0.95:")
        print(wins.to_string(index=False, float_format="{:.2f}".format), end="\n\n")
    if results.friedman_tests:
        test = results.friedman_tests[-1]
        print(describe_friedman_test(test))
        ranks = test.holm.drop(columns="control")
        print(ranks.to_string(index=False, na_rep="", float_format="{:.3g}".format), end="\n\n")
    if results.readings:
        table = build_readings_table(results)
        table.columns = table.columns.str.split(", ", expand=True)
        print("Every reading against predicted, percent of setups won / lost:")
        print(table.to_string(sparsify=False), end="\n\n")
    if not results.is_too_small:
        for claim in results.claims.to_dict("records"):
            print(f"{claim['claim']}: {claim['verdict'].upper()}\n    {claim['measured']}")
            if claim["cells"]:
                print(f"    cells: {claim['cells']}")
        print()


def build_sections(directory: Path) -> list[Section]:
    return build_surrogate_sections(load_results(directory))


def fraction(text: str) -> float:
    """Parse a decimal or a ratio. argparse shows the function's name in its error message."""
    try:
        return float(Fraction(text))
    except ArithmeticError as error:
        raise ValueError(text) from error


def mode_count(text: str) -> tuple[str, int]:
    """Parse MODE=N."""
    mode, count = text.split("=")
    return mode, int(count)
