"""Which files make up a mesh series, and how each step is loaded."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from avatar.plugin import AvatarError
from avatar_plugins.meshes.loading import COLLECTIONS, VTK_SUFFIXES, load, load_parts
from avatar_plugins.meshes.through_meshio import meshio_formats

_SERIES = (".pvd", ".series")
_XDMF = (".xdmf", ".xmf")


@dataclass(frozen=True)
class Source:
    """`steps` holds, per step, the function that loads it as a PyVista object."""

    format: str
    times: list[float]
    steps: list[Callable[[], Any]]
    files: list[Path]


def is_mesh(path: Path) -> bool:
    return path.suffix.lower() in (*_SERIES, *_XDMF, *VTK_SUFFIXES) or bool(meshio_formats(path))


def find_source(path: Path) -> Source:
    suffix = path.suffix.lower()
    if suffix in _XDMF:
        from avatar_plugins.meshes.xdmf import Xdmf

        xdmf = Xdmf(path)
        steps: list[Callable[[], Any]] = [partial(xdmf.load, time) for time in xdmf.times]
        return Source("XDMF", xdmf.times, steps, [path, *_present(path, xdmf.files)])
    if suffix not in _SERIES:
        files = [path, *_pieces(path)]
        return Source(suffix[1:].upper(), [0.0], [partial(load, path.absolute())], files)
    listed, folder = _listed_steps(path), path.absolute().parent
    parts = [[folder / name.replace("\\", "/") for name in names] for _, names in listed]
    members = _present(path, [member for step in parts for member in step])
    files = [path, *members, *(piece for member in members for piece in _pieces(member))]
    times, steps = [time for time, _ in listed], [partial(load_parts, step) for step in parts]
    return Source("PVD" if suffix == ".pvd" else "file series", times, steps, files)


def _listed_steps(path: Path) -> list[tuple[float, list[str]]]:
    """Each step's time and the names of its parts."""
    if path.suffix.lower() == ".series":
        entries = json.loads(path.read_bytes())["files"]
        return [(float(entry.get("time", n)), [entry["name"]]) for n, entry in enumerate(entries)]
    parts: dict[float, list[str]] = defaultdict(list)
    for entry in ElementTree.parse(path).iter("DataSet"):
        parts[float(entry.get("timestep") or 0)].append(entry.attrib["file"])
    # A restart may list a file again.
    return [(time, list(dict.fromkeys(parts[time]))) for time in sorted(parts)]


def _pieces(path: Path) -> list[Path]:
    """The files that a parallel or multi-block file names. VTK passes over one that is missing."""
    if path.suffix.lower() not in COLLECTIONS:
        return []
    names = (entry.get("Source") or entry.get("file") for entry in ElementTree.parse(path).iter())
    return _present(path, [path.parent / name for name in names if name])


def _present(path: Path, files: list[Path]) -> list[Path]:
    for file in files:
        if not file.is_file():
            raise AvatarError(f"{path} lists {file}, which is missing")
    return files
