"""The best explanation by toulbar2, which prints each solution as it finds it."""

import tempfile
from pathlib import Path

import pytoulbar2

from factors import Conditioned
from peers.process import receive_assignment, wait_for_start

# VNS starts from the first solution of a depth-first search, so that hard zeros do not strand it.
_SETTINGS = {"HBFS": {"vac": 1}, "VNS": {"vns": -4}}


def _as_uai(model: Conditioned) -> str:
    """The free variables are numbered afresh, in their old order."""
    places = {variable: place for place, variable in enumerate(model.sizes)}
    lines = [["MARKOV"], [len(places)], list(model.sizes.values()), [len(model.factors)]]
    lines += [[len(scope), *map(places.get, scope)] for scope, _ in model.factors]
    lines += [[table.size, *table.ravel().tolist()] for _, table in model.factors]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def main() -> None:
    model, method, _ = receive_assignment()
    solver = pytoulbar2.CFN(verbose=0, **_SETTINGS[method])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.uai")
        path.write_text(_as_uai(model))
        solver.Read(str(path))
    wait_for_start()
    solver.Solve(showSolutions=1)


if __name__ == "__main__":
    main()
