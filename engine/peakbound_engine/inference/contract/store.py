"""Holds a program's tensors, and keeps their numbers in a range where nothing underflows.

A tensor's true entries are its stored ones times a power of two. It is stored plainly while its
positive entries are close enough together, and as logs otherwise. A product is computed plainly
only if even the product of the two smallest positive entries is an ordinary double.
"""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import routine, view
from peakbound_engine.inference.logarithms import EPSILON, LOG_TWO, largest, magnitude, quick_exp
from peakbound_engine.inference.offsets import Offsets

# Far enough above the smallest double that rescaling such a product cannot underflow either.
SMALLEST_PRODUCT = 1e-270
_WIDEST_PLAIN_LOG_RANGE = 400.0
_FURTHEST_DRIFT = 16


class Store(NamedTuple):
    values: Floats
    # By tensor.
    starts: Integers
    shifts: Integers  # Where in a table the fixed variables' states lead.
    exponents: Integers
    in_logs: Flags
    smallest: Floats  # No positive entry of a plain tensor is smaller.
    errors: Floats  # No entry's log is further than this from the truth.
    # Scratch.
    rooms: Offsets
    tile: Floats
    nest: Integers


@view
def stored(store: Store, entries: Integers, tensor: int) -> Floats:
    return store.values[store.starts[tensor] : store.starts[tensor] + entries[tensor]]


@routine
def log_entry(store: Store, tensor: int, index: int) -> float:
    value = store.values[store.starts[tensor] + index]
    log_value = value if store.in_logs[tensor] else math.log(value) if value > 0 else -np.inf
    return float(log_value + store.exponents[tensor] * LOG_TWO)


@routine
def switch_to_logs(store: Store, tensor: int, values: Floats) -> None:
    if not store.in_logs[tensor]:
        for index in range(len(values)):
            values[index] = math.log(values[index]) if values[index] > 0 else -np.inf
        store.in_logs[tensor] = True
        store.errors[tensor] += EPSILON * magnitude(values)


@routine
def settle_plain(store: Store, tensor: int, values: Floats) -> bool:
    """Note a plain tensor's range, and rescale it if it has drifted. False if it is all zero."""
    # Doubles that are not negative have the order of their bits. Less one, zero comes last.
    most, least = np.uint64(0), np.uint64(2**64 - 1)
    for index in range(len(values)):
        bits = np.float64(values[index]).view(np.uint64)
        most, least = max(most, bits), min(least, bits - np.uint64(1))
    if most == 0:
        return False
    store.in_logs[tensor] = False
    store.smallest[tensor] = np.uint64(least + np.uint64(1)).view(np.float64)
    drift = np.int64(most >> np.uint64(52)) - 1023
    if abs(drift) > _FURTHEST_DRIFT:
        factor = np.int64((1023 - drift) << 52).view(np.float64)
        for index in range(len(values)):
            values[index] *= factor
        store.smallest[tensor] *= factor
        store.exponents[tensor] += drift
    return True


@routine
def settle_logs(store: Store, tensor: int, values: Floats, maximises: bool) -> bool:
    """Store a tensor of logs plainly if its range allows. False if it is all zero."""
    store.in_logs[tensor] = True
    most = largest(values)
    if most == -np.inf or maximises:  # A maximum needs no exp, so logs cost it nothing.
        return most > -np.inf
    twos = math.floor(most / LOG_TWO)
    for index in range(len(values)):
        values[index] -= twos * LOG_TWO
    spread = magnitude(values)
    store.exponents[tensor] += twos
    store.errors[tensor] += EPSILON * (2 * abs(most) + spread + 6)
    if spread < _WIDEST_PLAIN_LOG_RANGE:
        for index in range(len(values)):
            values[index] = quick_exp(values[index]) if values[index] > -np.inf else 0.0
        settle_plain(store, tensor, values)
    return True
