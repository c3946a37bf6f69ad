"""A contraction tree: the order in which tables are multiplied, two at a time."""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import allocating_kernel, routine, view
from peakbound_engine.inference.graph import Graph, Holders, scope_of, table_count, tables_holding

# No annealing brings a wider tree within reach, and its scopes alone would fill memory.
_WIDEST = 200


class Tree(NamedTuple):
    """The first nodes are the graph's tables. Each later one is the product of two children.

    A product is summed (or maximised) over every variable that no table outside it holds. What is
    left is its scope: the first `lengths[node]` entries of `scopes[node]`. The root is last.
    """

    children: Integers
    scopes: Integers
    lengths: Integers


@view
def scope_at(tree: Tree, node: int) -> Integers:
    return tree.scopes[node, : tree.lengths[node]]


@routine
def leaf_count(tree: Tree) -> int:
    return (len(tree.lengths) + 1) // 2


@routine
def _top(parents: Integers, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@allocating_kernel
def pair_by_order(graph: Graph, holders: Holders, order: Integers) -> Integers:
    """The children of the tree that multiplies, for each variable in turn, all that holds it."""
    leaves = table_count(graph)
    children = np.zeros((2 * leaves - 1, 2), np.int64)
    parents = np.arange(2 * leaves - 1)
    everything = np.arange(leaves)
    node = leaves
    for position in range(len(order) + 1):
        tables = tables_holding(holders, order[position]) if position < len(order) else everything
        # Tables go before earlier products, which tend to be larger.
        product = -1
        for takes_products in (False, True):
            for table in tables:
                top = _top(parents, table)
                if top == product or (top != table and not takes_products):
                    continue
                if product >= 0:
                    children[node, 0], children[node, 1] = product, top
                    parents[product] = parents[top] = node
                    top, node = node, node + 1
                product = top
    return children


@allocating_kernel
def _fill_scopes(graph: Graph, holders: Holders, tree: Tree) -> bool:
    """Work out every node's scope. Returns False if one does not fit its row."""
    uses = np.empty_like(tree.scopes)  # How many of the node's own tables hold each variable.
    totals = np.zeros(len(graph.sizes), np.int64)
    for table in range(table_count(graph)):
        tree.lengths[table] = len(scope_of(graph, table))
        for axis, variable in enumerate(scope_of(graph, table)):
            tree.scopes[table, axis], uses[table, axis] = variable, 1
    for node in range(table_count(graph), len(tree.lengths)):
        for child in tree.children[node]:
            for axis, variable in enumerate(scope_at(tree, child)):
                totals[variable] += uses[child, axis]
        length = 0
        for child in tree.children[node]:
            for variable in scope_at(tree, child):
                if 0 < totals[variable] < len(tables_holding(holders, variable)):
                    if length == tree.scopes.shape[1]:
                        return False
                    tree.scopes[node, length], uses[node, length] = variable, totals[variable]
                    length += 1
                totals[variable] = 0
        tree.lengths[node] = length
    return True


def try_to_grow(
    graph: Graph, holders: Holders, children: Integers, widest: float = _WIDEST
) -> Tree | None:
    """Give scopes to a tree whose nodes come after their children, unless it is far too wide."""
    width, count = int(np.diff(graph.scope_starts).max()) + 16, len(children)
    while width <= widest:
        tree = Tree(children, np.empty((count, width), np.int64), np.zeros(count, np.int64))
        if _fill_scopes(graph, holders, tree):
            return tree
        width *= 3
    return None


def grow_tree(graph: Graph, holders: Holders, children: Integers) -> Tree:
    """For a tree that is known to be narrow enough."""
    tree = try_to_grow(graph, holders, children, math.inf)
    assert tree is not None
    return tree


@allocating_kernel
def sorted_children(tree: Tree, node_sizes: Floats) -> Integers:
    """Renumber the products so that each follows its children, and few are alive at once."""
    leaves = leaf_count(tree)
    numbers = np.arange(len(tree.lengths))
    visits = np.zeros(leaves, np.int64)
    stack = np.zeros(leaves + 1, np.int64)
    stack[0], height, count = len(numbers) - 1, 1, 0
    while height > 0:
        height -= 1
        node = stack[height]
        if node >= leaves:
            visits[count], numbers[node] = node, len(numbers) - 1 - count
            count += 1
            first, second = tree.children[node, 0], tree.children[node, 1]
            if node_sizes[first] < node_sizes[second]:
                first, second = second, first
            stack[height], stack[height + 1] = first, second
            height += 2
    children = np.zeros((len(numbers), 2), np.int64)
    for node in visits[:count]:
        for side in range(2):
            children[numbers[node], side] = numbers[tree.children[node, side]]
    return children


@allocating_kernel
def elimination_order(tree: Tree, variable_count: int) -> Integers:
    """The order in which a sorted tree sums the variables out."""
    order = np.zeros(variable_count, np.int64)
    last_seen = np.zeros(variable_count, np.int64)
    position = 0
    for node in range(leaf_count(tree), len(tree.lengths)):
        for variable in scope_at(tree, node):
            last_seen[variable] = node
        for child in tree.children[node]:
            for variable in scope_at(tree, child):
                if last_seen[variable] != node:
                    last_seen[variable] = node
                    order[position] = variable
                    position += 1
    return order
