"""Holding back Ctrl-C while kernels run on the main thread.

A signal handler that raises while a kernel is returning arrays crashes the interpreter.
"""

# The wrappers in `signal` try each handler as an enumeration, which costs ten times the call.
import _signal as signal  # type: ignore[import-not-found]
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Self


class DeferredInterrupt:
    """Within its block Ctrl-C only calls `stop`. It has its usual effect when the block ends."""

    def __init__(self, stop: Callable[[], object] = lambda: None) -> None:
        self._stop = stop
        self._former: Any = None
        self._arrival: tuple[int, FrameType | None] | None = None

    def __enter__(self) -> Self:
        # Only Python's own handlers raise, and they run only on the main thread.
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and callable(former := signal.getsignal(signal.SIGINT)):
            self._former = former
            signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        """End the deferral now."""
        former, self._former = self._former, None
        if former is not None:
            signal.signal(signal.SIGINT, former)
            if self._arrival is not None:
                former(*self._arrival)

    def _note(self, number: int, frame: FrameType | None) -> None:
        is_first, self._arrival = self._arrival is None, (number, frame)
        if is_first:  # A second signal could arrive while `stop` holds a lock.
            self._stop()
