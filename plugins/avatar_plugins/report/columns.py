"""Arrays of integers as text, in chunks that the page inflates one at a time (see columns.js)."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from imagecodecs import deflate_encode

CHUNK = 2**16
Column = dict[str, Any]
Columns = dict[str, Column]
#: Gives the columns of one step.
Encoder = Callable[[int], Columns]
_PROBES = 4  # steps that are encoded to foretell the size of all
_BYTES_PER_COLUMN = 70  # for its name and its punctuation


def encode(values: np.ndarray) -> Column:
    flat = values.ravel()
    return encode_parts(len(flat), flat.__getitem__)


def encode_parts(size: int, part: Callable[[slice], np.ndarray]) -> Column:
    """Bytes are kept as they are; wider integers, as the differences between neighbours."""
    kind = {"int8": "Int8", "uint8": "Uint8"}.get(part(slice(0, 0)).dtype.name, "Float64")
    chunks = [_chunk(part(slice(start, start + CHUNK))) for start in range(0, size, CHUNK)]
    return {"kind": kind, "size": size, "chunks": chunks}


def weight(columns: Columns) -> int:
    """The bytes that they add to the page."""
    chunks = (chunk for column in columns.values() for chunk in column["chunks"])
    return _BYTES_PER_COLUMN * len(columns) + sum(len(str(chunk)) + 4 for chunk in chunks)


def fit(encoders: Sequence[Encoder], steps: Sequence[int], room: float) -> tuple[int, Columns]:
    """The index and the columns of the first encoder that fits; one past the last if none does."""
    probes = steps[len(steps) // (2 * _PROBES) :: max(1, len(steps) // _PROBES)]
    for index, encoder in enumerate(encoders):
        done = {step: encoder(step) for step in probes}
        if sum(map(weight, done.values())) * len(steps) > 1.1 * room * len(probes):
            continue
        columns: Columns = {}
        for step in steps:
            columns |= done[step] if step in done else encoder(step)
        if weight(columns) <= room:
            return index, columns
    return len(encoders), {}


def unit_for(points: np.ndarray, digits: int) -> float:
    """The power of ten that resolves the points' extent to this many digits."""
    extent = max((np.ptp(axis) for axis in points.T if len(axis)), default=0)
    return float(10 ** (np.floor(np.log10(extent or 1, dtype=float)) - digits))


def in_units(values: np.ndarray, unit: float) -> np.ndarray:
    """Whole units; 0 for what is missing or absurd."""
    units = np.divide(values, unit, dtype=float)
    return np.rint(np.where(np.abs(units) < 2.0**50, units, 0)).astype(np.int64)


def _chunk(values: np.ndarray) -> str | int:
    if values.min() == values.max():
        return int(values[0])
    if values.itemsize > 1:
        changes: np.ndarray = np.diff(values.astype(np.int64, copy=False), prepend=0)
        folded = (changes << 1) ^ (changes >> 63)  # 0, -1, 1, -2… become 0, 1, 2, 3…
        width = (int(folded.max()).bit_length() + 7) // 8
        values = folded.astype("<i8", copy=False).view(np.uint8).reshape(-1, 8)[:, :width].T
    return b64encode(deflate_encode(values.tobytes(), level=1)).decode()
