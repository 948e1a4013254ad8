"""Which column of a CSV of labels holds what."""

import re
from dataclasses import dataclass
from typing import Self

from avatar.data import Geometry

# What each column may be called, best first, without case, spaces or punctuation.
_HEADINGS = {
    "step": ("step", "timestep", "stepnumber", "steps", "frame", "image"),
    "time": ("time", "timevalue"),
    "node": (
        *("node", "nodeid", "globalnodeid", "nodenumber", "nodenum", "nodes", "nid"),
        *("pedigreenodeid", "site", "pixel", "voxel"),
    ),
    "element": (
        *("element", "elementid", "globalelementid", "elementnumber", "elements", "elem"),
        *("elemid", "eid", "pedigreeelementid"),
    ),
    "id": ("row", "id", "ids", "globalids"),
    "level": ("saliency", "salience", "saliencylevel", "level", "label", "class"),
    "x": ("x", "column", "col"),
    "y": ("y", "row"),
    "z": ("z", "slice"),
    # ParaView's own. Its indices count from 0, within each block.
    "point index": ("vtkoriginalpointids", "pointid"),
    "cell index": ("vtkoriginalcellids", "cellid"),
    "point x": ("points0",),
    "point y": ("points1",),
    "point z": ("points2",),
}
_PARAVIEW = re.compile(r"Points[:_]\d|vtk[A-Z].*|Pedigree\w+Id|Block Name|Point ID|Cell (ID|Type)")


@dataclass(frozen=True)
class Roles:
    """The index of the column in each role that the file fills."""

    columns: dict[str, int]
    is_from_paraview: bool

    @classmethod
    def of(cls, names: list[str], geometry: Geometry) -> Self:
        # A unit in brackets is no part of the name.
        plain = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:80]).lower() for name in names]
        columns = {}
        for role, headings in _HEADINGS.items():
            if heading := next((heading for heading in headings if heading in plain), None):
                columns[role] = plain.index(heading)
        if names == [""]:
            columns["id"] = 0
        if not geometry.block_sizes:
            columns.pop("element", None)
        is_from_paraview = any(map(_PARAVIEW.fullmatch, names))
        if "id" in columns:
            lists_cells = is_from_paraview and ("cell index" in columns or "Cell Type" in names)
            if lists_cells:
                columns.setdefault("element", columns["id"])
            elif "element" not in columns:
                columns.setdefault("node", columns["id"])
        return cls(columns, is_from_paraview)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> int:
        return self.columns[role]

    @property
    def points(self) -> list[int]:
        """The columns of ParaView's x, y and z, if it has all three."""
        roles = ["point x", "point y", "point z"]
        return [self[role] for role in roles] if all(role in self for role in roles) else []

    def axes(self, geometry: Geometry) -> list[int]:
        """The columns that place a pixel or voxel, if the file goes by those and not by ids."""
        roles = "xyz"[: len(geometry.shape)]
        return [self[role] for role in roles] if all(role in self for role in roles) else []

    def names_sites(self, geometry: Geometry) -> bool:
        return bool("node" in self or "point index" in self or self.points or self.axes(geometry))

    @property
    def names_elements(self) -> bool:
        return "element" in self or "cell index" in self
