"""One image within a file, whatever the format."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Cache

RGB = ("red", "green", "blue")
MAX_PIXELS, MAX_DECODED_BYTES = 2**32, 2**30
# Per EXIF orientation: whether to reverse the stored rows, the stored columns, and then transpose.
_TURNS = {
    2: (False, True, False), 3: (True, True, False), 4: (True, False, False),
    5: (False, False, True), 6: (True, False, True), 7: (True, True, True), 8: (False, True, True),
}  # fmt: skip


class Picture(ABC):
    """Its samples are those of its bands (or a palette index), and then opacity if it has any.

    It holds no open file, so a folder may have any number of them.
    """

    bands: tuple[str, ...]
    has_opacity = False
    nodata: float | None = None
    #: A row of red, green and blue per index.
    palette: np.ndarray | None = None

    def __init__(self, path: Path, stored_shape: tuple[int, int], orientation: int) -> None:
        self.path, self._stored_shape = path, stored_shape
        self._turn = _TURNS.get(orientation, (False, False, False))
        self.shape = stored_shape[::-1] if self._turn[2] else stored_shape
        if not 0 < stored_shape[0] * stored_shape[1] <= MAX_PIXELS:
            raise AvatarError(
                f"{path} has {stored_shape[1]:,} × {stored_shape[0]:,} pixels; "
                f"an image may have 1 to {MAX_PIXELS:,}"
            )

    @abstractmethod
    def _decode(self, rows: slice, columns: slice, cache: Cache) -> np.ndarray:
        """Part of the picture as it is stored: (samples, rows, columns)."""

    def samples(self, extent: tuple[slice, ...], cache: Cache) -> np.ndarray:
        """Part of the upright picture: (samples, rows, columns)."""
        *flips, transpose = self._turn
        spans = zip(extent[::-1] if transpose else extent, self._stored_shape, flips, strict=True)
        rows, columns = (slice(n - s.stop, n - s.start) if flip else s for s, n, flip in spans)
        part = self._decode(rows, columns, cache)
        part = np.flip(part, tuple(axis for axis, flip in enumerate(flips, 1) if flip))
        return np.array(part.swapaxes(1, 2) if transpose else part, order="C")

    def _check_piece(self, size: int) -> None:
        if size > MAX_DECODED_BYTES:
            raise AvatarError(
                f"{self.path} holds {size / 2**30:.1f} GB of pixels in one piece, and the limit "
                f"is {MAX_DECODED_BYTES // 2**30} GB; save it as a tiled TIFF"
            )


def band_names(count: int, is_rgb: bool) -> tuple[str, ...]:
    named = RGB if is_rgb and count >= 3 else ("grey",) if count == 1 else ()
    return (*named, *(f"band{n + 1}" for n in range(len(named), count)))
