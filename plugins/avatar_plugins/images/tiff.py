"""TIFF, of which only the tiles or strips under a window are decoded."""

import logging
import math
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from avatar.plugin import AvatarError, blaming
from avatar.plugin.meshes import Cache
from avatar_plugins.images.picture import RGB, Picture, band_names

NODATA_TAG, _ORIENTATION_TAG = 42113, 274
# Pixel scale, tie points, transformation, the GeoTIFF keys and their values, rational polynomials.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)

# tifffile complains of nodata values that GDAL writes and that `TiffPicture` reads well.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


def tiff_pictures(path: Path) -> list[Picture]:
    """One per page, leaving out overviews. The channels of a hyperstack make one picture."""
    with tifffile.TiffFile(path) as file:
        pages = [page for page in file.pages if not page.is_reduced] or list(file.pages)
        if (file.is_imagej or file.is_ome) and "C" in (stack := file.series[0]).axes:
            outer = stack.shape[: stack.axes.index("Y")]
            if math.prod(outer) == len(pages):
                order = np.arange(len(pages)).reshape(outer)
                order = np.moveaxis(order, stack.axes.index("C"), -1)
                groups = order.reshape(-1, order.shape[-1])
                return [TiffPicture(path, [pages[n] for n in group], None) for group in groups]
        pictures: list[Picture] = [
            TiffPicture(path, [page], after if after and after.is_mask else None)
            for page, after in zip(pages, [*pages[1:], None], strict=False)
            if not page.is_mask
        ]
    if not pictures:
        raise AvatarError(f"{path} holds no image; it may be truncated")
    return pictures


class TiffPicture(Picture):
    def __init__(self, path: Path, pages: list[Any], mask: Any) -> None:
        first = pages[0]
        #: What places the picture on a map, as `extratags` for tifffile.
        self.geo_tags = [
            (tag.code, tag.dtype, tag.count, tag.value, False)
            for tag in first.tags.values()
            if tag.code in _GEO_TAGS
        ]
        orientation = 1 if self.geo_tags else first.tags.valueof(_ORIENTATION_TAG, 1)
        super().__init__(path, (first.imagelength, first.imagewidth), orientation)
        self._pages = [*pages, mask] if mask else pages
        for page in self._pages:
            self._check(page)
        self._decoders = {page.offset: page.decode for page in self._pages}  # needs the open file

        count = sum(page.samplesperpixel for page in pages)
        alphas = [
            first.samplesperpixel - len(first.extrasamples) + n
            for n, kind in enumerate(first.extrasamples)
            if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        ]
        colours = [n for n in range(count) if n not in alphas]
        self._order = colours + ([count] if mask else alphas[:1])
        self.has_opacity = len(self._order) > len(colours)
        is_rgb = first.photometric == PHOTOMETRIC.RGB or (
            first.photometric == PHOTOMETRIC.YCBCR and first.compression == COMPRESSION.JPEG
        )
        self.bands = band_names(len(colours), is_rgb)
        if first.photometric == PHOTOMETRIC.PALETTE and len(colours) == 1:
            shift = 8 if first.colormap.max() > 255 else 0
            self.bands, self.palette = RGB, (first.colormap.T >> shift).astype(np.uint8)
        if nodata := first.tags.valueof(NODATA_TAG):
            self.nodata = float(nodata.replace(",", "."))

    def _check(self, page: Any) -> None:
        if page.imagedepth > 1 or page.dtype is None or page.dtype.kind == "c":
            raise AvatarError(f"{self.path}: only flat TIFF pages of real numbers can be read")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > page.parent.filehandle.size:
            raise AvatarError(f"{self.path} is truncated")
        if not page.is_final:
            self._check_piece(math.prod(page.chunks) * page.dtype.itemsize)

    def _decode(self, rows: slice, columns: slice, cache: Cache) -> np.ndarray:
        with blaming(self.path):
            parts = [self._read(page, rows, columns, cache) for page in self._pages]
        return np.concatenate(parts)[self._order]

    def _read(self, page: Any, rows: slice, columns: slice, cache: Cache) -> np.ndarray:
        planes, _, height, width, interleaved = page.shaped
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        part = np.full((planes, interleaved, *shape), self._blank(page), page.dtype)
        if page.is_final:  # not compressed, and perhaps one vast strip
            stored = page.dtype.newbyteorder(page.parent.byteorder)
            whole = np.memmap(self.path, stored, "r", page.dataoffsets[0], page.shaped)
            part[...] = whole[:, 0, rows, columns].transpose(0, 3, 1, 2)
            return part.reshape(-1, *shape)
        high, wide = (page.tilelength or page.rowsperstrip), (page.tilewidth or width)
        counts = (planes, -(-height // high), -(-width // wide))
        for plane, (row, down, rows_in), (column, across, columns_in) in product(
            range(planes), _pieces(rows, high), _pieces(columns, wide)
        ):
            index = (plane * counts[1] + row) * counts[2] + column
            if page.databytecounts[index]:  # a sparse file leaves empty tiles out
                piece = self._piece(page, index, cache)[rows_in, columns_in]
                part[plane, :, down, across] = piece.transpose(2, 0, 1)
        return part.reshape(-1, *shape)

    def _blank(self, page: Any) -> float:
        return page.nodata if page.dtype.kind != "f" or self.nodata is None else np.nan

    def _piece(self, page: Any, index: int, cache: Cache) -> np.ndarray:
        def decode() -> np.ndarray:
            with self.path.open("rb") as file:
                file.seek(page.dataoffsets[index])
                encoded = file.read(page.databytecounts[index])
            return self._decoders[page.offset](encoded, index, jpegtables=page.jpegtables)[0][0]

        return cache.get((self, page.offset, index), decode)


def _pieces(span: slice, length: int) -> list[tuple[int, slice, slice]]:
    """Each piece of `length` under `span`, with where they overlap in the span and in the piece."""
    found = []
    for n in range(span.start // length, -(-span.stop // length)):
        low, high = max(span.start, n * length), min(span.stop, (n + 1) * length)
        within = (slice(low - first, high - first) for first in (span.start, n * length))
        found.append((n, next(within), next(within)))
    return found
