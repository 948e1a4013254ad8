"""The steps of a netCDF-4 variable, read by offset as those of a classic file are.

The library would have to keep every piece of a run open, and lets only one thread in at a time.
"""

import zlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np

_SHUFFLE = h5py.h5z.FILTER_SHUFFLE
_DEFLATE = h5py.h5z.FILTER_DEFLATE


class ChunkIndex:
    """Where each chunk of an HDF5 array lies in its file."""

    def __init__(self, stored: h5py.Dataset) -> None:
        self._dtype = stored.dtype
        self._filters = filters_of(stored)
        self._length = stored.shape[-1]
        self._chunk_length = stored.chunks[-1] if stored.chunks else self._length
        self._chunks: dict[tuple[int, ...], Any] = {}
        is_by_row = stored.chunks and set(stored.chunks[:-1]) == {1}
        if is_by_row and set(self._filters) <= {_SHUFFLE, _DEFLATE}:
            stored.id.chunk_iter(lambda chunk: self._chunks.update({chunk.chunk_offset: chunk}))

    def read_row(self, path: Path, index: tuple[int, ...]) -> np.ndarray | None:
        """The values along the last axis; `None` where it takes the library to read them."""
        starts = range(0, self._length, self._chunk_length)
        chunks = [self._chunks.get((*index, start)) for start in starts]
        if not all(chunk and not chunk.filter_mask for chunk in chunks):
            return None
        rows = np.empty((len(chunks), self._chunk_length), self._dtype)
        with path.open("rb") as file:
            for chunk, row in zip(filter(None, chunks), rows.view(np.uint8), strict=True):
                file.seek(chunk.byte_offset)
                if self._filters:
                    row[:] = self._unpacked(file.read(chunk.size))
                elif file.readinto(row) < len(row):
                    raise EOFError("it is truncated")
        return rows.ravel()[: self._length]

    def _unpacked(self, packed: bytes) -> np.ndarray:
        data = np.frombuffer(packed, np.uint8)
        for applied in reversed(self._filters):
            if applied == _DEFLATE:
                data = np.frombuffer(zlib.decompress(data.data), np.uint8)
            else:  # shuffling put every value's first byte first, and so on
                data = np.column_stack(list(data.reshape(self._dtype.itemsize, -1))).ravel()
        return data


def filters_of(stored: h5py.Dataset) -> list[int]:
    """What has been done to each chunk, in order."""
    properties = stored.id.get_create_plist()
    return [properties.get_filter(n)[0] for n in range(properties.get_nfilters())]
