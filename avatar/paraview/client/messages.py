"""What both ends write to a pipe: a line of JSON, and then the bytes of the arrays in it."""

from __future__ import annotations

import json
import math
from typing import IO, Any

import numpy as np

#: The only key of the object that stands for an array.
_ARRAY = "$array"


def send(pipe: IO[bytes], message: dict[str, Any]) -> None:
    arrays = []

    def describe(array: np.ndarray) -> dict[str, Any]:
        arrays.append(array)
        return {_ARRAY: [array.dtype.str, array.shape]}

    pipe.write(json.dumps(message, default=describe).encode() + b"\n")
    for array in arrays:
        pipe.write(array.tobytes())
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, Any]:
    """Raises `EOFError` once the other end has gone."""

    def fill(entry: dict[str, Any]) -> Any:
        if _ARRAY not in entry:
            return entry
        kind, shape = entry[_ARRAY]
        size = np.dtype(kind).itemsize * math.prod(shape)
        content = pipe.read(size)
        if len(content) < size:
            raise EOFError
        return np.frombuffer(content, kind).reshape(shape)

    line = pipe.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return json.loads(line, object_hook=fill)
