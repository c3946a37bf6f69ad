"""Problems of about a million states, whose whole joint distribution NumPy can still hold."""

import numpy as np

from peakbound_engine.arrays import starts_of
from peakbound_engine.inference.graph import Graph
from peakbound_engine.inference.problem import Problem


def problem_of(sizes, scopes, tables, maximises=False):
    sizes, scopes, tables = np.array(sizes), [[], *scopes], [np.zeros(1), *tables]
    graph = Graph(
        sizes,
        starts_of(sizes),
        starts_of(np.array([len(scope) for scope in scopes])),
        np.concatenate(scopes).astype(np.int64),
        starts_of(np.array([table.size for table in tables])),
        np.concatenate([table.ravel() for table in tables]),
    )
    maximised, count = np.full(len(sizes), maximises), len(sizes)
    numbers = np.zeros(count, np.int64), np.arange(sizes.sum()), np.arange(count)
    return Problem(graph, 0.0, maximised, ~maximised, *numbers)


def random_problem(random, log_spread, maximises=False, most_entries=20_000, table_count=6):
    sizes = []
    while np.prod(sizes) < 2**18:
        sizes.append(int(random.choice([2, 2, 3, 4, 5])))
    scopes = [[variable] for variable in range(len(sizes))]
    for _ in range(table_count):
        scope = random.permutation(len(sizes))
        scopes.append(scope[np.cumprod(np.array(sizes)[scope]) <= most_entries].tolist())
    tables = [log_spread * random.normal(size=[sizes[v] for v in scope]) for scope in scopes]
    for table in tables[-2:]:
        table[random.random(table.shape) < 0.3] = -np.inf
    return problem_of(sizes, scopes, tables, maximises)


def log_joint(graph):
    joint = np.zeros(graph.sizes)
    for table in range(len(graph.scope_starts) - 1):
        scope = graph.scopes[graph.scope_starts[table] : graph.scope_starts[table + 1]]
        values = graph.log_values[graph.value_starts[table] : graph.value_starts[table + 1]]
        values = values.reshape(graph.sizes[scope]).transpose(np.argsort(scope))
        joint += values.reshape([size if v in scope else 1 for v, size in enumerate(graph.sizes)])
    return joint


def log_sum(log_values):
    peak = log_values.max()
    return peak if peak == -np.inf else peak + np.log(np.exp(log_values - peak).sum())


def log_sums_by_state(joint):
    axes = (np.moveaxis(joint, axis, 0) for axis in range(joint.ndim))
    return np.array([log_sum(part) for parts in axes for part in parts])
