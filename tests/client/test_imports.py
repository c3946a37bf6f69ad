"""Each kind of client pays only for the libraries that it needs."""

import subprocess
import sys

LIBRARIES = {"grpc", "numba", "pandas", "pyarrow", "ray", "rich"}
REPORT = f"import sys; print(*sorted({LIBRARIES} & set(sys.modules)))"


def libraries_after(script):
    command = [sys.executable, "-c", f"{script}\n{REPORT}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return output.splitlines()[-1].split()


def command_script(*options):
    arguments = ["query", "example:asia", *options]
    return f"from peakbound.cli.main import main; assert main({arguments!r}) == 0"


def test_loading_a_network_needs_none():
    assert libraries_after("import peakbound; peakbound.load('example:asia')") == []


def test_an_embedded_query_needs_neither_ray_nor_grpc():
    assert libraries_after(command_script()) == ["numba"]


def test_a_served_query_needs_neither_ray_nor_numba(server):
    assert libraries_after(command_script("--server", server.address)) == ["grpc"]


def test_a_batch_of_a_file_needs_no_pandas(tmp_path):
    (cases := tmp_path / "cases.csv").write_text("id,xray\n=1,yes\n2\n3,maybe\n")
    arguments = ["batch", "example:asia", str(cases)]
    script = f"from peakbound.cli.main import main; assert main({arguments!r}) == 0"
    assert libraries_after(script) == ["numba", "pyarrow"]
