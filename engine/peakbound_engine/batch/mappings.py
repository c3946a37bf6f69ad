"""Rows that each name their own variables."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from peakbound_engine.batch.blocks import EMPTY, RowBlock, RowErrors
from peakbound_engine.batch.cells import CellReader
from peakbound_engine.batch.columns import Columns
from peakbound_engine.errors import InvalidQueryError
from peakbound_engine.network.variable import quoted

Row = Mapping[Any, object]


class MappingReader:
    """Its blocks list every variable seen so far, so that they soon share one plan."""

    def __init__(self, columns: Columns) -> None:
        self.kept_names: list[Hashable] = []
        self._columns = columns
        self._readers: dict[Hashable, CellReader | None] = {}

    def read(self, rows: Sequence[Row]) -> RowBlock:
        errors: RowErrors = {}
        variables: list[int] = []
        states: list[int] = []
        counts = np.zeros(len(rows), np.int64)
        for index, row in enumerate(rows):
            try:
                found = self._read_row(row)
            except InvalidQueryError as error:
                errors[index] = error.with_traceback(None)
            else:
                variables.extend(found)
                states.extend(found.values())
                counts[index] = len(found)
        seen = {reader.variable for reader in self._readers.values() if reader is not None}
        inputs = np.array(sorted(seen), np.int64)
        findings = np.full((len(rows), len(inputs)), EMPTY, np.int32)
        findings[np.repeat(np.arange(len(rows)), counts), inputs.searchsorted(variables)] = states
        return RowBlock(inputs, findings, errors)

    def _read_row(self, row: Row) -> dict[int, int]:
        if not isinstance(row, Mapping):
            raise InvalidQueryError(
                f"A row must map variables to states; got a {type(row).__name__}."
            )
        found: dict[int, int] = {}
        for name, cell in row.items():
            reader = self._readers[name] if name in self._readers else self._meet(name, row)
            if reader is None or (state := reader.read(cell)) == EMPTY:
                continue
            if found.setdefault(reader.variable, state) != state:
                raise InvalidQueryError(f"The row gives {quoted(str(name))} two different states.")
        return found

    def _meet(self, name: Hashable, row: Row) -> CellReader | None:
        reader = self._readers[name] = self._columns.reader_for(name, row)
        if reader is None:
            self.kept_names.append(name)
        return reader
