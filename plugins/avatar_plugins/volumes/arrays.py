"""The arrays of an HDF5 or netCDF file that lie on its main grid."""

import math
from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np

from avatar.plugin import AvatarError, Field, Grid, Tile, Window, blaming, listing
from avatar.plugin.meshes import Former
from avatar_plugins.volumes.containers import (
    HDF5_SUFFIXES,
    NETCDF_SUFFIXES,
    Array,
    ArrayFile,
    FormerHdf5Array,
    FormerNetcdfArray,
    open_arrays,
    open_hdf5_arrays,
    open_netcdf_arrays,
)
from avatar_plugins.volumes.layout import TIME, Layout, find_layout, find_series, step_number
from avatar_plugins.volumes.stretched import StretchedGrid, is_uneven
from avatar_plugins.volumes.unstructured import sign_of_mesh
from avatar_plugins.volumes.volume import Volume, component_names, make_grid

_POSITIONS = ("lat", "lon", "latitude", "longitude", "xlat", "xlong")
_FULL_TURN = 360
_AXIS_ATTRIBUTES = ("units", "calendar", "standard_name", "long_name", "axis", "positive")


class ArraysDataset(Volume):
    """A field has a time axis, or an array per step, or is the same at every step."""

    def __init__(self, path: Path) -> None:
        self.format, arrays, self._close = self._open(path)
        try:
            self._arrange(path, arrays)
        except BaseException:
            self._close()
            raise

    def geometry(self, step: int = 0) -> Grid:
        return self._grid

    def read(self, step: int, field: str) -> np.ndarray:
        return self.read_window(step, field, Window(self._grid))

    def read_window(self, step: int, field: str, window: Window) -> np.ndarray:
        series, component = self._sources[field]
        extent = window.extent if isinstance(window, Tile) else (slice(None),) * 3
        if (layout := series[min(step, len(series) - 1)]) is None:
            return np.full(window.geometry.size, np.nan, np.float32)
        with blaming(self.path):
            return layout.read(step, component, extent)

    def former(self) -> Former | None:
        if self.path.suffix.lower() not in (*HDF5_SUFFIXES, *NETCDF_SUFFIXES):
            return None
        try:
            with blaming(self.path):
                old = _FormerArrays(self.path)
        except AvatarError:  # version 0.1 could not read it
            return None
        layouts = (layout for series, _ in self._sources.values() for layout in series if layout)
        today = next((one for one in layouts if one.array.path == old._main.array.path), None)

        def locate(step: int, sites: np.ndarray) -> list[tuple[int, np.ndarray]]:
            if len(old._main_numbers) > 1 and self._numbers:
                step = self._numbers.index(old._main_numbers[step])
            return old._main.moved_to(today, step, sites) if today else []

        return Former(old, locate)

    def close(self) -> None:
        self._close()

    def _open(self, path: Path) -> ArrayFile:
        return open_arrays(path)

    def _numbered_like(self, main: list[Layout], fields: list[list[Layout]]) -> list[list[Layout]]:
        """The fields with an array for some of the numbered steps. One that only the first has is
        constant instead."""
        if len(main) == 1 or not (first := step_number(main[0].array)):
            return []
        return [
            series
            for series in fields
            if (number := step_number(series[0].array))
            and number.prefix == first.prefix
            and "t" not in series[0].roles
            and (len(series) > 1 or number.value > first.value)
        ]

    def _on_steps(self, series: list[Layout]) -> list[Layout | None]:
        layouts = {_number(layout): layout for layout in series}
        return list(map(layouts.get, self._numbers))

    def _arrange(self, path: Path, arrays: list[Array]) -> None:
        vectors = {array.path.name: array for array in arrays if len(array.shape) == 1}
        grids = _grids(arrays, vectors)
        if not grids:
            names = listing(array.path for array in arrays)
            raise AvatarError(f"{path} holds no array of two or three dimensions; it has {names}")
        weights: Counter[tuple[int, ...]] = Counter()
        for series in grids:
            weights[series[0].shape] += math.prod(series[0].array.shape) * len(series)
        shape = weights.most_common(1)[0][0]
        main = max((series for series in grids if series[0].shape == shape), key=_steps)
        on_grid = [series for series in grids if series[0].shape == shape]
        stepped = self._numbered_like(main, on_grid)
        kept = [s for s in on_grid if s in stepped or _steps(s) in (_steps(main), 0)]
        by_number = {_number(layout): layout for s in (*stepped, main) for layout in s}
        self._numbers = sorted(by_number) if stepped else []

        self._main = main[0]
        self._main_numbers = list(map(_number, main))
        if sign := sign_of_mesh(self._main, arrays):
            raise AvatarError(
                f"{path} holds an unstructured mesh or a table, and no grid: {sign}; "
                "open its XDMF file if it has one, or save it from ParaView as VTU or VTKHDF. "
                "If it is a grid, name its axes x and y"
            )

        self._sources = {
            component: (self._on_steps(series) if series in stepped else [*series], index)
            for series, name in zip(kept, _names(kept), strict=True)
            for index, component in enumerate(component_names(name, series[0].length("c")))
        }
        fields = (Field(name, ignored=name.lower() in _POSITIONS) for name in self._sources)
        #: The file's own positions along x, y and z, which need not be evenly spaced.
        self.coordinates = [_coordinates(main[0], axis, vectors) for axis in "xyz"]
        lines = list(map(_unwrapped, self.coordinates))
        spacing = tuple(map(_spacing, lines))
        self._grid = make_grid(path, shape, spacing, tuple(float(line[0]) for line in lines))
        if any(map(is_uneven, lines, spacing, strict=True)):
            self._grid = StretchedGrid(self._grid.shape, spacing, lines)
        timed = [by_number[number] for number in self._numbers] or main
        super().__init__(path, fields, _times(timed, vectors, arrays))
        #: What the file says of each axis, by the name that results give it.
        self.axis_attributes = {
            name: {key: vector.text(key) for key in _AXIS_ATTRIBUTES if vector.text(key)}
            for name in ("time", "x", "y", "z")
            if (vector := _along(self._main, name[0], vectors))
        }
        self.time_unit = self.axis_attributes.get("time", {}).get("units", "")
        self.check_coordinates()

        used = {layout.array for series in kept for layout in series}
        if others := [array.path for array in arrays if array not in used and _is_large(array)]:
            self.notes.append(f"on another grid or other steps, and left out: {listing(others)}")


class _FormerArrays(ArraysDataset):
    """As version 0.1 read it: by its suffix, and blind to most of what attributes say."""

    def _open(self, path: Path) -> ArrayFile:
        is_hdf5 = path.suffix.lower() in HDF5_SUFFIXES
        file = open_hdf5_arrays(path) if is_hdf5 else open_netcdf_arrays(path)
        for array in file.arrays:
            unseen = ["axistags", "axis", "standard_name", "positive"]
            for name in unseen if " since " in array.text("units") else [*unseen, "units"]:
                array.attributes.pop(name, None)
        kind = FormerHdf5Array if is_hdf5 else FormerNetcdfArray
        return file._replace(arrays=[kind(**vars(array)) for array in file.arrays])

    def _numbered_like(self, main: list[Layout], fields: list[list[Layout]]) -> list[list[Layout]]:
        return []


def _grids(arrays: list[Array], vectors: dict[str, Array]) -> list[list[Layout]]:
    """Per field, its layout; or one for each step."""
    grids = []
    for series in find_series([array for array in arrays if math.prod(array.shape)]):
        alike = len({array.shape for array in series}) == 1
        for members in [series] if alike else [[array] for array in series]:
            if layout := find_layout(members[0], vectors, in_series=len(members) > 1):
                grids.append([Layout(array, layout.roles) for array in members])
    return grids


def _steps(series: list[Layout]) -> int:
    """Zero for a field that does not change."""
    if len(series) > 1:
        return len(series)
    return series[0].length("t") if "t" in series[0].roles else 0


def _number(layout: Layout) -> float:
    number = step_number(layout.array)
    return number.value if number else 0


def _is_large(array: Array) -> bool:
    """Whether it is more than a table of cell bounds or the like."""
    return sum(length > 3 for length in array.shape) > 1


def _names(fields: list[list[Layout]]) -> list[str]:
    """An array's own name, or its whole path where that is needed to tell two apart."""
    paths = [series[0].array.path for series in fields]
    paths = [path.parent if path.name.isdigit() else path for path in paths]
    counts = Counter(path.name for path in paths)
    return [(p.name if counts[p.name] == 1 else "_".join(p.parts[1:])) or "values" for p in paths]


def _along(layout: Layout, role: str, vectors: dict[str, Array]) -> Array | None:
    """The one-dimensional array that gives the positions along an axis."""
    names = [layout.array.axes[layout.roles.index(role)]] if role in layout.roles else []
    names += filter(TIME.fullmatch, vectors) if role == "t" else [role, role.upper()]
    found = (vectors[name] for name in names if name in vectors)
    return next((vector for vector in found if vector.shape == (layout.length(role),)), None)


def _coordinates(layout: Layout, axis: str, vectors: dict[str, Array]) -> np.ndarray:
    """From a coordinate array; or else from `spacing` (or `dx`) and `origin`, in x, y, z order."""
    vector = _along(layout, axis, vectors)
    positions = vector.read(slice(None)).astype(float) if vector else np.array([np.nan])
    if np.isfinite(positions).all() and (positions[0] != positions[-1] or len(positions) == 1):
        return positions

    def stated(*names: str, default: float) -> float:
        attributes = layout.array.attributes
        values = np.ravel(next((attributes[name] for name in names if name in attributes), default))
        usable = values.dtype.kind in "iuf" and values.size
        return float(values[min("xyz".index(axis), len(values) - 1)]) if usable else default

    step = stated("spacing", f"d{axis}", default=1) or 1
    return stated("origin", default=0) + step * np.arange(min(layout.length(axis), 2**24))


def _unwrapped(positions: np.ndarray) -> np.ndarray:
    """Longitudes that cross the end of their range, as 350, 355, 0 and 5 do, go on past it."""
    gaps = np.diff(positions)
    turns_back = gaps.min(initial=0) < 0 < gaps.max(initial=0)
    is_angle = np.ptp(positions) <= _FULL_TURN
    return np.unwrap(positions, period=_FULL_TURN) if turns_back and is_angle else positions


def _spacing(positions: np.ndarray) -> float:
    return float(positions[-1] - positions[0]) / (len(positions) - 1) if len(positions) > 1 else 1.0


def _times(series: list[Layout], vectors: dict[str, Array], arrays: list[Array]) -> np.ndarray:
    if len(series) == 1:
        clock = _along(series[0], "t", vectors)
        times = clock.read(slice(None)) if clock else np.arange(series[0].length("t"))
    else:
        clocks = {a.path.parent: a for a in arrays if a.path.name.lower() in ("t", "time")}
        times = np.concatenate([_time_of(layout.array, clocks) for layout in series])
    count = max(_steps(series), 1)
    return times if len(times) == count and (np.diff(times) > 0).all() else np.arange(count)


def _time_of(array: Array, clocks: dict[PurePosixPath, Array]) -> np.ndarray:
    """From a `time` beside the array, or an attribute of that name."""
    clock = clocks.get(array.path.parent)
    time = np.ravel(clock.read(()) if clock else array.attributes.get("time", np.nan))
    return time if time.dtype.kind in "iuf" else np.array([np.nan])
