"""What meshio drops from the formats that it reads for us: ids, and all parts but one."""

import gzip
import re
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Numbering

#: By format, what meshio would pass over in silence, and how to say so.
_UNSUPPORTED = {
    "nastran": (rb"(?ims)^BEGIN BULK.*^(INCLUDE|BEGIN)\b", "an INCLUDE or a second BEGIN"),
    "su2": (rb"(?ms)^NPOIN.*^NPOIN", "several zones"),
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
_FLAC3D_HEADER = 12  # bytes before the nodes of a binary file


def restore_ids(format: str, path: Path, mesh: Any) -> None:
    """Give a mesh that meshio has read the ids of its file, or refuse the file."""
    if format not in (*_UNSUPPORTED, *_NODE_LISTS, "flac3d"):
        return  # its nodes go by their order
    content = (path.with_suffix(".node") if format == "tetgen" else path).read_bytes()
    if path.suffix == ".gz":
        content = gzip.decompress(content)
    if format in _UNSUPPORTED and re.search(_UNSUPPORTED[format][0], content):
        raise AvatarError(f"{path} has {_UNSUPPORTED[format][1]}, which is not supported")
    count = len(mesh.points)
    if format == "nastran":
        if np.any(mesh.point_data.pop("nastran:ref", 0)):
            raise AvatarError(f"{path} has nodes in local coordinates, which is not supported")
        ids = mesh.points_id
        mesh.cell_data["GlobalElementId"] = mesh.cells_id
    elif format == "su2":
        ids = np.arange(count)
    elif format == "flac3d":
        ids = _flac3d_ids(content, count)
    else:
        start = re.split(_NODE_LISTS[format], content, maxsplit=1)[1]
        listed = np.array(re.findall(rb"(?m)^\s*(\d+)\s", start), np.int64)
        ids = listed[:count]
        if format == "avsucd":  # the elements follow
            ends = np.cumsum([len(block) for block in mesh.cells])
            mesh.cell_data["GlobalElementId"] = np.split(listed[count:], ends)[:-1]
    mesh.point_data["GlobalNodeId"] = ids
    if format == "mdpa":  # meshio takes a node's number for its place in the list
        numbering = Numbering(count, ids)
        for block in mesh.cells:
            block.data = numbering.find(block.data + 1)


def _flac3d_ids(content: bytes, count: int) -> np.ndarray:
    if b"\0" in content[:8]:
        node = np.dtype([("id", "<u4"), ("place", "<f8", 3)])
        return np.frombuffer(content, node, count, _FLAC3D_HEADER)["id"].astype(np.int64)
    return np.array(re.findall(rb"(?m)^\s*G\s+(\d+)", content), np.int64)
