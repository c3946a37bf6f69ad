"""`peakbound query`, called in this process except where signals and pipes matter."""

import gzip
import json
import signal
import socket

import pytest

from commands import start_command
from hard_query import HARD_EVIDENCE, HARD_NAME
from peakbound import load_example
from peakbound.cli.main import main

LAWN = """network lawn {}
variable rain { type discrete [ 2 ] { no, yes }; }
variable wet { type discrete [ 2 ] { no, yes }; }
probability ( rain ) { table 0.8, 0.2; }
probability ( wet | rain ) { (no) 0.9, 0.1; (yes) 0, 1; }
"""
PRIOR = "probability ( rain ) { table 0.8, 0.2; }"
CYCLE = "probability ( rain | wet ) { (no) 0.5, 0.5; (yes) 0.5, 0.5; }"


@pytest.fixture
def query(place, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lawn.bif").write_text(LAWN)

    def run(arguments):
        status = main(["query", *arguments.split(), *place])
        return status, *capsys.readouterr()

    return run


def last_update(query, arguments):
    status, output, _ = query(f"{arguments} --json")
    assert status == 0
    return [json.loads(line) for line in output.splitlines()][-1]


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        ("", ["log10_evidence", "marginals"]),
        ("-t rain", ["marginals"]),
        ("--task evidence", ["log10_evidence"]),
        ("--task mpe", ["log10_best", "explanations"]),
    ],
)
def test_json_has_only_the_keys_of_its_task(query, arguments, keys):
    update = last_update(query, f"lawn.bif -e wet=yes --tolerance 0 {arguments}")
    assert list(update) == ["sequence", "elapsed_seconds", "status", *keys]
    assert update["status"] == "exact"


def test_the_plain_table(query):
    status, output, _ = query("lawn.bif -e wet=yes -t rain --tolerance 0")
    assert status == 0
    assert output.splitlines()[:3] == [
        "variable  state     lower     upper  estimate",
        "rain      no     0.285714  0.285715  0.285714",
        "rain      yes    0.714285  0.714286  0.714286",
    ]
    assert output.splitlines()[-1].startswith("Exact after")


def test_uai_files_of_every_kind(query, tmp_path):
    model = b"BAYES 2 2 2 2 1 0 2 0 1 2 0.8 0.2 4 0.9 0.1 0 1"
    (tmp_path / "lawn.uai.gz").write_bytes(gzip.compress(model))
    (tmp_path / "lawn.evid").write_text("1 1 1")
    (tmp_path / "lawn.query").write_text("1 0")
    files = "lawn.uai.gz --evidence-file lawn.evid --targets-file lawn.query"
    marginals = last_update(query, f"{files} --memory-limit 1.5GiB --seed 7")["marginals"]
    assert list(marginals) == ["0"]
    assert marginals["0"]["1"]["estimate"] == pytest.approx(0.2 / 0.28, abs=1e-4)


def test_a_generated_example_brings_its_evidence_unless_some_is_given(query):
    name = "faults-5-8-2-1"
    findings = [f"-e {variable}={state}" for variable, state in load_example(name).evidence.items()]
    own, spelled_out, fewer = (
        last_update(query, f"example:{name} --task evidence --tolerance 0 {given}")[
            "log10_evidence"
        ]
        for given in ("", " ".join(findings), findings[0])
    )
    assert own == pytest.approx(spelled_out)
    assert own["upper"] < fewer["lower"]


def test_adjusted_rows_are_reported(query, tmp_path):
    (tmp_path / "rounded.bif").write_text(LAWN.replace("0.8, 0.2", "0.8, 0.19"))
    assert "by up to 0.0081" in query("rounded.bif")[2]
    assert "divided" not in query("lawn.bif")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lawn.bif -t rein", "Did you mean 'rain'?"),
        ("lawn.bif -e wett=yes", "Did you mean 'wet'?"),
        ("lawn.bif -e wet=yse", "Did you mean 'yes'?"),
        ("lawn.bif -e rain=yes -e wet=no", "impossible"),
        ("lawn.bif -e wet", "VAR=STATE"),
        ("lawn.bif -e wet=yes -e wet=no", "both 'yes' and 'no'"),
        ("lawn.bif --task mpe -t rain", "takes no targets"),
        ("lawn.bif --time-limit nan", "time limit"),
        ("lawn.bif --tolerance 2", "tolerance"),
        ("lawn.bif --memory-limit 1kB", "at least 16MB"),
        ("lawn.bif --workers 0", "workers"),
        ("lawn.bif --evidence-file missing.json", "missing.json"),
        ("missing.bif", "missing.bif"),
        ("networks/missing", "networks/missing"),
        ("example:asai", "Did you mean 'asia'?"),
    ],
)
def test_a_bad_query_is_refused_by_its_cause(query, arguments, cause):
    status, output, errors = query(arguments)
    assert (status, output) == (2, "")
    assert cause in errors


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAWN.replace(PRIOR, CYCLE), "cycle"),
        (LAWN.replace("0.8, 0.2", "0.8, 0.1, 0.1"), "wrong size"),
        (LAWN.replace("0.8, 0.2", "1.2, -0.2"), "negative"),
        (LAWN.replace("0.8, 0.2", "0.8, nan"), "NaN"),
        (LAWN[:-12], "truncated"),
    ],
    ids=["cycle", "size", "negative", "nan", "truncated"],
)
def test_a_bad_network_is_refused_by_its_cause(query, tmp_path, text, cause):
    (tmp_path / "bad.bif").write_text(text)
    status, output, errors = query("bad.bif")
    assert (status, output) == (2, "")
    assert cause in errors


def test_a_server_that_is_not_there(capsys):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert main(["query", "example:asia", "--server", address]) == 1
    assert f"Cannot reach a server at {address}" in capsys.readouterr().err


@pytest.fixture
def endless_command(place):
    findings = [f"--evidence={variable}={state}" for variable, state in HARD_EVIDENCE.items()]
    options = ["--task=evidence", "--tolerance=0", "--time-limit=250", "--json"]
    with start_command("query", HARD_NAME, *findings, *options, *place) as process:
        yield process
        process.kill()


def test_ctrl_c_prints_the_answer_so_far(endless_command):
    assert json.loads(endless_command.stdout.readline())["status"] == "running"
    endless_command.send_signal(signal.SIGINT)
    assert json.loads(endless_command.stdout.readlines()[-1])["status"] == "cancelled"
    assert (endless_command.wait(), endless_command.stderr.read()) == (0, "")


def test_a_closed_pipe_is_quiet(endless_command):
    endless_command.stdout.close()
    assert (endless_command.wait(), endless_command.stderr.read()) == (0, "")
