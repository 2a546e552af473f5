"""An Optuna sampler that delegates to `Optimizer`. It needs the `optuna` extra."""

try:
    import optuna  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "optuna":
        raise
    message = "SurrevoSampler needs Optuna: install the optuna extra, pip install 'surrevo[optuna]'"
    raise ModuleNotFoundError(message, name="optuna") from error

from surrevo.integrations.optuna.sampler import SurrevoSampler

__all__ = ["SurrevoSampler"]
