"""Rows that no circuit answers: each is a query of its own, with the whole time limit."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from peakbound_engine.batch.blocks import EMPTY, ROW_STATUSES, AnswerBlock, RowBlock
from peakbound_engine.errors import InvalidInputError
from peakbound_engine.network import Network, Variable
from peakbound_engine.query import Query, Task
from peakbound_engine.update import Status, Update
from peakbound_service.scheduling.run import run_query
from peakbound_workers.pool import Pool

# A query with targets does not bound P(evidence), so that is asked first, with this much time.
_EVIDENCE_SHARE = 0.25


def answer_single_row(
    network: Network,
    query: Query,
    variables: Sequence[Variable],
    row: RowBlock,
    pool: Pool,
    cancelled: threading.Event,
) -> AnswerBlock:
    answers = AnswerBlock.allocate(variables, 1)
    answers.reject(row.errors)
    if row.errors:
        return answers
    try:
        updates = _ask(network, replace(query, evidence=_evidence(network, row)), pool, cancelled)
    except InvalidInputError as error:
        answers.reject({0: error.with_traceback(None)})
        return answers
    answers.values[:, 0, 0] = np.array(updates[0].log10_evidence, float)
    if (marginals := updates[-1].marginals) is not None:
        answers.values[:, 0, 1:] = marginals.lower, marginals.upper, marginals.estimate
    # Statuses are listed from the best ending to the worst.
    status = max((update.status for update in updates), key=list(Status).index)
    answers.status_codes[0] = ROW_STATUSES.index(status)
    return answers


def _evidence(network: Network, row: RowBlock) -> dict[str, str]:
    pairs = zip(row.inputs.tolist(), row.findings[0].tolist(), strict=True)
    observed = [(network.variables[index], state) for index, state in pairs if state != EMPTY]
    return {variable.name: variable.states[state] for variable, state in observed}


def _ask(network: Network, query: Query, pool: Pool, cancelled: threading.Event) -> list[Update]:
    def last_update(asked: Query) -> Update:
        return deque(run_query(network, asked, pool, cancelled), maxlen=1).pop()

    if not query.targets:
        return [last_update(query)]
    share = _EVIDENCE_SHARE * query.time_limit
    total = last_update(replace(query, task=Task.EVIDENCE, targets=(), time_limit=share))
    seconds_left = max(query.time_limit - total.elapsed_seconds, share)
    return [total, last_update(replace(query, time_limit=seconds_left))]
