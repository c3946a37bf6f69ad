"""The Ray that we start keeps to this machine. These tests only look at it."""

import ipaddress
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.usefixtures("ray_pool")


@pytest.fixture
def ray_processes():
    from ray._private.worker import global_worker

    started = global_worker.node.all_processes.values()
    return [psutil.Process(entry.process.pid) for entries in started for entry in entries]


def is_loopback(host):
    address = ipaddress.ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_every_socket_is_on_loopback(ray_processes):
    descendants = [child for parent in ray_processes for child in parent.children(recursive=True)]
    processes = [psutil.Process(), *ray_processes, *descendants]
    sockets = [found for process in processes for found in process.net_connections("inet")]
    assert any(found.status == psutil.CONN_LISTEN for found in sockets)
    ends = [end for found in sockets for end in (found.laddr, found.raddr) if end]
    assert [end for end in ends if not is_loopback(end.ip)] == []


def test_every_process_has_a_token_and_no_telemetry(ray_processes):
    for process in ray_processes:
        environment = process.environ()
        assert environment["RAY_AUTH_MODE"] == "token"
        assert len(environment["RAY_AUTH_TOKEN"]) == 64
        assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
        assert environment["RAY_USAGE_STATS_REPORT_URL"] == ""


def test_ray_has_no_reason_to_ask_which_cloud_it_is_on(ray_processes, monkeypatch):
    from ray._common.usage import usage_lib

    # The look-up is replaced, so this test sends nothing even when it fails.
    asked = []
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: asked.append(1))
    caller = Path(usage_lib.__file__).parents[2] / "dashboard/modules/usage_stats"
    assert '"~/ray_bootstrap_config.yaml"' in (caller / "usage_stats_head.py").read_text()
    for home in {process.environ()["HOME"] for process in ray_processes}:
        assert home != os.environ.get("HOME")
        usage_lib.get_cluster_config_to_report(f"{home}/ray_bootstrap_config.yaml")
    assert asked == []


def test_a_ray_that_missed_its_settings_is_never_started():
    script = """
import ray
ray.init = lambda **options: print("started")
from peakbound_workers.local_ray import local_ray
with local_ray(1, {}):
    pass
"""
    environment = {**os.environ, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "imported before its settings" in result.stderr
    assert result.stdout == ""
