"""Between NumPy and Arrow by way of buffers. Arrow's own conversions would import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray

from peakbound_engine.arrays import Flags, starts_of


def _validity(is_valid: Flags) -> Any:
    return pyarrow.py_buffer(np.packbits(is_valid, bitorder="little"))


def number_array(values: NDArray[Any]) -> Any:
    """NaN becomes null, which is written as an empty cell."""
    buffers = [_validity(~np.isnan(values)), pyarrow.py_buffer(np.ascontiguousarray(values))]
    return pyarrow.Array.from_buffers(pyarrow.from_numpy_dtype(values.dtype), len(values), buffers)


def text_array(texts: Sequence[str | None]) -> Any:
    encoded = [(text or "").encode() for text in texts]
    starts = starts_of(np.array(list(map(len, encoded)), np.int64)).astype(np.int32)
    validity = _validity(np.array([text is not None for text in texts], np.bool_))
    buffers = [validity, pyarrow.py_buffer(starts), pyarrow.py_buffer(b"".join(encoded))]
    return pyarrow.Array.from_buffers(pyarrow.string(), len(texts), buffers)


def coded(column: Any) -> tuple[list[str], NDArray[np.int32]]:
    """A text column's distinct cells, and each row's place among those."""
    encoded = column.dictionary_encode()
    return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)
