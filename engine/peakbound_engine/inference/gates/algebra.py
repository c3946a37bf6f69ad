"""What a noisy-MAX gate computes, with sums and products of non-negative numbers only.

The shorter formula, a difference of two products, loses all its digits when a finding is rare.
"""

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.inference.model import logs_of


def log_transitions(effects: Floats) -> Floats:
    """For each row of effects, the log chance of each level given the level before this cause."""
    levels = np.arange(effects.shape[-1])
    rises = effects[..., None, :] * (levels[:, None] < levels)
    rises[..., levels, levels] = effects.cumsum(-1)
    return logs_of(rises)


def log_tables(effects: Floats, leaks: Floats, parent_sizes: Integers) -> Floats:
    """The full tables of a batch of gates of one shape, by (gate, parents' states, level)."""
    count, level_count = leaks.shape
    tables = logs_of(leaks)[:, None, :]
    for transitions in np.split(log_transitions(effects), np.cumsum(parent_sizes), axis=1)[:-1]:
        paths = tables[:, :, None, :, None] + transitions[:, None]
        tables = np.logaddexp.reduce(paths, axis=3).reshape(count, -1, level_count)
    return tables
