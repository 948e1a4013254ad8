"""HDF5 and netCDF files as lists of named arrays."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from avatar.plugin import AvatarError
from avatar_plugins.netcdf import NETCDF_LOCK

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")
NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")


@dataclass(frozen=True, eq=False)
class Array:
    path: PurePosixPath
    shape: tuple[int, ...]
    #: The name of each axis; "" where it has none.
    axes: tuple[str, ...]
    #: Its own attributes and then those of the groups round it, by lower-case name.
    attributes: Mapping[str, Any]
    #: Given an index, floats that are scaled, with NaN for fill values.
    read: Callable[[Any], np.ndarray]


def open_arrays(path: Path) -> tuple[str, list[Array], Callable[[], None]]:
    """The format, its arrays of numbers, and what closes the file."""
    if path.suffix.lower() in HDF5_SUFFIXES:
        import h5py

        file = h5py.File(path, "r", locking=False)
        return "HDF5", list(_hdf5_arrays(file)), file.close
    import netCDF4

    def close() -> None:
        with NETCDF_LOCK:
            if root.isopen():
                root.close()

    with NETCDF_LOCK:
        root = netCDF4.Dataset(path.absolute())
        if root.data_model.startswith("NETCDF3"):  # the library reads what is cut off as zeros
            needed = sum(v.size * v.dtype.itemsize for v in root.variables.values())
            if needed > path.stat().st_size:
                root.close()
                raise AvatarError(f"{path} is truncated")
        return "netCDF", list(_netcdf_arrays(root, {})), close


def _lowered(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in attributes.items()}


def _hdf5_arrays(file: Any) -> Iterator[Array]:
    names: list[str] = []
    file.visit(names.append)  # this follows no link to another file
    for name in names:
        item, path = file[name], PurePosixPath("/", name)
        if getattr(item, "shape", None) is not None and item.dtype.kind in "biuf":
            scales = [
                PurePosixPath(dim[0].name).name if len(dim) else dim.label for dim in item.dims
            ]
            own = _lowered(item.attrs)
            inherited = (_lowered(file[str(parent)].attrs) for parent in path.parents)
            read = partial(_read_hdf5, item, own)
            yield Array(path, item.shape, tuple(scales), ChainMap(own, *inherited), read)


def _read_hdf5(item: Any, attributes: dict[str, Any], index: Any) -> np.ndarray:
    stored = np.asarray(item[index])
    values = stored.astype(np.result_type(stored.dtype, np.float32))
    # A fill value of zero is the format's default, and marks nothing as missing.
    fills = [attributes.get("_fillvalue"), attributes.get("missing_value"), item.fillvalue or None]
    for fill in (fill for fill in fills if fill is not None):
        values[np.isin(stored, np.asarray(fill).astype(stored.dtype))] = np.nan
    if "scale_factor" in attributes or "add_offset" in attributes:
        return values * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)
    return values


def _netcdf_arrays(group: Any, inherited: Mapping[str, Any]) -> Iterator[Array]:
    inherited = {**inherited, **_lowered(group.__dict__)}
    for name, variable in group.variables.items():
        if isinstance(variable.datatype, np.dtype) and variable.dtype.kind in "iuf":
            axes = tuple(dim.name for dim in variable.get_dims())
            attributes = {**inherited, **_lowered(variable.__dict__)}
            read = partial(_read_netcdf, variable)
            yield Array(PurePosixPath(group.path, name), variable.shape, axes, attributes, read)
    for child in group.groups.values():
        yield from _netcdf_arrays(child, inherited)


def _read_netcdf(variable: Any, index: Any) -> np.ndarray:
    with NETCDF_LOCK:
        values = variable[index]
    return np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
