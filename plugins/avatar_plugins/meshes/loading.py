"""One file as a PyVista object. Both libraries print their errors, and meshio then exits."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from avatar.errors import AvatarError, blaming

VTK_SUFFIXES = (
    *(".vtk", ".vtu", ".vtp", ".vtr", ".vts", ".vtm"),
    *(".pvtu", ".pvtp", ".pvtr", ".pvts", ".stl", ".ply", ".obj"),
)
_NOT_FOR_MESHIO = {"exodus", "svg"}
_MESSAGES = threading.RLock()  # they are caught process-wide


def meshio_formats(path: Path) -> list[str]:
    from meshio import extension_to_filetypes

    endings = {path.suffix.lower(), "".join(path.suffixes[-2:]).lower()}
    formats = (name for ending in endings for name in extension_to_filetypes.get(ending, ()))
    return [name for name in formats if name not in _NOT_FOR_MESHIO]


def load(path: Path) -> Any:
    with blaming(path):
        return _load_vtk(path) if path.suffix.lower() in VTK_SUFFIXES else _load_meshio(path)


def load_parts(paths: list[Path]) -> Any:
    import pyvista as pv

    return pv.MultiBlock([load(path) for path in paths])


@contextmanager
def raising_vtk_errors() -> Iterator[None]:
    import pyvista as pv

    with (
        _MESSAGES,
        pv.vtk_verbosity("off"),
        pv.VtkErrorCatcher(send_to_logging=False) as catcher,
    ):
        yield
    for event in catcher.events:
        if event.kind == "ERROR" or "error" in event.alert.lower():
            raise ValueError(" ".join(event.alert.split()))


def _load_vtk(path: Path) -> Any:
    import pyvista as pv

    with raising_vtk_errors():
        return pv.get_reader(path, force_ext=path.suffix.lower()).read()


def _load_meshio(path: Path) -> Any:
    import meshio
    import pyvista as pv

    formats = meshio_formats(path)
    with _MESSAGES, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        for name in formats:
            with suppress(SystemExit):
                return pv.from_meshio(meshio.read(path, name))
    raise AvatarError(f"{path} is not a valid {' or '.join(formats) or 'mesh'} file")
