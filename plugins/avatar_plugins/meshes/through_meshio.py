"""Reading with meshio, which on a bad file may print, exit, or wait for ever for the rest."""

import io
import re
import tempfile
import threading
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError, blaming
from avatar.plugin.meshes import offsets_of
from avatar_plugins.meshes.meshio_ids import restore_ids, shows_cut

_NOT_FOR_MESHIO = {"exodus", "svg"}
#: The readers that keep asking for more at the end of a file, and whether they read text.
_INSISTENT = {"ansys": False, "mdpa": False, "ply": False, "off": True, "tecplot": True}
_STREAMS = threading.Lock()  # they are redirected process-wide


def meshio_formats(path: Path) -> list[str]:
    from meshio import extension_to_filetypes

    endings = {path.suffix.lower(), "".join(path.suffixes[-2:]).lower()}
    formats = (name for ending in endings for name in extension_to_filetypes.get(ending, ()))
    return [name for name in formats if name not in _NOT_FOR_MESHIO]


def load_meshio(path: Path, with_ids: bool = True) -> Any:
    import pyvista as pv

    with blaming(path):
        if with_ids and (zones := _su2_zones(path)):
            return pv.MultiBlock(zones)
        name, mesh = _read(path)
        if shows_cut(name, path, mesh):
            raise EOFError("it is truncated")
        if with_ids:
            restore_ids(name, path, mesh)
        grid = pv.from_meshio(mesh)
        if "GlobalNodeId" in mesh.point_data:  # which PyVista has made floats
            grid.point_data["GlobalNodeId"] = mesh.point_data["GlobalNodeId"]
        return grid


def grid_of(points: np.ndarray, cells: Sequence[tuple[str, np.ndarray]]) -> Any:
    """As `pyvista.from_meshio`, and several times as fast. Each kind of cell has meshio's name."""
    import pyvista as pv
    from meshio._vtk_common import meshio_to_vtk_type
    from vtkmodules.util.numpy_support import numpy_to_vtk

    grid = pv.UnstructuredGrid()
    grid.points = np.pad(np.asarray(points, float), ((0, 0), (0, 3 - points.shape[1])))
    if cells:
        counts = [len(rows) for _, rows in cells]
        types = np.array([meshio_to_vtk_type[kind] for kind, _ in cells], np.uint8)
        offsets = offsets_of(np.repeat([rows.shape[1] for _, rows in cells], counts))
        nodes = np.concatenate([rows.ravel() for _, rows in cells], dtype=np.int64)
        lists = pv.CellArray.from_arrays(offsets, nodes, deep=True)
        grid.SetCells(numpy_to_vtk(np.repeat(types, counts), deep=True), lists)
    return grid


def _su2_zones(path: Path) -> dict[str, Any]:
    """Empty unless the file has several, which meshio would mix up."""
    content = path.read_bytes() if path.suffix.lower() == ".su2" else b""
    head, *zones = re.split(rb"(?m)^(?=NDIME)", content)
    if (stated := re.search(rb"NZONE\s*=\s*(\d+)", head)) and int(stated[1]) > len(zones):
        raise EOFError("it is truncated")
    grids = {}
    for number, zone in enumerate(zones if len(zones) > 1 else (), 1):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, path.name)).write_bytes(zone)
            grids[f"zone {number}"] = load_meshio(file, with_ids=False)
    return grids


def _read(path: Path) -> tuple[str, Any]:
    """The first format that the file turns out to be in, and its mesh."""
    import meshio

    formats = meshio_formats(path)
    with _STREAMS, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        for name in formats:
            with suppress(SystemExit, meshio.ReadError), io.BufferedReader(_Finite(path)) as file:
                _check_complete(path, name)
                if name not in _INSISTENT:
                    return name, meshio.read(path, name)
                stream = io.TextIOWrapper(file, errors="replace") if _INSISTENT[name] else file
                return name, meshio.read(stream, name)
    raise AvatarError(f"{path} is not a valid {' or '.join(formats) or 'mesh'} file")


class _Finite(io.FileIO):
    """A file that raises once it has been read past its end many times."""

    _patience = 100

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer) or 0
        if not count:
            self._patience -= 1
        if self._patience < 0:
            raise EOFError("it is truncated")
        return count


def _check_complete(path: Path, name: str) -> None:
    """For the two readers that would hang in other ways."""
    if name == "wkt" and (data := path.read_bytes()).count(b"(") != data.count(b")"):
        raise EOFError("it is truncated")
    for suffix in (".node", ".ele") if name == "tetgen" else ():
        with path.with_suffix(suffix).open("rb") as file:
            if not any(line.partition(b"#")[0].strip() for line in file):
                raise EOFError(f"its {suffix} file is empty")
