"""An image file, or a folder of them, as a dataset whose steps are the pictures."""

import re
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError, Dataset, Field, Grid, Tile, Window, blaming, listing
from avatar.plugin.meshes import Cache
from avatar_plugins.images.picture import RGB, Picture

_SIGNATURES = {
    "PNG": (b"\x89PNG",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
}
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_INDEX = "index"


def format_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(4)
    return next((name for name, starts in _SIGNATURES.items() if start.startswith(starts)), None)


def members(folder: Path) -> list[Path]:
    """A folder's images, with 2 before 10. Results that were written among them are left out."""

    def natural(path: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"(\d+)", path.stem.lower())
        return [int(part) if n % 2 else part for n, part in enumerate(parts)], path.name

    named = (p for p in folder.iterdir() if p.suffix.lower() in _SUFFIXES and p.name[0] != ".")
    images = sorted(filter(Path.is_file, named), key=natural)
    return [path for path in images if not path.stem.endswith((".saliency", ".labeled"))] or images


def _pictures(path: Path) -> list[Picture]:
    with blaming(path):
        if (format := format_of(path)) is None:
            raise AvatarError(f"{path} is not a PNG, JPEG or TIFF image")
        if format == "TIFF":
            from avatar_plugins.images.tiff import tiff_pictures

            return tiff_pictures(path)
        from avatar_plugins.images.photo import Photo

        return [Photo(path, format)]


class ImageDataset(Dataset):
    """Values are as stored, and NaN where transparent or nodata. A palette adds `index`."""

    format = "image"
    temporal = False

    def __init__(self, path: Path) -> None:
        self.is_folder = path.is_dir()
        files = {file: _pictures(file) for file in (members(path) if self.is_folder else [path])}
        self.pictures = [picture for pictures in files.values() for picture in pictures]
        fields = [Field(band) for band in self._common_bands()]
        if any(picture.palette is not None for picture in self.pictures):
            fields.append(Field(_INDEX, ignored=True))
        super().__init__(path, fields, range(len(self.pictures)))
        self.files = list(files)
        if self.is_folder:
            self.name = path.resolve().name
            self.step_names = [
                file.name + f"#{page + 1}" * (len(pictures) > 1)
                for file, pictures in files.items()
                for page in range(len(pictures))
            ]
        self._grids = {picture.shape: Grid(picture.shape) for picture in self.pictures}
        self._decoded, self._windows = Cache(2**27), Cache(2**25)

    def geometry(self, step: int = 0) -> Grid:
        return self._grids[self.pictures[step].shape]

    def read(self, step: int, field: str) -> np.ndarray:
        return self.read_window(step, field, Window(self.geometry(step)))

    def read_window(
        self, step: int, field: str, window: Window, *, keep_nodata: bool = False
    ) -> np.ndarray:
        picture, samples = self.pictures[step], self._samples(step, window)
        if field == _INDEX:
            return samples[0] if picture.palette is not None else np.full(samples[0].size, np.nan)
        band = picture.bands.index(field) if len(picture.bands) > 1 else 0
        if picture.palette is None:
            values = samples[band].astype(np.result_type(samples, np.float32))
        else:
            values = picture.palette[:, band].astype(np.float32)[samples[0]]
        if picture.has_opacity:
            values[samples[-1] == 0] = np.nan
        if not keep_nodata and (missing := _missing(picture, samples, band)) is not None:
            values[missing] = np.nan
        return values

    def read_stored(self, step: int, field: str, window: Window) -> np.ndarray:
        """With the nodata value left as it is, since in a mask it is a label like any other."""
        return self.read_window(step, field, window, keep_nodata=True)

    def valid(self, step: int, window: Window) -> np.ndarray | None:
        picture, samples = self.pictures[step], self._samples(step, window)
        valid = samples[-1] != 0 if picture.has_opacity else None
        if (missing := _missing(picture, samples)) is None:
            return valid
        return ~missing if valid is None else valid & ~missing

    def close(self) -> None:
        self._decoded.clear()
        self._windows.clear()

    def _samples(self, step: int, window: Window) -> np.ndarray:
        picture = self.pictures[step]
        whole = tuple(slice(0, length) for length in picture.shape)
        extent = window.extent if isinstance(window, Tile) else whole
        key = step, *((span.start, span.stop) for span in extent)
        samples = self._windows.get(key, lambda: picture.samples(extent, self._decoded))
        return samples.reshape(len(samples), -1)

    def _common_bands(self) -> tuple[str, ...]:
        """Grey pictures among colour ones count as colour."""
        richest = max(self.pictures, key=lambda picture: len(picture.bands))
        for picture in self.pictures:
            if picture.bands != richest.bands and (len(picture.bands), richest.bands) != (1, RGB):
                raise AvatarError(
                    f"{picture.path} has the bands {listing(picture.bands)}, but {richest.path} "
                    f"has {listing(richest.bands)}; images that open together must agree"
                )
        return richest.bands


def _missing(picture: Picture, samples: np.ndarray, band: int | None = None) -> np.ndarray | None:
    """Where one band, or every band, holds no data. `None` if the picture cannot say so."""
    is_float = samples.dtype.kind == "f"
    if picture.nodata is None and not is_float:
        return None
    values = samples[: len(samples) - picture.has_opacity]
    # In an 8-bit colour image, a single band at the nodata value is merely a pure colour.
    if band is not None and not (picture.bands == RGB and samples.itemsize == 1):
        values = values[band : band + 1] if len(values) > 1 else values
    with np.errstate(over="ignore"):
        missing = values == (np.nan if picture.nodata is None else picture.nodata)
    return np.asarray((missing | ~np.isfinite(values) if is_float else missing).all(axis=0))
