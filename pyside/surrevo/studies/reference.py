"""Each fitness mode as the Java reference driver computes it."""

from typing import Any

import numpy as np

from surrevo.jvm.reference import JavaFitness, load_reference_class
from surrevo.jvm.runtime import load_java_class, to_java_array
from surrevo.jvm.smile import create_java_kernel
from surrevo.surrogate import Gaussian, Goal, Surrogate, Svr
from surrevo.surrogate.interval import CORRECTION_FLOOR


def create_java_fitness(mode: str, surrogate: Surrogate, goal: Goal, function: str) -> JavaFitness:
    """`function` names the true function, which only `standard` calls."""
    assert isinstance(surrogate.model, Svr)
    modes, model = _create_modes(goal), _create_model(surrogate.model)
    builders = {
        "standard": lambda: modes.standard(
            load_reference_class("Benchmarks").getFunction(function)
        ),
        "predicted": lambda: modes.predicted(model),
        "density": lambda: modes.density(model, _create_density_factor(surrogate.y)),
        "density-value": lambda: modes.densityValue(model, _create_density_factor(surrogate.y)),
        "density-input": lambda: modes.densityInput(
            model, list(map(_create_density_factor, surrogate.x.T))
        ),
        "interval": lambda: modes.interval(model, _create_interval(model, surrogate)),
    }
    return JavaFitness(builders[mode]())


def create_vectorised_fitness(svr: Svr, goal: Goal) -> JavaFitness:
    """The mode `predicted` of a Gaussian SVR, in hand-vectorised Java rather than by SMILE."""
    assert isinstance(svr.settings.kernel, Gaussian)
    model = load_reference_class("VectorisedGaussian")(
        to_java_array(svr.x_scaling.invert(svr.vectors).T),
        to_java_array(-0.5 / (svr.settings.kernel.sigma * svr.x_scaling.scale) ** 2),
        to_java_array(svr.weights * svr.y_scaling.scale),
        float(svr.y_scaling.invert(np.array(svr.intercept))),
        to_java_array(np.zeros_like(svr.weights)),
    )
    return JavaFitness(_create_modes(goal).standard(model))


def _create_modes(goal: Goal) -> Any:
    return load_reference_class("Modes")(float(goal.target), float(goal.r), float(goal.s))


def _create_model(svr: Svr) -> Any:
    machine = load_java_class("smile.regression.KernelMachine")(
        create_java_kernel(svr.settings.kernel),
        to_java_array(svr.vectors),
        to_java_array(svr.weights),
        svr.intercept,
    )
    return load_reference_class("Model")(
        machine,
        to_java_array(svr.x_scaling.mean),
        to_java_array(svr.x_scaling.scale),
        float(svr.y_scaling.mean),
        float(svr.y_scaling.scale),
    )


def _create_density_factor(samples: Any) -> Any:
    return load_reference_class("Modes$DensityFactor")(to_java_array(samples))


def _create_interval(model: Any, surrogate: Surrogate) -> Any:
    smoother = surrogate.interval.smoother
    arrays = (
        smoother.rows,
        smoother.weights,
        smoother.offset,
        smoother.squared_residuals,
        smoother.correction,
        smoother.row_variances,
    )
    return load_reference_class("Interval")(
        model,
        *map(to_java_array, arrays),
        smoother.variance_floor,
        CORRECTION_FLOOR,
        surrogate.interval.z,
    )
