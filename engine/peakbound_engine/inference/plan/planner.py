"""Makes a plan: a cheap contraction tree, and the backbone that cuts it into slices."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import kernel
from peakbound_engine.inference.contract.contraction import Layout, lay_out
from peakbound_engine.inference.contract.program import SUMMED, Program, extent
from peakbound_engine.inference.graph import find_holders
from peakbound_engine.inference.offsets import LARGEST_TABLE
from peakbound_engine.inference.plan.anneal import Prices, anneal, price
from peakbound_engine.inference.plan.order import min_fill_order
from peakbound_engine.inference.plan.tree import (
    Tree,
    elimination_order,
    grow_tree,
    leaf_count,
    pair_by_order,
    scope_at,
    sorted_children,
)
from peakbound_engine.inference.problem import Problem

# Costs are in the unit of `anneal`, about a nanosecond.
_SUM_OPERATION, _MAXIMUM_OPERATION, _PRODUCT_OVERHEAD = 0.06, 0.25, 200.0
# Nobody waits for this, so slicing such a tree would be wasted.
_OUT_OF_REACH = 2.0**44
# A slice this long still lets workers share the job evenly.
_LONGEST_SLICE = 2.0**28
# Slicing goes on, while it is nearly free, until tables fit the cache and there are jobs to share.
_CACHED_ENTRIES, _SHORT_SLICE, _FREE_OVERHEAD = 2.0**20, 2.0**24, 1.08


class Plan(NamedTuple):
    """`cost` is that of an exact answer; it is inf if the plan serves only for its `order`."""

    children: Integers
    order: Integers
    tree_cost: float
    backbone: tuple[int, ...] = ()
    cost: float = math.inf


def _gate_stages(problem: Problem) -> Integers:
    """Stages that absorb the causes in the order in which their gates meet them."""
    graph, stages = problem.graph, np.zeros(len(problem.cause_ranks), np.int64)
    table_ranks = np.maximum.reduceat(problem.cause_ranks[graph.scopes], graph.scope_starts[1:-1])
    np.maximum.at(stages, graph.scopes, np.repeat(table_ranks, np.diff(graph.scope_starts[1:])))
    return stages


class Planner:
    """Works on one tree for a problem that has at least one variable."""

    def __init__(self, problem: Problem, seed: int, stop: Flags) -> None:
        self._problem, self._seed, self._stop = problem, seed, stop
        self._holders = find_holders(problem.graph)
        self._sizes = problem.graph.sizes.astype(np.float64)
        self._operation = _SUM_OPERATION if problem.is_sum else _MAXIMUM_OPERATION

    def _grow(self, children: Integers) -> Tree:
        return grow_tree(self._problem.graph, self._holders, children)

    def _cost(self, tree: Tree) -> float:
        return float(price(tree, self._sizes, self._operation).costs.sum())

    def _plan_by_order(self, order: Integers) -> Plan:
        children = pair_by_order(self._problem.graph, self._holders, order)
        return Plan(children, order, self._cost(self._grow(children)))

    def greedy(self, tries: int) -> Plan:
        """The best of some min-fill orders. All sum before they maximise."""
        problem, count = self._problem, len(self._sizes)
        last = problem.maximised * 2**18
        stagings = [last + _gate_stages(problem), last] if problem.cause_ranks.any() else [last]
        plans = []
        for attempt in range(tries):
            jitters, size_weight = np.ones(count), 1e-3
            if self._seed or attempt >= len(stagings):
                random = np.random.default_rng((self._seed, attempt))
                jitters = random.lognormal(0.0, random.choice([0.01, 0.1, 0.25]), count)
                size_weight = random.choice([1e-3, 1.0, 4.0])
            stages = stagings[attempt % len(stagings)]
            plans.append(
                self._plan_by_order(min_fill_order(problem.graph, stages, jitters, size_weight))
            )
            if self._stop[0]:
                break
        return min(plans, key=lambda plan: plan.tree_cost)

    def _anneal(self, tree: Tree, sizes: Floats, coldness: Floats) -> Tree:
        tree = tree._replace(children=tree.children.copy())  # A plan may share the original.
        prices = anneal(tree, sizes, self._operation, coldness, self._seed % 2**32, self._stop)
        return self._grow(sorted_children(tree, prices.entries))

    def annealed(self, start: Plan, rounds: int, first_coldness: float) -> Plan:
        """Rotations ignore which variables are maximised, so a mixed problem keeps its plan."""
        if self._problem.is_mixed:
            return start
        coldness = np.append(np.linspace(first_coldness, 15, rounds), np.full(rounds // 10, 60.0))
        tree = self._anneal(self._grow(start.children), self._sizes, coldness)
        order = elimination_order(tree, len(self._sizes))
        plan = Plan(tree.children, order, self._cost(tree))
        return min(plan, start, key=lambda plan: plan.tree_cost)

    def sliced(self, plan: Plan, byte_limit: int, rounds: int) -> Plan:
        """Choose a backbone so that a slice fits in memory, annealing `rounds` after each choice."""
        if self._problem.is_mixed or plan.tree_cost > _OUT_OF_REACH:
            return plan
        tree, sizes = self._grow(plan.children), self._sizes.copy()
        slice_count, backbone = 1.0, list[int]()
        while not self._stop[0]:
            prices = price(tree, sizes, self._operation)
            variable, overhead = _cheapest_cut(tree, sizes, prices.costs)
            is_large = prices.entries.max() > _CACHED_ENTRIES or prices.costs.sum() > _SHORT_SLICE
            if not (is_large and overhead < _FREE_OVERHEAD) and _may_fit(prices, byte_limit):
                layout = layout_of(self._problem, tree, backbone)
                if layout.byte_count <= byte_limit:
                    cost = cost_of(layout.program, slice_count, self._operation)
                    return Plan(tree.children, plan.order, plan.tree_cost, tuple(backbone), cost)
            if variable < 0 or prices.costs.sum() * slice_count > _OUT_OF_REACH:
                break
            backbone.append(variable)
            slice_count *= sizes[variable]
            sizes[variable] = 1.0
            tree = self._anneal(tree, sizes, np.linspace(10.0, 30.0, rounds))
        return plan


def _may_fit(prices: Prices, byte_limit: int) -> bool:
    most_entries = min(byte_limit / 8, LARGEST_TABLE / 4)
    return bool(prices.entries.max() <= most_entries and prices.costs.max() <= _LONGEST_SLICE)


def layout_of(problem: Problem, tree: Tree, backbone: Sequence[int]) -> Layout:
    fixed = np.zeros(len(problem.wanted), np.bool_)
    fixed[list(backbone)] = True
    return lay_out(problem.graph, tree, fixed, problem.wanted, not problem.is_sum)


@kernel
def _cheapest_cut(tree: Tree, sizes: Floats, costs: Floats) -> tuple[int, float]:
    """The variable whose fixing multiplies the total cost least for each halving, and by what."""
    touched, last_seen, total = np.zeros(len(sizes)), np.zeros(len(sizes), np.int64), 1.0
    for node in range(leaf_count(tree), len(costs)):
        total += costs[node]
        for child in tree.children[node]:
            for variable in scope_at(tree, child):
                touched[variable] += costs[node] * (last_seen[variable] != node)
                last_seen[variable] = node
    best, least = -1, np.inf
    for variable, size in enumerate(sizes):
        if size > 1:
            growth = (size * (total - touched[variable]) + touched[variable]) / total
            if growth ** (1 / math.log2(size)) < least:
                best, least = variable, growth ** (1 / math.log2(size))
    return best, least


@kernel
def cost_of(program: Program, slice_count: float, operation_cost: float) -> float:
    total = 0.0
    for tensor, entries in enumerate(program.entries):
        cost = entries * (1 + operation_cost * extent(program, tensor, SUMMED)) + _PRODUCT_OVERHEAD
        total += cost * (slice_count if tensor >= program.first_varying else 1.0)
    return total
