"""Writes the results of a batch as CSV that is safe to open in a spreadsheet."""

from typing import Any, BinaryIO

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv

from peakbound.batches.result import STATUS_NAMES, BatchResult, free_name, value_names
from peakbound.cli.arrow_arrays import number_array, text_array
from peakbound_engine.arrays import Floats

SIGNIFICANT_DIGITS = 9
# More than the error of scaling, of scaling back, and of printing the shortest digits.
_SLACK = 2.0**-49
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(309)])
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+\-](\d+[.,]?\d*|[.,]\d+)([eE][+\-]?\d+)?\s*$"


def rounded_outward(table: Floats) -> Floats:
    """Shorten the numbers of `BatchResult.value_table`, so that the printed bounds still hold."""
    with np.errstate(all="ignore"):  # Zero, infinity and NaN are put back at the end.
        places = (SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(table)))).astype(np.int64)
        scales = _POWERS_OF_TEN.take(places, mode="clip")
        scaled = table * scales
        lower, upper, estimate = scaled[0::3], scaled[1::3], scaled[2::3]
        np.floor(lower - np.abs(lower) * _SLACK, out=lower)
        np.ceil(upper + np.abs(upper) * _SLACK, out=upper)
        np.rint(estimate, out=estimate)
        is_short = (table == np.rint(table)) | np.isnan(table)
        return np.where(is_short, table, scaled / scales) + 0.0  # Adding zero turns -0 into 0.


def _as_text(cells: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    compute = pyarrow.compute
    is_formula = compute.match_substring_regex(cells, _FORMULA)
    if not is_formula.true_count:
        return cells
    is_formula = compute.and_not(is_formula, compute.match_substring_regex(cells, _SIGNED_NUMBER))
    return compute.if_else(is_formula, compute.utf8_replace_slice(cells, 0, 0, "'"), cells)


class ResultWriter:
    """Writes the header before the first result."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._names: list[str] = []
        self._status_names = text_array(STATUS_NAMES)

    def write(self, result: BatchResult) -> None:
        ((index, carried),) = result.labels
        is_first = not self._names
        if is_first:
            names = ["row", "status", *value_names(result.variables), "error"]
            for at, name in enumerate(carried, 1):
                names.insert(at, str(free_name(name, names)))
            self._names = _as_text(text_array(names)).to_pylist()
        errors = (
            text_array(result.error_texts())
            if result.errors
            else pyarrow.nulls(len(result), pyarrow.string())
        )
        columns = [
            number_array(np.arange(index.start, index.stop) + 1),
            *map(_as_text, carried.values()),
            self._status_names.take(number_array(result.answers.status_codes)),
            *map(number_array, rounded_outward(result.value_table())),
            errors,
        ]
        options = pyarrow.csv.WriteOptions(include_header=is_first, batch_size=2**13)
        batch = pyarrow.RecordBatch.from_arrays(columns, self._names)
        pyarrow.csv.write_csv(batch, self._file, options)
