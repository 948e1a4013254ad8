"""Saliency as HDF5, shaped (time, z, y, x), with the axes as dimension scales."""

from pathlib import Path
from typing import cast

import h5py
import numpy as np

from avatar.plugin import Annotation, Grid
from avatar.plugin.meshes import result_arrays
from avatar_plugins.volumes.arrays import ArraysDataset

_CHUNK = {2: 512, 3: 64}
#: What steps that were not searched hold.
_FILLS = {"saliency": -1, "saliency_score": 0}


def write_hdf5(annotation: Annotation, path: Path) -> None:
    dataset = annotation.dataset
    grid = cast(Grid, dataset.geometry())
    axes = {"time": dataset.times}
    for axis, length in zip(reversed(range(grid.dimension)), grid.shape, strict=True):
        even = grid.origin[axis] + grid.spacing[axis] * np.arange(length)
        axes["xyz"[axis]] = (
            dataset.coordinates[axis] if isinstance(dataset, ArraysDataset) else even
        )

    with h5py.File(path, "w", locking=False) as file:
        file.attrs.update(spacing=grid.spacing, origin=grid.origin)
        file.attrs["levels"] = list(annotation.level_names.names)
        for name, positions in axes.items():
            file.create_dataset(name, data=positions).make_scale(name)
            stated = dataset.axis_attributes if isinstance(dataset, ArraysDataset) else {}
            for key, text in stated.get(name, {}).items():
                file[name].attrs[key] = np.bytes_(text.encode())  # what netCDF calls text

        def store(name: str, step: int, values: np.ndarray, fill: float) -> None:
            if name not in file:
                array = file.create_dataset(
                    name,
                    (dataset.step_count, *grid.shape),
                    values.dtype,
                    chunks=(1, *(min(length, _CHUNK[grid.dimension]) for length in grid.shape)),
                    compression=1,
                    fillvalue=fill,
                )
                for dimension, axis in zip(array.dims, axes, strict=True):
                    dimension.attach_scale(file[axis])
            file[name][step] = values.reshape(grid.shape)

        for step in annotation.steps:
            for name, values in result_arrays(annotation, step).items():
                store(name.replace("/", "÷"), step, values, _FILLS.get(name, np.nan))
