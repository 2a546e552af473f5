"""Calls to SMILE: SVR training and kernel density bandwidths."""

from typing import Any, Protocol

import numpy as np

from surrevo.jvm.runtime import (
    call_interruptibly,
    get_private_field,
    load_java_class,
    to_java_array,
    translate_out_of_memory,
)
from surrevo.objective import Array


class SmileKernel(Protocol):
    def get_smile_arguments(self) -> tuple[float, ...]:
        """Return the constructor arguments of SMILE's `<this class's name>Kernel`."""


def create_java_kernel(kernel: SmileKernel) -> Any:
    kernel_class = load_java_class(f"smile.math.kernel.{type(kernel).__name__}Kernel")
    return kernel_class(*kernel.get_smile_arguments())


def train_svr(
    x: Array, y: Array, kernel: SmileKernel, *, c: float, epsilon: float, tolerance: float
) -> tuple[Array, Array, float]:
    """Return the support vectors, their weights and the intercept, for standardised data."""
    # The only reference to the trainer, so that a traceback cannot retain its kernel cache.
    trainers = [
        load_java_class("smile.model.svm.SVR")(create_java_kernel(kernel), epsilon, c, tolerance)
    ]
    cache_megabytes = 8 * len(y) ** 2 / 1e6
    try:
        with translate_out_of_memory(
            f"an SVR on {len(y):,} rows takes up to {cache_megabytes:,.0f} MB"
        ):
            data = to_java_array(x), to_java_array(y)
            machine = call_interruptibly(lambda: trainers[0].fit(*data))
    except KeyboardInterrupt:
        _cancel_fit(trainers[0])
        raise
    finally:
        trainers.clear()
    weights = np.array(machine.weights())
    vectors = np.array(machine.vectors()).reshape(len(weights), x.shape[1])
    return vectors, weights, float(machine.intercept())


def compute_bandwidth(samples: Array) -> float:
    density = load_java_class("smile.stat.distribution.KernelDensity")(to_java_array(samples))
    return float(density.bandwidth())


def _cancel_fit(trainer: Any) -> None:
    """Make a running fit fail by clearing its rows. SMILE has no API to cancel one."""
    if (rows := get_private_field(trainer, "vectors")) is not None:
        rows.clear()
