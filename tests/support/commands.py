"""The `peakbound` command as a real process."""

import subprocess
import sys
from contextlib import suppress
from typing import Self

import psutil

from waiting import PATIENCE_SECONDS

COMMAND = (sys.executable, "-m", "peakbound")


def start_command(*arguments: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,  # As in a shell, so that a test can signal the whole job.
    )


def still_running(processes: list[psutil.Process]) -> list[psutil.Process]:
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


class ServerProcess:
    """A command that starts a server on a free port, once that server is listening."""

    def __init__(self, worker_count: int, command: str = "serve --listen 127.0.0.1:0") -> None:
        self.process = start_command(*command.split(), "--workers", str(worker_count))
        assert self.process.stderr is not None
        lines = []
        for line in self.process.stderr:
            if line.startswith("Listening on "):
                self.address = line.split()[-1]
                return
            lines.append(line)
        raise RuntimeError(f"The server did not start: {''.join(lines)}")

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self.process:
            self.process.terminate()
            try:
                self.process.wait(PATIENCE_SECONDS)
            finally:
                self.process.kill()
