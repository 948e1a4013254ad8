"""A dataset made of arrays that the caller already holds."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from avatar.data.dataset import Dataset, Field
from avatar.data.geometry import Geometry
from avatar.errors import AvatarError


class ArrayDataset(Dataset):
    """Each array has one row per step and one column per site."""

    format = "arrays"

    def __init__(
        self,
        geometry: Geometry,
        arrays: Mapping[str, np.ndarray],
        times: Iterable[float] | None = None,
        name: str = "arrays",
    ) -> None:
        self._geometry = geometry
        self._arrays = {field: np.atleast_2d(values) for field, values in arrays.items()}
        steps = max(map(len, self._arrays.values()), default=1)
        super().__init__(Path(name), map(Field, arrays), range(steps) if times is None else times)
        self.files = []
        for field, values in self._arrays.items():
            if values.shape != (expected := (self.step_count, geometry.size)):
                raise AvatarError(f"{name}: {field} has the shape {values.shape}, not {expected}")

    def geometry(self, step: int = 0) -> Geometry:
        return self._geometry

    def read(self, step: int, field: str) -> np.ndarray:
        return self._arrays[field][step]
