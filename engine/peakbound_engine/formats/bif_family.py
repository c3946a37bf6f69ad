"""What one probability block of a BIF file means: a table or a gate."""

import math
from collections.abc import Iterable, Sequence
from itertools import product, repeat

import numpy as np

from peakbound_engine.arrays import Floats
from peakbound_engine.formats.bif_syntax import (
    DEFAULT,
    FUNCTION,
    TABLE,
    Label,
    Names,
    parse_entries,
    statements,
)
from peakbound_engine.formats.braces import Block, spelled
from peakbound_engine.formats.numbers import BadNumberError, parse_numbers
from peakbound_engine.formats.source import Source
from peakbound_engine.network import Gate, Variable, runs
from peakbound_engine.network.variable import listed, quoted

_BYTES_PER_NUMBER = 8


class ParsedRows(dict[str, bytes]):
    """Packed doubles by their text. Real files repeat most rows, so each is parsed only once."""

    def __missing__(self, text: str) -> bytes:
        row = self[text] = parse_numbers(text.replace(",", " ")).tobytes()
        return row


class Family:
    """A child, its parents and the entries of its block, with names as in flattened text."""

    def __init__(
        self, source: Source, block: Block, members: Sequence[Variable], parsed: ParsedRows
    ) -> None:
        self._source = source
        self._block = block
        self._parsed = parsed
        self._child, *self._parents = members
        self._size = len(self._child.states)
        self._parent_states = [parent.states for parent in self._parents]
        self._row_count = math.prod(map(len, self._parent_states))
        self._entries = parse_entries(source, block, len(self._parents))
        function = self._entries.pop(FUNCTION, None)
        self.is_gate = bool(function and self._parents)
        if self.is_gate and function != "max":
            raise self._error(f"uses 'function {function}'; only 'max' is supported.", FUNCTION)

    @property
    def default_entry_count(self) -> int:
        """The size of the table if a default fills it, since the file's size then sets no bound."""
        return self._row_count * self._size if DEFAULT in self._entries else 0

    def table(self) -> bytes:
        """Packed doubles, with the last parent and then the child varying fastest."""
        if TABLE in self._entries:
            return self._flat_table()
        default = self._entries.get(DEFAULT)
        if default is not None or len(self._entries) != self._row_count:
            self._check_labels(product(*self._parent_states))
        texts = list(map(self._entries.get, product(*self._parent_states), repeat(default)))
        if None in texts:
            self._check_labels(product(*self._parent_states))
        return self._packed(texts, self._size)  # type: ignore[arg-type]

    def gate(self, child: int, parents: Sequence[int]) -> Gate:
        """First states mean absent. The row with no cause is the leak; the others leave it out."""
        labels = self._gate_labels()
        allowed = set(labels)
        self._check_labels(labels)
        for label in self._entries:
            if label not in allowed:
                raise self._error(
                    "is a noisy-MAX, so it takes only a leak row and rows with one cause.", label
                )
        rows = self._rows(self._packed([self._entries[label] for label in labels], self._size))
        first_rows = np.cumsum([0] + [len(states) - 1 for states in self._parent_states[:-1]])
        effects = np.insert(rows[1:], first_rows, np.eye(1, self._size), axis=0)
        return Gate(child, np.array(parents), effects, rows[0], np.arange(self._size))

    def check_rows(self) -> None:
        """Repeat the network's check of the rows, this time able to name the line."""
        labels: list[Label] = list(self._entries)
        if TABLE in self._entries:
            values, labels = self._flat_table(), list(product(*self._parent_states))
        else:
            values = self._packed(list(self._entries.values()), self._size)

        def describe(row: int) -> str:
            offset = self._offset(TABLE if TABLE in self._entries else labels[row])
            return (
                f"{self._source.place(offset)}: The {self._row_name(labels[row])} of {self._name()}"
            )

        starts = np.arange(len(labels) + 1) * self._size
        runs.normalise_rows(self._rows(values).flatten(), starts, describe)

    def _flat_table(self) -> bytes:
        if len(self._entries) > 1:
            raise self._error("has both 'table' and other rows. Keep one form.", TABLE)
        values = self._packed([self._entries[TABLE]], self._row_count * self._size)
        if not self._parents:
            return values
        # In a flat table the child varies slowest.
        return np.frombuffer(values).reshape(self._size, -1).T.tobytes()

    def _gate_labels(self) -> list[Names]:
        """The leak's label, and then each parent's other states in turn."""
        if sum(map(len, self._parent_states)) - len(self._parents) > 2 * len(self._entries) + 100:
            raise self._error("lacks most of its rows: it needs one for each cause.")
        absent = tuple(states[0] for states in self._parent_states)
        return [absent] + [
            (*absent[:place], state, *absent[place + 1 :])
            for place, states in enumerate(self._parent_states)
            for state in states[1:]
        ]

    def _check_labels(self, needed: Iterable[Names]) -> None:
        """No label may be unknown, and none that is needed may be missing."""
        known = list(map(set, self._parent_states))
        for label in self._entries:
            if isinstance(label, tuple):
                self._check_label(label, known)
        if DEFAULT in self._entries and not self.is_gate:
            return
        # This stops at the first gap, so it never runs through a huge declared table.
        for label in needed:
            if label not in self._entries:
                raise self._error(f"has no {self._row_name(label)}.")

    def _check_label(self, label: Names, known: list[set[str]]) -> None:
        if len(label) != len(known):
            raise self._error(f"has a row for {len(label)} parents, not {len(known)}.", label)
        for state, parent, states in zip(label, self._parents, known, strict=True):
            if state not in states:
                raise self._error(
                    f"has a row for {quoted(spelled(state))}, which is not a state of "
                    f"{quoted(spelled(parent.name))}. "
                    f"Use one of: {listed(list(map(spelled, parent.states)))}.",
                    label,
                )

    def _packed(self, texts: list[str], length: int) -> bytes:
        try:
            rows = list(map(self._parsed.__getitem__, texts))
        except BadNumberError:
            rows = []
        if set(map(len, rows)) != {length * _BYTES_PER_NUMBER}:
            self._check_numbers(length)
        return b"".join(rows)

    def _check_numbers(self, length: int) -> None:
        for label, text, offset in statements(self._source, self._block, len(self._parents)):
            if label == FUNCTION:
                continue
            try:
                found = len(self._parsed[text]) // _BYTES_PER_NUMBER
            except BadNumberError as error:
                advice = " Is a semicolon missing before it?" * text.startswith("(", error.offset)
                raise self._source.error(f"{error}{advice}", offset + error.offset) from None
            if found != length:
                needed = f"{length:,}" if length < 2**63 else "over 2^63"
                part = "" if label == TABLE else f" in the {self._row_name(label)}"
                raise self._error(
                    f"has the wrong size: {found:,} entries{part} where {needed} are needed.", label
                )

    def _rows(self, packed: bytes) -> Floats:
        return np.frombuffer(packed).reshape(-1, self._size)

    def _name(self) -> str:
        return quoted(spelled(self._child.name))

    def _row_name(self, label: Label) -> str:
        if isinstance(label, str):
            return f"{label} row"
        pairs = zip(self._parents, label, strict=True)
        settings = ", ".join(spelled(f"{parent.name}={state}") for parent, state in pairs)
        return f"row for {settings}" if settings else "row"

    def _offset(self, label: Label | None) -> int:
        found = statements(self._source, self._block, len(self._parents))
        return next((each.offset for each in found if each.label == label), self._block.offset)

    def _error(self, cause: str, label: Label | None = None) -> Exception:
        return self._source.error(f"The table of {self._name()} {cause}", self._offset(label))
