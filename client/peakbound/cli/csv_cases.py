"""Reads a CSV file of cases block by block. Every cell is text: nothing is converted or guessed."""

import csv
from collections.abc import Callable, Hashable, Iterator
from io import BufferedReader
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv

from peakbound.batches.result import free_name
from peakbound.batches.sources import Cases, CaseSource, Labels, block_of_columns
from peakbound.cli.arrow_arrays import coded, number_array, text_array
from peakbound.cli.csv_header import Header, read_header
from peakbound_engine.batch.blocks import EMPTY, RowErrors
from peakbound_engine.batch.columns import Columns
from peakbound_engine.errors import InvalidQueryError
from peakbound_engine.network.variable import listed

_BLOCK_BYTES = 2**20


class CsvCases(CaseSource):
    """`note` is told of whatever in the file is not used as evidence."""

    def __init__(self, file: BufferedReader, note: Callable[[str], None]) -> None:
        self._file, self._note = file, note

    def read(self, columns: Columns) -> Iterator[Cases]:
        try:
            yield from self._read(columns)
        except (UnicodeDecodeError, pyarrow.ArrowInvalid, csv.Error, InvalidQueryError) as error:
            is_encoding = isinstance(error, UnicodeDecodeError) or "invalid UTF8" in str(error)
            cause = "The file is not UTF-8 text. Save it as CSV UTF-8." if is_encoding else error
            raise InvalidQueryError(f"{self._file.name}: {cause}") from None

    def _read(self, columns: Columns) -> Iterator[Cases]:
        header = read_header(self._file, columns)
        readers = columns.readers_for(header.names)
        kept: dict[Hashable, int] = {}
        for at, name in enumerate(header.names):
            if at not in readers:
                kept[free_name(name or f"column {at + 1}", kept)] = at
        if header.lines_above:
            self._note(f"Passed over {header.lines_above} line(s) above the header.")
        if kept:
            self._note(f"Copied, and not used as evidence: {listed(list(map(str, kept)))}.")
        start = unobserved_count = 0
        for cells, errors in _Records(self._file, header).blocks():
            count = len(cells[0])
            evidence = ((reader, *coded(cells[at])) for at, reader in readers.items())
            labels = Labels(range(start, start + count), {n: cells[at] for n, at in kept.items()})
            block = block_of_columns(evidence, count, errors)
            yield Cases(block, labels)
            start += count
            unobserved = np.flatnonzero((block.findings == EMPTY).all(axis=1))
            unobserved_count += len(set(unobserved.tolist()) - errors.keys())
        if unobserved_count:
            # Such as a row of totals or units, which cannot be told from a case.
            self._note(f"{unobserved_count:,} row(s) observe nothing, and so get the priors.")


class _Records:
    """Arrow can only skip a record with the wrong number of cells, so we put those back."""

    def __init__(self, file: BufferedReader, header: Header) -> None:
        self._file, self._delimiter, self._width = file, header.delimiter, len(header.names)
        self._named_width = max(at for at, name in enumerate(header.names, 1) if name or at == 1)
        self._skipped: dict[int, str] = {}
        self._record_count = 0

    def blocks(self) -> Iterator[tuple[list[Any], RowErrors]]:
        """The cells by column, and the errors of rows whose cells cannot be trusted."""
        for batch in self._open() if self._file.peek(1) else ():
            yield self._restore(batch.columns)
        if self._skipped or not self._record_count:
            yield self._restore([text_array([])] * self._width)

    def _open(self) -> Any:
        names = list(map(str, range(self._width)))
        return pyarrow.csv.open_csv(
            self._file,
            # With threads, Arrow would not know the number of a record that it skips.
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=True,
                # With one column, a blank line is a case in which nothing is observed.
                ignore_empty_lines=self._width > 1,
                invalid_row_handler=self._skip,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
        )

    def _skip(self, record: Any) -> str:
        self._skipped[record.number - 1] = record.text
        return "skip"

    def _take_skipped(self, row_count: int) -> dict[int, list[str]]:
        """The skipped records among or just after the next rows, by their place once restored."""
        start, records = self._record_count, {}
        self._record_count += row_count
        for number in sorted(self._skipped):
            if number > self._record_count:
                break
            self._record_count += 1
            if (text := self._skipped.pop(number)).isspace():
                start += 1  # A line of spaces is a blank line.
            else:
                reader = csv.reader([text], delimiter=self._delimiter, skipinitialspace=True)
                records[number - start] = next(reader)
        return records

    def _restore(self, cells: list[Any]) -> tuple[list[Any], RowErrors]:
        count = len(cells[0])
        if not (records := self._take_skipped(count)):
            return cells, {}
        is_restored = np.zeros(count + len(records), np.bool_)
        is_restored[list(records)] = True
        order = number_array(np.argsort(np.argsort(is_restored, kind="stable")))
        padded = [(record + [""] * self._width)[: self._width] for record in records.values()]
        merged = [
            pyarrow.concat_arrays([column, text_array(extra)]).take(order)
            for column, extra in zip(cells, zip(*padded, strict=True), strict=True)
        ]
        return merged, {
            row: InvalidQueryError(
                f"The row has {len(record)} cell(s), but the header has {self._named_width}. "
                "Give every column a cell, and quote a cell that holds the delimiter."
            )
            for row, record in records.items()
            if len(record) < self._named_width or any(map(str.strip, record[self._width :]))
        }
