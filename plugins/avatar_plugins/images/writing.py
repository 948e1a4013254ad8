"""Levels as palette images. The index is the level, and 255 where there is none."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import cast

import numpy as np
import tifffile
from PIL import Image, ImageColor

from avatar.plugin import DONT_KNOW, Annotation, Grid, Levels, Outputs
from avatar_plugins.images.dataset import ImageDataset
from avatar_plugins.images.tiff import NODATA_TAG, TiffPicture

_NO_LEVEL = 255
_TILE = 512


def write_images(annotation: Annotation, outputs: Outputs) -> None:
    """A file per source file; those of a folder go in the folder NAME.saliency or NAME.labeled."""
    dataset = annotation.dataset
    kind = annotation.kind
    if not (isinstance(dataset, ImageDataset) and dataset.is_folder):
        _write(annotation, list(range(dataset.step_count)), f"{dataset.name}.{kind}", outputs)
        return
    steps_in = defaultdict(list)
    for step, picture in enumerate(dataset.pictures):
        steps_in[picture.path].append(step)
    stems = Counter(path.stem.lower() for path in steps_in)
    wanted = set(annotation.steps)
    for path, steps in steps_in.items():
        if wanted.intersection(steps):
            stem = path.stem if stems[path.stem.lower()] == 1 else path.name
            _write(annotation, steps, f"{dataset.name}.{kind}/{stem}.{kind}", outputs)


def _write(annotation: Annotation, steps: list[int], stem: str, outputs: Outputs) -> None:
    if annotation.dataset.geometry(steps[0]).dimension == 3:
        _write_stack(annotation, steps, outputs.stage(f"{stem}.tif"))
    elif len(steps) > 1 or _tiff_source(annotation, steps[0]):
        _write_tiff(annotation, steps, outputs.stage(f"{stem}.tif"))
    else:
        image = Image.fromarray(_indices(annotation, steps[0]))
        image.putpalette(_palette(annotation.level_names).tobytes())
        image.save(outputs.stage(f"{stem}.png"), "PNG", compress_level=1)


def _write_tiff(annotation: Annotation, steps: list[int], path: Path) -> None:
    pixels = sum(annotation.dataset.geometry(step).size for step in steps)
    with tifffile.TiffWriter(path, bigtiff=pixels >= 2**32) as file:
        for step in steps:
            indices = _indices(annotation, step)
            source = _tiff_source(annotation, step)
            tags = source.geo_tags if source else []
            file.write(
                _tiles(indices),
                shape=indices.shape,
                dtype=np.uint8,
                photometric="palette",
                colormap=_colour_map(annotation.level_names),
                tile=(_TILE, _TILE),
                compression="zlib",
                compressionargs={"level": 1},
                extratags=[*tags, (NODATA_TAG, "s", 0, str(_NO_LEVEL), False)],
                metadata=None,
                buffersize=2**24,
            )


def _write_stack(annotation: Annotation, steps: list[int], path: Path) -> None:
    """As OME, which keeps the axes and the spacing. Each run of like volumes is one series."""
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as file:
        for grid, run in groupby(steps, annotation.dataset.geometry):
            members = list(run)
            sizes = zip("XYZ", cast(Grid, grid).spacing, strict=True)
            file.write(
                (layer for step in members for layer in _indices(annotation, step)),
                shape=(len(members), *grid.shape),
                dtype=np.uint8,
                photometric="palette",
                colormap=_colour_map(annotation.level_names),
                compression="zlib",
                compressionargs={"level": 1},
                metadata={"axes": "TZYX"} | {f"PhysicalSize{axis}": size for axis, size in sizes},
            )


def _tiff_source(annotation: Annotation, step: int) -> TiffPicture | None:
    dataset = annotation.dataset
    picture = dataset.pictures[step] if isinstance(dataset, ImageDataset) else None
    return picture if isinstance(picture, TiffPicture) else None


def _indices(annotation: Annotation, step: int) -> np.ndarray:
    shape = annotation.dataset.geometry(step).shape
    return annotation.levels_at(step).view(np.uint8).reshape(shape)


def _tiles(indices: np.ndarray) -> Iterator[np.ndarray]:
    for top, left in product(*(range(0, length, _TILE) for length in indices.shape)):
        yield indices[top : top + _TILE, left : left + _TILE]


def _colour_map(levels: Levels) -> np.ndarray:
    """The palette as TIFF holds it, in 16 bits."""
    return _palette(levels).T.astype(np.uint16) * 257


def _palette(levels: Levels) -> np.ndarray:
    """The levels' own colours, with low darkened so that the others stand out."""
    colours = np.zeros((256, 3), np.uint8)
    for level in (*range(len(levels)), DONT_KNOW):
        colours[level] = ImageColor.getrgb(levels.colour(level))
    if levels.ordered:
        colours[0] //= 5
    return colours
