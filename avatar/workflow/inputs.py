"""Turning what users pass (paths, meshes, label files) into datasets and labels."""

import getpass
import logging
import os
from pathlib import Path
from typing import Any

from avatar.data import Dataset
from avatar.errors import AvatarError, counted
from avatar.labels import Labels
from avatar.labels.opening import LabelSource, open_labels
from avatar.registry import open_dataset

log = logging.getLogger("avatar")
#: A path, an open dataset, or a PyVista mesh.
Data = Any


def open(data: Data) -> Dataset:
    """Open a file or a folder of images lazily, or wrap a PyVista mesh."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        dataset = open_dataset(Path(data))
        for note in dataset.notes:
            log.warning("%s: %s", dataset.path, note)
        return dataset
    if not type(data).__module__.startswith(("pyvista", "vtk")):
        raise AvatarError(f"cannot open a {type(data).__name__}; give a path or a PyVista mesh")
    from avatar.data.vtk.series import from_pyvista

    return from_pyvista([data])


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "user"


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def paired(data: Data, labels: Any) -> list[tuple[Dataset, LabelSource]]:
    """Each dataset, opened, with the source of its labels."""
    datasets = [open(item) for item in as_list(data)]
    if len(as_list(labels or [])) != len(datasets):  # x.e.4.* names one run four times
        datasets = list({tuple(map(Path.resolve, d.files)) or id(d): d for d in datasets}.values())
    sources = as_list(labels) if labels else [None] * len(datasets)
    if not datasets or len(sources) != len(datasets):
        raise AvatarError(
            f"{counted(len(datasets), 'dataset')} but {counted(len(sources), 'label file')}; "
            "give one per dataset"
        )
    return list(zip(datasets, sources, strict=True))


def open_labelled(data: Data, labels: Any, **options: Any) -> list[Labels]:
    """One `Labels` per dataset."""
    return [open_labels(dataset, source, **options) for dataset, source in paired(data, labels)]
