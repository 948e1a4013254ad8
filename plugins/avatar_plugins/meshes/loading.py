"""One of VTK's own files as a VTK object, and what every use of a VTK reader needs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from avatar.plugin import AvatarError, blaming
from avatar_plugins.meshes.legacy import legacy_arrays

COLLECTIONS = (".vtm", ".pvtu", ".pvtp", ".pvtr", ".pvts", ".pvti")
VTK_SUFFIXES = (".vtk", ".vtu", ".vtp", ".vtr", ".vts", ".vti", *COLLECTIONS)
_TAIL_BYTES = 256  # room for the closing tag and any blank lines after it
_MESSAGES = threading.RLock()  # they are caught process-wide


def load(path: Path) -> Any:
    """The pieces of an unstructured file stay apart, so that it is known where they meet."""
    if path.suffix.lower() in (".pvtu", ".pvtp"):
        return [load_whole(piece) for piece in pieces_of(path)]
    return load_whole(path)


def load_whole(path: Path) -> Any:
    with blaming(path):
        if path.suffix.lower() == ".vtk":
            legacy_arrays(path)  # which refuses one that is cut
        with raising_vtk_errors():
            reader = _reader(path)
            reader.Update()
        return reader.GetOutputDataObject(0)


def is_unfinished(member: Path, first: Path) -> bool:
    """Of a file of a series. Some solvers never write a closing tag, so the first must have one."""
    return _breaks_off(member) and not _breaks_off(first)


def _breaks_off(path: Path) -> bool:
    """Whether one of VTK's own files shows, without being loaded, that its end is missing."""
    if path.suffix.lower() == ".vtk":
        try:
            legacy_arrays(path)
        except AvatarError:
            return True
    elif path.suffix.lower() in VTK_SUFFIXES:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            return b"</VTKFile>" not in file.read()
    return False


def stated_time(path: Path) -> float | None:
    """The `TimeValue` of an XML file."""
    if path.suffix.lower() not in VTK_SUFFIXES[1:]:
        return None
    with blaming(path):
        return next(iter(times_of(_reader(path))), None)


def times_of(reader: Any) -> list[float]:
    """Empty for data without time."""
    from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

    with raising_vtk_errors():
        reader.UpdateInformation()
    return list(reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or ())


def load_at(reader: Any, time: float | None) -> Any:
    """A reader's output, as a deep copy, since readers reuse it for the next time."""
    with raising_vtk_errors():
        if time is None:
            reader.Update()
        else:
            reader.UpdateTimeStep(time)
    output = reader.GetOutputDataObject(0)
    copy = output.NewInstance()
    copy.DeepCopy(output)
    return copy


def pieces_of(path: Path) -> list[Path]:
    """The files that a parallel or multi-block file names. VTK passes over one that is missing."""
    if path.suffix.lower() not in COLLECTIONS:
        return []
    names = (entry.get("Source") or entry.get("file") for entry in ElementTree.parse(path).iter())
    return present(path, [path.parent / name for name in names if name])


def present(path: Path, files: list[Path]) -> list[Path]:
    """The files that `path` lists, all of which must be there."""
    for file in files:
        if not file.is_file():
            raise AvatarError(f"{path} lists {file}, which is missing")
    return files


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


def _reader(path: Path) -> Any:
    from vtkmodules import vtkIOXML
    from vtkmodules.vtkIOLegacy import vtkDataSetReader

    if path.suffix.lower() == ".vtk":
        reader = vtkDataSetReader()
        for kind in ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "Fields"):
            getattr(reader, f"ReadAll{kind}On")()
    else:
        reader = vtkIOXML.vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    return reader
