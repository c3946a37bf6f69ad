"""Numbers written as text, read in bulk and never silently changed."""

import re
import struct

import numpy as np

from peakbound_engine.arrays import Floats
from peakbound_engine.formats.source import Source
from peakbound_engine.network.variable import quoted

BYTES_PER_NUMBER = 8

_WORD = re.compile(r"\S+")
_SPACE = re.compile(r"\s")
_CHARACTERS_PER_BATCH = 2**15
# To fall below 1e-323, a number needs an exponent of three digits or this many zeros.
_LONG_EXPONENT = re.compile(r"-0*+[1-9]\d\d")
_MANY_ZEROS = "0" * 200
_NONZERO_MANTISSA = re.compile(r"[-+0.]*[1-9]")


class BadNumberError(ValueError):
    """A word is no usable number. Readers add the file and the line."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


def parse_numbers(text: str) -> bytes:
    """Packed doubles, from numbers with white space between them. Raises BadNumberError."""
    return _parse_batch(text) if len(text) < _CHARACTERS_PER_BATCH else _parse_from(text, 0)


def _parse_batch(text: str) -> bytes:
    words = text.split()
    try:
        packed = struct.pack(f"{len(words)}d", *map(float, words))
    except ValueError:
        _check_each_word(text)
        raise
    if "_" in text or _MANY_ZEROS in text or ("-" in text and _LONG_EXPONENT.search(text)):
        _check_each_word(text)
    return packed


def _parse_from(text: str, start: int) -> bytes:
    """In batches, since a word takes eight times the memory of its value."""
    batches = []
    while start < len(text):
        space = _SPACE.search(text, start + _CHARACTERS_PER_BATCH)
        stop = space.start() if space else len(text)
        try:
            batches.append(_parse_batch(text[start:stop]))
        except BadNumberError as error:
            error.offset += start
            raise
        start = stop
    return b"".join(batches)


def _check_each_word(text: str) -> None:
    for match in _WORD.finditer(text):
        word = match.group()
        try:
            value = float(word.replace("_", "?"))  # Python alone reads 1_0 as ten.
        except ValueError:
            raise BadNumberError(
                f"Expected a number, found {quoted(word)}.", match.start()
            ) from None
        if value == 0 and _NONZERO_MANTISSA.match(word):
            raise BadNumberError(
                f"The number {quoted(word)} is too small for a double, and would become zero. "
                "Write 0 if it means impossible, or else use at least 1e-307.",
                match.start(),
            )


class NumberStream:
    """A file that is all numbers from some offset on, taken from the front."""

    def __init__(self, source: Source, start: int = 0) -> None:
        self._source = source
        self._start = start
        try:
            self._numbers = np.frombuffer(_parse_from(source.text, start))
        except BadNumberError as error:
            raise source.error(str(error), error.offset) from None
        self.position = 0

    @property
    def remaining(self) -> int:
        return len(self._numbers) - self.position

    def take(self, count: int, what: str) -> Floats:
        if count > self.remaining:
            raise self._source.error(
                f"The file ends in {what}, {count - self.remaining:,} of {count:,} numbers short. "
                "It may be truncated.",
                len(self._source.text.rstrip()),
            )
        self.position += count
        return self._numbers[self.position - count : self.position]

    def take_integers(
        self, count: int, what: str, lowest: int = 0, highest: int = 2**53
    ) -> list[int]:
        values: list[float] = self.take(count, what).tolist()
        for place, value in enumerate(values, self.position - count):
            if not (lowest <= value <= highest and value.is_integer()):
                span = (
                    f"{lowest} or more" if value < highest == 2**53 else f"{lowest} to {highest:,}"
                )
                raise self.error(
                    f"Expected a whole number ({span}) in {what}, found {value:.15g}.", place
                )
        return list(map(int, values))

    def take_count(self, what: str) -> int:
        return self.take_integers(1, what)[0]

    def expect_end(self, what: str) -> None:
        if self.remaining:
            raise self.error(
                f"The file should end after {what}, but has {self.remaining:,} more numbers.",
                self.position,
            )

    def error(self, cause: str, position: int) -> Exception:
        """An error on the line of the number at `position`."""
        return self._source.error(cause, self.offset_of(position))

    def offset_of(self, position: int) -> int:
        words = re.compile(rf"(?:\s*+\S++){{{position}}}+\s*+").match(
            self._source.text, self._start
        )
        return words.end() if words else len(self._source.text)
