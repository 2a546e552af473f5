"""The JSON keys of a saved model. They are the file format, and do not change with a rename."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.times import TimeScale
from surrevo.advisor.persistence.mixture import ProcessMixture
from surrevo.advisor.setup import Setup
from surrevo.advisor.table.notation import Notation
from surrevo.bayesopt.models.drift import Drift
from surrevo.bayesopt.models.fitting import MeanOverride, OutcomeModel
from surrevo.bayesopt.models.regressors import ScaledRegressor
from surrevo.bayesopt.models.transfer import SourceTask, SourceTaskModel
from surrevo.bayesopt.models.transform import OutcomeTransform
from surrevo.domain.encoding import Encoding
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter, fill_open_ends
from surrevo.domain.trial import TrialStatus
from surrevo.errors import InputError
from surrevo.gp.covariance import Covariance
from surrevo.gp.regression import GaussianProcess, LatentModel, Predictive
from surrevo.objective import Array
lazy from surrevo.surrogate.svr import Svr

type Json = dict[str, Any]

# Each map gives the attribute for a JSON key.
_PARAMETER_KEYS = {
    "name": "name",
    "low": "low",
    "high": "high",
    "levels": "levels",
    "knee": "linear_threshold",
    "percent": "is_percent",
    "properties": "properties",
}
_TRANSFORM_KEYS = {"start": "start", "span": "span", "warp": "warp", "mean": "mean", "sd": "std"}
_SOURCE_MODEL_KEYS = {"low": "low", "high": "high", "sd": "std", "largest": "max_magnitude"}
_NOTATION_KEYS = {"separator": "separator", "decimal": "decimal", "units": "units"}
_TIME_SCALE_KEYS = {"name": "name", "kind": "kind"}
_DRIFT_KEYS = {"evidence": "evidence", "batch_variance": "batch_variance"}
_COVARIANCE_KEYS = {
    "relevance": "inverse_lengthscales",
    "slant": "ridge_direction",
    "warp": "warp",
    "shares": "trend_weights",
    "variances": "variances",
    "offsets": "level_variances",
    "noise": "noise_variance",
    "guide_weights": "source_weights",
    "guide_sds": "source_stds",
}
_STATUSES = {
    "measured": TrialStatus.COMPLETED,
    "pending": TrialStatus.PENDING,
    "failed": TrialStatus.FAILED,
    "allowed": TrialStatus.CANDIDATE,
}


def encode_dataset(dataset: Dataset) -> Json:
    stored_statuses = {status.value: stored for stored, status in _STATUSES.items()}
    return {
        "setup": dataset.setup.to_dict(),
        "inputs": [_get_fields(each, _PARAMETER_KEYS) for each in dataset.parameters],
        "results": [
            {
                "name": outcome.name,
                "floor": _encode_array(np.array(outcome.low)),
                "ceiling": _encode_array(np.array(outcome.high)),
                "binary": outcome.is_binary,
                "percent": outcome.is_percent,
                "assumed": _encode_array(np.array(outcome.assumed_limits)),
            }
            for outcome in dataset.outcomes
        ],
        "x": dataset.x.tolist(),
        "y": _encode_array(dataset.y),
        "sides": dataset.censoring.astype(int).tolist(),
        "states": [stored_statuses[status] for status in dataset.statuses.tolist()],
        "rows": dataset.numbers.tolist(),
        "decisions": dataset.decisions,
        "warnings": dataset.warnings,
        "notes": dataset.notes,
        "properties": {name: table.tolist() for name, table in dataset.descriptors.items()},
        "errors": {name: errors.tolist() for name, errors in dataset.standard_errors.items()},
        "notation": _get_fields(dataset.notation, _NOTATION_KEYS),
        "times": None if dataset.times is None else dataset.times.tolist(),
        "time_scale": dataset.time_scale and _get_fields(dataset.time_scale, _TIME_SCALE_KEYS),
    }


def decode_dataset(saved: Json) -> Dataset:
    outcomes = tuple(
        Outcome(
            each["name"],
            *fill_open_ends((each["floor"], each["ceiling"])),
            is_binary=each["binary"],
            is_percent=each["percent"],
            assumed_limits=fill_open_ends(each["assumed"]),
        )
        for each in saved["results"]
    )
    roles, names = frozendict(saved["setup"]["roles"]), tuple(each.name for each in outcomes)
    scale = saved["time_scale"]
    return Dataset(
        setup=Setup(roles, names, saved["setup"]["options"], saved["setup"]["reasons"]),
        parameters=tuple(
            replace(each, is_nuisance=roles[each.name] == "nuisance")
            for each in map(_decode_parameter, saved["inputs"])
        ),
        outcomes=outcomes,
        x=_decode_array(saved["x"]),
        y=_decode_array(saved["y"]),
        censoring=_decode_array(saved["sides"]),
        statuses=np.array([_STATUSES[stored].value for stored in saved["states"]]),
        numbers=np.array(saved["rows"], dtype=np.intp),
        decisions=tuple(saved["decisions"]),
        warnings=tuple(saved["warnings"]),
        notes=tuple(saved["notes"]),
        notation=Notation(**_get_arguments(saved["notation"], _NOTATION_KEYS)),
        standard_errors={name: _decode_array(each) for name, each in saved["errors"].items()},
        descriptors={name: _decode_array(each) for name, each in saved["properties"].items()},
        times=None if saved["times"] is None else _decode_array(saved["times"]),
        time_scale=scale and TimeScale(**_get_arguments(scale, _TIME_SCALE_KEYS)),
    )


def encode_outcome_model(model: OutcomeModel) -> Json:
    return {
        "y": model.y.tolist(),
        "response": _get_fields(model.transform, _TRANSFORM_KEYS),
        "process": _encode_process(model.gp),
        "held_out": _encode_array(np.array(model.held_out)),
        "stand_in": model.mean_override and _encode_override(model.mean_override),
        "one_hot": model.is_one_hot,
        "drift": model.drift and _get_fields(model.drift, _DRIFT_KEYS),
        "inflated": model.is_inflated,
    }


def decode_outcome_model(saved: Json, encoding: Encoding) -> OutcomeModel:
    if override := saved["stand_in"]:
        input_warp = _decode_array(override["input_warp"])
        regressor = ScaledRegressor(Svr.from_dict(override["svr"]), encoding, input_warp)
        override = MeanOverride(regressor, _decode_array(override["held_out"]), override["share"])
    return OutcomeModel(
        y=_decode_array(saved["y"]),
        transform=OutcomeTransform(**_get_arguments(saved["response"], _TRANSFORM_KEYS)),
        gp=_decode_process(saved["process"]),
        held_out=Predictive(*_decode_array(saved["held_out"])),
        mean_override=override,
        is_one_hot=bool(saved["one_hot"]),
        drift=saved["drift"] and Drift(**_get_arguments(saved["drift"], _DRIFT_KEYS)),
        is_inflated=bool(saved["inflated"]),
    )


def encode_source_task(task: SourceTask) -> Json:
    return {
        "name": task.name,
        "rows": task.trial_count,
        "inputs": [_get_fields(each, _PARAMETER_KEYS) for each in task.parameters],
        "guides": {
            name: _get_fields(model, _SOURCE_MODEL_KEYS) | {"process": _encode_process(model.gp)}
            for name, model in task.models.items()
        },
    }


def decode_source_task(saved: Json) -> SourceTask:
    models = {
        name: SourceTaskModel(
            _decode_process(each["process"]), **_get_arguments(each, _SOURCE_MODEL_KEYS)
        )
        for name, each in saved["guides"].items()
    }
    parameters = tuple(map(_decode_parameter, saved["inputs"]))
    return SourceTask(saved["name"], saved["rows"], parameters, models)


def _encode_override(override: MeanOverride) -> Json:
    if not isinstance(svr := override.regressor.model, Svr):
        raise InputError(
            "a model of your own cannot be saved: that would take pickle", option="model"
        )
    return {
        "svr": svr.to_dict(),
        "input_warp": override.regressor.input_warp.tolist(),
        "held_out": _encode_array(override.held_out),
        "share": override.weight,
    }


def _encode_process(model: LatentModel) -> Json:
    """Each list under "draws", and "weights", has an entry for each component of a mixture."""
    components = model.components if isinstance(model, ProcessMixture) else (model,)
    processes = [gp for gp in components if isinstance(gp, GaussianProcess)]
    samples = [_get_fields(gp.covariance, _COVARIANCE_KEYS) for gp in processes]
    drift_features = processes[0].drift_features
    return {
        "categorical": processes[0].covariance.is_categorical.tolist(),
        "draws": {key: [np.ravel(s[key]).tolist() for s in samples] for key in _COVARIANCE_KEYS},
        "anchors": processes[0].inducing_points.tolist(),
        "noise_shares": processes[0].noise_scales.tolist(),
        "weights": [gp.weights.tolist() for gp in processes],
        "drift_features": None if drift_features is None else drift_features.tolist(),
    }


def _decode_process(saved: Json) -> LatentModel:
    is_categorical = np.array(saved["categorical"], dtype=bool)
    points, noise_scales = _decode_array(saved["anchors"]), _decode_array(saved["noise_shares"])
    components, drift = [], saved["drift_features"] and _decode_array(saved["drift_features"])
    for index, weights in enumerate(saved["weights"]):
        sample: Json = {key: _decode_array(values[index]) for key, values in saved["draws"].items()}
        sample["noise"] = sample["noise"].item()
        covariance = Covariance(is_categorical, **_get_arguments(sample, _COVARIANCE_KEYS))
        gp = GaussianProcess(covariance, points, noise_scales, _decode_array(weights), drift)
        components.append(gp)
    return ProcessMixture(tuple(components)) if len(components) > 1 else components[0]


def _decode_parameter(saved: Json) -> Parameter:
    properties = {name: tuple(row) for name, row in saved.get("properties", {}).items()}
    hashable = {"levels": tuple(saved["levels"]), "properties": frozendict(properties)}
    return Parameter(**_get_arguments(saved | hashable, _PARAMETER_KEYS))


def _get_fields(value: object, keys: Mapping[str, str]) -> Json:
    return {key: getattr(value, attribute) for key, attribute in keys.items()}


def _get_arguments(fields: Json, keys: Mapping[str, str]) -> Json:
    return {attribute: fields[key] for key, attribute in keys.items()}


def _encode_array(values: Array) -> Any:
    """JSON has neither NaN nor infinity, so both become null."""
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]


def _decode_array(values: Any) -> Array:
    return np.array(values, dtype=float)
