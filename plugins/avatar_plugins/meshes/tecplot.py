"""Tecplot's text files, with every zone. meshio reads only the first, and no ordered ones."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv

from avatar.plugin import AvatarError
from avatar_plugins.meshes.contents import check_uncut
from avatar_plugins.meshes.source import Source

_CELLS = {
    "LINESEG": (pv.CellType.LINE, 2),
    "TRIANGLE": (pv.CellType.TRIANGLE, 3),
    "QUADRILATERAL": (pv.CellType.QUAD, 4),
    "TETRAHEDRON": (pv.CellType.TETRA, 4),
    "BRICK": (pv.CellType.HEXAHEDRON, 8),
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
#: One setting in the head of a zone.
_SETTING = re.compile(
    rf"(?i)[\s,]*(?:AUXDATA\s+)?([a-z][\w.]*)\s*=\s*({_QUOTED}|\([^)]*\)|[^\s,]+)"
)
_RECORD = re.compile(r"(?im)^\s*(ZONE|TEXT|GEOMETRY|CUSTOMLABELS|DATASETAUXDATA|VARAUXDATA)\b")
_AXIS = re.compile(r"(?i)(?:coordinate_?)?([xyz])(?:_?[\[(].*)?")


@dataclass(frozen=True)
class _Zone:
    settings: dict[str, str]
    #: A variable's values, and whether they are at the centres of cells.
    columns: list[tuple[np.ndarray, bool]]
    #: A row of nodes for each cell; `None` in an ordered zone.
    cells: np.ndarray | None
    #: Which variables are the coordinates x, y and perhaps z.
    axes: dict[str, int]


def tecplot(path: Path) -> Source:
    """Zones that state a solution time are the parts of that step, and others those of all.

    Without times, zones that all lie in one place are steps.
    """
    text = re.sub(r"(?m)^\s*#.*", "", path.read_text("utf-8-sig", "replace"))
    head, *records = _RECORD.split(text)
    listed = re.search(r"(?ims)VARIABLES\s*=(.*?)(?:^\s*(?:TITLE|FILETYPE)\s*=|\Z)", head)
    if not listed:
        raise AvatarError(f"{path} is not a valid Tecplot text file: it lists no VARIABLES")
    words = re.findall(rf"{_QUOTED}|[^\s,]+", listed[1])
    names = ["_".join(word.strip('"').split()) for word in words]
    zones: list[_Zone] = []
    for keyword, body in zip(records[::2], records[1::2], strict=True):
        if keyword.upper() == "ZONE":
            zones.append(_read_zone(path, body, names, zones))
    by_time: dict[float, list[_Zone]] = defaultdict(list)
    static = []
    strands = []
    for zone in zones:
        if "SOLUTIONTIME" in zone.settings and zone.settings.get("STRANDID") != "0":
            time = float(zone.settings["SOLUTIONTIME"])
            by_time[time].append(zone)
            strands.append((f"strand {zone.settings.get('STRANDID', len(by_time[time]))}", time))
        else:
            static.append(zone)
    check_uncut(path, strands)
    if not by_time and len(zones) > 1 and all(_coincide(zone, zones[0]) for zone in zones):
        by_time.update((step, [zone]) for step, zone in enumerate(zones))
        static = []
    times = sorted(by_time) or [0.0]
    steps: list[Callable[[], Any]] = [
        partial(_load, path, names, by_time[time] + static) for time in times
    ]
    return Source("Tecplot", times, steps, [path], joined=True)


def _coincide(one: _Zone, other: _Zone) -> bool:
    """Whether they have the same nodes."""
    return all(np.array_equal(one.columns[n][0], other.columns[n][0]) for n in one.axes.values())


def _read_zone(path: Path, body: str, names: list[str], earlier: list[_Zone]) -> _Zone:
    count = len(names)
    settings = {}
    start = 0
    while setting := _SETTING.match(body, start):
        key = setting[1].upper()
        settings[key] = setting[2].strip('"') if key == "T" else setting[2].upper()
        start = setting.end()
    nodes, cells = _counts(settings)
    centred = {
        variable
        for variable, place in _assignments(settings.get("VARLOCATION", ""))
        if place == "CELLCENTERED"
    }
    columns = {
        variable: earlier[int(zone or len(earlier)) - 1].columns[variable]
        for variable, zone in _assignments(settings.get("VARSHARELIST", ""))
    }
    for variable, _ in _assignments(settings.get("PASSIVEVARLIST", "")):
        columns[variable] = np.full(nodes, np.nan), False
    stored = [variable for variable in range(count) if variable not in columns]
    lengths = [cells if variable in centred else nodes for variable in stored]
    kind = _cell_kind(path, settings)
    shared = int(settings.get("CONNECTIVITYSHAREZONE", 0))
    corners = kind[1] * cells if kind and not shared else 0

    numbers = _numbers(body[start:])
    if len(numbers) != sum(lengths) + corners:
        raise AvatarError(
            f"{path} is truncated or damaged: zone {len(earlier) + 1} has {len(numbers):,} "
            f"numbers where {sum(lengths) + corners:,} belong"
        )
    *parts, connectivity = np.split(numbers, np.cumsum(lengths))
    if _is_by_point(settings, body[start:], len(stored)):
        parts = list(numbers[: sum(lengths)].reshape(nodes, -1).T)
    columns |= {v: (part, v in centred) for v, part in zip(stored, parts, strict=True)}
    rows = connectivity.astype(np.int64).reshape(cells, -1) - 1 if corners else None
    rows = earlier[shared - 1].cells if shared else rows
    return _Zone(
        settings, [columns[variable] for variable in range(count)], rows, _axes(path, names)
    )


def _is_by_point(settings: dict[str, str], data: str, count: int) -> bool:
    """The default has changed over the years, so where the packing is unsaid, the lines tell."""
    if stated := settings.get("DATAPACKING") or settings.get("F"):
        return stated.endswith("POINT")
    first_line = data.lstrip(", \t\r\n").partition("\n")[0]
    return "VARLOCATION" not in settings and len(_numbers(first_line)) == count


def _lengths(settings: dict[str, str]) -> list[int]:
    return [int(settings.get(axis, 1)) for axis in "IJK"]


def _counts(settings: dict[str, str]) -> tuple[int, int]:
    """The numbers of nodes and of cells."""
    if nodes := settings.get("N") or settings.get("NODES"):
        return int(nodes), int(settings.get("E") or settings["ELEMENTS"])
    lengths = _lengths(settings)
    return math.prod(lengths), math.prod(max(length - 1, 1) for length in lengths)


def _cell_kind(path: Path, settings: dict[str, str]) -> tuple[int, int] | None:
    """VTK's type and the number of corners; `None` for an ordered zone."""
    name = settings.get("ET", settings.get("ZONETYPE", "ORDERED")).removeprefix("FE")
    if name != "ORDERED" and name not in _CELLS:
        raise AvatarError(f"{path}: zones of the type FE{name} are not supported")
    return _CELLS.get(name)


def _assignments(text: str) -> list[tuple[int, str]]:
    """`([1,3-4]=A, [6])` gives the indices 0, 2 and 3 with "A", and 5 with nothing."""
    found = []
    for bracketed, bare, value in re.findall(r"(?:\[([^]]*)]|(\d+))\s*(?:=\s*(\w+))?", text):
        for low, high in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", bracketed or bare):
            found += [(index, value) for index in range(int(low) - 1, int(high or low))]
    return found or list(enumerate(re.findall("NODAL|CELLCENTERED", text)))


def _numbers(text: str) -> np.ndarray:
    """Separated by blanks or commas, with Fortran's `1d0` and `3*0.5`."""
    words = text.translate(str.maketrans(",dD", " ee")).split()
    if "*" not in text:
        return np.array(words, float)
    counts, _, values = zip(*(word.rpartition("*") for word in words), strict=True)
    return np.repeat(np.array(values, float), [int(count or 1) for count in counts])


def _axes(path: Path, names: list[str]) -> dict[str, int]:
    axes: dict[str, int] = {}
    for index, match in enumerate(map(_AXIS.fullmatch, names)):
        is_apart = {"x", "y"} <= axes.keys() and index > max(axes.values()) + 1
        if match and not is_apart:  # a Z among the results may be a mixture fraction
            axes.setdefault(match[1].lower(), index)
    if not {"x", "y"} <= axes.keys():
        raise AvatarError(f"{path}: the coordinates X and Y are not among its variables")
    return axes


def _load(path: Path, names: list[str], zones: list[_Zone]) -> pv.MultiBlock:
    parts = pv.MultiBlock()
    for number, zone in enumerate(zones, 1):
        points = np.zeros((len(zone.columns[0][0]), 3))
        for axis, index in zone.axes.items():
            points[:, "xyz".index(axis)] = zone.columns[index][0]
        if kind := _cell_kind(path, zone.settings):
            grid: pv.DataSet = pv.UnstructuredGrid({kind[0]: zone.cells}, points)
        else:
            grid = pv.StructuredGrid()
            grid.points = points
            grid.dimensions = _lengths(zone.settings)
        for index, (values, is_centred) in enumerate(zone.columns):
            if index not in zone.axes.values():
                (grid.cell_data if is_centred else grid.point_data).set_array(values, names[index])
        parts.append(grid, zone.settings.get("T") or f"zone {number}")
    return parts
