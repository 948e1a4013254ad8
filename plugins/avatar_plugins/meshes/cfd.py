"""The results of flow solvers, through VTK's own readers."""

import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv

from avatar.plugin import AvatarError, listing
from avatar_plugins.meshes.contents import contents_of
from avatar_plugins.meshes.loading import load_at, times_of
from avatar_plugins.meshes.numbered import natural_order
from avatar_plugins.meshes.source import Source
from avatar_plugins.netcdf import NETCDF_LOCK, open_hdf5

_TIME_FOLDER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")


def openfoam(path: Path) -> Source:
    """The cells of every region, without the boundary patches, whose points are theirs too.

    A case that is both decomposed and reconstructed is read in the form that has more times.
    """
    case = (path if path.is_dir() else path.parent).absolute()
    collated = next(case.glob("processors[0-9]*"), None)
    if collated and len(_time_folders(case)) < len(_time_folders(collated)):
        raise AvatarError(f"{path} is in the collated format; run reconstructPar on it first")
    folders = sorted(case.glob("processor[0-9]*"), key=natural_order)
    if not folders or len(_time_folders(case)) >= len(_time_folders(folders[0])):
        folders = [case]
    elif missing := _missing_processors(case, folders):
        raise AvatarError(f"{path} is a decomposed case that is missing {listing(missing)}")
    readers = [_openfoam_reader(folder) for folder in folders]
    listed = [set(times_of(reader)) for reader in readers]
    times = sorted(set.intersection(*listed)) or [0.0]

    def load(time: float) -> list[tuple[str, pv.DataSet]]:
        outputs = (pv.wrap(load_at(reader, time)) for reader in readers)
        return [
            (name.partition("::")[0], grid)
            for output in outputs
            for name, grid in output.recursive_iterator("items", prepend_names=True)
        ]

    def contents() -> Iterator[list[str]]:
        by_time = {float(folder.name): folder for folder in _time_folders(folders[0])}
        for time in times:
            files = by_time[time].rglob("*") if time in by_time else ()
            yield [str(file.relative_to(by_time[time])) for file in files]

    read = [f for folder in folders for f in (folder / "constant", *_time_folders(folder))]
    files = sorted(file for folder in read for file in folder.rglob("*") if file.is_file())
    source = Source("OpenFOAM", times, [partial(load, t) for t in times], [path, *files], True)
    source.contents = contents
    if path.is_dir():
        source.name = path.resolve().name
    if unfinished := sorted(set.union(*listed) - set(times)):
        source.notes.append(f"not every processor wrote the times {listing(unfinished)}")
    other_form = case / "processor0" if folders == [case] else case
    if others := sorted(_times_in(other_form) - _times_in(folders[0]) - {0}):
        source.notes.append(
            f"the times {listing(others)} are left out, as it is only partly reconstructed"
        )
    return source


def vtkhdf(path: Path) -> Source:
    from vtkmodules.vtkIOHDF import vtkHDFReader

    reader = vtkHDFReader()
    reader.SetFileName(str(path.absolute()))
    times = times_of(reader) or [0.0]

    def load(step: int) -> Any:
        reader.SetStep(step)  # by number, since times may repeat
        return load_at(reader, None)

    return Source("VTKHDF", times, [partial(load, n) for n in range(len(times))], [path])


def fluent(path: Path) -> Source:
    """A case file with its data: `x.dat.h5`, or the numbered ones that a transient run saves."""
    stem = path.name[: -len(".cas.h5")]
    if not path.with_name(f"{stem}.cas.h5").is_file():
        stem = stem.rpartition("-")[0]
    if not (case := path.with_name(f"{stem}.cas.h5")).is_file():
        raise AvatarError(f"{path} holds no mesh, and no .cas.h5 file is named like it")
    spelling = re.compile(re.escape(stem) + r"(-[\d.e+]+)?\.dat\.h5")
    data = [
        file
        for file in sorted(path.parent.iterdir(), key=natural_order)
        if (match := spelling.fullmatch(file.name))
        and not (match[1] and file.with_name(file.name.replace(".dat.h5", ".cas.h5")).exists())
    ]
    stated = {_flow_time(file): file for file in data}
    if None in stated or len(stated) < len(data):
        stated = dict(enumerate(data))
    times = sorted(time for time in stated if time is not None)
    steps: list[Callable[[], Any]] = [partial(_load_fluent, case, stated[t]) for t in times]
    bare = [partial(_load_fluent, case, None)]
    source = Source("Fluent", times or [0.0], steps or [*bare], [case, *data], name=stem)
    source.contents = partial(contents_of, [[stated[time]] for time in times])
    return source


def _time_folders(case: Path) -> list[Path]:
    return [folder for folder in case.iterdir() if _TIME_FOLDER.fullmatch(folder.name)]


def _times_in(case: Path) -> set[float]:
    return {float(folder.name) for folder in _time_folders(case)} if case.is_dir() else set()


def _missing_processors(case: Path, folders: list[Path]) -> list[str]:
    """Those that the others' boundaries name, or that leave a gap."""
    ranks = {int(re.findall(r"\d+", folder.name)[0]) for folder in folders}
    boundaries = case.glob("processor[0-9]*/constant/polyMesh/boundary")
    named = (re.findall(rb"neighbProcNo\s+(\d+)", file.read_bytes()) for file in boundaries)
    last = max(ranks | {int(rank) for found in named for rank in found})
    return [f"processor{rank}" for rank in range(last + 1) if rank not in ranks]


def _openfoam_reader(case: Path) -> Any:
    from vtkmodules.vtkIOGeometry import vtkOpenFOAMReader

    reader = vtkOpenFOAMReader()
    reader.SetFileName(str(case / "case.foam"))  # only its folder matters
    reader.CreateCellToPointOff()
    reader.SkipZeroTimeOff()
    times_of(reader)  # which lists the patches
    for index in range(reader.GetNumberOfPatchArrays()):
        name = reader.GetPatchArrayName(index)
        reader.SetPatchArrayStatus(name, name.endswith("internalMesh"))
    return reader


def _flow_time(data: Path) -> float | None:
    with NETCDF_LOCK, open_hdf5(data) as file:
        settings = file.get("settings/Data Variables")
        text = b"" if settings is None else b"".join(np.ravel(settings[()]))
    stated = re.search(rb"\(flow-time\s+([-+.\de]+)\)", text)
    return float(stated[1]) if stated else None


def _load_fluent(case: Path, data: Path | None) -> Any:
    from vtkmodules.vtkIOFLUENTCFF import vtkFLUENTCFFReader

    with tempfile.TemporaryDirectory() as folder:  # the reader pairs files by name alone
        Path(folder, "step.cas.h5").symlink_to(case.absolute())
        if data:
            Path(folder, "step.dat.h5").symlink_to(data.absolute())
        reader = vtkFLUENTCFFReader()
        reader.SetFileName(str(Path(folder, "step.cas.h5")))
        zones = pv.wrap(load_at(reader, None))
    for zone in zones:  # each holds every node of the case
        zone.point_data["GlobalNodeId"] = np.arange(1, zone.n_points + 1)
    return zones
