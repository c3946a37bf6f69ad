"""Regenerate the stubs after editing a `.proto` file: `python protos/generate_stubs.py`."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
GENERATORS = ("python", "grpc_python", "mypy", "mypy_grpc")


def generate(destination: Path) -> None:
    contracts = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.proto"))
    outputs = [f"--{generator}_out={destination}" for generator in GENERATORS]
    # protoc looks for the mypy plugins on the PATH, and this environment may not be activated.
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=.", *outputs, *contracts],
        cwd=ROOT,
        env={**os.environ, "PATH": search_path},
        check=True,
    )


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT)
