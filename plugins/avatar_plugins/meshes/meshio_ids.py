"""What meshio passes over in the formats that it reads for us: ids, parts and signs of a cut."""

import gzip
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Numbering

#: By format, what meshio would pass over in silence, and how to say so.
_UNSUPPORTED = {
    "permas": (rb"(?ims)^\s*\$COOR.*^\s*\$COOR", "several lists of nodes"),
    "mdpa": (rb"(?ms)^\s*Begin Nodes.*^\s*Begin Nodes", "several lists of nodes"),
}
#: By format, where the list of nodes starts. Each of its lines begins with a node's number.
_NODE_LISTS = {
    "avsucd": rb"(?m)^\s*\d.*\n",
    "permas": rb"(?im)^\s*\$COOR.*\n",
    "mdpa": rb"(?m)^\s*Begin Nodes.*\n",
    "tetgen": rb"(?m)^\s*\d.*\n",
}
#: By format, what opens a section, and what must close it.
_BRACKETS = {
    "stl": (rb"\A\s*solid.*\n\s*facet", rb"endsolid"),
    "permas": (rb"(?i)\$ENTER", rb"(?i)\$EXIT"),
    "mdpa": (rb"(?m)^\s*Begin ", rb"(?m)^\s*End "),
}
#: The head of a zone of nodes, cells or faces in a Fluent mesh. Zone 0 states their total.
_ANSYS_ZONE = re.compile(rb"\((?:[23]0)?(1[023]) *\( *([\da-f]+) +([\da-f]+) +([\da-f]+)[ )]")
_FLAC3D_HEADER = 12  # bytes before the nodes of a binary file


def shows_cut(format: str, path: Path, mesh: Any) -> bool:
    """Whether a file that meshio has read announces more than it holds."""
    cells = sum(map(len, mesh.cells))
    if format in ("ansys", "flac3d", "mdpa", "medit", "permas", "su2") and not cells:
        return True  # none of these is a format for bare points
    if format in _BRACKETS:
        content = _content(path)
        opened, closed = (len(re.findall(mark, content)) for mark in _BRACKETS[format])
        return opened > closed
    if format == "su2":
        counts = re.findall(rb"(?m)^(NELEM|MARKER_ELEMS|NMARK)\s*=\s*(\d+)", _content(path))
        markers = sum(int(count) for key, count in counts if key == b"NMARK")
        lists = [int(count) for key, count in counts if key != b"NMARK"]
        return len(lists) <= markers or sum(lists) > cells
    lacking: Counter[bytes] = Counter()
    for kind, zone, first, last in _ANSYS_ZONE.findall(_content(path)) if format == "ansys" else ():
        count = int(last, 16) - int(first, 16) + 1
        lacking[kind] += -count if int(zone, 16) else count
    return any(count > 0 for count in lacking.values())


def restore_ids(format: str, path: Path, mesh: Any) -> None:
    """Give a mesh that meshio has read the ids of its file, or refuse the file."""
    if format not in (*_UNSUPPORTED, *_NODE_LISTS, "flac3d", "su2"):
        return  # its nodes go by their order
    content = _content(path.with_suffix(".node") if format == "tetgen" else path)
    if format in _UNSUPPORTED and re.search(_UNSUPPORTED[format][0], content):
        raise AvatarError(f"{path} has {_UNSUPPORTED[format][1]}, which is not supported")
    count = len(mesh.points)
    if format == "su2":
        ids = np.arange(count)
    elif format == "flac3d":
        ids = _flac3d_ids(content, count)
        mesh.cell_data["GlobalElementId"] = mesh.cell_data.pop("cell_ids")
    else:
        start = re.split(_NODE_LISTS[format], content, maxsplit=1)[1]
        listed = np.array(re.findall(rb"(?m)^\s*(\d+)\s", start), np.int64)
        ids = listed[:count]
        if format in ("avsucd", "mdpa"):  # the elements follow
            ends = np.cumsum([len(block) for block in mesh.cells])
            mesh.cell_data["GlobalElementId"] = np.split(listed[count:], ends)[:-1]
    mesh.point_data["GlobalNodeId"] = ids
    if format == "mdpa":  # meshio takes a node's number for its place in the list
        numbering = Numbering(count, ids)
        for block in mesh.cells:
            block.data = numbering.find(block.data + 1)


def _content(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def _flac3d_ids(content: bytes, count: int) -> np.ndarray:
    if b"\0" in content[:8]:
        node = np.dtype([("id", "<u4"), ("place", "<f8", 3)])
        return np.frombuffer(content, node, count, _FLAC3D_HEADER)["id"].astype(np.int64)
    return np.array(re.findall(rb"(?m)^\s*G\s+(\d+)", content), np.int64)
