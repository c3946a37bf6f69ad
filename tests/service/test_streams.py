"""The slot between a query and a reader that may be slow."""

import asyncio
import threading

import pytest

from peakbound_engine.update import Status, Update
from peakbound_service.streams import Run, StreamGroup


def endless_run():
    cancelled = threading.Event()

    def updates():
        yield Update(0, 0.0, Status.RUNNING)
        cancelled.wait()
        yield Update(1, 0.0, Status.CANCELLED)

    return Run(updates(), cancelled.set), cancelled


def test_a_slow_reader_gets_the_newest_update_and_then_the_error():
    finished = threading.Event()

    def updates():
        yield from (Update(sequence, 0.0, Status.RUNNING) for sequence in range(100))
        finished.set()
        raise LookupError

    stream = StreamGroup().start(Run(updates(), lambda: None))
    finished.wait()
    assert next(stream).sequence == 99
    with pytest.raises(LookupError):
        next(stream)


def test_leaving_a_loop_cancels_the_query():
    run, cancelled = endless_run()
    for _ in StreamGroup().start(run):
        break
    assert cancelled.is_set()


def test_cancelling_the_reading_task_cancels_the_query():
    run, cancelled = endless_run()
    stream = StreamGroup().start(run)

    async def read_for_a_moment():
        await anext(stream)
        await asyncio.wait_for(anext(stream), 0.01)

    with pytest.raises(TimeoutError):
        asyncio.run(read_for_a_moment())
    assert cancelled.is_set()


def test_a_group_stops_all_its_streams():
    group = StreamGroup()
    streams = [group.start(endless_run()[0]) for _ in range(3)]
    group.stop()
    assert [list(stream)[-1].status for stream in streams] == [Status.CANCELLED] * 3
