"""Pošík's study of the bounds on k, for truncation and for tournament selection."""

from surrevo.studies.eda.results import EdaResults, load_results
from surrevo.studies.eda.run import run_study
from surrevo.studies.eda.settings import EdaStudy

__all__ = ["EdaResults", "EdaStudy", "load_results", "run_study"]
