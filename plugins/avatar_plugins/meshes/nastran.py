"""Nastran's bulk data. meshio passes over included files and local coordinates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Numbering
from avatar_plugins.meshes.decks import axes_through, expanded, from_cylindrical, from_spherical
from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.through_meshio import grid_of

_INCLUDE = re.compile(r"""(?i)\n *include\s+['"]([^'"]+)['"]""")
_BARE_EXPONENT = re.compile(r"(?<=[\d.])D?(?=[-+])|D")
_WEDGE15 = [*range(9), 12, 13, 14, 9, 10, 11]
_HEXAHEDRON20 = [*range(12), 16, 17, 18, 19, 12, 13, 14, 15]
#: By card, meshio's names with the card's nodes in VTK's order. The first that has them all counts.
_ELEMENTS: dict[str, dict[str, list[int]]] = {
    "CROD|CBAR|CBEAM|CBUSH|CBUSH1D|CGAP": {"line": [0, 1], "vertex": [0]},
    "CTRIA3|CTRIAR": {"triangle": [0, 1, 2]},
    "CTRIA6": {"triangle6": [*range(6)], "triangle": [0, 1, 2]},
    "CTRAX6|CTRIAX6": {"triangle6": [0, 2, 4, 1, 3, 5], "triangle": [0, 2, 4]},
    "CQUAD4|CQUADR|CSHEAR": {"quad": [*range(4)]},
    "CQUAD8": {"quad8": [*range(8)], "quad": [*range(4)]},
    "CQUAD9": {"quad9": [*range(9)]},
    "CTETRA": {"tetra10": [*range(10)], "tetra": [*range(4)]},
    "CPYRAM|CPYRA": {"pyramid13": [*range(13)], "pyramid": [*range(5)]},
    "CPENTA": {"wedge15": _WEDGE15, "wedge": [*range(6)]},
    "CHEXA": {"hexahedron20": _HEXAHEDRON20, "hexahedron": [*range(8)]},
}
_KINDS = {card: kinds for cards, kinds in _ELEMENTS.items() for card in cards.split("|")}
#: The fields of a card that are looked at, which blanks make up.
_FIELDS = 22


def nastran(path: Path) -> Source:
    files: list[Path] = []
    _, *bulk = re.split(r"(?im)^ *BEGIN\b.*", expanded(path, _INCLUDE, files))
    if len(bulk) != 1:
        problem = "superelements, which are not supported" if bulk else "no BEGIN BULK"
        raise AvatarError(f"{path} has {problem}")
    text, *after = re.split(r"(?im)^ *ENDDATA", bulk[0])
    if not after:
        raise AvatarError(f"{path} is truncated: it has no ENDDATA")
    nodes = []
    usual_system = 0
    systems = {}
    #: By kind, each element's number, property and nodes.
    elements = defaultdict(list)
    for card, fields in _cards(text):
        if card == "GRID":
            nodes.append([int(fields[0]), int(fields[1] or -1), *map(_real, fields[2:5])])
        elif card == "GRDSET":
            usual_system = int(fields[1] or 0)
        elif card in ("CORD2R", "CORD2C", "CORD2S"):
            systems[int(fields[0])] = card[-1], fields
        elif card in _KINDS:
            kind, numbers = _element(path, card, fields)
            elements[kind].append([int(fields[0]), int(fields[1] or 1), *numbers])
    if not nodes:
        raise AvatarError(f"{path} holds no nodes")
    table = np.array(nodes)
    ids = table[:, 0].astype(np.int64)
    used = np.where(table[:, 1] < 0, usual_system, table[:, 1])
    points = np.empty((len(ids), 3))
    for system in np.unique(used):
        points[used == system] = _in_space(path, table[used == system, 2:], int(system), systems)
    blocks = {kind: np.array(rows) for kind, rows in elements.items()}
    numbering = Numbering(len(ids), ids)
    grid = grid_of(points, [(kind, numbering.find(rows[:, 2:])) for kind, rows in blocks.items()])
    grid.point_data["GlobalNodeId"] = ids
    for column, name in enumerate(("GlobalElementId", "nastran:ref") if blocks else ()):
        grid.cell_data[name] = np.concatenate([rows[:, column] for rows in blocks.values()])
    return Source("Nastran", [0.0], [lambda: grid], files, former_points=table[:, 2:])


def _element(path: Path, card: str, fields: list[str]) -> tuple[str, list[int]]:
    for kind, order in _KINDS[card].items():
        words = [fields[2 + node] for node in order]
        if all(word.isdigit() and int(word) for word in words):
            return kind, list(map(int, words))
    raise AvatarError(f"{path}: {card} {fields[0]} lacks nodes")


def _in_space(
    path: Path, points: np.ndarray, system: int, systems: dict[int, tuple[str, list[str]]]
) -> np.ndarray:
    """A system is given in another, by its origin, a point on its z axis and one towards x."""
    if not system:
        return points
    others = dict(systems)
    if system not in others:
        raise AvatarError(f"{path}: no CORD2R, CORD2C or CORD2S defines the system {system}")
    shape, fields = others.pop(system)
    if shape == "C":
        points = from_cylindrical(*points.T)
    elif shape == "S":
        points = from_spherical(points[:, 0], points[:, 2], 90 - points[:, 1])
    given = np.reshape(list(map(_real, fields[2:11])), (3, 3))
    origin, on_z, towards_x = _in_space(path, given, int(fields[1] or 0), others)
    z, x, y = axes_through(on_z - origin, towards_x - origin)
    return np.asarray(origin + points @ np.array([x, y, z]))


def _cards(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each card's name and fields. A line has eight of them, or with a `*` four wide ones."""
    name = ""
    fields: list[str] = []
    for line in re.sub(r"(?m)(\$|^#|^//).*", "", text).upper().expandtabs(8).splitlines():
        if not line.strip():
            continue
        is_free = "," in line
        head = line.partition(",")[0].strip() if is_free else line[:8].strip()
        count, width = (4, 16) if "*" in head else (8, 8)
        if is_free:
            words = line.split(",")[1:]
            words = words if len(words) > count + 1 else (words + [""] * count)[:count]
        else:
            words = [line[8 + width * n :][:width] for n in range(count)]
        if head[:1].isalpha():
            yield name, fields + [""] * _FIELDS
            name = head.rstrip("* ")
            fields = []
        fields += map(str.strip, words)
    yield name, fields + [""] * _FIELDS


def _real(word: str) -> float:
    """Nastran may leave out the E of `1.5-3`."""
    return float(_BARE_EXPONENT.sub("E", word) or 0)
