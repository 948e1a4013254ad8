"""Abaqus decks. meshio drops their numbers, their assembly and all but the last list of nodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvista as pv
from meshio._common import num_nodes_per_cell

from avatar.plugin import AvatarError, listing
from avatar.plugin.meshes import Numbering, are_distinct
from avatar.plugin.vtk import name_parts
from avatar_plugins.meshes.decks import axes_through, expanded, from_cylindrical, from_spherical
from avatar_plugins.meshes.loading import present
from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.through_meshio import grid_of

_INCLUDE = re.compile(r"(?i)\n\*include\s*,\s*input\s*=(.*)")
#: These make or move nodes or elements by rules that only Abaqus carries out.
_GENERATORS = ("NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY")
#: These have an `*END`.
_BRACKETS = ("PART", "ASSEMBLY", "INSTANCE", "STEP")
#: By how an element's type starts, meshio's name for it by its count of nodes, which follows.
_FAMILIES = {
    r"(?:[ADEQ]|EM|DC)?C3D|COH3D|GK3D|F3D|SC|CSS": {
        **{4: "tetra", 5: "pyramid", 6: "wedge", 8: "hexahedron"},
        **{10: "tetra10", 15: "wedge15", 20: "hexahedron20"},
    },
    r"CP[ES]G?|(?:[AD]?CG?|DCC|COH)(?:AX|2D)|(?:R|M|SFM)3D|D?S|STRI": {
        **{3: "triangle", 4: "quad", 6: "triangle6", 65: "triangle6", 8: "quad8", 9: "quad9"}
    },
    r"(?:T|RB?|CONN)[23]D|[AD]C1D|[RM]AX": {2: "line", 3: "line3"},
    r"(?:B|PIPE|ELBOW)[23]|SAX": {1: "line", 2: "line3", 3: "line"},  # here the order follows
    r"SPRING|DASHPOT": {1: "vertex", 2: "line"},
}
_NAMED = {"MASS": "vertex", "ROTARYI": "vertex", "HEATCAP": "vertex"}
_NAMED |= {"SPRINGA": "line", "DASHPOTA": "line", "GAPUNI": "line"}


class _Block(NamedTuple):
    name: str
    kind: str
    #: Each element's number, and then those of its nodes.
    rows: np.ndarray


@dataclass
class _Body:
    """Nodes and elements that are numbered together: those of a part, an instance or the deck."""

    name: str = ""
    #: Each node's number, and its x, y and z.
    nodes: list[np.ndarray] = field(default_factory=list)
    #: The same before `*SYSTEM` and the assembly have moved them.
    written: list[np.ndarray] = field(default_factory=list)
    blocks: list[_Block] = field(default_factory=list)
    #: An instance's shift, and then perhaps two points on an axis and an angle to turn round it.
    placement: list[float] = field(default_factory=list)


def abaqus(path: Path) -> Source:
    """The instances of the assembly, each in its place; without any, the parts as they lie."""
    files: list[Path] = []
    deck = _Deck(path)
    for keyword, options, data in _cards(expanded(path, _INCLUDE, files)):
        if keyword in ("NODE", "ELEMENT") and "INPUT" in options:
            (file,) = present(path, [path.parent / options["INPUT"]])
            data = expanded(file, _INCLUDE, files)
        deck.take(keyword, options, data)
    if deck.opened:
        raise AvatarError(f"{path} is truncated: its last *{deck.opened[-1]} has no end")
    bodies = [body for body in (*(deck.instances or deck.parts.values()), deck.top) if body.nodes]
    if not bodies:
        raise AvatarError(f"{path} is not a valid Abaqus deck: it has no nodes")
    grid = _assembled(path, bodies)
    source = Source("Abaqus", [0.0], [lambda: grid], files)
    source.former_points = np.concatenate([rows for body in bodies for rows in body.written])[:, 1:]
    if deck.links:
        source.notes.append(f"elements between instances are left out: {listing(deck.links)}")
    return source


class _Deck:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.top = self._body = _Body()
        self.parts: dict[str, _Body] = {}
        self.instances: list[_Body] = []
        self.opened: list[str] = []
        #: The types of the springs, masses and connectors that the assembly adds.
        self.links: list[str] = []
        #: The points that define the current `*SYSTEM`.
        self._system: list[float] = []

    def take(self, keyword: str, options: dict[str, str], data: str) -> None:
        name = options.get("NAME", "")
        if keyword in _GENERATORS:
            raise AvatarError(f"{self._path}: *{keyword} is not supported; list what it generates")
        if keyword in _BRACKETS:
            self.opened.append(keyword)
        if keyword.startswith("END") and keyword[3:] in self.opened:
            self.opened.remove(keyword[3:])
            self._body = self.top
        elif keyword == "PART":
            self._body = self.parts[name.upper()] = _Body(name)
        elif keyword == "INSTANCE":
            if (part := self.parts.get(options.get("PART", "").upper())) is None:
                raise AvatarError(f"{self._path} lacks the part of its instance {name}")
            self._body = _Body(name, [*part.nodes], [*part.written], [*part.blocks], _words(data))
            self.instances.append(self._body)
        elif keyword == "SYSTEM":
            self._system = _words(data)
        elif keyword == "NODE" and data.strip():
            self._take_nodes(_node_rows(data), options.get("SYSTEM", "R").upper())
        elif keyword == "ELEMENT" and self.opened == ["ASSEMBLY"] and "." in data:
            self.links.append(options["TYPE"])
        elif keyword == "ELEMENT" and data.strip():
            self._take_elements(options["TYPE"], options.get("ELSET"), data)

    def _take_nodes(self, rows: np.ndarray, system: str) -> None:
        points = rows[:, 1:]
        if system != "R":
            points = {"C": from_cylindrical, "S": from_spherical}[system](*points.T)
        origin, *others = np.reshape(self._system or [0, 0, 0], (-1, 3))
        if others:
            along_x = others[0] - origin
            along_y = others[1] - origin if others[1:] else np.cross([0, 0, 1], along_x)
            points = points @ axes_through(along_x, along_y)
        self._body.nodes.append(np.column_stack([rows[:, 0], points + origin]))
        self._body.written.append(rows)

    def _take_elements(self, type_name: str, name: str | None, data: str) -> None:
        if (kind := _kind_of(type_name.upper())) is None:
            raise AvatarError(f"{self._path}: elements of type {type_name} are unknown")
        numbers = np.fromstring(data.replace(",", " "), np.int64, sep=" ")
        width = 1 + num_nodes_per_cell[kind]
        if kind.startswith("line"):  # a beam may add a node that only orients it
            width = max(width, len(_words(data.lstrip().partition("\n")[0])))
        if len(numbers) % width:
            raise AvatarError(f"{self._path} is truncated or damaged: a {type_name} lacks nodes")
        rows = numbers.reshape(-1, width)[:, : 1 + num_nodes_per_cell[kind]]
        rows = rows[:, [0, 1, 3, 2]] if kind == "line3" else rows
        self._body.blocks.append(_Block(name or type_name, kind, rows))


def _assembled(path: Path, bodies: list[_Body]) -> pv.UnstructuredGrid:
    """The file's numbers are the ids, unless several bodies use the same."""
    tables = [np.concatenate(body.nodes) for body in bodies]
    is_alone = sum(bool(body.blocks) for body in bodies) == 1
    cells = []
    names = []
    start = 0
    for body, table in zip(bodies, tables, strict=True):
        if not are_distinct(table[:, 0]):
            raise AvatarError(f"{path} uses node numbers twice")
        numbering = Numbering(len(table), table[:, 0].astype(np.int64))
        for block in body.blocks:
            nodes = numbering.find(block.rows[:, 1:])
            if nodes.min() < 0:
                raise AvatarError(f"{path} lacks the node {block.rows[:, 1:][nodes < 0][0]}")
            cells.append((block.kind, nodes + start))
            names.append(block.name if is_alone or not body.name else f"{body.name}.{block.name}")
        start += len(table)
    points = map(
        _placed,
        (table[:, 1:] for table in tables),
        (body.placement for body in bodies),
        strict=True,
    )
    grid = grid_of(np.concatenate(list(points)), cells)
    if are_distinct(ids := np.concatenate([table[:, 0] for table in tables]).astype(np.int64)):
        grid.point_data["GlobalNodeId"] = ids
    if numbers := [block.rows[:, 0] for body in bodies for block in body.blocks]:
        if are_distinct(ids := np.concatenate(numbers)):
            grid.cell_data["GlobalElementId"] = ids
        name_parts(grid, np.repeat(np.arange(len(names)), list(map(len, numbers))), names)
    return grid


def _placed(points: np.ndarray, placement: list[float]) -> np.ndarray:
    points = np.add(points, [*placement, 0, 0, 0][:3])
    if len(placement) <= 3:
        return points
    from scipy.spatial.transform import Rotation

    start, end = np.reshape(placement[3:9], (2, 3))
    axis = (end - start) / np.linalg.norm(end - start)
    turn = Rotation.from_rotvec(placement[9] * axis, degrees=True)
    return np.asarray(turn.apply(points - start) + start)


def _kind_of(type_name: str) -> str | None:
    for start, kinds in _FAMILIES.items():
        if found := re.match(rf"(?:{start})(\d+)", type_name):
            return kinds.get(int(found[1]))
    return _NAMED.get(type_name)


def _cards(text: str) -> Iterator[tuple[str, dict[str, str], str]]:
    """Each keyword, without its blanks, with its options and its lines of data."""
    for card in re.sub(r"\n\*\*.*", "", text).split("\n*")[1:]:
        head, _, data = card.partition("\n")
        while head.rstrip().endswith(",") and "=" in data.partition("\n")[0]:
            more, _, data = data.partition("\n")
            head += more
        keyword, *settings = head.split(",")
        pairs = (setting.partition("=") for setting in settings)
        options = {key.strip().upper(): value.strip().strip('"') for key, _, value in pairs}
        yield "".join(keyword.upper().split()), options, data


def _node_rows(data: str) -> np.ndarray:
    lines = data.strip().splitlines()
    try:
        rows = np.loadtxt(lines, delimiter=",", ndmin=2)[:, :4]
    except ValueError:  # fields may be empty or left off
        rows = np.array([[*_words(line), 0, 0, 0][:4] for line in lines if line.strip()])
    return np.pad(rows, ((0, 0), (0, 4 - rows.shape[1])))


def _words(data: str) -> list[float]:
    """The numbers of a few lines. An empty field is zero, and Fortran's `1d0` is one."""
    lines = filter(None, (line.strip().rstrip(",") for line in data.lower().splitlines()))
    words = (word.strip() for line in lines for word in line.split(","))
    return [float(word.replace("d", "e") or 0) for word in words]
