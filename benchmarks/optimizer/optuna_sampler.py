"""`SurrevoSampler` against Optuna's `TPESampler` and `GPSampler`, on six mixed problems.

    python -m benchmarks.optimizer.optuna_sampler [--first-seed N] [--seeds N] [--cache FILE]

It needs the `optuna` extra, scikit-learn, and PyTorch for `GPSampler`. Each sampler has its
defaults, and runs on one thread through `study.optimize`. A study's score is its best feasible
value, so lower is better. Its time is the process's CPU time in the sampling methods, after one
untimed study. A difference counts if it exceeds twice its standard error.
"""

import json
import math
import time
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import optuna
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from benchmarks.suggest.functions import compute_hartmann
lazy from surrevo.integrations.optuna import SurrevoSampler

TRIAL_COUNT = 60
WARM_UP_TRIAL_COUNT = 15

type Objective = Callable[[optuna.Trial], float]


@cache
def load_dataset(name: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = {"digits": load_digits, "diabetes": load_diabetes}[name](return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))[:450]
    return x[rows], y[rows]


def evaluate_svc(trial: optuna.Trial) -> float:
    """Return the 3-fold error, in percent, on 450 digits. The kernel selects the parameters."""
    scalers = {"standard": StandardScaler(), "minmax": MinMaxScaler(), None: None}
    scaler = scalers[trial.suggest_categorical("scaler", list(scalers))]
    kernel = trial.suggest_categorical("kernel", ["linear", "rbf", "poly", "sigmoid"])
    params = {"kernel": kernel, "C": trial.suggest_float("C", 1e-3, 1e3, log=True)}
    if kernel != "linear":
        params["gamma"] = trial.suggest_float("gamma", 1e-6, 10, log=True)
    if kernel in ("poly", "sigmoid"):
        params["coef0"] = trial.suggest_float("coef0", -1, 1)
    if kernel == "poly":
        params["degree"] = trial.suggest_int("degree", 2, 5)
    model = make_pipeline(scaler, SVC(max_iter=10_000, **params))
    return 100 * (1 - cross_val_score(model, *load_dataset("digits"), cv=3).mean())


def evaluate_boosting(trial: optuna.Trial) -> float:
    """Return the 2-fold root mean squared error of gradient boosting on the diabetes data."""
    model = GradientBoostingRegressor(
        n_estimators=trial.suggest_int("n_estimators", 4, 48, log=True),
        learning_rate=trial.suggest_float("learning_rate", 0.01, 1, log=True),
        max_depth=trial.suggest_int("max_depth", 1, 6),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 64, log=True),
        subsample=trial.suggest_float("subsample", 0.3, 1, step=0.1),
        max_features=trial.suggest_categorical("max_features", [None, "sqrt", 1]),
        random_state=0,
    )
    scoring = "neg_root_mean_squared_error"
    return -cross_val_score(model, *load_dataset("diabetes"), cv=2, scoring=scoring).mean()


def evaluate_hartmann(trial: optuna.Trial) -> float:
    """Return the regret on Hartmann 6, with one kind of distribution for each coordinate."""
    x = [
        trial.suggest_float("x0", 0, 1),
        math.log10(trial.suggest_float("x1", 1e-4, 1, log=True)) / 4 + 1,
        trial.suggest_float("x2", 0, 1, step=0.025),
        trial.suggest_int("x3", 0, 40) / 40,
        math.log2(trial.suggest_int("x4", 1, 1024, log=True)) / 10,
        trial.suggest_categorical("x5", [0.35, 0.95, 0.65, 0.05]),
    ]
    return float(compute_hartmann(np.array([x]))[0])


def evaluate_ackley(trial: optuna.Trial) -> float:
    """Return a shifted Ackley function of floats, integers and categories. Its minimum is 0."""
    offsets = {"a": 1.5, "b": -3.0, "c": 0.0, "d": 3.5}
    z = np.array(
        [trial.suggest_float(f"x{j}", -5, 5) - shift for j, shift in enumerate((1.3, -2.1, 0.6))]
        + [(trial.suggest_int(f"n{j}", -10, 10) - shift) / 2 for j, shift in enumerate((3, -6))]
        + [offsets[trial.suggest_categorical(f"c{j}", list(offsets))] for j in range(3)]
    )
    radial = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    return float(20 + math.e - radial - np.exp(np.cos(2 * np.pi * z).mean()))


def evaluate_vessel(trial: optuna.Trial) -> float:
    """Return the cost of a pressure vessel, under three constraints. Its minimum is 6,059.7."""
    shell = trial.suggest_float("shell", 0.0625, 2, step=0.0625)
    head = trial.suggest_int("head", 1, 32) * 0.0625
    radius = trial.suggest_float("radius", 10, 100)
    length = trial.suggest_float("length", 10, 200)
    trial.set_constraint("shell", 0.0193 * radius - shell)
    trial.set_constraint("head", 0.00954 * radius - head)
    trial.set_constraint("volume", 1_296_000 - math.pi * radius**2 * (length + 4 / 3 * radius))
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return material + shell**2 * (3.1661 * length + 19.84 * radius)


def evaluate_network(trial: optuna.Trial) -> float:
    """Return a synthetic loss with a network's conditional parameters. Its minimum is 0."""
    optimizer = trial.suggest_categorical("optimizer", ["sgd", "adam", "rmsprop"])
    log_rate = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True))
    if optimizer == "sgd":
        momentum = trial.suggest_float("momentum", 0, 0.99)
        loss = math.log1p((log_rate + 0.5 + momentum) ** 2) + (momentum - 0.85) ** 2
    elif optimizer == "adam":
        log_epsilon = math.log10(trial.suggest_float("epsilon", 1e-9, 1e-3, log=True))
        loss = 0.1 + math.log1p((log_rate + 3) ** 2) + (log_epsilon + 7) ** 2 / 40
    else:
        loss = 0.25 + math.log1p((log_rate + 3.5) ** 2)
    layer_count = trial.suggest_int("layer_count", 1, 4)
    widths = [trial.suggest_int(f"width{k}", 8, 512, log=True) for k in range(layer_count)]
    loss += sum((math.log2(width) - 8 + k) ** 2 for k, width in enumerate(widths)) / 30
    if trial.suggest_categorical("has_dropout", [False, True]):
        loss += 2 * (trial.suggest_float("dropout", 0, 0.8, step=0.05) - 0.2) ** 2
    else:
        loss += 0.1
    return loss + 0.08 * abs(layer_count - 3)


PROBLEMS: dict[str, Objective] = {
    "svc": evaluate_svc,
    "boosting": evaluate_boosting,
    "hartmann": evaluate_hartmann,
    "ackley": evaluate_ackley,
    "vessel": evaluate_vessel,
    "network": evaluate_network,
}
SAMPLERS: dict[str, Callable[[int], optuna.samplers.BaseSampler]] = {
    "surrevo": lambda seed: SurrevoSampler(seed=seed),
    "tpe": lambda seed: optuna.samplers.TPESampler(seed=seed),
    "gp": lambda seed: optuna.samplers.GPSampler(seed=seed),
}


def run_study(problem: str, sampler: str, seed: int, trial_count: int) -> tuple[float, float]:
    """Return the best feasible value, and the sampler's CPU seconds per trial."""
    seconds = 0.0

    def add_timer(method: Callable[..., object]) -> Callable[..., object]:
        def call_timed(*args: object) -> object:
            nonlocal seconds
            start = time.process_time()
            result = method(*args)
            seconds += time.process_time() - start
            return result

        return call_timed

    instance = SAMPLERS[sampler](seed)
    for name in ("infer_relative_search_space", "sample_relative", "sample_independent"):
        setattr(instance, name, add_timer(getattr(instance, name)))
    study = optuna.create_study(sampler=instance)
    study.optimize(PROBLEMS[problem], n_trials=trial_count)
    feasible = [
        trial.value for trial in study.trials if max(trial.constraints.values(), default=0) <= 0
    ]
    return min(feasible, default=math.inf), seconds / trial_count


@cache
def warm_up(sampler: str) -> None:
    run_study("hartmann", sampler, 0, WARM_UP_TRIAL_COUNT)


def collect_results(problem: str, sampler: str, seeds: range, path: Path | None) -> np.ndarray:
    """Return a row from `run_study` for each seed, reusing and extending the file at `path`."""
    results = json.loads(path.read_text()) if path and path.exists() else {}
    keys = [f"{problem} {sampler} {seed}" for seed in seeds]
    for key, seed in zip(keys, seeds, strict=True):
        if key not in results:
            warm_up(sampler)
            results[key] = run_study(problem, sampler, seed, TRIAL_COUNT)
            if path:
                path.write_text(json.dumps(results))
    return np.array([results[key] for key in keys])


def print_comparison(problem: str, results: dict[str, np.ndarray]) -> None:
    """Print each sampler's score, and how the first sampler compares with the others."""
    means = {name: rows.mean(axis=0) for name, rows in results.items()}
    errors = {name: rows[:, 0].std(ddof=1) / len(rows) ** 0.5 for name, rows in results.items()}
    reference = next(iter(results))
    for name, (score, seconds) in means.items():
        line = f"{problem:9} {name:8} {score:9.4g} ± {errors[name]:<8.2g} {1e3 * seconds:4.0f} ms"
        if name != reference:
            difference = score - means[reference][0]
            is_tied = abs(difference) <= 2 * math.hypot(errors[name], errors[reference])
            outcome = "ties" if is_tied else "wins" if difference > 0 else "loses"
            line += (
                f"  {reference} {outcome}, in {means[reference][1] / seconds:.2f} times the time"
            )
        print(line, flush=True)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=["surrevo", "tpe", "gp"])
    add_seed_flags(parser, count=8, first_seed=100)
    parser.add_argument("--cache", type=Path, metavar="FILE", help="reuse and store the results")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seeds = get_seeds(args)
    with threadpool_limits(1):
        for problem in args.problems:
            results = {
                sampler: collect_results(problem, sampler, seeds, args.cache)
                for sampler in args.samplers
            }
            print_comparison(problem, results)


if __name__ == "__main__":
    main()
