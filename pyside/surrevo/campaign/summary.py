"""What a list of campaigns shows of each. No model is fitted, and no file is written."""

import logging
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from surrevo.advisor.api import create_optimizer
from surrevo.bayesopt.analysis.incumbent import ObservedTrials
from surrevo.campaign.directory import CampaignDirectory
from surrevo.campaign.state import State
from surrevo.campaign.storage import CampaignStorage
from surrevo.campaign.title import read_title
from surrevo.errors import InputError

SIGNIFICANT_DIGITS = 6

logger = logging.getLogger("surrevo")


class BestResult(NamedTuple):
    """The best measured value of one objective, with replicates averaged."""

    outcome: str
    text: str
    is_feasible: bool


@dataclass(frozen=True)
class CampaignSummary:
    """One campaign in a list.

    Attributes:
        name: That of its directory.
        changed: The time of its last change.
        error: Why it is unreadable, or "".
    """

    name: str
    title: str
    changed: datetime
    last_round: int = 0
    run_count: int = 0
    pending_count: int = 0
    needs_setup: bool = False
    best_results: tuple[BestResult, ...] = ()
    error: str = ""


def summarize_campaign(directory: CampaignDirectory) -> CampaignSummary:
    """Return the summary, with outside edits included. A failure is returned as its `error`."""
    timestamp = max((time for time, _ in directory.get_signature()), default=0)
    modified = datetime.fromtimestamp(timestamp, UTC)
    summary = CampaignSummary(directory.path.name, read_title(directory), modified)
    try:
        with CampaignStorage(directory).preview() as session:
            state, logged = session.state, session.store.list_changes()[0].time
        summary = replace(
            summary,
            # An outside edit is logged only now, and a copied file is newer than its log.
            changed=min(modified, datetime.fromisoformat(logged)),
            last_round=state.runs.last_round,
            run_count=int((~state.candidate_mask).sum()),
            pending_count=len(state.pending_runs),
            needs_setup=not state.modelled_outcomes,
        )
        with suppress(InputError):  # Too few results, open questions or an invalid setup.
            summary = replace(summary, best_results=find_best_results(state))
    except InputError as error:
        return replace(summary, error=error.message)
    except Exception as error:  # SQLite does not detect damage within a value.
        logger.debug("cannot summarise %s", directory.path, exc_info=True)
        return replace(summary, error=f"{directory.path} is damaged ({error!r})")
    return summary


def find_best_results(state: State) -> tuple[BestResult, ...]:
    """Return the best result for each objective, among the runs that a model would use.

    Raises:
        InputError: If no model could be fitted to the runs.
    """
    _, request, model = create_optimizer(state.infer(), allow_sparse=True)
    observed, results = ObservedTrials(model.data, request.problem), []
    for name in (objective.outcome for objective in request.problem.objectives):
        index = observed.find_best(name)
        if math.isfinite(value := observed.means[name][index]):
            text = state.runs.notation.format_number(float(f"{value:.{SIGNIFICANT_DIGITS}g}"), name)
            censoring = observed.censoring[name][index]
            prefix = "<" if censoring < 0 else ">" if censoring > 0 else ""
            results.append(BestResult(name, prefix + text, bool(observed.is_feasible[index])))
    return tuple(results)
