"""One image or volume within a file, whatever the format."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avatar.plugin import AvatarError, Cache

RGB = ("red", "green", "blue")
MAX_PIXELS = 2**32
MAX_DECODED_BYTES = 2**30


class _Turn(NamedTuple):
    """What sets a stored picture upright, in this order."""

    flips_rows: bool = False
    flips_columns: bool = False
    transposes: bool = False


#: By EXIF orientation.
_TURNS = {
    2: _Turn(flips_columns=True),
    3: _Turn(flips_rows=True, flips_columns=True),
    4: _Turn(flips_rows=True),
    5: _Turn(transposes=True),
    6: _Turn(flips_rows=True, transposes=True),
    7: _Turn(flips_rows=True, flips_columns=True, transposes=True),
    8: _Turn(flips_columns=True, transposes=True),
}


class Picture(ABC):
    """Its samples are those of its bands (or a palette index), and then opacity if it has any.

    It holds no open file, so a folder may have any number of them.
    """

    bands: tuple[str, ...]
    has_opacity = False
    nodata: float | None = None
    #: A row of red, green and blue per index.
    palette: np.ndarray | None = None
    #: Along x, y and z.
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    #: When it was taken, if its file has an axis of time.
    time: float | None = None
    #: How many samples the file keeps as planes of their own.
    planes = 1

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self.path = path
        self.shape = shape
        #: The file, and where in it the picture lies.
        self.place = (path, 0)
        if not 0 < math.prod(shape) <= MAX_PIXELS:
            size = " × ".join(f"{length:,}" for length in reversed(shape))
            raise AvatarError(f"{path} has {size} pixels; an image may have 1 to {MAX_PIXELS:,}")

    @abstractmethod
    def samples(self, extent: tuple[slice, ...], cache: Cache[np.ndarray]) -> np.ndarray:
        """Part of the upright picture, with the samples along the first axis."""

    @property
    def slices(self) -> list[Picture]:
        return [self]

    def stored_planes(self) -> np.ndarray:
        """All `planes`, whatever they are said to mean."""
        return self.samples(tuple(slice(0, length) for length in self.shape), Cache(0))

    def check_complete(self) -> None:  # noqa: B027
        """Raise if the file is cut short, where opening it did not tell."""

    def former(self) -> Picture | None:
        """As version 0.1 read it, if it did."""
        return self


class FlatPicture(Picture):
    """Rows and columns, which may be stored turned."""

    def __init__(self, path: Path, stored_shape: tuple[int, int], orientation: int) -> None:
        self._stored_shape = stored_shape
        self._turn = _TURNS.get(orientation, _Turn())
        super().__init__(path, stored_shape[::-1] if self._turn.transposes else stored_shape)

    @abstractmethod
    def _decode(self, rows: slice, columns: slice, cache: Cache[np.ndarray]) -> np.ndarray:
        """Part of the picture as it is stored: (samples, rows, columns)."""

    def samples(self, extent: tuple[slice, ...], cache: Cache[np.ndarray]) -> np.ndarray:
        *flips, transposes = self._turn
        spans = zip(extent[::-1] if transposes else extent, self._stored_shape, flips, strict=True)
        rows, columns = (
            slice(length - span.stop, length - span.start) if is_flipped else span
            for span, length, is_flipped in spans
        )
        part = self._decode(rows, columns, cache)
        part = np.flip(part, tuple(axis for axis, is_flipped in enumerate(flips, 1) if is_flipped))
        return np.array(part.swapaxes(1, 2) if transposes else part, order="C")

    def _check_piece(self, size: int) -> None:
        if size > MAX_DECODED_BYTES:
            raise AvatarError(
                f"{self.path} holds {size / 2**30:.1f} GB of pixels in one piece, and the limit "
                f"is {MAX_DECODED_BYTES // 2**30} GB; save it as a tiled TIFF"
            )


class Stack(Picture):
    """A volume of like pictures."""

    def __init__(self, slices: list[Picture], spacing: tuple[float, ...]) -> None:
        first = slices[0]
        super().__init__(first.path, (len(slices), *first.shape))
        self._slices = slices
        self.spacing = spacing
        self.bands = first.bands
        self.has_opacity = first.has_opacity
        self.nodata = first.nodata
        self.palette = first.palette

    @property
    def slices(self) -> list[Picture]:
        return self._slices

    def samples(self, extent: tuple[slice, ...], cache: Cache[np.ndarray]) -> np.ndarray:
        return np.stack([layer.samples(extent[1:], cache) for layer in self._slices[extent[0]]], 1)


def band_names(count: int, is_rgb: bool) -> tuple[str, ...]:
    if count == 1:
        return ("grey",)
    named = RGB if is_rgb and count >= len(RGB) else ()
    return (*named, *(f"band{n + 1}" for n in range(len(named), count)))
