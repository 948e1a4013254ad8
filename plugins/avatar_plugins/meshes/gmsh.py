"""Gmsh's MSH files, versions 2 and 4, with their tags and every step of their views.

meshio keeps only a view's last step, and takes its rows to be in the order of the nodes.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyvista as pv
from meshio._common import num_nodes_per_cell
from meshio._mesh import topological_dimension
from meshio.gmsh.common import _gmsh_to_meshio_order, _gmsh_to_meshio_type

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Numbering
from avatar.plugin.vtk import name_parts
from avatar_plugins.meshes.contents import check_uncut
from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.through_meshio import grid_of, load_meshio

_INT = "i4"
_FLOAT = "f8"
_TAG_SPAN = 2**32


class _View(NamedTuple):
    """One step of a field, or a part of that."""

    name: str
    on_nodes: bool
    step: int
    time: float
    tags: np.ndarray
    values: np.ndarray


def gmsh(path: Path) -> Source:
    with path.open("rb") as stream:
        if not stream.read(64).lstrip().startswith(b"$"):  # ANSYS has the same suffix
            return Source("MSH", [0.0], [partial(load_meshio, path.absolute())], [path])
        stream.seek(0)
        file = _MshFile(path, stream)
    steps = _by_step(path, file.views)
    constant = steps.pop(None, [])
    ordered = [steps[key] for key in sorted(key for key in steps if key is not None)] or [constant]
    return Source(
        "Gmsh",
        [views[-1].time if views else 0.0 for views in ordered],
        [partial(file.load, constant + views if steps else views) for views in ordered],
        [path],
        contents=lambda: [[view.name for view in views] for views in ordered],
        former_step=len(ordered) - 1,
    )


def _by_step(path: Path, views: list[_View]) -> dict[float | None, list[_View]]:
    """Under `None`, those that are constant: they have no step but the first.

    Steps go by their numbers, unless a number stands for several times, as when each field is
    saved at its own rate.
    """
    stamps = defaultdict(set)
    for view in views:
        stamps[view.name].add((view.step, view.time))
    constant = {name for name, found in stamps.items() if len(found) == 1 and not min(found)[0]}
    changing = [found for name, found in stamps.items() if name not in constant]
    pooled = set().union(*changing)
    have_clocks = all(len({time for _, time in found}) == len(found) for found in changing)
    by_time = have_clocks and len({step for step, _ in pooled}) < len(pooled)
    steps: dict[float | None, list[_View]] = defaultdict(list)
    for view in views:
        key = view.time if by_time else view.step
        steps[None if view.name in constant else key].append(view)
    check_uncut(path, [(view.name, view.time) for view in views if view.name not in constant])
    return steps


class _MshFile:
    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self._path = path
        self._stream = stream
        self._version = 0.0
        self._is_binary = False
        self._size_type = "u8"
        self._names: dict[tuple[int, int], str] = {}
        self._groups: dict[tuple[int, int], int] = {}
        self._nodes: list[tuple[np.ndarray, np.ndarray]] = []
        #: Runs of one type: that type, the elements' tags, physical groups and nodes' tags.
        self._elements: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]] = []
        self.views: list[_View] = []
        self._read_sections()
        self._grid = self._build()

    def load(self, views: list[_View]) -> pv.UnstructuredGrid:
        """A view may come in parts, and is NaN where it is silent."""
        grid = self._grid.copy(deep=False)
        arrays: dict[tuple[str, bool], np.ndarray] = {}
        for view in views:
            ids = grid["GlobalNodeId" if view.on_nodes else "GlobalElementId"]
            blank = np.full((len(ids), view.values.shape[1]), np.nan)
            values = arrays.setdefault((view.name, view.on_nodes), blank)
            values[self._find(ids, view.tags)] = view.values
        for (name, on_nodes), values in arrays.items():
            (grid.point_data if on_nodes else grid.cell_data).set_array(values, name)
        return grid

    def _read_sections(self) -> None:
        readers: dict[str, Callable[[], None]] = {
            "MeshFormat": self._read_format,
            "PhysicalNames": self._read_names,
            "Entities": self._read_entities,
            "Nodes": self._read_nodes,
            "Elements": self._read_elements,
            "NodeData": partial(self._read_view, "NodeData"),
            "ElementData": partial(self._read_view, "ElementData"),
            "ElementNodeData": partial(self._read_view, "ElementNodeData"),
        }
        has_elements = False
        for line in iter(self._stream.readline, b""):
            if section := line.strip().removeprefix(b"$"):
                has_elements |= section == b"Elements"
                if read := readers.get(section.decode()):
                    read()
                end = b"$End" + section
                if not any(rest.strip() == end for rest in iter(self._stream.readline, b"")):
                    raise AvatarError(f"{self._path} is truncated within ${section.decode()}")
        if self._nodes and not has_elements:
            raise AvatarError(f"{self._path} is truncated: it ends before $Elements")

    def _read_format(self) -> None:
        version, file_type, size = self._line().split()
        self._version = float(version)
        self._is_binary = file_type == "1"
        self._size_type = f"u{size}"
        if self._is_binary and self._numbers(_INT, 1)[0] != 1:
            raise AvatarError(f"{self._path} has another byte order; save it as text")

    def _read_names(self) -> None:
        for line in self._counted_lines():
            dimension, tag, name = line.split(maxsplit=2)
            self._names[int(dimension), int(tag)] = name.strip('"')

    def _read_entities(self) -> None:
        for dimension, count in enumerate(self._sizes(4)):
            for _ in range(count):
                tag = int(self._numbers(_INT, 1)[0])
                self._numbers(_FLOAT, 6 if dimension or self._version < 4.1 else 3)
                groups = self._numbers(_INT, self._sizes(1)[0])
                self._groups[dimension, tag] = int(groups[0]) if len(groups) else 0
                if dimension:
                    self._numbers(_INT, self._sizes(1)[0])

    def _read_nodes(self) -> None:
        if self._version < 4:
            self._nodes.append(self._tagged(int(self._line()), 3))
            return
        for _ in range(self._sizes(4 if self._version >= 4.1 else 2)[0]):
            dimension, _, is_parametric, count = self._block_header()
            width = 3 + (dimension if is_parametric else 0)
            if self._version < 4.1:
                tags, rows = self._tagged(count, width)
            else:
                tags = self._numbers(self._size_type, count)
                rows = self._numbers(_FLOAT, count * width).reshape(count, width)
            self._nodes.append((tags, rows[:, :3]))

    def _read_elements(self) -> None:
        if self._version < 4:
            self._read_old_elements(int(self._line()))
            return
        for _ in range(self._sizes(4 if self._version >= 4.1 else 2)[0]):
            dimension, entity, code, count = self._block_header()
            kind = self._kind(code)
            width = 1 + num_nodes_per_cell[kind]
            dtype = self._size_type if self._version >= 4.1 else _INT
            rows = self._numbers(dtype, count * width).reshape(count, width)
            groups = np.full(count, self._groups.get((dimension, entity), 0))
            self._elements.append((kind, rows[:, 0], groups, rows[:, 1:]))

    def _read_old_elements(self, count: int) -> None:
        """Each has its tag, further tags of which the first is its group, and then its nodes."""
        runs: dict[tuple[int, int], list[Any]] = defaultdict(list)
        while count:
            if self._is_binary:
                code, length, tags = self._numbers(_INT, 3).tolist()
                width = 1 + tags + num_nodes_per_cell[self._kind(code)]
                runs[code, tags].extend(self._numbers(_INT, length * width).reshape(length, width))
                count -= length
            else:
                tag, code, tags, *rest = map(int, self._line().split())
                runs[code, tags].append([tag, *rest])
                count -= 1
        for (code, tags), run in runs.items():
            rows = np.array(run)
            groups = rows[:, 1] if tags else np.zeros(len(rows), int)
            self._elements.append((self._kind(code), rows[:, 0], groups, rows[:, 1 + tags :]))

    def _read_view(self, section: str) -> None:
        strings = self._counted_lines()
        reals = self._counted_lines()
        step, components, count = map(int, self._counted_lines()[:3])
        if section == "ElementNodeData":  # an element takes the mean over its nodes
            tags = np.empty(count, int)
            values = np.empty((count, components))
            for row in range(count):
                tags[row], nodes = self._numbers(_INT, 2)
                values[row] = self._numbers(_FLOAT, nodes * components).reshape(nodes, -1).mean(0)
        else:
            tags, values = self._tagged(count, components)
        name = strings[0].strip('"') if strings else "view"
        time = float(reals[0]) if reals else float(step)
        self.views.append(_View(name, section == "NodeData", step, time, tags, values))

    def _build(self) -> pv.UnstructuredGrid:
        if not self._nodes:
            raise AvatarError(f"{self._path} holds no nodes")
        ids = np.concatenate([tags for tags, _ in self._nodes], dtype=np.int64, casting="unsafe")
        points = np.concatenate([rows for _, rows in self._nodes])
        runs = [run for run in self._elements if len(run[1])]
        cells = [(kind, self._find(ids, nodes)) for kind, _, _, nodes in runs]
        grid = grid_of(points, [(kind, _gmsh_to_meshio_order(kind, rows)) for kind, rows in cells])
        grid.point_data["GlobalNodeId"] = ids
        if not runs:
            return grid
        grid.cell_data["GlobalElementId"] = np.concatenate([run[1].astype(int) for run in runs])
        grid.cell_data["gmsh:physical"] = tags = np.concatenate([run[2] for run in runs])
        dimensions = [topological_dimension[kind] for kind, _ in cells]
        keys = np.repeat(dimensions, [len(rows) for _, rows in cells]) * _TAG_SPAN + abs(tags)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))  # a group's elements come in runs
        found, parts = np.unique(keys[starts], return_inverse=True)
        groups = [divmod(key, _TAG_SPAN) for key in found.tolist()]
        names = [self._names.get(group, f"block {group[1]}") for group in groups]
        name_parts(grid, np.repeat(parts, np.diff(starts, append=len(keys))), names)
        return grid

    def _find(self, ids: np.ndarray, tags: np.ndarray) -> np.ndarray:
        indices = Numbering(len(ids), ids).find(tags)
        if (indices < 0).any():
            raise AvatarError(
                f"{self._path} is damaged: nothing has the tag {tags[indices < 0][0]}"
            )
        return indices

    def _kind(self, code: int) -> str:
        if code not in _gmsh_to_meshio_type:
            raise AvatarError(f"{self._path}: Gmsh's element type {code} is not supported")
        return str(_gmsh_to_meshio_type[code])

    def _block_header(self) -> tuple[int, int, int, int]:
        """The entity's dimension and tag, one more number, and the length of the block."""
        first, second, third = self._numbers(_INT, 3).tolist()
        dimension, tag = (first, second) if self._version >= 4.1 else (second, first)
        return dimension, tag, third, self._sizes(1)[0]

    def _tagged(self, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of a tag and `width` numbers."""
        if self._is_binary:
            rows = self._numbers([("tag", _INT), ("values", _FLOAT, (width,))], count)
            return rows["tag"], rows["values"]
        rows = self._numbers(_FLOAT, count * (1 + width)).reshape(count, 1 + width)
        return rows[:, 0].astype(np.int64), rows[:, 1:]

    def _sizes(self, count: int) -> list[int]:
        return list(self._numbers(self._size_type, count).tolist())

    def _numbers(self, dtype: Any, count: int) -> np.ndarray:
        left = self._path.stat().st_size - self._stream.tell()
        separator = "" if self._is_binary else " "
        values = np.fromfile(self._stream, dtype, min(count, left), separator)
        if len(values) < count:
            raise AvatarError(f"{self._path} is truncated")
        return values

    def _counted_lines(self) -> list[str]:
        return [self._line() for _ in range(int(self._line()))]

    def _line(self) -> str:
        if not (line := self._stream.readline()):
            raise AvatarError(f"{self._path} is truncated")
        return line.decode(errors="replace").strip()
