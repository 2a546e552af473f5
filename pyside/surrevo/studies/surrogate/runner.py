"""Running a surrogate study: the training and the searches that its store lacks."""

import json
import uuid
from collections.abc import Iterable, Iterator
from itertools import groupby, product
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from surrevo.errors import InputError
from surrevo.files import check_writable
from surrevo.jvm.runtime import get_library_versions
from surrevo.studies.cluster import WORKER_TIMEOUT
from surrevo.studies.store import WritableStore, get_store_path, write_store
from surrevo.studies.surrogate.choices import Choices
from surrevo.studies.surrogate.header import build_header
from surrevo.studies.surrogate.history import HISTORY_FILE
from surrevo.studies.surrogate.illustrations import compute_parabola_example, sample_parity_data
from surrevo.studies.surrogate.readings import Readings
from surrevo.studies.surrogate.results import OUTPUTS, STUDY, SurrogateResults, load_results
from surrevo.studies.surrogate.reuse import copy_reusable_records, find_store_directories
from surrevo.studies.surrogate.searches import Search, SearchId, TrainedModel, run_search
from surrevo.studies.surrogate.settings import SurrogateStudy
from surrevo.studies.surrogate.support import count_density_effects
from surrevo.studies.surrogate.training import Source, choose_candidate, compute_relative_rmse
from surrevo.studies.workers import Workers, start_workers
from surrevo.surrogate import Surrogate, Svr
from surrevo.threads import limit_blas_threads


def run_study(
    study: SurrogateStudy,
    out: str | PathLike[str],
    *,
    readings: Readings | None = None,
    reuse: Iterable[str | PathLike[str]] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    worker_timeout: float = WORKER_TIMEOUT,
    progress: bool = True,
    force: bool = False,
) -> SurrogateResults:
    """Run or resume `study`, and write its CSV files.

    With `study.keep_history`, stored runs that lack a history are repeated to record it. A store
    that has the history of all its runs continues to record it, whatever `study` says.

    Args:
        out: The output directory.
        readings: Also run every reading of the density under each of the open choices.
        reuse: Directories of other studies, from which identical results are copied.
        jobs: The number of local processes. By default, one per core.
        scheduler: The address of a Dask scheduler, to use instead of local processes.
        worker_timeout: Seconds to wait for a new worker after the cluster's last one has died.
        progress: Show progress bars.
        force: Replace CSV files that have been edited.

    Returns:
        The results, which do not depend on `jobs` or `scheduler`.

    Raises:
        InputError: If `out` holds another study or an edited CSV file, a custom part is invalid,
            or a repeated run does not reproduce its stored error.
        WorkerError: If the workers or the scheduler died. Finished searches are stored.
    """
    output_directory = Path(out)
    studies = {output_directory: study}
    if readings is not None:
        for choices, variant in readings.plan_studies(study).items():
            studies[choices.get_directory(output_directory)] = variant
    reuse_directories = [path for other in reuse for path in find_store_directories(Path(other))]
    if get_store_path(output_directory, STUDY).exists():
        for name in OUTPUTS:
            check_writable(output_directory / name, force=force)
    if study.keep_history:
        check_writable(output_directory / HISTORY_FILE, force=force)
    # BLAS is limited once here, since doing so for each task costs as much as a run.
    with start_workers(jobs, scheduler, worker_timeout) as workers, limit_blas_threads():
        for directory, variant in studies.items():
            _complete_store(variant, directory, reuse_directories, workers, progress)
            reuse_directories.append(directory)
    results = load_results(output_directory)
    results.write_tables(output_directory, force=force)
    return results


def _complete_store(
    study: SurrogateStudy,
    directory: Path,
    reuse_directories: list[Path],
    workers: Workers,
    progress: bool,
) -> None:
    sources = [Source(study, *pair) for pair in product(study.benchmarks, study.samplers)]
    candidates = {
        _encode_source_key(source, name): (source, name)
        for source in sources
        for name in source.get_trainers()
    }
    search_keys = {_encode_key(*each) for source in sources for each in _list_search_ids(source)}
    with write_store(
        directory, STUDY, build_header(study), libraries=get_library_versions(), outputs=OUTPUTS
    ) as store:
        history_keys = store.keys("history")
        has_history = bool(history_keys) and history_keys == store.keys("search")
        keep_history = study.keep_history or has_history
        for other in reuse_directories:
            copy_reusable_records(
                store, other, set(candidates), search_keys, keep_history=keep_history
            )
        if not store.keys("example"):
            for _, example in workers.run(compute_parabola_example, [study.seed]):
                store.put("example", {"parabola": example})
        _validate_candidates(candidates, store, workers, progress)
        _train_surrogates(sources, store, workers)
        _run_searches(sources, store, workers, progress, keep_history=keep_history)


def _run_searches(
    sources: list[Source],
    store: WritableStore,
    workers: Workers,
    progress: bool,
    *,
    keep_history: bool,
) -> None:
    study = sources[0].study
    finished_keys = store.keys("history" if keep_history else "search")
    stored = dict(store.read_records("search")) if keep_history else {}
    searches = _generate_searches(sources, store, finished_keys, keep_history=keep_history)
    title = f"Searching ({Choices.from_settings(store.settings)})"
    finished_count = len(finished_keys) * study.runs
    with _create_progress_bar(title, "run", study.total_runs, finished_count, progress) as bar:
        for search, (record, history) in workers.run(run_search, searches):
            key = _encode_key(*search.search_id)
            records: dict[str, dict[str, Any]] = {}
            if key not in stored:
                records["search"] = {key: record}
            elif not np.array_equal(record["true_error"], stored[key]["true_error"], True):
                raise InputError(
                    f"cannot add a history to {store.path}: repeating the search {key} gives "
                    "other errors than the stored ones, as another processor or a random function "
                    "can. Use keep_history in another directory"
                )
            if history is not None:
                records["history"] = {key: history}
            store.put_all(records)
            bar.update(study.runs)


def _validate_candidates(
    tasks: dict[str, tuple[Source, str | int]],
    store: WritableStore,
    workers: Workers,
    progress: bool,
) -> None:
    finished_keys = store.keys("candidate")
    pending = [task for key, task in tasks.items() if key not in finished_keys]
    with _create_progress_bar(
        "Cross-validating", "model", len(tasks), len(finished_keys), progress
    ) as bar:
        for task, error in workers.run(compute_relative_rmse, pending):
            store.put("candidate", {_encode_source_key(*task): error})
            bar.update()


def _train_surrogates(sources: list[Source], store: WritableStore, workers: Workers) -> None:
    errors, finished_keys = dict(store.read_records("candidate")), store.keys("surrogate")
    study = sources[0].study
    pending = [
        (source, fit, [errors[_encode_source_key(source, name)] for name in source.get_trainers()])
        for source, fit in product(sources, study.fits)
        if _encode_source_key(source, fit) not in finished_keys
    ]
    for (source, fit, _), record in workers.run(_train_model, pending):
        store.put("surrogate", {_encode_source_key(source, fit): record})


def _train_model(task: tuple[Source, str, list[float]]) -> dict[str, Any]:
    source, fit, errors = task
    x, y = source.sample_table()
    index = choose_candidate(errors, fit)
    name, train = list(source.get_trainers().items())[index]
    model, study = train(x, y), source.study
    surrogate = Surrogate(model, x, y)
    return {
        # A custom regressor cannot be stored as JSON, so it is refitted on resuming.
        **({"model": model.to_dict()} if isinstance(model, Svr) else {"regressor": name}),
        "relative_rmse": errors[index],
        "y_range": [y.min(), y.max()],
        "parity": sample_parity_data(source, surrogate),
        "support": count_density_effects(surrogate, source.compute_targets(y), study.r, study.s),
    }


def _list_search_ids(source: Source) -> Iterator[SearchId]:
    """Grouped by surrogate, so that each worker fits its densities and interval once."""
    study = source.study
    grid = product(study.fits, study.encodings, study.selections, study.fitness_modes)
    for fit, encoding, selector, mode in grid:
        for index in study.get_target_indices(mode, fit, encoding):
            yield SearchId(
                source.function, source.distribution, fit, encoding, selector, index, mode
            )


def _generate_searches(
    sources: list[Source], store: WritableStore, finished_keys: set[str], *, keep_history: bool
) -> Iterator[Search]:
    surrogates = dict(store.read_records("surrogate"))
    for source in sources:
        targets = source.compute_targets(source.sample_table()[1]).tolist()
        pending = (s for s in _list_search_ids(source) if _encode_key(*s) not in finished_keys)
        for fit, search_ids in groupby(pending, attrgetter("fit")):
            trained = _restore_model(source, surrogates[_encode_source_key(source, fit)])
            for search_id in search_ids:
                target = targets[search_id.target_index]
                yield Search(search_id, source, trained, target, keep_history)


def _restore_model(source: Source, record: dict[str, Any]) -> TrainedModel:
    x, y = source.sample_table()
    if "model" in record:
        return TrainedModel(uuid.uuid4(), Svr.from_dict(record["model"]), x, y)
    return TrainedModel(uuid.uuid4(), source.get_trainers()[record["regressor"]](x, y), x, y)


def _encode_source_key(source: Source, detail: str | int) -> str:
    return _encode_key(source.function, source.distribution, detail)


def _encode_key(*parts: str | int) -> str:
    return json.dumps(parts)


def _create_progress_bar(title: str, unit: str, total: int, finished: int, is_shown: bool) -> Any:
    # No smoothing: modes differ tenfold in cost, so the time left follows the overall rate.
    is_hidden = not is_shown or finished == total
    return tqdm(
        desc=title,
        unit=unit,
        total=total,
        initial=finished,
        smoothing=0,
        mininterval=1,
        disable=is_hidden,
    )
