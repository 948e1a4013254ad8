"""HDF5 and netCDF files as lists of named arrays, decoded by the CF conventions."""

import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from avatar.plugin import AvatarError
from avatar_plugins.netcdf import (
    CLASSIC_SIGNATURES,
    HDF5_SIGNATURE,
    NETCDF_LOCK,
    UNWRITTEN,
    open_hdf5,
    open_netcdf,
    signature,
)

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")
NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")


@dataclass(frozen=True, eq=False)
class Array:
    path: PurePosixPath
    shape: tuple[int, ...]
    #: The name of each axis; "" where it has none.
    axes: tuple[str, ...]
    #: By lower-case name. The first map is its own, and the others are of the groups round it.
    attributes: ChainMap[str, Any]
    #: The library's object, which gives the values as they are in the file.
    stored: Any
    #: What the format gives for a value that was never written, unless that is a usual number.
    default_fill: Any

    def text(self, attribute: str) -> str:
        """One of its own attributes, or nothing."""
        value = self.attributes.maps[0].get(attribute, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def read(self, index: Any) -> np.ndarray:
        """Floats that are unpacked, with NaN for fill values and outside the valid range."""
        with NETCDF_LOCK:
            stored = np.asarray(self.stored[index])
        fills = [*self._numbers("_fillvalue"), *self._numbers("missing_value")]
        if self.default_fill is not None and not self._numbers("_fillvalue"):
            fills.append(self.default_fill)
        if stored.dtype.kind == "f":
            with np.errstate(over="ignore"):
                fills = list(np.array([*fills, UNWRITTEN], stored.dtype))
        missing = np.zeros(stored.shape, bool)
        for fill in set(fills):
            missing |= stored == fill
        is_unsigned = stored.dtype.kind == "i" and self.text("_unsigned").lower() == "true"
        if is_unsigned:
            stored = stored.view(stored.dtype.str.replace("i", "u"))
        values = stored.astype(np.result_type(stored.dtype, np.float32))
        scale = self._numbers("scale_factor")
        offset = self._numbers("add_offset")
        if scale or offset:
            values = np.asarray(values * (scale or [1])[0] + (offset or [0])[0])
        valid_range = self._numbers("valid_range")
        for limits, is_outside in (
            (valid_range[:1] or self._numbers("valid_min"), np.less),
            (valid_range[1:] or self._numbers("valid_max"), np.greater),
        ):
            for limit in limits:
                if stored.dtype.kind != "f" and limit.dtype.kind == "f":  # in the unpacked unit
                    missing |= is_outside(values, limit)
                else:
                    is_cast = is_unsigned or stored.dtype.kind == "f"
                    missing |= is_outside(stored, limit.astype(stored.dtype) if is_cast else limit)
        values[missing] = np.nan
        return values

    def _numbers(self, attribute: str) -> list[Any]:
        values = np.ravel(self.attributes.maps[0].get(attribute, ()))
        return list(values) if values.dtype.kind in "iuf" else []


class FormerHdf5Array(Array):
    """As version 0.1 read it, which knew no valid range."""

    def read(self, index: Any) -> np.ndarray:
        with NETCDF_LOCK:
            stored = np.asarray(self.stored[index])
        values = stored.astype(np.result_type(stored.dtype, np.float32))
        fills = [*self._numbers("_fillvalue"), *self._numbers("missing_value")]
        fills += [] if self.default_fill is None else [self.default_fill]
        values[np.isin(stored, np.array(fills).astype(stored.dtype))] = np.nan
        scale = self._numbers("scale_factor") or [1]
        return np.asarray(values * scale[0] + (self._numbers("add_offset") or [0])[0])


class FormerNetcdfArray(Array):
    """As version 0.1 read it, which left the decoding to the library."""

    def read(self, index: Any) -> np.ndarray:
        with NETCDF_LOCK, warnings.catch_warnings(action="ignore"):
            self.stored.set_auto_maskandscale(True)
            values = self.stored[index]
        return np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)


class ArrayFile(NamedTuple):
    format: str
    arrays: list[Array]
    close: Callable[[], None]


def holds_arrays(path: Path) -> bool:
    is_named = path.suffix.lower() in (*HDF5_SUFFIXES, *NETCDF_SUFFIXES)
    return is_named or signature(path) in (*CLASSIC_SIGNATURES, HDF5_SIGNATURE)


def open_arrays(path: Path) -> ArrayFile:
    """By its content. Old netCDF-4 files do not say that they are, so there the suffix counts."""
    if signature(path) in CLASSIC_SIGNATURES or path.suffix.lower() in NETCDF_SUFFIXES:
        return open_netcdf_arrays(path)
    with NETCDF_LOCK, open_hdf5(path) as file:
        is_netcdf = "_NCProperties" in file.attrs
    return open_netcdf_arrays(path) if is_netcdf else open_hdf5_arrays(path)


def open_hdf5_arrays(path: Path) -> ArrayFile:
    with NETCDF_LOCK:
        file = open_hdf5(path)
        return ArrayFile("HDF5", list(_hdf5_arrays(file)), file.close)


def open_netcdf_arrays(path: Path) -> ArrayFile:
    def close() -> None:
        with NETCDF_LOCK:
            if root.isopen():
                root.close()

    with NETCDF_LOCK:
        root = open_netcdf(path)
        if root.data_model.startswith("NETCDF3"):  # the library reads what is cut off as zeros
            try:
                _check_complete(path)
            except AvatarError:
                root.close()
                raise
        return ArrayFile("netCDF", list(_netcdf_arrays(root, ChainMap())), close)


def _check_complete(path: Path) -> None:
    from avatar_plugins.exodus.classic import ClassicFile

    if ClassicFile(path).steps_cut:
        raise AvatarError(f"{path} is truncated")


def _lowered(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in attributes.items()}


def _hdf5_arrays(file: Any) -> Iterator[Array]:
    names: list[str] = []
    file.visit(names.append)  # this follows no link to another file
    for name in names:
        item = file[name]
        if getattr(item, "shape", None) is not None and item.dtype.kind in "biuf":
            path = PurePosixPath("/", name)
            axes = (PurePosixPath(dim[0].name).name if len(dim) else dim.label for dim in item.dims)
            owners = (item, *(file[str(parent)] for parent in path.parents))
            attributes = ChainMap(*(_lowered(owner.attrs) for owner in owners))
            fill = item.fillvalue or None  # zero is the default, and marks nothing as missing
            yield Array(path, item.shape, tuple(axes), attributes, item, fill)


def _netcdf_arrays(group: Any, inherited: ChainMap[str, Any]) -> Iterator[Array]:
    from netCDF4 import default_fillvals

    inherited = inherited.new_child(_lowered(group.__dict__))
    for name, variable in group.variables.items():
        if isinstance(dtype := variable.datatype, np.dtype) and dtype.kind in "iuf":
            yield Array(
                PurePosixPath(group.path, name),
                variable.shape,
                tuple(dim.name for dim in variable.get_dims()),
                inherited.new_child(_lowered(variable.__dict__)),
                variable,
                default_fillvals[dtype.str[1:]] if dtype.itemsize > 1 else None,
            )
    for child in group.groups.values():
        yield from _netcdf_arrays(child, inherited)
