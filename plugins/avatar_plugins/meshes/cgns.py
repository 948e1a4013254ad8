"""CGNS files through VTK's reader.

Left to itself, it knows only the first solution's fields, mistakes steps whose times repeat, and
gives the first solution for every time unless the file points to the others. So of a file in HDF5
it is shown one step at a time.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
from vtkmodules.vtkIOCGNSReader import vtkCGNSReader

from avatar.plugin import AvatarError, listing
from avatar_plugins.meshes.loading import load_at, times_of
from avatar_plugins.meshes.numbered import natural_order
from avatar_plugins.meshes.source import Source
from avatar_plugins.netcdf import HDF5_SIGNATURE, NETCDF_LOCK, open_hdf5, signature

_DATA = " data"


def cgns(path: Path) -> Source:
    if signature(path) != HDF5_SIGNATURE:
        return _adf_source(path)
    with NETCDF_LOCK, open_hdf5(path) as file:
        bases = _children(file, "CGNSBase_t")
        zones = [zone for base in bases for zone in _children(base, "Zone_t")]
        pointed = [nodes for zone in zones for nodes in _pointed(zone)]
        unpointed = [nodes for zone in zones for nodes in _unpointed(zone, pointed)]
        count = max(map(len, pointed or unpointed), default=1)
        series = pointed + [nodes for nodes in unpointed if len(nodes) == count or not pointed]
        shown = [{nodes[step] for nodes in series if step < len(nodes)} for step in range(count)]
        contents = [[name for node in nodes for name in file.get(node, ())] for nodes in shown]
        clocks = (clock for base in bases for clock in _children(base, "BaseIterativeData_t"))
        listed = [clock["TimeValues"][_DATA][()] for clock in clocks if "TimeValues" in clock]
        stated = listed[0].ravel() if listed else []
    varying = set().union(*series)
    steps: list[Callable[[], Any]] = [partial(_load, path, varying - nodes) for nodes in shown]
    is_timed = len(stated) == count or len(stated) > count == 1
    times = list(map(float, stated[-count:] if is_timed else range(count)))
    source = Source("CGNS", times, steps, [path], joined=True, contents=lambda: contents)
    if unpointed and not pointed:
        names = listing(Path(node).name for node in unpointed[0])
        source.notes.append(f"its solutions are taken as steps, in this order: {names}")
    return source


def _adf_source(path: Path) -> Source:
    """The older container, which only VTK can look into."""
    reader = _reader(path)
    times = times_of(reader)
    is_rising = all(earlier < later for earlier, later in pairwise(times))
    if len(times) > 1 and not (is_rising and b"Pointers" in path.read_bytes()):
        raise AvatarError(f"{path} does not tell its steps apart by time; convert it with adf2hdf")
    steps: list[Callable[[], Any]] = [partial(load_at, reader, time) for time in times or [0.0]]
    every_step = [[str(time)] for time in times]
    return Source("CGNS", times or [0.0], steps, [path], joined=True, contents=lambda: every_step)


def _pointed(zone: h5py.Group) -> Iterator[list[str]]:
    """For each list of pointers, such as those to solutions and to grids, the node of each step."""
    for record in _children(zone, "ZoneIterativeData_t"):
        for name, pointers in record.items():
            if name.startswith(("FlowSolution", "GridCoordinates")) and name.endswith("Pointers"):
                rows = pointers[_DATA][()].reshape(-1, pointers[_DATA].shape[-1])
                names = (row.tobytes().partition(b"\0")[0].decode().strip() for row in rows)
                nodes = [f"{zone.name}/{name}" for name in names]
                if any(node in zone for node in nodes):
                    yield nodes


def _unpointed(zone: h5py.Group, pointed: list[list[str]]) -> list[list[str]]:
    """The other solutions in order of name, wherever several are given at the same places."""
    known = {node for nodes in pointed for node in nodes}
    by_place = defaultdict(list)
    for solution in _children(zone, "FlowSolution_t"):
        if solution.name not in known:
            places = [node[_DATA][()].tobytes() for node in _children(solution, "GridLocation_t")]
            by_place[places[0] if places else b"Vertex"].append(solution.name)
    several = (nodes for nodes in by_place.values() if len(nodes) > 1)
    return [sorted(nodes, key=lambda node: natural_order(Path(f"{node}.x"))) for nodes in several]


def _load(path: Path, hidden: Collection[str]) -> Any:
    if not hidden:
        reader = _reader(path)
        return load_at(reader, max(times_of(reader), default=None))
    with tempfile.TemporaryDirectory() as folder:
        view = Path(folder, "step.cgns")
        with NETCDF_LOCK, open_hdf5(path) as file, h5py.File(view, "w", track_order=True) as copy:
            _copy(file, copy, hidden)
        return load_at(_reader(view), None)


def _copy(group: h5py.Group, copy: h5py.Group, hidden: Collection[str]) -> None:
    """All but what is hidden or tells of time. Through links, VTK would keep the file open."""
    for key in group.attrs:
        copy.attrs.create(key, group.attrs[key], dtype=group.attrs.get_id(key).dtype)
    for name, node in group.items():
        if _label(node) in ("CGNSBase_t", "Zone_t"):
            _copy(node, copy.create_group(name, track_order=True), hidden)
        elif node.name not in hidden and not _label(node).endswith("IterativeData_t"):
            group.copy(node, copy, name, expand_soft=True, expand_external=True)


def _reader(path: Path) -> Any:
    reader = vtkCGNSReader()
    reader.SetFileName(str(path.absolute()))
    reader.LoadBndPatchOff()
    times_of(reader)  # which lists what there is to enable
    reader.EnableAllBases()
    for arrays in (reader.GetPointDataArraySelection(), reader.GetCellDataArraySelection()):
        arrays.EnableAllArrays()
        arrays.SetUnknownArraySetting(1)
    return reader


def _children(group: h5py.Group, label: str) -> list[h5py.Group]:
    return [node for node in group.values() if _label(node) == label]


def _label(node: h5py.HLObject) -> str:
    return bytes(node.attrs.get("label", b"")).decode()
