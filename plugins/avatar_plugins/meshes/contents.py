"""Which arrays the files of a series hold, without loading them; and what that says of a cut."""

import mmap
import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, product
from pathlib import Path

from avatar.plugin import AvatarError, blaming, listing
from avatar_plugins.meshes.legacy import legacy_arrays
from avatar_plugins.meshes.loading import VTK_SUFFIXES, pieces_of
from avatar_plugins.meshes.vtu import tags_in
from avatar_plugins.netcdf import HDF5_SIGNATURE, NETCDF_LOCK, open_hdf5, signature

_NAME = re.compile(rb"""\sName\s*=\s*("[^"]*"|'[^']*')""")


def contents_of(steps: Sequence[Iterable[Path]]) -> list[list[str]]:
    """From the files of each step, the names of its arrays, perhaps among other names.

    A legacy VTK file that stops short of the one before it, as no other does, has been cut.
    """
    files = [list(step) for step in steps]
    contents = [[name for file in step for name in _names_in(file)] for step in files]
    for (*_, file), (before, names) in zip(files[1:], pairwise(contents), strict=True):
        stops_short = len(names) < len(before) and names == before[: len(names)]
        if file.suffix.lower() == ".vtk" and stops_short and contents.count(names) == 1:
            raise AvatarError(
                f"{file} is truncated: unlike the other steps, it ends before "
                f"{listing(before[len(names) :])}; write it again, or take it out of the series"
            )
    return contents


def check_uncut(path: Path, entries: Sequence[tuple[str, float]]) -> None:
    """Refuse a file that gives each name at each time in turn, until it breaks off."""
    listed = list(dict.fromkeys(entries))
    names = list(dict.fromkeys(name for name, _ in listed))
    times = list(dict.fromkeys(time for _, time in listed))
    by_time = ((name, time) for time in times for name in names)
    for order in (by_time, product(names, times)):
        expected = list(islice(order, len(listed) + 1))
        if expected and expected[:-1] == listed:
            name, time = expected[-1]
            raise AvatarError(f"{path} is truncated: it ends before {name} at time {time:g}")


def _names_in(path: Path) -> list[str]:
    suffix = path.suffix.lower()
    with blaming(path):
        if suffix == ".vtk":
            return legacy_arrays(path)
        if suffix == ".vtm":
            return [name for piece in pieces_of(path) for name in _names_in(piece)]
        if suffix in VTK_SUFFIXES:
            return _xml_names(path)
        if signature(path) != HDF5_SIGNATURE:
            return [str(path)]  # which no other step has, so it will be loaded
        names: list[str] = []
        with NETCDF_LOCK, open_hdf5(path) as file:
            file.visit(names.append)
        return names


def _xml_names(path: Path) -> list[str]:
    names = []
    unseen = {b"PointData", b"CellData"}
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    for tag in tags_in(content):
        names += [name.decode(errors="replace") for name in _NAME.findall(tag[0])]
        if tag[1]:
            unseen.discard(tag[2])
        if tag[2] == b"AppendedData" or not unseen:
            break
    return names
