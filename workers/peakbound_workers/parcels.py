"""Values packed to cross between our own processes, with each `Shared` left as a reference."""

import io
import pickle
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakbound_engine.work import Shared

# Larger arrays travel beside the pickle, which saves a copy at each end.
LARGEST_INLINE_BYTES = 65_536

SharedByKey = dict[str, Shared[Any]]


class Parcel(NamedTuple):
    """A pickle and the memory of its large arrays."""

    pickled: bytes
    buffers: list[NDArray[np.uint8]]

    @property
    def byte_count(self) -> int:
        return len(self.pickled) + sum(buffer.nbytes for buffer in self.buffers)


class Packed(NamedTuple):
    """A parcel, and the shared values that it refers to directly."""

    parcel: Parcel
    references: SharedByKey


class _Packer(pickle.Pickler):
    references: SharedByKey

    def persistent_id(self, value: object) -> str | None:
        if not isinstance(value, Shared):
            return None
        self.references[value.key] = value
        return value.key

    def reducer_override(self, value: object) -> Any:
        # Pickle would keep the read-only flag, for which Numba compiles each kernel again.
        if isinstance(value, np.ndarray) and not value.flags.writeable:
            return value.copy(order="K").__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return NotImplemented


class _Unpacker(pickle.Unpickler):
    references: Mapping[str, Shared[Any]]

    def persistent_load(self, key: str) -> Shared[Any]:
        return self.references[key]


def pack(value: object) -> Packed:
    buffers: list[NDArray[np.uint8]] = []

    def keep_inline(buffer: pickle.PickleBuffer) -> bool:
        memory = buffer.raw()
        if memory.nbytes <= LARGEST_INLINE_BYTES:
            return True
        buffers.append(np.frombuffer(memory, np.uint8))
        return False

    file = io.BytesIO()
    packer = _Packer(file, pickle.HIGHEST_PROTOCOL, buffer_callback=keep_inline)
    packer.references = {}
    packer.dump(value)
    return Packed(Parcel(file.getvalue(), buffers), packer.references)


def unpack(parcel: Parcel, references: Mapping[str, Shared[Any]]) -> Any:
    """Rebuild a value. Its arrays are writable copies, as Ray's own memory is read-only."""
    buffers = (buffer.copy().data for buffer in parcel.buffers)
    unpacker = _Unpacker(io.BytesIO(parcel.pickled), buffers=buffers)
    unpacker.references = references
    return unpacker.load()
