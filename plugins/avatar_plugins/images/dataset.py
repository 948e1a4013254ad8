"""An image file, or a folder of them, as a dataset whose steps are the pictures."""

from collections import Counter
from pathlib import Path

import numpy as np

from avatar.plugin import (
    ArrayDataset,
    AvatarError,
    Cache,
    Dataset,
    Field,
    Geometry,
    Grid,
    Tile,
    Window,
    blaming,
    listing,
)
from avatar.plugin.meshes import Former
from avatar_plugins.images.picture import RGB, Picture, Stack
from avatar_plugins.meshes.numbered import natural_order

_SIGNATURES = {
    "PNG": (b"\x89PNG",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
}
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_INDEX = "index"
_DECODED_BYTES = 2**27
_WINDOW_BYTES = 2**25


def format_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(4)
    return next((name for name, starts in _SIGNATURES.items() if start.startswith(starts)), None)


def members(folder: Path) -> list[Path]:
    """A folder's images, with 2 before 10. Results that were written among them are left out."""
    named = (p for p in folder.iterdir() if p.suffix.lower() in _SUFFIXES and p.name[0] != ".")
    images = sorted(filter(Path.is_file, named), key=natural_order)
    return [path for path in images if not path.stem.endswith((".saliency", ".labeled"))] or images


def open_images(path: Path) -> ImageDataset:
    """In a folder, an image that is bad, or unlike most others, is left out with a note."""
    if not path.is_dir():
        return ImageDataset(path, {path: _pictures(path)})
    files = {}
    faults = []
    for file in members(path):
        try:
            pictures = _pictures(file)
            for picture in pictures:
                picture.check_complete()
            files[file] = pictures
        except AvatarError as error:
            faults.append(str(error))
    if not files:
        raise AvatarError(faults[0])
    kinds = {file: _kind(pictures[0]) for file, pictures in files.items()}
    usual, count = Counter(kinds.values()).most_common(1)[0]
    for file, kind in kinds.items():
        if kind != usual and count > len(kinds) / 2:
            faults.append(f"{file} has {_description(files.pop(file)[0])}, unlike most")
    dataset = ImageDataset(path, files)
    dataset.notes = [f"{fault}; it is left out" for fault in faults]
    return dataset


def _pictures(path: Path) -> list[Picture]:
    with blaming(path):
        if (format := format_of(path)) is None:
            raise AvatarError(f"{path} is not a PNG, JPEG or TIFF image")
        if format == "TIFF":
            from avatar_plugins.images.tiff_layout import tiff_pictures

            return tiff_pictures(path)
        from avatar_plugins.images.photo import Photo

        return [Photo(path, format)]


def _kind(picture: Picture) -> tuple[object, ...]:
    """What pictures that open together must share. Grey ones among colour ones count as colour."""
    return len(picture.shape), RGB if len(picture.bands) == 1 else picture.bands


def _description(picture: Picture) -> str:
    bands = f"the bands {listing(picture.bands)}"
    return f"slices with {bands}" if isinstance(picture, Stack) else bands


class ImageDataset(Dataset):
    """Values are as stored, and NaN where transparent or nodata. A palette adds `index`."""

    format = "image"

    def __init__(self, path: Path, files: dict[Path, list[Picture]]) -> None:
        self.is_folder = path.is_dir()
        self._files = files
        self.pictures = [picture for pictures in files.values() for picture in pictures]
        fields = [Field(band) for band in self._common_bands()]
        if any(picture.palette is not None for picture in self.pictures):
            fields.append(Field(_INDEX, ignored=True))
        times = [picture.time for picture in self.pictures if picture.time is not None]
        self.temporal = len(times) == len(self.pictures) and times == sorted(set(times))
        self.temporal &= not self.is_folder
        super().__init__(path, fields, times if self.temporal else range(len(self.pictures)))
        self.files = list(files)
        if self.is_folder:
            self.name = path.resolve().name
            self.step_names = [
                f"{file.name}#{page + 1}" if len(pictures) > 1 else file.name
                for file, pictures in files.items()
                for page in range(len(pictures))
            ]
        self._grids = {(p.shape, p.spacing): Grid(p.shape, p.spacing) for p in self.pictures}
        self._decoded: Cache[np.ndarray] = Cache(_DECODED_BYTES)
        self._windows: Cache[np.ndarray] = Cache(_WINDOW_BYTES)

    def geometry(self, step: int = 0) -> Grid:
        picture = self.pictures[step]
        return self._grids[picture.shape, picture.spacing]

    def read(self, step: int, field: str) -> np.ndarray:
        return self.read_window(step, field, Window(self.geometry(step)))

    def read_window(
        self, step: int, field: str, window: Window, *, keep_nodata: bool = False
    ) -> np.ndarray:
        picture = self.pictures[step]
        samples = self._samples(step, window)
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
        picture = self.pictures[step]
        samples = self._samples(step, window)
        valid = samples[-1] != 0 if picture.has_opacity else None
        if (missing := _missing(picture, samples)) is None:
            return valid
        return ~missing if valid is None else valid & ~missing

    def as_mask_for(self, geometry: Geometry) -> Dataset:
        """ImageJ calls any pages slices, and tifffile saves three slices as colours."""
        first = self.pictures[0]
        if len(first.shape) > geometry.dimension:
            return self._as_pages(former=False)
        if all((p.planes, *p.shape) == geometry.shape and p.planes > 1 for p in self.pictures):
            slices = np.array([picture.stored_planes().ravel() for picture in self.pictures])
            return ArrayDataset(Grid(geometry.shape), {"grey": slices}, name=str(self.path))
        return self

    def former(self) -> Former:
        old = self._as_pages(former=True)
        places = {
            page.place: (step, layer)
            for step, picture in enumerate(self.pictures)
            for layer, page in enumerate(picture.slices)
        }

        def locate(step: int, sites: np.ndarray) -> list[tuple[int, np.ndarray]]:
            today, layer = places[old.pictures[step].place]
            return [(today, sites + layer * old.geometry(step).size)]

        return Former(old, locate)

    def close(self) -> None:
        self._decoded.clear()
        self._windows.clear()

    def _as_pages(self, former: bool) -> ImageDataset:
        """With a step for each slice; with `former`, for each page that version 0.1 saw."""
        files = {}
        for file, pictures in self._files.items():
            pages = [page for picture in pictures for page in picture.slices]
            if former:
                pages = [old for page in pages if (old := page.former())]
            files[file] = sorted(pages, key=lambda page: page.place)
        return ImageDataset(self.path, files)

    def _samples(self, step: int, window: Window) -> np.ndarray:
        picture = self.pictures[step]
        whole = tuple(slice(0, length) for length in picture.shape)
        extent = window.extent if isinstance(window, Tile) else whole
        key = step, *((span.start, span.stop) for span in extent)
        samples = self._windows.get(key, lambda: picture.samples(extent, self._decoded))
        return samples.reshape(len(samples), -1)

    def _common_bands(self) -> tuple[str, ...]:
        richest = max(self.pictures, key=lambda picture: len(picture.bands))
        for picture in self.pictures:
            if _kind(picture) != _kind(richest):
                raise AvatarError(
                    f"{picture.path} has {_description(picture)}, but {richest.path} has "
                    f"{_description(richest)}; images that open together must agree"
                )
        return richest.bands


def _missing(picture: Picture, samples: np.ndarray, band: int | None = None) -> np.ndarray | None:
    """Where one band, or every band, holds no data. `None` if the picture cannot say so."""
    is_float = samples.dtype.kind == "f"
    if picture.nodata is None and not is_float:
        return None
    values = samples[:-1] if picture.has_opacity else samples
    # In an 8-bit colour image, a single band at the nodata value is merely a pure colour.
    if band is not None and not (picture.bands == RGB and samples.itemsize == 1):
        values = values[band : band + 1] if len(values) > 1 else values
    with np.errstate(over="ignore"):
        missing = values == (np.nan if picture.nodata is None else picture.nodata)
    return np.asarray((missing | ~np.isfinite(values) if is_float else missing).all(axis=0))
