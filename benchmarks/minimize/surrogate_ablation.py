"""An ablation study of `method="surrogate"` on BBOB.

    python -m benchmarks.minimize.surrogate_ablation [--parts PART ...] [--dim 5]

A row gives the fraction of targets reached with one component disabled, averaged over budgets from
10 to 100 evaluations per input, and its difference from the full method with the standard error.
The last two components have an effect only with `--batch-size`.
"""

from functools import partial

import numpy as np

from benchmarks.harness import create_parser, override_constants, print_header, print_row
from benchmarks.minimize.surrogate_bbob import OPTIMIZERS, measure_instance, run_surrevo

ABLATIONS = {
    "none": {},
    "metric": {"distribution.METRIC_RATE": 0, "distribution.SCALE_RATE": 0},
    "greedy-steps": {"run.MAX_GREEDY_STEPS": 0, "run.MEAN_SHIFT": 0},
    "sigma-by-step": {"run.GREEDY_SIGMA_EXPONENT": 0, "run.SIGMA_EXPONENT": 0},
    "greedy-start": {"run.GREEDY_EVALUATIONS": 0},
    "validation": {"run.GREEDY_EVALUATIONS": np.inf},
    "transforms": {"model.TRANSFORMS": ((1, 1),)},
    "small-training-set": {"distribution.TRAINING_FACTOR": 2.0},
    "wide-design": {"search.AXIS_STEP": 1.0},
    "large-population": {"search.POPULATION_FACTOR": 1, "search.POPULATION_GROWTH": 1},
    "local-restarts": {"search.LOCAL_RUN_PERIOD": np.inf, "run.SAME_OPTIMUM_DISTANCE": 0},
    "batch-points": {"run.BATCH_STEP_FACTOR": 1, "run.BATCH_CONTRACTION": 1},
    "batch-validation": {"run.SUFFICIENT_BATCH_SAMPLES": np.inf},
}
"""For each component, the values of the constants that disable it."""


def measure_success_rates(constants, dim, instances):
    """Return the success rate of each run, averaged over the budgets."""
    with override_constants(constants, "surrevo.optimize.surrogate_eda"):
        runtimes = np.array([measure_instance("surrogate", i, dim, None) for i in instances])
    return (runtimes[..., None] <= np.geomspace(10, 100, 20)).mean(axis=(2, 3)).ravel()


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=ABLATIONS, default=list(ABLATIONS)[1:-2])
    parser.add_argument("--dim", type=int, default=5)
    parser.add_argument("--instances", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--batch-size", type=int, default=1)
    args = parser.parse_args()
    OPTIMIZERS["surrogate"] = partial(run_surrevo, batch_size=args.batch_size)
    full_rates = measure_success_rates(ABLATIONS["none"], args.dim, args.instances)
    print_header("Disabled", "Success rate", "Difference")
    print_row("none", f"{full_rates.mean():.3f}", "")
    for name in args.parts:
        rates = measure_success_rates(ABLATIONS[name], args.dim, args.instances)
        error = (rates - full_rates).std(ddof=1) / np.sqrt(len(full_rates))
        print_row(name, f"{rates.mean():.3f}", f"{(rates - full_rates).mean():+.3f} ± {error:.3f}")


if __name__ == "__main__":
    main()
