"""One of VTK's own files as a VTK object, and what every use of a VTK reader needs."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from avatar.plugin import AvatarError, blaming

COLLECTIONS = (".vtm", ".pvtu", ".pvtp", ".pvtr", ".pvts", ".pvti")
VTK_SUFFIXES = (".vtk", ".vtu", ".vtp", ".vtr", ".vts", ".vti", *COLLECTIONS)
_END_MARK = "avatar_end_mark"
_LONGEST_HEAD = 1024  # the format allows a title of 256 characters
_MESSAGES = threading.RLock()  # they are caught process-wide


def load(path: Path) -> Any:
    """The pieces of an unstructured file stay apart, so that it is known where they meet."""
    if path.suffix.lower() in (".pvtu", ".pvtp"):
        return [load_whole(piece) for piece in pieces_of(path)]
    return load_whole(path)


def load_whole(path: Path) -> Any:
    with blaming(path):
        if path.suffix.lower() == ".vtk":
            with path.open("rb") as file:
                head = [file.readline(_LONGEST_HEAD) for _ in range(3)]
            if head[2].strip().upper() == b"ASCII":
                return _load_legacy_text(path, is_vtks=head[1].strip() == b"vtk output")
        return _read(path)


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


def _read(path: Path) -> Any:
    with raising_vtk_errors():
        reader = _reader(path)
        reader.Update()
    return reader.GetOutputDataObject(0)


def _load_legacy_text(path: Path, is_vtks: bool) -> Any:
    """The format has no end mark, and VTK gives zeros for what is cut off, without a word.

    So it reads a copy with one more array at the end, which it finds only if all else was there.
    """
    with tempfile.TemporaryDirectory() as folder:
        marked = Path(shutil.copyfile(path, Path(folder, "marked.vtk")))
        with marked.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            may_be_whole = file.read().isspace() or not is_vtks  # VTK ends its last line
            file.write(f"\n\nFIELD FieldData 1\n{_END_MARK} 1 1 int\n1\n".encode())
        try:
            grid = _read(marked)
        except ValueError:
            grid = None
    if grid is None:
        _read(path)  # VTK may have more to say, and about the right file
    elif may_be_whole:
        for data in (grid.GetPointData(), grid.GetCellData(), grid.GetFieldData()):
            if data.HasArray(_END_MARK):
                data.RemoveArray(_END_MARK)
                return grid
    raise AvatarError(f"{path} is truncated or damaged: it has fewer values than it announces")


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
