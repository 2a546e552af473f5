"""Evolutionary optimisation from a table of past experiments."""

lazy from surrevo import eda, studies, surrogate
lazy from surrevo.advisor.api import draft, fit, load, suggest
lazy from surrevo.advisor.design import design
lazy from surrevo.advisor.fitted_model import FittedModel, Suggestions
lazy from surrevo.advisor.setup import Question, Setup
lazy from surrevo.campaign.campaign import Campaign
lazy from surrevo.domain.trial import Trial
lazy from surrevo.errors import InputError, JvmError, OpenQuestions, StaleWrite, WorkerError
lazy from surrevo.jvm.operators import JeneticsOperator, JeneticsSelector
lazy from surrevo.optimize.function import minimize
lazy from surrevo.optimize.optimizer import Optimizer

__all__ = [
    "Campaign",
    "FittedModel",
    "InputError",
    "JeneticsOperator",
    "JeneticsSelector",
    "JvmError",
    "OpenQuestions",
    "Optimizer",
    "Question",
    "Setup",
    "StaleWrite",
    "Suggestions",
    "Trial",
    "WorkerError",
    "design",
    "draft",
    "eda",
    "fit",
    "load",
    "minimize",
    "studies",
    "suggest",
    "surrogate",
]
