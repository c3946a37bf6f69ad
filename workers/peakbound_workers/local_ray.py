"""A private Ray on this machine: loopback only, behind a token, and silent to the outside.

Ray and gRPC read these settings when they are imported, so this module imports neither at first.
"""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil

SETTINGS = {
    # Despite its name, this makes Ray use loopback on Linux too, and not look for a route out.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    # Under `uv run`, Ray would upload the working directory and build an environment from it.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    # With gRPC's fork handlers, Ray's forks abort at random.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    "RAY_AUTH_MODE": "token",
    # Ray reads the token once per process.
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}

# Ray's socket paths must fit in 107 bytes, of which it takes 64 and our folders 21.
LONGEST_TEMPORARY_ROOT = 22
OBJECT_STORE_SHARE = 0.25
SMALLEST_OBJECT_STORE = 100_000_000
# Ray refuses more than 2 GiB on macOS, and more than 10 GB where shared memory is short.
LARGEST_OBJECT_STORE = 2_000_000_000 if sys.platform == "darwin" else 8_000_000_000


@contextmanager
def local_ray(cpu_count: int, worker_environment: Mapping[str, str]) -> Iterator[None]:
    """Run Ray for the length of the block, on the main thread. No process or file outlives it."""
    os.environ.update(SETTINGS)
    import ray
    from ray._private.ray_constants import ENABLE_RAY_CLUSTER

    if ENABLE_RAY_CLUSTER:
        raise RuntimeError("Ray was imported before its settings were made, so it is not private.")
    with _private_home() as home, ExitStack() as cleanup:
        cleanup.callback(ray.shutdown)
        strangers = set(psutil.Process().children())
        # Packages installed with `pip install --user` are found through the real home.
        inherited = {**worker_environment, "HOME": home, "PYTHONUSERBASE": site.getuserbase()}
        with patch.dict(os.environ, inherited), _signals_left_to_us():
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=cpu_count,
                num_gpus=0,
                resources={"TPU": 0},  # Detecting TPUs can query a cloud's metadata service.
                object_store_memory=_object_store_bytes(),
                logging_level=logging.ERROR,
                log_to_driver=False,
                _temp_dir=f"{home}/r",
            )
        started = set(psutil.Process().children()) - strangers
        try:
            yield
        finally:
            processes = _with_descendants(started)
            cleanup.close()
            _end(processes)


@contextmanager
def _private_home() -> Iterator[str]:
    root = tempfile.gettempdir()
    if len(os.fsencode(root)) > LONGEST_TEMPORARY_ROOT:
        root = "/tmp"
    with tempfile.TemporaryDirectory(prefix="peakbound-", dir=root) as home:
        # Without this file Ray queries three clouds' metadata services, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield home


@contextmanager
def _signals_left_to_us() -> Iterator[None]:
    """Only we stop Ray: stopped by a signal, it strands processes or aborts this one."""
    from ray._private import services, utils

    handler = signal.getsignal(signal.SIGTERM)
    with ExitStack() as changes:
        changes.callback(signal.signal, signal.SIGTERM, handler)  # Ray's C++ core sets one too.
        changes.enter_context(patch.object(utils, "set_sigterm_handler"))
        # Shells signal a whole process group. Only Linux can end Ray with us from outside ours.
        if sys.platform == "linux":
            start_apart = partial(services.ConsolePopen, process_group=0)
            changes.enter_context(patch.object(services, "ConsolePopen", start_apart))
        yield


def _object_store_bytes() -> int:
    size = min(psutil.virtual_memory().available * OBJECT_STORE_SHARE, LARGEST_OBJECT_STORE)
    return max(int(size), SMALLEST_OBJECT_STORE)


def _with_descendants(parents: set[psutil.Process]) -> list[psutil.Process]:
    processes = list(parents)
    for parent in parents:
        with suppress(psutil.NoSuchProcess):
            processes += parent.children(recursive=True)
    return processes


def _end(processes: list[psutil.Process]) -> None:
    """Ray's agents can outlive its shutdown, and would write into the folder being removed."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=0.5)
