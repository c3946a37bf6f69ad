"""Millions of bounds as CSV text, rounded outward so that what is printed still holds.

Formatting floats one by one would take far longer than computing them. Here each number becomes
four words of four bytes, looked up in tables: `,-1.` `2345` `6789` `e-05`. Zero bytes pad the words
that are shorter, and are dropped at the end.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from peakbound_engine.arrays import Floats

_UNIT = 10**8
_LARGEST_EXPONENT, _SMALLEST_FIXED_EXPONENT = 99, -2
# More than the error of a scale and of multiplying by it.
_SLACK = 2.0**-50
_NUMBERS_IN_CACHE = 2**15


def _words(texts: Iterable[str]) -> NDArray[np.uint32]:
    return np.array(list(texts), "S4").view(np.uint32)


_EXPONENTS = [
    0 if _SMALLEST_FIXED_EXPONENT <= exponent <= 0 else exponent
    for exponent in range(-_LARGEST_EXPONENT, _LARGEST_EXPONENT + 1)
]
_SCALES = np.array([float(f"1e{8 - exponent}") for exponent in _EXPONENTS])
_TAILS = _words(f"e{exponent:+03}" if exponent else "" for exponent in _EXPONENTS)
_HEADS = _words(f",{sign}{digit}." for sign in ("", "-") for digit in range(10))
_DIGITS = _words(f"{number:04}" for number in range(10_000))
_EMPTY, _BELOW_ALL, _ABOVE_ALL = (_words([",", text, "", ""]) for text in ("", "-inf", "inf"))
_END_OF_ROW = _words(["\n"])[0]


def number_lines(values: Floats) -> bytes:
    """A line for each row of `AnswerBlock.values`, with a comma before each number."""
    length = max(1, _NUMBERS_IN_CACHE // (3 * values.shape[2]))
    parts = (values[:, first : first + length] for first in range(0, values.shape[1], length))
    return b"".join(map(_lines, parts))


def _lines(values: Floats) -> bytes:
    _, row_count, width = values.shape
    lines = np.full((row_count, 12 * width + 1), _END_OF_ROW)
    cells = lines[:, :-1].reshape(row_count, width, 3, 4).transpose(2, 0, 1, 3)
    if np.isfinite(values).all():
        _spell(values, cells)
    else:
        _spell(np.nan_to_num(values, posinf=0.0, neginf=0.0), cells)
        cells[np.isnan(values)] = _EMPTY
        cells[values == -np.inf], cells[values == np.inf] = _BELOW_ALL, _ABOVE_ALL
    return lines.tobytes().translate(None, b"\0")


def _spell(values: Floats, cells: NDArray[np.uint32]) -> None:
    # Enlarged a little, so that rounding up never carries into a tenth digit. Zero counts as one.
    sizes = np.abs(values) * (1 + 1e-7) + (values == 0)
    places = (np.log10(sizes) + _LARGEST_EXPONENT).astype(np.intp)
    lower, upper, estimate = scaled = values * _SCALES.take(places, mode="clip")
    slack = np.abs(scaled[:2]) * _SLACK * (values[:2] != 1)
    np.floor(lower - slack[0], out=lower)
    np.ceil(upper + slack[1], out=upper)
    np.rint(estimate, out=estimate)
    digits = np.abs(scaled).astype(np.int32)
    first_five = digits // 10_000
    first = digits // _UNIT
    cells[..., 0] = _HEADS.take(first + np.int32(10) * (scaled < 0))
    cells[..., 1] = _DIGITS.take(first_five - 10_000 * first)
    cells[..., 2] = _DIGITS.take(digits - 10_000 * first_five)
    cells[..., 3] = _TAILS.take(places, mode="clip")
