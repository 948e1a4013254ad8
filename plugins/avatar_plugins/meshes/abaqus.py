"""Abaqus decks. meshio drops their numbers, and all but the last list of nodes."""

import re
from collections.abc import Iterator
from pathlib import Path

import meshio
import numpy as np
import pyvista as pv
from meshio._common import num_nodes_per_cell
from meshio.abaqus._abaqus import abaqus_to_meshio_type

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Numbering, are_distinct
from avatar.plugin.vtk import name_parts
from avatar_plugins.meshes.loading import present
from avatar_plugins.meshes.source import Source

#: These make or move nodes or elements by rules that only Abaqus carries out.
_GENERATORS = ("NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "SYSTEM", "INSTANCE")
_DEEPEST_INCLUDE = 16


def abaqus(path: Path) -> Source:
    """A deck with one set of node numbers: flat, or one part that is used once, where it lies."""
    files = [path]
    nodes: list[list[str]] = []
    blocks = []
    instances = 0
    for keyword, options, rows in _cards(_expanded(path, files, 0)):
        instances += keyword == "INSTANCE"
        if instances > 1 or (keyword in _GENERATORS and rows) or "INPUT" in options:
            raise AvatarError(
                f"{path}: this use of *{keyword} is not supported; "
                "write the deck without parts and assemblies"
            )
        if keyword == "NODE":
            nodes += [[*row, "0", "0"][:4] for row in rows]
        elif keyword == "ELEMENT":
            if (kind := abaqus_to_meshio_type.get(options.get("TYPE", "").upper())) is None:
                raise AvatarError(f"{path}: elements of type {options.get('TYPE')} are unknown")
            numbers = np.array([word for row in rows for word in row], np.int64)
            table = numbers.reshape(-1, 1 + num_nodes_per_cell[kind])
            blocks.append((options.get("ELSET", options["TYPE"]), kind, table))
    if not nodes or not blocks:
        raise AvatarError(f"{path} is not a valid Abaqus deck: it lacks nodes or elements")
    table = np.array(nodes, float)
    ids = table[:, 0].astype(np.int64)
    if not are_distinct(ids):
        raise AvatarError(f"{path} uses node numbers twice; write it without parts and assemblies")
    numbering = Numbering(len(ids), ids)
    cells = [(kind, numbering.find(rows[:, 1:])) for _, kind, rows in blocks]
    grid = pv.from_meshio(meshio.Mesh(table[:, 1:], cells))
    grid.point_data["GlobalNodeId"] = ids
    grid.cell_data["GlobalElementId"] = np.concatenate([rows[:, 0] for _, _, rows in blocks])
    parts = np.repeat(np.arange(len(blocks)), [len(rows) for _, _, rows in blocks])
    name_parts(grid, parts, [name for name, _, _ in blocks])
    return Source("Abaqus", [0.0], [lambda: grid], files)


def _expanded(path: Path, files: list[Path], depth: int) -> str:
    """The text without comments, and with the files that it includes, which `files` gains."""
    if depth > _DEEPEST_INCLUDE:
        raise AvatarError(f"{path} includes itself")

    def included(match: re.Match[str]) -> str:
        files.extend(present(path, [files[0].parent / match[1].strip().strip('"')]))
        return _expanded(files[-1], files, depth + 1)

    text = re.sub(r"(?m)^\*\*.*", "", path.read_text("utf-8-sig", "replace"))
    return re.sub(r"(?im)^\*include\s*,\s*input\s*=(.*)", included, text)


def _cards(text: str) -> Iterator[tuple[str, dict[str, str], list[list[str]]]]:
    """Each keyword with its options and its rows of data."""
    for card in re.split(r"(?m)^\*", text)[1:]:
        head, *lines = card.splitlines() or [""]
        keyword, *settings = head.split(",")
        pairs = (setting.partition("=") for setting in settings)
        options = {key.strip().upper(): value.strip() for key, _, value in pairs}
        rows = [line.strip().rstrip(",").split(",") for line in lines if line.strip()]
        yield keyword.strip().upper(), options, [[w.strip() or "0" for w in row] for row in rows]
