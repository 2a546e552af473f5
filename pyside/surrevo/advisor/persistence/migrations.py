"""Migrations of a saved model's JSON data, each from one format version to the next."""

import math
from itertools import product
from typing import Any


def from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """Return `model` in version 2.

    Version 1 has one outcome, observed in every row, and a GP on one-hot encoded levels.
    """
    data, gp, cross_validation = model["data"], model["process"], model["held_out"]
    is_binary, row_count = set(data["y"]) == {0, 1}, len(data["y"])
    norm = math.hypot(*gp["relevance"])
    members = [
        {
            **gp,
            "kind": "process",
            "spread": True,
            "categorical": [False] * len(gp["relevance"]),
            "shares": [value / norm for value in gp["relevance"]],
            "variances": [*gp["variances"], 0.0],
        },
        {"kind": "svr", "svr": model["svr"], "input_warp": model["input_warp"]},
    ]
    limits = {"floor": None, "ceiling": 1.0 if is_binary else None, "binary": is_binary}
    return {
        "data": {
            **data,
            "inputs": [
                {**parameter, "knee": 0.0, "percent": False} for parameter in data["inputs"]
            ],
            "results": [{"name": data["result"], **limits, "percent": False}],
            "y": [[value] for value in data["y"]],
            "sides": [[0]] * row_count,
            "states": ["measured"] * row_count,
            **{key: [] for key in ("nuisance", "suspects", "decisions", "warnings")},
        },
        "blends": [
            {
                "y": data["y"],
                "response": model["response"],
                "members": members,
                "weights": [1 - model["share"], model["share"]],
                "held_out": list(
                    zip(cross_validation["process"], cross_validation["regressor"], strict=True)
                ),
                "held_out_variance": cross_validation["variance"],
            }
        ],
    }


def from_version_2(model: dict[str, Any]) -> dict[str, Any]:
    """Return `model` in version 3.

    Version 2 has no setup, and stores the units only in its notes. Their format is therefore part
    of that file format, and is parsed here.
    """
    data = model["data"]
    units = {
        parameter["name"]: "%"
        for parameter in (*data["inputs"], *data["results"])
        if parameter["percent"]
    }
    for name, note in product(data["columns"], data["notes"]):
        if note.startswith(prefix := f"Read the numbers of {name!r} in "):
            units[name] = note.removeprefix(prefix).removesuffix(".")
    notation = {"separator": ",", "decimal": ".", "units": units}
    roles = dict.fromkeys(data["columns"], "ignored")
    roles |= {parameter["name"]: "input" for parameter in data["inputs"]}
    roles |= {parameter["name"]: "result" for parameter in data["results"]}
    roles |= dict.fromkeys(data["nuisance"], "nuisance")
    options = {
        "log_scale": [parameter["name"] for parameter in data["inputs"] if parameter["knee"]],
        "leave_out": [
            {"row": data["rows"][row_index], "result": name, "value": value}
            for row_index, name, value in data["suspects"]
        ],
    }
    setup = {"roles": list(roles.items()), "options": options, "reasons": {}}
    outcomes = [{**outcome, "assumed": [None, None]} for outcome in data["results"]]
    data = {**data, "notation": notation, "setup": setup, "results": outcomes}
    # Drop the trailing failure model, which is now refitted from the rows.
    return {"data": data, "blends": model["blends"][: len(outcomes)]}


def from_version_3(model: dict[str, Any]) -> dict[str, Any]:
    """Return `model` in version 4.

    Version 3 has an ensemble of an SVR and a GP for each outcome, with one hyperparameter sample.
    """
    return {"data": model["data"], "models": [*map(_convert_ensemble, model["blends"])]}


def from_version_4(model: dict[str, Any]) -> dict[str, Any]:
    """Return `model` in version 5, which adds source tasks and level descriptors."""
    for samples in (each["process"]["draws"] for each in model["models"]):
        samples["guide_weights"] = samples["guide_sds"] = [[] for _ in samples["noise"]]
    return {**model, "data": {**model["data"], "properties": {}}, "history": []}


def from_version_5(model: dict[str, Any]) -> dict[str, Any]:
    """Return `model` in version 6, which adds standard errors and optional named properties."""
    return {**model, "data": {**model["data"], "errors": {}}}


def from_version_6(model: dict[str, Any]) -> dict[str, Any]:
    """Return `model` in version 7, which adds times, drift and wider stds in `predict`."""
    source_models = [each for task in model["history"] for each in task["guides"].values()]
    for each in (*model["models"], *source_models):
        each["process"]["drift_features"] = None
    return {
        **model,
        "data": {**model["data"], "times": None, "time_scale": None},
        "models": [{**each, "drift": None, "inflated": False} for each in model["models"]],
    }


def _convert_ensemble(ensemble: dict[str, Any]) -> dict[str, Any]:
    gp, svr = ensemble["members"]
    *variances, level_variance = gp["variances"]
    weights = list(zip(gp["categorical"], gp["shares"], strict=True))
    sample = {
        "relevance": gp["relevance"],
        "slant": [0.0] * len(gp["warp"]),
        "warp": gp["warp"],
        "shares": [weight for is_categorical, weight in weights if not is_categorical],
        "variances": variances,
        "offsets": [
            level_variance * weight**2 for is_categorical, weight in weights if is_categorical
        ],
        "noise": [gp["noise"]],
    }
    gp_predictions, svr_predictions = zip(*ensemble["held_out"], strict=True)
    return {
        **{key: ensemble[key] for key in ("y", "response")},
        "process": {
            **{key: gp[key] for key in ("categorical", "anchors", "noise_shares")},
            "draws": {name: [values] for name, values in sample.items()},
            "weights": [gp["weights"]],
        },
        "held_out": [gp_predictions, ensemble["held_out_variance"]],
        "stand_in": {**svr, "held_out": svr_predictions, "share": ensemble["weights"][1]},
        "one_hot": gp["spread"],
    }
