"""Posteriors by pyAgrum's Shafer-Shenoy inference on a Markov random field.

pyAgrum does not give the total weight of a random field. For P(evidence) it is credited with an
answer once it has one posterior, which takes the same pass over the junction tree.
"""

import math

import pyagrum

from arguments import WORKER_COUNT
from factors import Conditioned
from peers.process import MEMORY_CAP_BYTES, receive_assignment, send, wait_for_start

# Several times what pyAgrum reaches, so that only a hopeless run is abandoned.
_PEAK_ENTRIES_PER_SECOND = 2e9


def _random_field(model: Conditioned) -> pyagrum.MarkovRandomField:
    field = pyagrum.MarkovRandomField()
    for variable, size in model.sizes.items():
        field.add(pyagrum.RangeVariable(str(variable), "", 0, size - 1))
    field.beginTopologyTransformation()
    for scope, table in model.factors:
        factor = field.addFactor([str(variable) for variable in scope])
        # In pyAgrum the first variable changes fastest.
        axes = [scope.index(int(name)) for name in reversed(factor.names)]
        factor.fillWith(table.transpose(axes).ravel().tolist())
    field.endTopologyTransformation()
    return field


def _cliques(field: pyagrum.MarkovRandomField) -> list[list[pyagrum.DiscreteVariable]]:
    """Asking the inference engine for its tree would make it fill the tables."""
    tree = pyagrum.JunctionTreeGenerator().junctionTree(field)
    return [[field.variable(member) for member in tree.clique(node)] for node in tree.nodes()]


def main() -> None:
    model, task, time_limit = receive_assignment()
    field = _random_field(model)
    cliques = _cliques(field)
    entries = [math.prod(variable.domainSize() for variable in clique) for clique in cliques]
    wait_for_start()
    if 8 * max(entries) > MEMORY_CAP_BYTES or sum(entries) > _PEAK_ENTRIES_PER_SECOND * time_limit:
        send(reason=f"its junction tree has 2^{math.log2(sum(entries)):.0f} entries")
        return
    inference = pyagrum.ShaferShenoyMRFInference(field)
    inference.setNumberOfThreads(WORKER_COUNT)
    names = list(map(str, model.sizes))
    if task == "evidence":
        names = [max(cliques, key=len)[0].name()]
        inference.setTargets(set(names))
    inference.makeInference()
    send(marginals={name: inference.posterior(name).tolist() for name in names})


if __name__ == "__main__":
    main()
