"""Exact P(evidence) by cotengra: random greedy, subtree reconfiguration, then KaHyPar if dear."""

import math
import time
from collections import Counter, defaultdict
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context

import cotengra
import kahypar  # noqa: F401 (cotengra would import it on the clock)
import numpy as np

from arguments import WORKER_COUNT
from factors import Conditioned, Factor
from peers.process import receive_assignment, send, wait_for_start

_GREEDY_REPEATS = 32
# Below each cost, in multiplications, the next stage of planning takes longer than it can save.
_WORTH_RECONFIGURING, _WORTH_PARTITIONING = 1e9, 3e9
_USUAL_OPERATIONS_PER_SECOND = 4e9
# Generous, so that only a hopeless run is abandoned: the peak rate of matrix products on two
# cores, and far more than partitioning gains on a reconfigured tree.
_PEAK_OPERATIONS_PER_SECOND, _LARGEST_GAIN = 1e11, 1e6
_LARGEST_TENSOR = 2**27


def _summed_if_lone(factors: list[Factor]) -> list[Factor]:
    counts = Counter(variable for factor in factors for variable in factor.scope)
    summed = []
    for scope, table in factors:
        axes = tuple(axis for axis, variable in enumerate(scope) if counts[variable] == 1)
        summed.append(Factor(tuple(one for one in scope if counts[one] > 1), table.sum(axes)))
    return summed


def _absorbed(factors: list[Factor]) -> list[Factor]:
    """Multiply each table into any other that has all its variables. Scopes are sorted."""
    kept: list[Factor] = []
    holders: defaultdict[int, set[int]] = defaultdict(set)
    for guest in sorted(factors, key=lambda factor: -len(factor.scope)):
        if guest.scope and (hosts := set.intersection(*(holders[one] for one in guest.scope))):
            scope, table = kept[min(hosts)]
            missing = [axis for axis, variable in enumerate(scope) if variable not in guest.scope]
            kept[min(hosts)] = Factor(scope, table * np.expand_dims(guest.table, missing))
        else:
            for variable in guest.scope:
                holders[variable].add(len(kept))
            kept.append(guest)
    return kept


def _simplified(model: Conditioned) -> Conditioned:
    """Done before the clock starts, in cotengra's favour.

    It pays for every tensor, and cotengrust 0.2.1 plans very badly if an index is on only one.
    """
    factors, before = model.factors, None
    while (scopes := sorted(factor.scope for factor in factors)) != before:
        factors, before = _summed_if_lone(_absorbed(factors)), scopes
    log10_scale = model.log10_scale + sum(math.log10(factor.table.max()) for factor in factors)
    scaled = [Factor(scope, table / table.max()) for scope, table in factors if scope]
    return Conditioned(model.sizes, scaled, log10_scale)


def _plan(
    factors: list[Factor], sizes: dict[int, int], time_limit: float, pool: Executor
) -> cotengra.ContractionTree:
    started = time.perf_counter()
    # A variable in many tables is simply an index that many tensors share.
    inputs = [tuple(map(cotengra.get_symbol, factor.scope)) for factor in factors]
    problem = inputs, (), {cotengra.get_symbol(variable): size for variable, size in sizes.items()}
    greedy = cotengra.RandomGreedyOptimizer(max_repeats=_GREEDY_REPEATS, seed=0, parallel=pool)
    tree = greedy.search(*problem)
    if tree.contraction_cost() > _WORTH_RECONFIGURING:
        tree.subtree_reconfigure_(minimize="combo")
    if tree.contraction_cost() > _LARGEST_GAIN * _PEAK_OPERATIONS_PER_SECOND * time_limit:
        return tree
    partitioner = cotengra.HyperOptimizer(
        ["kahypar"], "combo", max_repeats=WORKER_COUNT, parallel=pool, reconf_opts={}
    )
    while (cost := tree.contraction_cost()) > _WORTH_PARTITIONING:
        if time.perf_counter() - started > min(cost / _USUAL_OPERATIONS_PER_SECOND, time_limit / 2):
            break
        tree = min(tree, partitioner.search(*problem), key=lambda tree: tree.combo_cost())
    return tree


def main() -> None:
    model, _, time_limit = receive_assignment()
    model = _simplified(model)
    factors = model.factors
    with ProcessPoolExecutor(WORKER_COUNT, get_context("fork")) as pool:
        # A small problem starts the pool and runs cotengra's late imports.
        small = cotengra.utils.lattice_equation([3, 3])
        warm = cotengra.RandomGreedyOptimizer(parallel=pool).search(
            small.inputs, small.output, small.size_dict
        )
        warm.contract(cotengra.utils.make_arrays_from_inputs(small.inputs, small.size_dict))
        wait_for_start()
        deadline = time.perf_counter() + time_limit
        tree = _plan(factors, model.sizes, time_limit, pool)
    cost = tree.contraction_cost()
    if cost > _PEAK_OPERATIONS_PER_SECOND * (deadline - time.perf_counter()):
        send(reason=f"its plan needs 2^{math.log2(cost):.0f} operations")
        return
    if tree.max_size() > _LARGEST_TENSOR:
        tree.slice_(target_size=_LARGEST_TENSOR)
    tables = [factor.table for factor in factors]
    mantissa, exponent = tree.contract(tables, strip_exponent=True, check_zero=True)
    send(log10_evidence=math.log10(mantissa) + float(exponent) + model.log10_scale)


if __name__ == "__main__":
    main()
