"""The stubs match the contract, and the contract explains itself."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).parents[2] / "protos"
DECLARATION = re.compile(r"\s*((message|enum|service|rpc|oneof) |.* = \d+;)")


def stubs_under(root):
    stubs = [path for path in root.rglob("*_pb2*") if path.suffix in (".py", ".pyi")]
    return {path.relative_to(root): path.read_text() for path in stubs}


def test_the_stubs_are_fresh(tmp_path):
    subprocess.run([sys.executable, ROOT / "generate_stubs.py", tmp_path], check=True)
    assert stubs_under(tmp_path)
    assert stubs_under(ROOT) == stubs_under(tmp_path), "Run: python protos/generate_stubs.py"


def test_every_declaration_has_a_comment():
    lines = [line for path in ROOT.rglob("*.proto") for line in path.read_text().splitlines()]
    declarations = [(above, line) for above, line in pairwise(lines) if DECLARATION.match(line)]
    assert declarations
    assert [line for above, line in declarations if not above.strip().startswith("//")] == []
