"""Reading with meshio, which on a bad file may print, exit, or wait for ever for the rest."""

import io
import threading
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from avatar.plugin import AvatarError, blaming
from avatar_plugins.meshes.meshio_ids import restore_ids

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
    with blaming(path):
        name, mesh = _read(path)
        if with_ids:
            restore_ids(name, path, mesh)
        return to_grid(mesh)


def to_grid(mesh: Any) -> Any:
    """A meshio mesh as a PyVista one, which would have floats for its ids."""
    import pyvista as pv

    grid = pv.from_meshio(mesh)
    if "GlobalNodeId" in mesh.point_data:
        grid.point_data["GlobalNodeId"] = mesh.point_data["GlobalNodeId"]
    return grid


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
