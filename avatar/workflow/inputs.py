"""Turning what users pass (paths, meshes, label files) into datasets and labels."""

from __future__ import annotations  # public signatures name types that are imported late

import getpass
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from avatar.data import Dataset
from avatar.errors import AvatarError, counted
from avatar.labels import Labels, Levels
from avatar.labels.opening import LabelSource, open_labels
from avatar.registry import open_dataset

if TYPE_CHECKING:
    from pyvista import DataObject

log = logging.getLogger("avatar")
#: A path, an open dataset, or a PyVista mesh.
type Data = str | os.PathLike[str] | Dataset | DataObject


def open(data: Data | Sequence[DataObject], times: Sequence[float] | None = None) -> Dataset:
    """Open a run, an image, a volume or a table. Values are read when they are needed.

    Parameters
    ----------
    data : path, PyVista mesh, or list of PyVista meshes
        A file, any one file of a run that has many, or a folder of images or of numbered files.
        A list of meshes is one run, with a step for each.
    times : list of float, optional
        The time of each PyVista mesh. By default 0, 1, 2 and so on.

    Returns
    -------
    Dataset
        To pass to the other functions. `step` gives its values.

    Examples
    --------
    >>> run = avatar.open("crush.ex2")
    >>> run.step_count
    44
    >>> "DISPLX" in run.fields
    True
    """
    if isinstance(data, Dataset | str | os.PathLike):
        if times is not None:
            raise AvatarError("times= is for PyVista meshes; a file has its own")
        if isinstance(data, Dataset):
            return data
        dataset = open_dataset(Path(data))
        for note in dataset.notes:
            log.warning("%s: %s", dataset.path, note)
        return dataset
    meshes = as_list(data)
    for mesh in meshes:
        if not hasattr(mesh, "GetDataObjectType"):  # which spares loading VTK to ask
            raise AvatarError(
                f"cannot open a {type(mesh).__name__} here; "
                "give a path, a PyVista mesh or a list of PyVista meshes"
            )
    from avatar.data.vtk.in_memory import MeshesInMemory

    return MeshesInMemory(meshes, times)


def current_user() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return "user"


def as_list[Item](items: Item | Sequence[Item]) -> list[Item]:
    return list(items) if isinstance(items, list | tuple) else [cast(Item, items)]


def paired(
    data: Data | Sequence[Data], labels: LabelSource | Sequence[LabelSource]
) -> list[tuple[Dataset, LabelSource]]:
    """Each dataset, opened, with the source of its labels."""
    items = as_list(data)
    sources: list[LabelSource] = as_list(labels) if labels else []
    datasets = list(map(open, items)) if len(sources) == len(items) else _open_once(items)
    sources = sources or [None] * len(datasets)
    if not datasets or len(sources) != len(datasets):
        raise AvatarError(
            f"{counted(len(datasets), 'dataset')} but {counted(len(sources), 'label file')}; "
            "give one per dataset"
        )
    return list(zip(datasets, sources, strict=True))


def _open_once(items: list[Data]) -> list[Dataset]:
    """`x.e.4.*` names one run four times."""
    datasets: list[Dataset] = []
    seen: set[Path] = set()
    for item in items:
        if isinstance(item, str | os.PathLike) and Path(item).resolve() in seen:
            continue
        if (dataset := open(item)) not in datasets:
            datasets.append(dataset)
            seen.update(map(Path.resolve, (dataset.path, *dataset.files)))
    return datasets


def open_labelled(
    data: Data | Sequence[Data],
    labels: LabelSource | Sequence[LabelSource],
    levels: Levels | None = None,
    mapping: Mapping[str, str] | None = None,
    class_field: str | None = None,
) -> list[Labels]:
    """One `Labels` per dataset."""
    pairs = paired(data, labels)
    return [open_labels(dataset, source, levels, mapping, class_field) for dataset, source in pairs]
