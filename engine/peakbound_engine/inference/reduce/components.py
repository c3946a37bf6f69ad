"""Finds the groups of variables that no table connects."""

import numpy as np

from peakbound_engine.arrays import Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.graph import Graph, scope_of, table_count


@routine
def _leader(labels: Integers, variable: int) -> int:
    while labels[variable] != variable:
        labels[variable] = labels[labels[variable]]
        variable = labels[variable]
    return variable


@allocating_kernel
def label_components(graph: Graph) -> Integers:
    """Label each variable with one member of its component, the same for all its members."""
    labels = np.arange(len(graph.sizes))
    for table in range(table_count(graph)):
        scope = scope_of(graph, table)
        for variable in scope[1:]:
            labels[_leader(labels, variable)] = _leader(labels, scope[0])
    for variable in range(len(labels)):
        labels[variable] = _leader(labels, variable)
    return labels
