"""Catching Ctrl-C and its relatives, so that a command can finish in good order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def on_stop_signal(action: Callable[[], None], *, once: bool = False) -> Iterator[None]:
    """Call `action` in place of stopping. With `once`, a second signal has its former effect."""
    former = {number: signal.getsignal(number) for number in _SIGNALS}

    def restore() -> None:
        for number, handler in former.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        if once:
            restore()
        action()

    for number in _SIGNALS:
        is_under_nohup = number.name == "SIGHUP" and former[number] is signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
