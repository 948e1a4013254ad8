"""Images and volumes as the page draws them: shrunken, under an overlay of levels."""

import io
import math
from base64 import b64encode
from typing import Any

import numpy as np

from avatar.plugin import Dataset, Grid
from avatar.plugin.results import Result
from avatar_plugins.report.columns import Columns, encode

_MAX_CELLS = 1_300_000


def backdrop(result: Result, step: int, room: float) -> tuple[dict[str, Any], Columns]:
    """One step in about `room` bytes, with a cell for every `stride` pixels each way."""
    grid: Any = result.dataset.geometry(step)
    cells = min(max(room * (1.5 if grid.dimension == 2 else 0.7), 64), _MAX_CELLS)
    stride = max(1, math.ceil((grid.size / cells) ** (1 / grid.dimension)))
    bands = [_bytes(_shrunken(result.dataset, step, f, grid, stride)) for f in _shown(result)]
    entry: dict[str, Any] = {"stride": stride, "shape": bands[0].shape[::-1]}
    columns: Columns = {}
    if stride > 1:
        levels = result.levels_at(step).reshape(grid.shape)
        pooled = _highest(levels, stride)
        if not result.level_names.ordered:
            pooled = levels[(slice(None, None, stride),) * grid.dimension]
        columns[f"overlay/{step}"] = encode(pooled)
    if grid.dimension == 2:
        return entry | {"picture": _jpeg(np.stack(bands, axis=-1))}, columns
    return entry, columns | {f"backdrop/{step}": encode(bands[0] & 0xFC)}


def _shown(result: Result) -> list[str]:
    """An image's colours; otherwise the first field that the rules read."""
    dataset = result.dataset
    colours = [dataset.find(name) for name in ("red", "green", "blue")]
    if dataset.geometry().dimension == 2 and all(colours):
        return [name for name in colours if name]
    read = (dataset.find(name) for name in result.model.recipe.fields)
    return [next(filter(None, read), next(iter(dataset.fields)))]


def _shrunken(dataset: Dataset, step: int, field: str, grid: Grid, stride: int) -> np.ndarray:
    small = np.empty([-(-length // stride) for length in grid.shape], np.float32)
    box: Any
    for box in grid.windows(0):
        values = dataset.read_window(step, field, box).reshape(box.geometry.shape)
        spans = [(-(-span.start // stride), -(-span.stop // stride)) for span in box.extent]
        source = tuple(slice(-span.start % stride, None, stride) for span in box.extent)
        small[tuple(slice(*span) for span in spans)] = values[source]
    return small


def _bytes(values: np.ndarray) -> np.ndarray:
    """Eight-bit values as they are; any others stretched over all but their extremes."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return np.zeros(values.shape, np.uint8)
    sample = finite[:: len(finite) // 20_000 | 1]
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


def _jpeg(pixels: np.ndarray) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0]).save(
        file, "JPEG", quality=80
    )
    return "data:image/jpeg;base64," + b64encode(file.getvalue()).decode()
