"""Ctrl-C while the main thread is inside the embedded client."""

import signal
import subprocess
import sys
import threading

import pytest

import peakbound
from hard_query import ENDLESS, HARD_EVIDENCE, HARD_NETWORK
from peakbound_service import preparation
from peakbound_service.interrupts import DeferredInterrupt

BOMBARDMENT = """
import os, signal, threading, peakbound
network, client = peakbound.load("example:asia"), peakbound.connect()
for attempt in range(60):
    try:
        threading.Timer(0.001 + attempt / 9000, os.kill, (os.getpid(), signal.SIGINT)).start()
        while True:
            client.query(network, task="mpe")
    except KeyboardInterrupt:
        print(attempt)
"""


def test_the_interrupt_waits_for_the_end_of_the_block():
    events, former = [], signal.getsignal(signal.SIGINT)

    def work():
        with DeferredInterrupt(lambda: events.append("stopped")):
            signal.raise_signal(signal.SIGINT)
            events.append("finished")

    with pytest.raises(KeyboardInterrupt):
        work()
    assert events == ["stopped", "finished"]
    assert signal.getsignal(signal.SIGINT) is former


@pytest.mark.parametrize("is_compiling", [False, True])
def test_loading_kernels_defers_it_but_compiling_does_not(monkeypatch, is_compiling):
    finished = []

    def prepare(announce):
        if is_compiling:
            announce()
        signal.raise_signal(signal.SIGINT)
        finished.append(True)

    monkeypatch.setattr(preparation, "prepare_kernels", prepare)
    monkeypatch.setattr(preparation, "_loaded", threading.Event())
    with pytest.raises(KeyboardInterrupt):
        preparation.load_kernels()
    assert bool(finished) is not is_compiling


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: client.query(HARD_NETWORK, **ENDLESS),
        lambda client: client.batch(HARD_NETWORK, [HARD_EVIDENCE] * 9, time_limit=250),
    ],
    ids=["query", "batch"],
)
def test_endless_work_is_interrupted_and_the_client_carries_on(ask):
    with peakbound.connect(workers=1) as client:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            ask(client)
        assert client.query("example:asia").status is peakbound.Status.EXACT


def test_interrupts_at_any_moment_never_crash_the_interpreter():
    process = subprocess.run([sys.executable, "-c", BOMBARDMENT], capture_output=True, text=True)
    assert (process.returncode, len(process.stdout.split())) == (0, 60), process.stderr
