"""One file as a PyVista object."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from avatar.plugin import blaming
from avatar_plugins.meshes.through_meshio import load_meshio

COLLECTIONS = (".vtm", ".pvtu", ".pvtp", ".pvtr", ".pvts")
VTK_SUFFIXES = (".vtk", ".vtu", ".vtp", ".vtr", ".vts", *COLLECTIONS)
_MESSAGES = threading.RLock()  # they are caught process-wide


def load(path: Path) -> Any:
    with blaming(path):
        return _load_vtk(path) if path.suffix.lower() in VTK_SUFFIXES else load_meshio(path)


def load_parts(paths: list[Path]) -> Any:
    import pyvista as pv

    return pv.MultiBlock([load(path) for path in paths])


@contextmanager
def raising_vtk_errors() -> Iterator[None]:
    """VTK prints its errors, some as mere warnings, and carries on."""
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
    from vtkmodules.vtkIOLegacy import vtkDataSetReader
    from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

    if path.suffix.lower() == ".vtk":
        reader = vtkDataSetReader()
        for kind in ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "Fields"):
            getattr(reader, f"ReadAll{kind}On")()
    else:
        reader = vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    with raising_vtk_errors():
        reader.Update()
    return pv.wrap(reader.GetOutputDataObject(0))
