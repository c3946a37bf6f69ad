"""Names for the array types used throughout the engine."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def starts_of(lengths: Integers) -> Integers:
    """Where each run begins when runs of these lengths are laid end to end, then the total."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def runs_from(firsts: Integers, lengths: Integers) -> Integers:
    """The runs of consecutive numbers with these first members and lengths, end to end."""
    starts = starts_of(lengths)
    runs: Integers = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
    return runs
