"""Which format a mesh is in, which files make it up, and how each step is loaded."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from avatar.plugin import AvatarError, blaming, listing
from avatar_plugins.meshes import numbered
from avatar_plugins.meshes.contents import contents_of
from avatar_plugins.meshes.loading import (
    VTK_SUFFIXES,
    is_unfinished,
    load,
    load_whole,
    pieces_of,
    present,
    stated_time,
)
from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.through_meshio import load_meshio, meshio_formats
from avatar_plugins.meshes.vtu import VtuLoader
from avatar_plugins.netcdf import HDF5_SIGNATURE, NETCDF_LOCK, open_hdf5, signature

_LISTS = (".pvd", ".series")
#: By the end of a file's name, the module and the function that read it. They load heavy libraries.
_READERS = {
    (".foam", ".openfoam"): ("cfd", "openfoam"),
    (".case", ".encas"): ("ensight", "ensight"),
    (".cgns",): ("cgns", "cgns"),
    (".vtkhdf",): ("cfd", "vtkhdf"),
    (".cas.h5", ".dat.h5"): ("cfd", "fluent"),
    (".xdmf", ".xmf", ".xmf2", ".xmf3", ".xdmf2", ".xdmf3"): ("xdmf", "xdmf"),
    (".msh",): ("gmsh", "gmsh"),
    (".dat", ".tec"): ("tecplot", "tecplot"),
    (".med", ".rmed"): ("med", "med"),
    (".inp",): ("abaqus", "abaqus"),
    (".bdf", ".nas", ".fem"): ("nastran", "nastran"),
}


def is_mesh(path: Path) -> bool:
    if path.is_dir():
        return has_own_reader(path) or bool(numbered.series_in(path))
    is_vtk = path.suffix.lower() in (*_LISTS, *VTK_SUFFIXES)
    return is_vtk or has_own_reader(path) or bool(meshio_formats(path))


def has_own_reader(path: Path) -> bool:
    """Whether this is one of the formats above, though it may look like plain HDF5 or a folder."""
    return _reader_of(path) is not None


def find_source(path: Path) -> Source:
    if path.is_dir() and not has_own_reader(path):
        families = numbered.series_in(path)
        if len(families) > 1:
            firsts = listing(family[0].name for family in families)
            raise AvatarError(f"{path} holds several series; name a file of one: {firsts}")
        return _numbered_source(families[0], path)
    family = numbered.family_of(path)
    if family and _are_steps(family):
        source = _numbered_source(family, path)
        source.former_step = family.index(path)
        source.notes.append(
            f"opened with the files numbered like it, as {len(source.steps)} steps; "
            "to open one alone, give it a name without a number"
        )
        return source
    return _single_source(path)


def former_source(path: Path) -> Source:
    """The steps as version 0.1 loaded them, which was through meshio unless they were VTK's."""
    if _reader_of(path) == ("xdmf", "xdmf"):
        from avatar_plugins.meshes.xdmf import xdmf

        return xdmf(path, with_functions=False)

    def load_file(file: Path) -> Any:
        return load_whole(file) if file.suffix.lower() in VTK_SUFFIXES else load_meshio(file, False)

    if path.suffix.lower() in _LISTS:
        return _listed_source(path, load_file)
    return Source("", [0.0], [partial(load_file, path)], [path])


def _reader_of(path: Path) -> tuple[str, str] | None:
    if path.is_dir():
        return ("cfd", "openfoam") if (path / "system" / "controlDict").is_file() else None
    name = path.name.lower()
    if name.endswith((".hdf", ".h5", ".hdf5", ".cgns")) and signature(path) == HDF5_SIGNATURE:
        with blaming(path), NETCDF_LOCK, open_hdf5(path) as file:
            if "VTKHDF" in file:
                return "cfd", "vtkhdf"
            if "CGNSLibraryVersion" in file:
                return "cgns", "cgns"
            if "meshes/1" not in file and "results/1" not in file:  # not Fluent's
                return None
    return next((reader for endings, reader in _READERS.items() if name.endswith(endings)), None)


def _single_source(path: Path) -> Source:
    if reader := _reader_of(path):
        module, function = reader
        source: Source = getattr(import_module(f"{__package__}.{module}"), function)(path)
        return source
    if path.suffix.lower() in _LISTS:
        return _listed_source(path, partial(_load_member, VtuLoader()))
    loader = load if path.suffix.lower() in VTK_SUFFIXES else load_meshio
    files = [path, *pieces_of(path)]
    return Source(path.suffix[1:].upper(), [0.0], [partial(loader, path.absolute())], files)


def _load_member(vtu: VtuLoader, path: Path) -> Any:
    """A file that a series lists as one step."""
    if path.suffix.lower() == ".vtu":
        return vtu.load(path)
    with blaming(path):
        steps = _single_source(path).steps
        if len(steps) > 1:
            raise AvatarError(f"{path} is listed as one step, but holds {len(steps)}")
        return steps[0]()


def _are_steps(family: list[Path]) -> bool:
    """Whether numbered files tell of rising times, or else the first two share their cells."""
    from avatar.plugin.meshes import same_cells
    from avatar.plugin.vtk import Snapshot

    pair = family[:2]
    if is_unfinished(pair[1], pair[0]):  # the file that was named may be sound
        return False
    first_time, second_time = map(stated_time, pair)
    if first_time is not None and second_time is not None:
        return first_time < second_time
    sources = [_single_source(file) for file in pair]
    if any(len(source.steps) > 1 for source in sources):
        return False
    try:
        first, second = (Snapshot(source.steps[0](), source.files[0]) for source in sources)
    except AvatarError:  # the file that was named may well be sound
        return False
    start = first.geometry.bounds
    shift = abs(second.geometry.bounds - start).max()
    # The pieces of a regular mesh have the same cells too, but lie side by side.
    return same_cells(first.geometry, second.geometry) and shift < (start[1] - start[0]).max() / 2


def _numbered_source(family: list[Path], named: Path) -> Source:
    """The times are those that the files state; or else their numbers."""
    notes = []
    if family[-1] != named and is_unfinished(family[-1], family[0]):  # a solver may be writing it
        *family, unfinished = family
        used = f"only complete steps are used ({len(family)})"
        notes.append(f"{unfinished.name} is truncated; {used}")
    stated = []
    for member in family:
        if (time := stated_time(member)) is None:
            break  # asking may parse a whole file
        stated.append(time)
    is_clock = len(stated) == len(family) and all(a < b for a, b in pairwise(stated))
    files = [file for member in family for file in (member, *pieces_of(member))]
    vtu = VtuLoader()
    return Source(
        "file series",
        stated if is_clock else [*map(numbered.number_of, family)],
        [partial(_load_member, vtu, member.absolute()) for member in family],
        list(dict.fromkeys([named if named.is_dir() else family[0], *files])),
        joined=family[0].suffix.lower() == ".cgns",
        notes=notes,
        name=named.resolve().name if named.is_dir() else numbered.stem_of(named),
        contents=partial(contents_of, [[member] for member in family]),
    )


def _listed_source(path: Path, load_file: Callable[[Path], Any]) -> Source:
    """A PVD file or a `.series` file. Files that differ only by numbers are pieces of a part."""
    listed: dict[float, dict[Path, str]] = defaultdict(dict)  # a restart may list a file again
    folder = path.absolute().parent
    is_pvd = path.suffix.lower() == ".pvd"
    if is_pvd:
        for entry in ElementTree.parse(path).iter("DataSet"):
            file = folder / entry.attrib["file"].replace("\\", "/")
            part = entry.get("name") or numbered.unnumbered(file.stem)
            listed[float(entry.get("timestep") or 0)][file] = part
        steps = sorted(listed.items())
    else:
        steps = [
            (float(entry.get("time", n)), {folder / entry["name"].replace("\\", "/"): ""})
            for n, entry in enumerate(json.loads(path.read_bytes())["files"])
        ]

    def load_step(members: dict[Path, str]) -> list[tuple[str, Any]]:
        return [(name, load_file(file)) for file, name in members.items()]

    members = present(path, [file for _, step in steps for file in step])
    return Source(
        "PVD" if is_pvd else "file series",
        [time for time, _ in steps],
        [partial(load_step, step) for _, step in steps],
        [path, *members, *(piece for member in members for piece in pieces_of(member))],
        name=path.stem if is_pvd else Path(path.stem).stem,
        contents=partial(contents_of, [step for _, step in steps]),
    )
