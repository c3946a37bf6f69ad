"""Arithmetic on probabilities that are stored as natural logarithms. Zero is -inf."""

import math

import numpy as np

from peakbound_engine.arrays import Floats
from peakbound_engine.compilation import routine

# Twice the relative error of one rounded operation. It also covers one call of exp or log.
EPSILON = 2.0**-52
LOG_TWO = math.log(2.0)

# log(2) in two parts. The first has so few digits that multiplying it by an exponent is exact.
_LOG_TWO_HEAD = math.ldexp(math.floor(math.ldexp(LOG_TWO, 32)), -32)
_LOG_TWO_TAIL = 1.9082149292705877e-10
_TAYLOR = tuple(
    tuple(1 / math.factorial(power + more) for more in range(3)) for power in range(12, -1, -3)
)
_INVERSE_TANH = tuple(2 / power for power in range(19, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Adding this leaves a small number's nearest integer in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**52


@routine
def bits_of(value: float) -> int:
    return int(np.float64(value).view(np.int64))


@routine
def double_of(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


@routine
def log_add(first: float, second: float) -> float:
    larger, smaller = max(first, second), min(first, second)
    if smaller <= larger - 40:  # Below the last digit. Also where both are -inf.
        return larger
    return larger + quick_log(1.0 + quick_exp(smaller - larger))


@routine
def quick_exp(exponent: float) -> float:
    """exp() within 4 EPSILON, for exponents up to 700. Those below -700 count as -700.

    Unlike the library's, it has no branch and no call, so loops over it use vector instructions.
    """
    exponent = max(exponent, -700.0)
    shifted = exponent * (1 / LOG_TWO) + _ROUNDER
    twos = shifted - _ROUNDER
    rest = (exponent - twos * _LOG_TWO_HEAD) - twos * _LOG_TWO_TAIL
    square, cube = rest * rest, rest * rest * rest
    series = 0.0
    for first, second, third in _TAYLOR:  # Three terms at a time: the steps then overlap.
        series = series * cube + (first + second * rest + third * square)
    return series * double_of((bits_of(shifted) + 1023) << 52)


@routine
def quick_log(value: float) -> float:
    """log() of a positive, normal double, within 4 EPSILON * (1 + |result|). Also vectorises."""
    bits = bits_of(value) - _ROOT_HALF_BITS
    twos = np.int32(np.uint64(bits + (1024 << 52)) >> np.uint64(52)) - np.int32(1024)
    mantissa = double_of((bits & (2**52 - 1)) + _ROOT_HALF_BITS)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0
    for coefficient in _INVERSE_TANH:
        series = series * (ratio * ratio) + coefficient
    return float(np.int32(twos) * LOG_TWO + series * ratio)


@routine
def _in_order(bits: int) -> int:
    """Sends the bits of doubles to integers in the same order, and back again."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


@routine
def largest(values: Floats) -> float:
    # Compared as integers: the compiler will not vectorise a maximum of doubles, for fear of NaN.
    result = _in_order(bits_of(-np.inf))
    for index in range(len(values)):
        result = max(result, _in_order(bits_of(values[index])))
    return double_of(_in_order(result))


@routine
def magnitude(log_values: Floats) -> float:
    """The largest finite absolute value. Adding logs errs by EPSILON times this."""
    result = 0
    for index in range(len(log_values)):
        finite = abs(log_values[index]) if log_values[index] > -np.inf else 0.0
        result = max(result, bits_of(finite))
    return double_of(result)


def rounded_down(log_value: float, rounding: float = 0.0) -> float:
    """Move a lower bound outward by `rounding`, and by the error of a few more operations."""
    return float(log_value - rounding - 4 * EPSILON * (abs(log_value) + 1))


def rounded_up(log_value: float, rounding: float = 0.0) -> float:
    """Move an upper bound outward likewise. A true zero stays zero."""
    return -rounded_down(-log_value, rounding) if abs(log_value) < math.inf else float(log_value)
