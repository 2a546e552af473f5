"""The tuned components of the recommender, each with the constant values that disable it.

A path is relative to `surrevo`, and names the module that reads the constant.
"""

_PRIOR = "gp.prior."
_IMPROVEMENT = "bayesopt.acquisition.expected_improvement."
_BOUND = "bayesopt.acquisition.confidence_bound."
_SURROGATE = "bayesopt.models.surrogate."

ABLATIONS: dict[str, dict[str, object]] = {
    "ridge": {_PRIOR + "RIDGE_STD": 0.01},
    "trend": {_PRIOR + "TREND_VARIANCES": (1e-5,) * 5},
    "input-warps": {_PRIOR + "WARP_STD": 0.01, _PRIOR + "estimate_warp": lambda x: 0 * x[0]},
    "log-scale": {"bayesopt.models.transform.WARPS": ()},
    "sd-scale": {_IMPROVEMENT + "STD_SCALE": 1.0},
    "fantasy-offset": {_IMPROVEMENT + "FANTASY_OFFSET_STDS": 0.0},
    "confidence-bound": {_BOUND + "FINAL_BETA": 0.0, _BOUND + "SEQUENTIAL_BETA": 0.0},
    "extrapolation-penalty": {_BOUND + "EXTRAPOLATION_PENALTY": 0.0},
    "selection-bias": {_SURROGATE + "SELECTION_BIAS": 0.0},
    "continuation": {_SURROGATE + f"CONTINUATION_{name}": 0.0 for name in ("FRACTION", "SLOPE")},
    "dispersion": {"bayesopt.acquisition.dispersion.MIN_COVERED_FRACTION": 0.0},
    "drift": {"bayesopt.models.drift.MIN_DRIFT_EVIDENCE": float("inf")},
}
