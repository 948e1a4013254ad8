"""Turning what users pass (paths, meshes, label files) into datasets and labels."""

import getpass
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from avatar.data import Dataset
from avatar.errors import AvatarError, counted
from avatar.labels import Labels, Levels
from avatar.labels.labels import read_header
from avatar.plugin import open_dataset

log = logging.getLogger("avatar")
#: A path, an open dataset, or a PyVista mesh.
Data = Any
#: A label file, a CSV, a mask or several; or `None` for the user's own labels.
LabelSource = Labels | str | os.PathLike[str] | None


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
    from avatar.data.from_vtk import from_pyvista

    return from_pyvista(data)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "user"


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def open_labels(
    dataset: Dataset,
    source: LabelSource = None,
    levels: Levels | None = None,
    mapping: Mapping[str, str] | None = None,
    class_field: str | None = None,
) -> Labels:
    """Labels to read. Imported forms stay in memory, and no file is written."""
    if isinstance(source, Labels):
        return source
    if source is None:
        variable = class_field or dataset.class_field
        own = None if class_field else Labels.own(dataset)
        if own and (own.steps or not variable):
            return own
        from avatar.labels.importing import from_variable, levels_of_field

        name = dataset.field(str(variable)).name
        labels = Labels(dataset, levels=levels or levels_of_field(dataset, name))
        labels.add(from_variable(dataset, name, labels.levels, range(dataset.step_count), mapping))
        return labels
    path = Path(source).expanduser()
    if not path.exists():
        raise AvatarError(f"{path}: no such label file")
    if path.is_file() and read_header(path):
        return Labels(dataset, path)
    from avatar.labels.importing import from_file

    labels = Labels(dataset, levels=levels)
    labels.add(*from_file(dataset, [path], labels.levels, mapping=mapping))
    return labels


def labels_to_compare(dataset: Dataset, source: LabelSource, levels: Levels) -> Labels | None:
    """The labels that a report holds results against: those given, or the user's own if any."""
    if source is not None:
        return open_labels(dataset, source, levels)
    with suppress(AvatarError):  # labels that were not asked for must not stop a search
        labels = open_labels(dataset, None, levels)
        if labels.steps and len(labels.levels) == len(levels):
            return labels
    return None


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
