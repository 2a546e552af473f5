"""A fitted model as one JSON file with a checksum. Reading it runs no code."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.persistence.fields import (
    decode_dataset,
    decode_outcome_model,
    decode_source_task,
    encode_dataset,
    encode_outcome_model,
    encode_source_task,
)
from surrevo.advisor.persistence.legacy_models import complete_legacy_dataset
from surrevo.advisor.persistence.migrations import (
    from_version_1,
    from_version_2,
    from_version_3,
    from_version_4,
    from_version_5,
    from_version_6,
)
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.config.derived import parse_formula_outcome
from surrevo.errors import InputError
from surrevo.files import write_file

FORMAT = "surrevo model"
VERSION = 7
"""It covers the meaning of the numbers too: the encoding, and the form of the covariance."""
MIGRATIONS = {
    1: from_version_1,
    2: from_version_2,
    3: from_version_3,
    4: from_version_4,
    5: from_version_5,
    6: from_version_6,
}
"""Each converts the JSON data of its version to that of the next."""
MAX_BYTES = 600_000_000


def write_model(path: Path, dataset: Dataset, models: SurrogateSet, *, force: bool) -> None:
    """Write `dataset` and the model of each of its outcomes. A propagated formula's is null."""
    fitted = [models.models.get(outcome.name) for outcome in dataset.outcomes]
    model = {
        "data": encode_dataset(dataset),
        "models": [each and encode_outcome_model(each) for each in fitted],
        "history": [*map(encode_source_task, models.source_tasks)],
    }
    text = json.dumps(model, sort_keys=True, allow_nan=False)
    head = json.dumps({"format": FORMAT, "version": VERSION, "sha256": _compute_checksum(text)})
    write_file(path, f'{head[:-1]}, "model": {text}}}\n'.encode("ascii"), force=force)


def read_model(path: Path) -> tuple[Dataset, SurrogateSet]:
    """Read a file of any version up to `VERSION`.

    Raises:
        InputError: If it is unreadable, damaged, or of a later version.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large for a model; the limit is {MAX_BYTES:,} bytes")
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f"{path} is not a saved surrevo model")
        if document["version"] > VERSION:
            raise InputError(
                f"{path} has format version {document['version']}, from a newer surrevo; "
                f"this one reads up to version {VERSION}, so please upgrade"
            )
        model = document["model"]
        if document["sha256"] != _compute_checksum(json.dumps(model, sort_keys=True)):
            raise InputError(f"{path} is damaged: it does not match its checksum")
        for version in range(document["version"], VERSION):
            model = MIGRATIONS[version](model)
        dataset = complete_legacy_dataset(decode_dataset(model["data"]), document["version"])
        pairs = zip(dataset.outcomes, model["models"], strict=True)
        models = {o.name: decode_outcome_model(m, dataset.encoding) for o, m in pairs if m}
        dataset = _restore_formulas(dataset, {*dataset.columns, *models})
        source_tasks = tuple(map(decode_source_task, model["history"]))
        return dataset, SurrogateSet(dataset, dataset.derived, source_tasks, models)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a saved surrevo model") from error


def _restore_formulas(dataset: Dataset, excluded_names: set[str]) -> Dataset:
    """Return `dataset` with each other outcome's formula, parsed from its name."""
    outcomes = [
        each if each.name in excluded_names else parse_formula_outcome(each.name, dataset.schema)
        for each in dataset.outcomes
    ]
    return replace(dataset, outcomes=tuple(outcomes))


def _compute_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
