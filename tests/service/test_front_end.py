"""The gRPC methods as a bare stub sees them, on a pool that the tests can watch."""

import gzip
import tempfile
import threading
from contextlib import closing
from queue import SimpleQueue

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import peakbound
from hard_query import HARD_EVIDENCE, HARD_NAME
from peakbound_api.v1.batch_pb2 import StreamBatchRequest
from peakbound_api.v1.service_pb2 import GetNetworkRequest, StoreNetworkRequest, StreamQueryRequest
from peakbound_api.v1.service_pb2_grpc import InferenceServiceStub
from peakbound_service import servicer
from peakbound_service.front_end import SERVICE_NAME, front_end
from peakbound_service.preparation import load_kernels
from peakbound_workers.thread_pool import ThreadPool
from waiting import eventually

COIN = b"BAYES 1 2 1 1 0 2 0.25 0.75"
ENDLESS_REQUEST = StreamQueryRequest(
    network=HARD_NAME,
    query={
        "task": "TASK_EVIDENCE",
        "evidence": HARD_EVIDENCE,
        "tolerance": 0,
        "time_limit": {"seconds": 250},
    },
)


class WatchedPool(ThreadPool):
    def __init__(self):
        super().__init__(2)
        self.futures = []

    def submit(self, step):
        self.futures.append(future := super().submit(step))
        return future

    def is_idle(self):
        return all(future.done() for future in self.futures)


@pytest.fixture
def pool():
    load_kernels()
    with closing(WatchedPool()) as watched:
        yield watched


@pytest.fixture
def address(pool):
    with front_end("127.0.0.1:0", pool) as listening:
        yield listening


@pytest.fixture
def channel(address):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


@pytest.fixture
def stub(channel):
    return InferenceServiceStub(channel)


def failure_of(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return caught.value.code().name, caught.value.details()


def test_store_a_file_get_it_and_query_it(stub):
    file = {"file_name": "models/coin.uai.gz", "content": gzip.compress(COIN)}
    stored = stub.StoreNetwork(StoreNetworkRequest(file=file))
    assert (stored.name, stored.display_name) == (f"networks/{stored.content_hash}", "coin")
    assert stub.GetNetwork(GetNetworkRequest(name=stored.name)) == stored
    full = stub.GetNetwork(GetNetworkRequest(name=stored.name, view="NETWORK_VIEW_FULL"))
    assert full.variables[0].states == ["0", "1"]
    *_, last = stub.StreamQuery(StreamQueryRequest(network=stored.name))
    assert last.update.marginals[0].states[1].probability.lower == pytest.approx(0.75, abs=1e-4)


def test_a_generated_example_suggests_its_evidence(stub):
    described = stub.GetNetwork(GetNetworkRequest(name="example:faults-5-8-2-1"))
    assert described.suggested_evidence == peakbound.load_example("faults-5-8-2-1").evidence


def definition(*tables):
    variables = [{"name": name, "states": ["no", "yes"]} for name in "ab"[: len(tables)]]
    listed = [{"variable_indices": scope, "values": values} for scope, values in tables]
    return {"definition": {"variables": variables, "tables": listed}}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "holds no network"),
        (definition(([1, 0], [0.5] * 4), ([0, 1], [0.5] * 4)), "cycle"),
        (definition(([0], [1.0])), "wrong size"),
        (definition(([0], [1.5, -0.5])), "negative"),
        (definition(([0], [1.0, float("nan")])), "NaN"),
        (definition(([3], [0.5, 0.5])), "variable 3"),
        ({"file": {"file_name": "coin.uai", "content": COIN[:-5]}}, "truncated"),
        ({"file": {"file_name": "..", "content": COIN}}, "file_name"),
    ],
)
def test_a_bad_network_is_an_invalid_argument(stub, fields, cause):
    code, message = failure_of(lambda: stub.StoreNetwork(StoreNetworkRequest(**fields)))
    assert code == "INVALID_ARGUMENT"
    assert cause in message
    assert tempfile.gettempdir() not in message
    assert stub.GetNetwork(GetNetworkRequest(name="example:asia")).variable_count == 8


@pytest.mark.parametrize(
    ("network", "query", "code"),
    [
        ("", {}, "INVALID_ARGUMENT"),
        ("networks/0", {}, "NOT_FOUND"),
        ("example:asia", {"targets": ["語" * 50_000]}, "INVALID_ARGUMENT"),
        ("example:asia", {"time_limit": {"seconds": -1}}, "INVALID_ARGUMENT"),
        ("example:asia", {"evidence": {"lung": "yes", "either": "no"}}, "INVALID_ARGUMENT"),
    ],
)
def test_a_bad_query_has_its_status_code(stub, network, query, code):
    request = StreamQueryRequest(network=network, query=query)
    assert failure_of(lambda: list(stub.StreamQuery(request)))[0] == code


def test_a_fault_of_ours_is_logged_but_not_sent(address, monkeypatch, caplog):
    def broken(*_):
        raise KeyError("an internal detail")
        yield

    monkeypatch.setattr(servicer, "run_query", broken)
    with peakbound.connect(address) as client, pytest.raises(peakbound.ServerError) as caught:
        client.query("example:asia")
    assert "internal detail" not in str(caught.value)
    assert "internal detail" in caplog.text


def test_a_client_uploads_only_what_the_server_lacks(address, monkeypatch):
    uploads = []
    read = servicer.network_from_request
    monkeypatch.setattr(
        servicer, "network_from_request", lambda request: uploads.append(1) or read(request)
    )
    for _ in range(2):
        with peakbound.connect(address) as client:
            client.query(peakbound.load("example:asia"))
    assert len(uploads) == 1


@pytest.mark.parametrize("timeout", [None, 2], ids=["cancel", "deadline"])
def test_a_client_that_leaves_frees_its_workers(stub, pool, timeout, monkeypatch):
    endings = []
    run_query = servicer.run_query

    def watched(*arguments):
        for update in run_query(*arguments):
            yield update
        endings.append(update.status)

    monkeypatch.setattr(servicer, "run_query", watched)
    call = stub.StreamQuery(ENDLESS_REQUEST, timeout=timeout)
    assert eventually(lambda: pool.futures)
    if timeout is None:
        call.cancel()
    assert eventually(lambda: endings == ["cancelled"] and pool.is_idle())


def test_health_and_reflection(channel):
    for name in ("", SERVICE_NAME):
        request = health_pb2.HealthCheckRequest(service=name)
        answer = health_pb2_grpc.HealthStub(channel).Check(request)
        assert answer.status == health_pb2.HealthCheckResponse.SERVING
    assert SERVICE_NAME in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_a_port_in_use_is_refused(address, pool):
    with pytest.raises(peakbound.ServerError, match="Cannot listen"), front_end(address, pool):
        pass


def test_a_batch_by_name_is_answered_before_the_next_request_is_sent(stub):
    outbox = SimpleQueue()
    call = stub.StreamBatch(iter(outbox.get, None), timeout=30)
    rows = [{"evidence": {"xray": "yes", "smoke": ""}}, {"evidence": {"id": "7"}}]
    outbox.put(StreamBatchRequest(network="example:asia", query={"targets": ["lung"]}, rows=rows))
    good, bad = next(call).results
    assert good.marginals[0].states[0].probability.estimate == pytest.approx(0.4887114)
    assert (bad.error.reason, "'id'" in bad.error.message) == ("INVALID_QUERY", True)
    outbox.put(StreamBatchRequest(rows=rows))
    outbox.put(None)
    assert [response.first_row_index for response in call] == [2]


def packed_request(indices, **fields):
    content = np.array(indices, "<i4").tobytes()
    rows = {"variables": ["xray"], "row_count": len(indices), "state_indices": content} | fields
    return iter([StreamBatchRequest(network="example:asia", packed_rows=rows)])


def test_a_state_index_out_of_range_never_reaches_a_kernel(stub):
    (response,) = stub.StreamBatch(packed_request([2, -2, 2**31 - 1, -1, 1]))
    assert [row.HasField("error") for row in response.results] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    "fields",
    [
        {"row_count": 3},
        {"variables": ["xray", "XRAY"], "row_count": 1},
        {"variables": [], "state_indices": b"", "row_count": 2**31 - 1},
        {"skipped_row_indices": [2]},
    ],
)
def test_malformed_packed_rows_are_refused(stub, fields):
    with pytest.raises(grpc.RpcError) as caught:
        list(stub.StreamBatch(packed_request([0, 1], **fields)))
    assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_cancelling_a_batch_frees_the_workers(stub, pool):
    query, rows = {"task": "TASK_EVIDENCE", "time_limit": {"seconds": 250}}, [HARD_EVIDENCE] * 3
    request = StreamBatchRequest(
        network=HARD_NAME, query=query, rows=[{"evidence": row} for row in rows]
    )
    call = stub.StreamBatch(iter([request]))
    assert eventually(lambda: pool.futures)
    call.cancel()
    assert eventually(lambda: not any("peakbound-batch" in t.name for t in threading.enumerate()))
    assert eventually(pool.is_idle)
