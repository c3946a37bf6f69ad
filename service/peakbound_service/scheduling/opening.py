"""Checks a query against its network, and opens the inquiry that suits its task."""

import numpy as np

from peakbound_engine.arrays import Integers
from peakbound_engine.errors import InvalidQueryError
from peakbound_engine.inference.model import model_of
from peakbound_engine.inference.question import UNOBSERVED, Question
from peakbound_engine.network import Network
from peakbound_engine.query import Query, Task
from peakbound_service.scheduling.explanation_inquiry import ExplanationInquiry
from peakbound_service.scheduling.inquiry import Inquiry
from peakbound_service.scheduling.jobs import Budget
from peakbound_service.scheduling.marginals_inquiry import MarginalsInquiry


def findings_of(network: Network, query: Query) -> Integers:
    findings = np.full(len(network.sizes), UNOBSERVED)
    for name, state_name in query.evidence.items():
        variable = network.index_of(name)
        state = network.state_index(variable, state_name)
        if findings[variable] not in (UNOBSERVED, state):
            raise InvalidQueryError(
                f"The evidence gives {network.variables[variable].name!r} two different states."
            )
        findings[variable] = state
    return findings


def targets_of(network: Network, query: Query) -> Integers:
    return np.fromiter(dict.fromkeys(map(network.index_of, query.targets)), np.int64)


def open_inquiry(network: Network, query: Query, budget: Budget) -> Inquiry:
    question = Question(model_of(network), findings_of(network, query))
    if query.task is Task.MARGINALS:
        return MarginalsInquiry(
            network, question, query.tolerance, budget, targets_of(network, query)
        )
    if query.task is Task.EVIDENCE:
        return Inquiry(network, question, query.tolerance, budget)
    targets = (
        targets_of(network, query) if query.task is Task.MAP else np.arange(len(network.sizes))
    )
    return ExplanationInquiry(network, question, query, budget, targets)
