"""A picture in a TIFF file, of which only the tiles or strips under a window are decoded."""

import copy
import logging
import math
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from avatar.plugin import AvatarError, Cache, blaming
from avatar_plugins.images.picture import RGB, FlatPicture, band_names

NODATA_TAG = 42113
_ORIENTATION_TAG = 274
#: Whether a band is really opacity is judged on a square of this side at the centre.
_JUDGED_SIDE = 512
#: A band with no more values than this is a mask or a constant, and no measurement.
_FEW_VALUES = 8
# Pixel scale, tie points, transformation, the GeoTIFF keys and their values, rational polynomials.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)

# tifffile complains of nodata values that GDAL writes and that `TiffPicture` reads well.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


class Plane(NamedTuple):
    """A page's pixels; or with `shift`, those of its like that lie so many bytes further on."""

    page: Any
    shift: int = 0


class TiffPicture(FlatPicture):
    def __init__(self, path: Path, channels: list[Plane], mask: Plane | None) -> None:
        first = channels[0].page
        #: What places the picture on a map, as `extratags` for tifffile.
        self.geo_tags = [
            (tag.code, tag.dtype, tag.count, tag.value, False)
            for tag in first.tags.values()
            if tag.code in _GEO_TAGS
        ]
        orientation = 1 if self.geo_tags else first.tags.valueof(_ORIENTATION_TAG, 1)
        super().__init__(path, (first.imagelength, first.imagewidth), orientation)
        self.place = (path, first.offset + channels[0].shift)
        self.planes = first.shaped[0]
        self._planes = [*channels, mask] if mask else channels
        for plane in self._planes:
            self._check(plane)
        # Making a decoder needs the open file.
        self._decoders = {page.offset: page.decode for page, _ in self._planes}
        if nodata := first.tags.valueof(NODATA_TAG):
            self.nodata = float(nodata.replace(",", "."))
        self._count = sum(page.samplesperpixel for page, _ in channels)
        self._tagged_alphas = [
            first.samplesperpixel - len(first.extrasamples) + n
            for n, kind in enumerate(first.extrasamples)
            if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        ]
        self._has_mask = mask is not None
        self._choose_bands([band for band in self._tagged_alphas if self._is_opacity(band)])
        self._white = _white_of(first)
        if self._white and self.nodata is not None:
            self.nodata = self._white - self.nodata

    def stored_planes(self) -> np.ndarray:
        rows, columns = (slice(0, length) for length in self._stored_shape)
        return self._read(self._planes[0], rows, columns, Cache(0))

    def former(self) -> TiffPicture | None:
        if self._planes[0].shift:
            return None
        old = copy.copy(self)
        old._choose_bands(self._tagged_alphas)
        if self._white and self.nodata is not None:
            old.nodata = self._white - self.nodata
        old._white = 0
        return old

    def _choose_bands(self, alphas: list[int]) -> None:
        first = self._planes[0].page
        colours = [n for n in range(self._count) if n not in alphas]
        self._order = colours + ([self._count] if self._has_mask else alphas[:1])
        self.has_opacity = len(self._order) > len(colours)
        is_rgb = first.photometric == PHOTOMETRIC.RGB or (
            first.photometric == PHOTOMETRIC.YCBCR and first.compression == COMPRESSION.JPEG
        )
        self.bands = band_names(len(colours), is_rgb)
        if first.photometric == PHOTOMETRIC.PALETTE and len(colours) == 1:
            shift = 8 if first.colormap.max() > 255 else 0
            self.bands = RGB
            self.palette = (first.colormap.T >> shift).astype(np.uint8)

    def _is_opacity(self, band: int) -> bool:
        """Writers tag any fourth band as alpha, infrared too. True alpha is mostly opaque."""
        rows, columns = (
            slice(max(length - _JUDGED_SIDE, 0) // 2, min((length + _JUDGED_SIDE) // 2, length))
            for length in self._stored_shape
        )
        values = self._read(self._planes[0], rows, columns, Cache(0))[band]
        shown = values[values > 0]
        return len(np.unique(shown)) <= _FEW_VALUES or bool(np.mean(shown == shown.max()) > 0.5)

    def _check(self, plane: Plane) -> None:
        page = plane.page
        if page.imagedepth > 1 or page.dtype is None or page.dtype.kind == "c":
            raise AvatarError(f"{self.path}: only flat TIFF pages of real numbers can be read")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) + plane.shift > page.parent.filehandle.size:
            raise AvatarError(f"{self.path} is truncated")
        if not page.is_final:
            self._check_piece(math.prod(page.chunks) * page.dtype.itemsize)

    def _decode(self, rows: slice, columns: slice, cache: Cache[np.ndarray]) -> np.ndarray:
        with blaming(self.path):
            parts = [self._read(plane, rows, columns, cache) for plane in self._planes]
        samples = np.concatenate(parts)[self._order]
        if self._white:
            samples[0] ^= samples.dtype.type(self._white)
        return samples

    def _read(
        self, plane: Plane, rows: slice, columns: slice, cache: Cache[np.ndarray]
    ) -> np.ndarray:
        page = plane.page
        separate, _, height, width, interleaved = page.shaped
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        part = np.full((separate, interleaved, *shape), self._blank(page), page.dtype)
        if page.is_final:  # not compressed, and perhaps one vast strip
            stored = page.dtype.newbyteorder(page.parent.byteorder)
            whole = np.memmap(
                self.path, stored, "r", page.dataoffsets[0] + plane.shift, page.shaped
            )
            part[...] = whole[:, 0, rows, columns].transpose(0, 3, 1, 2)
            return part.reshape(-1, *shape)
        high = page.tilelength or page.rowsperstrip
        wide = page.tilewidth or width
        for sample, (row, down, rows_in), (column, across, columns_in) in product(
            range(separate), _pieces(rows, high), _pieces(columns, wide)
        ):
            index = (sample * math.ceil(height / high) + row) * math.ceil(width / wide) + column
            if page.databytecounts[index]:  # a sparse file leaves empty tiles out
                piece = self._piece(page, index, cache)[rows_in, columns_in]
                part[sample, :, down, across] = piece.transpose(2, 0, 1)
        return part.reshape(-1, *shape)

    def _blank(self, page: Any) -> float:
        return page.nodata if page.dtype.kind != "f" or self.nodata is None else np.nan

    def _piece(self, page: Any, index: int, cache: Cache[np.ndarray]) -> np.ndarray:
        def decode() -> np.ndarray:
            with self.path.open("rb") as file:
                file.seek(page.dataoffsets[index])
                encoded = file.read(page.databytecounts[index])
            return self._decoders[page.offset](encoded, index, jpegtables=page.jpegtables)[0][0]

        return cache.get((self, page.offset, index), decode)


def _white_of(page: Any) -> int:
    """For a page on which zero is white, its greatest value; otherwise 0.

    tifffile gives that tag to every array of booleans, and means the bits as they are.
    """
    is_boolean_array = page.bitspersample == 1 and page.software.startswith("tifffile")
    if page.photometric != PHOTOMETRIC.MINISWHITE or page.dtype.kind not in "bu":
        return 0
    return 0 if is_boolean_array else int(2**page.bitspersample - 1)


def _pieces(span: slice, length: int) -> list[tuple[int, slice, slice]]:
    """Each piece of `length` under `span`, with where they overlap in the span and in the piece."""
    found = []
    for n in range(span.start // length, -(-span.stop // length)):
        start = n * length
        low = max(span.start, start)
        high = min(span.stop, start + length)
        found.append(
            (n, slice(low - span.start, high - span.start), slice(low - start, high - start))
        )
    return found
