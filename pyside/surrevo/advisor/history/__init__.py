"""Loading the source tasks of option `history`, for transfer learning."""

from surrevo.advisor.history.pooled_setup import infer_setup_with_history
from surrevo.advisor.history.source_tasks import read_history
from surrevo.advisor.history.sources import list_directory_sources, list_history_files
from surrevo.advisor.history.target_task import load_history

__all__ = [
    "infer_setup_with_history",
    "list_directory_sources",
    "list_history_files",
    "load_history",
    "read_history",
]
