"""Guaranteed, ever tighter bounds on queries to discrete Bayesian networks."""

from peakbound.batches.result import BatchResult
from peakbound.batches.stream import BatchStream
from peakbound.client import AsyncClient, Client, connect, connect_async
from peakbound.loading import load
from peakbound_api.errors import (
    NetworkNotFoundError,
    NetworkTooLargeError,
    ServerError,
    ServerUnavailableError,
)
from peakbound_engine.batch.blocks import BatchRow
from peakbound_engine.errors import (
    ImpossibleEvidenceError,
    InvalidInputError,
    InvalidNetworkError,
    InvalidQueryError,
    PeakboundError,
)
from peakbound_engine.examples import load_example
from peakbound_engine.network import Gate, Network, NetworkBuilder, Variable
from peakbound_engine.query import Task
from peakbound_engine.update import Explanation, Interval, IntervalArrays, Marginals, Status, Update
from peakbound_service.streams import UpdateStream

__all__ = [
    "AsyncClient",
    "BatchResult",
    "BatchRow",
    "BatchStream",
    "Client",
    "Explanation",
    "Gate",
    "ImpossibleEvidenceError",
    "Interval",
    "IntervalArrays",
    "InvalidInputError",
    "InvalidNetworkError",
    "InvalidQueryError",
    "Marginals",
    "Network",
    "NetworkBuilder",
    "NetworkNotFoundError",
    "NetworkTooLargeError",
    "PeakboundError",
    "ServerError",
    "ServerUnavailableError",
    "Status",
    "Task",
    "Update",
    "UpdateStream",
    "Variable",
    "connect",
    "connect_async",
    "load",
    "load_example",
]
