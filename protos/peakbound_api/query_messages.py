"""Queries to and from their messages. Enumerations are matched by name."""

import math

from google.protobuf.duration_pb2 import Duration

from peakbound_api.v1 import query_pb2
from peakbound_engine.errors import InvalidQueryError
from peakbound_engine.query import Query, Task

_LONGEST_DURATION_SECONDS = 315_576_000_000
_TASK_NUMBERS = {task: query_pb2.Task.Value(f"TASK_{task.name}") for task in Task}
_TASKS = {number: task for task, number in _TASK_NUMBERS.items()}
_TASKS[query_pb2.TASK_UNSPECIFIED] = Query.task


def duration_from_seconds(seconds: float) -> Duration:
    whole, nanoseconds = divmod(math.ceil(min(seconds, _LONGEST_DURATION_SECONDS) * 1e9), 10**9)
    return Duration(seconds=whole, nanos=nanoseconds)


def seconds_from_duration(duration: Duration) -> float:
    return duration.seconds + duration.nanos / 1e9


def query_to_message(query: Query) -> query_pb2.Query:
    return query_pb2.Query(
        task=_TASK_NUMBERS[query.task],
        evidence={str(name): str(state) for name, state in query.evidence.items()},
        targets=map(str, query.targets),
        time_limit=duration_from_seconds(query.time_limit),
        tolerance=query.tolerance,
        memory_limit_bytes=query.memory_limit and min(query.memory_limit, 2**63 - 1),
        seed=query.seed,
        explanation_count=query.top,
        separate_clusters=query.separate,
    )


def query_from_message(message: query_pb2.Query) -> Query:
    if message.task not in _TASKS:
        raise InvalidQueryError(f"This server knows no task with the number {message.task}.")
    has = message.HasField
    return Query(
        task=_TASKS[message.task],
        evidence=dict(sorted(message.evidence.items())),  # A map's own order varies between runs.
        targets=tuple(message.targets),
        time_limit=(
            seconds_from_duration(message.time_limit) if has("time_limit") else Query.time_limit
        ),
        tolerance=message.tolerance if has("tolerance") else Query.tolerance,
        memory_limit=message.memory_limit_bytes if has("memory_limit_bytes") else None,
        seed=message.seed,
        top=message.explanation_count or Query.top,
        separate=message.separate_clusters,
    )
