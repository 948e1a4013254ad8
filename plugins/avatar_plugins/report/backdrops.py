"""Images and volumes as the page draws them: shrunken, under an overlay of levels."""

import io
import math
from base64 import b64encode
from typing import Any, cast

import numpy as np

from avatar.plugin import Dataset, Grid, Tile
from avatar.plugin.results import StoredResult
from avatar_plugins.report.budget import Budget
from avatar_plugins.report.columns import Columns, encode

_MIN_CELLS = 64
_MAX_CELLS = 1_300_000
_CELLS_PER_BYTE = {2: 1.5, 3: 0.7}  # an image is a JPEG, and a volume is deflated
_VOLUME_GREYS = 0xFC  # two bits fewer, which no eye misses, deflate much better
_STRETCH_SAMPLE = 20_000
_JPEG_QUALITY = 80
_BORDER_DIGITS = 6


def add_backdrops(result: StoredResult, budget: Budget, room: float) -> dict[int, dict[str, Any]]:
    """Add a picture of every searched step, and give each one's entry."""
    entries = {}
    for step in result.steps:
        entries[step], columns = _backdrop(result, step, room / len(result.steps))
        budget.add(columns)
        budget.spend(len(entries[step].get("picture", "")))
    if any(entry["stride"] > 1 for entry in entries.values()):
        site = result.dataset.geometry().site_name
        budget.left_out.append(f"Pictures are shrunken; a query still sees every {site}.")
    return entries


def _backdrop(result: StoredResult, step: int, room: float) -> tuple[dict[str, Any], Columns]:
    """One step in about `room` bytes, with a cell for every `stride` pixels each way."""
    grid = cast(Grid, result.dataset.geometry(step))
    cells = np.clip(room * _CELLS_PER_BYTE[grid.dimension], _MIN_CELLS, _MAX_CELLS)
    stride = max(1, math.ceil((grid.size / cells) ** (1 / grid.dimension)))
    bands = [_bytes(_shrunken(result.dataset, step, field, stride)) for field in _shown(result)]
    entry: dict[str, Any] = {
        "stride": stride,
        "shape": bands[0].shape[::-1],
        "spacing": np.abs(grid.spacing).tolist(),
    }
    if not grid.is_even:  # in units of the mean cell
        scaled = (np.interp(at, at[[0, -1]], [0, len(at) - 1]) for at in grid.borders)
        entry["borders"] = [at.round(_BORDER_DIGITS).tolist() for at in scaled]
        entry["spacing"] = [np.ptp(at) / (len(at) - 1) for at in grid.borders]
    columns: Columns = {}
    if stride > 1:
        levels = result.levels_at(step).reshape(grid.shape)
        pooled = _highest(levels, stride)
        if not result.level_names.ordered:  # no class outranks another, but all do the background
            sampled = levels[(slice(None, None, stride),) * grid.dimension]
            pooled = np.where(sampled > 0, sampled, pooled)
        columns[f"overlay/{step}"] = encode(pooled)
    if grid.dimension == 2:
        entry["picture"] = _jpeg(bands)
    else:
        columns[f"backdrop/{step}"] = encode(bands[0] & _VOLUME_GREYS)
    return entry, columns


def _shown(result: StoredResult) -> list[str]:
    """An image's colours; otherwise the first field that the rules read."""
    dataset = result.dataset
    colours = [dataset.find(name) for name in ("red", "green", "blue")]
    if dataset.geometry().dimension == 2 and all(colours):
        return [name for name in colours if name]
    read = (dataset.find(name) for name in result.model.recipe.fields)
    return [next(filter(None, read), next(iter(dataset.fields)))]


def _shrunken(dataset: Dataset, step: int, field: str, stride: int) -> np.ndarray:
    """Every `stride`th value each way, read a tile at a time."""
    grid = dataset.geometry(step)
    small = np.empty([math.ceil(length / stride) for length in grid.shape], np.float32)
    for tile in cast(list[Tile], grid.windows(0)):
        values = dataset.read_window(step, field, tile).reshape(tile.geometry.shape)
        source = [slice(-span.start % stride, None, stride) for span in tile.extent]
        target = [
            slice(math.ceil(span.start / stride), math.ceil(span.stop / stride))
            for span in tile.extent
        ]
        small[tuple(target)] = values[tuple(source)]
    return small


def _bytes(values: np.ndarray) -> np.ndarray:
    """Eight-bit values as they are; any others stretched over all but their extremes."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return np.zeros(values.shape, np.uint8)
    sample = finite[:: len(finite) // _STRETCH_SAMPLE | 1]  # an odd stride visits every column
    low, high = np.percentile(sample, [0.5, 99.5])
    if low >= 0 and 64 <= high <= 255 and (sample % 1 == 0).all():
        low, high = 0, 255
    elif low == high:
        low, high = finite.min(), finite.max()
    return np.nan_to_num((values - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)


def _highest(levels: np.ndarray, stride: int) -> np.ndarray:
    """The top level in each cell, so that no salient pixel shrinks out of sight."""
    for _ in levels.shape:
        top = np.array(levels[::stride])
        for offset in range(1, stride):
            rows = levels[offset::stride]
            np.maximum(top[: len(rows)], rows, out=top[: len(rows)])
        levels = np.moveaxis(top, 0, -1)
    return levels


def _jpeg(bands: list[np.ndarray]) -> str:
    from PIL import Image

    file = io.BytesIO()
    pixels = np.stack(bands, axis=-1) if len(bands) > 1 else bands[0]
    Image.fromarray(pixels).save(file, "JPEG", quality=_JPEG_QUALITY)
    return "data:image/jpeg;base64," + b64encode(file.getvalue()).decode()
