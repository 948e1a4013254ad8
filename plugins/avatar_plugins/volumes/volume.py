"""What datasets of every volume format share."""

import math
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError, Dataset, Grid, Window
from avatar.plugin.meshes import component_suffixes

MAX_VOXELS = 2**32
MAX_COMPONENTS = 64


class Volume(Dataset):
    def valid(self, step: int, window: Window) -> np.ndarray | None:
        """A site is valid unless every field is missing there."""
        living = super().valid(step, window)
        known = None
        for field in self.fields.values():
            if field.is_feature:
                here = ~np.isnan(self.read_window(step, field.name, window))
                known = here if known is None else known | here
                if known.all():
                    return living
        if known is None or living is None:
            return living if known is None else known
        return np.asarray(known & living)


def component_names(name: str, count: int) -> list[str]:
    """Spelt so that vectors and tensors are recognised."""
    if count == 1:
        return [name]
    return [f"{name}_{part}" for part in component_suffixes(count)]


def make_grid(
    path: Path,
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    origin: tuple[float, ...],
    direction: tuple[float, ...] | None = None,
) -> Grid:
    """A single layer in z makes a flat grid."""
    if not 0 < math.prod(shape) <= MAX_VOXELS:
        size = " × ".join(map(str, shape[::-1]))
        raise AvatarError(f"{path} measures {size}; a grid may have 1 to {MAX_VOXELS:,} cells")
    is_flat = len(shape) == 3 and shape[0] == 1
    return Grid(shape[1:] if is_flat else shape, spacing, origin, direction)
