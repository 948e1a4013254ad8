"""Recognising vectors and tensors among scalar fields, by how solvers spell their components."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

_AXES = {"x": 0, "y": 1, "z": 2, "r": 0}
_TENSOR = [
    re.compile(r"(?P<stem>.*?[^_. ])[_. ]?(?P<i>[xyz])(?P<j>[xyz])(?P<tail>_\d+)?", re.I),
    re.compile(r"(?P<stem>.*?[^_. ])[_. ]?(?P<i>\d)_?(?P<j>\d)(?P<tail>)"),
]
_VECTOR = [
    re.compile(r"(?P<stem>.*?[^_. ])[_. :]?(?P<i>[xyz])(?P<tail>_\d+)?", re.I),
    re.compile(r"(?P<i>[xyz])[-_ ](?P<stem>.+)(?P<tail>)", re.I),
]
_AXISYMMETRIC = re.compile(r"(?P<stem>.*?[^_. ])[_. ]?(?P<i>[rz])(?P<tail>)", re.I)
_NUMBERED = re.compile(r"(?P<stem>.*?[^_. ])[_. :]?(?P<i>\d)(?P<tail>)")
_DISPLACEMENT = re.compile(r"(nodal_?|total_?)?(dis|disp|displ|displacements?)(_?vec(tor)?)?", re.I)
#: Tried next: Aria's and MOOSE's `mesh_displacements`, Goma's `DM`, Code_Aster's `DEPL`.
_MESH_DISPLACEMENT = re.compile(
    r"""(?ix) dm | \w*depl | (mesh|node|point|solid|struct(ure|ural)?|current|ale)? [_\ ]?
    (disp|displ|displacements?) (_?(np1|new|field))?"""
)
_VELOCITY = re.compile(
    r"(nodal_?|fluid_?)?(v|vel|velo|veloc|velocity|velocities)(_?vec(tor)?)?", re.I
)
#: Velocities whose components have letters of their own. The last is Fluent's.
_LETTERED = (("u", "v", "w"), ("U", "V", "W"), ("SV_U", "SV_V", "SV_W"))
#: The components of an array by its width, in VTK's order.
_SUFFIXES = {
    2: ["x", "y"],
    3: ["x", "y", "z"],
    6: ["xx", "yy", "zz", "xy", "yz", "xz"],
    9: [row + column for row in "xyz" for column in "xyz"],
}


@dataclass(frozen=True)
class Group:
    """The fields of a vector (x, y, z) or a tensor (nine, by rows). `None` stands for zero."""

    components: tuple[str | None, ...]

    @property
    def kind(self) -> str:
        return "vector" if len(self.components) == 3 else "tensor"

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for name in self.components if name))


def component_suffixes(count: int) -> list[str]:
    """Endings for the fields of an array, by which `find_groups` knows a vector or a tensor."""
    return _SUFFIXES.get(count, [str(n + 1) for n in range(count)])


def find_groups(fields: Iterable[str], dimension: int) -> dict[str, Group]:
    """Name each group by its stem, or `stem_vector` where a scalar already has that name."""
    names = list(fields)
    found: list[tuple[str, Group]] = []
    free = names
    for pattern in _TENSOR:
        for stem, parts in _by_stem(pattern, free).items():
            first = min(min(key) for key in parts)  # indices start at 0 or at 1
            parts = {(i - first, j - first): name for (i, j), name in parts.items()}
            if (0, 0) in parts and (1, 1) in parts and max(max(key) for key in parts) < 3:
                cells = [parts.get((i, j), parts.get((j, i))) for i in range(3) for j in range(3)]
                found.append((stem, Group(tuple(cells))))
                free = [name for name in free if name not in parts.values()]
    for pattern in _VECTOR:
        for stem, parts in _by_stem(pattern, free).items():
            lone_displacement = dimension == 1 and _DISPLACEMENT.fullmatch(stem)
            if (0,) in parts and ((1,) in parts or lone_displacement):
                found.append((stem, Group(tuple(parts.get((axis,)) for axis in range(3)))))
                free = [name for name in free if name not in parts.values()]
    for stem, parts in _by_stem(_AXISYMMETRIC, free).items():
        if dimension == 2 and len(parts) == 2:
            found.append((stem, Group((parts[0,], parts[2,], None))))
    for stem, parts in _by_stem(_NUMBERED, free).items():  # other stems may count species or phases
        is_motion = _DISPLACEMENT.fullmatch(stem) or (_VELOCITY.fullmatch(stem) and len(stem) > 1)
        if is_motion and max(dimension, 2) <= len(parts) <= 3:
            found.append((stem, Group((*(parts[key] for key in sorted(parts)), None)[:3])))
    for spelling in _LETTERED:
        if dimension > 1 and set(spelling[:dimension]) <= set(free):
            found.append(("velocity", Group(tuple(c if c in free else None for c in spelling))))
    groups: dict[str, Group] = {}
    for stem, group in found:
        groups[f"{stem}_{group.kind}" if stem in names or stem in groups else stem] = group
    return groups


def find_displacement(groups: dict[str, Group]) -> str | None:
    return _first_vector(groups, _DISPLACEMENT) or _first_vector(groups, _MESH_DISPLACEMENT)


def find_velocity(groups: dict[str, Group]) -> str | None:
    return _first_vector(groups, _VELOCITY)


def _first_vector(groups: dict[str, Group], spelling: re.Pattern[str]) -> str | None:
    vectors = (name for name, group in groups.items() if group.kind == "vector")
    return next(filter(spelling.fullmatch, vectors), None)


def _by_stem(pattern: re.Pattern[str], names: list[str]) -> dict[str, dict[tuple[int, ...], str]]:
    stems: dict[str, dict[tuple[int, ...], str]] = defaultdict(dict)
    for match in filter(None, map(pattern.fullmatch, names)):
        marks = [mark.lower() for axis in "ij" if (mark := match.groupdict().get(axis))]
        key = tuple(int(mark) if mark.isdigit() else _AXES[mark] for mark in marks)
        stems[match["stem"] + (match["tail"] or "")].setdefault(key, match.string)
    return stems
