"""Turning what users pass (paths, meshes, label files) into datasets and labels."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from avatar.data import Dataset
from avatar.errors import AvatarError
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
    from avatar.labels.importing import from_file, from_variable

    if isinstance(source, Labels):
        return source
    if source is None:
        variable = class_field or dataset.class_field
        own = None if class_field else Labels.own(dataset)
        if own and (own.steps or not variable):
            return own
        field = dataset.field(str(variable))
        labels = Labels(dataset, levels=levels or _classes(dataset, field.name))
        labels.add(from_variable(dataset, field.name, labels.levels, range(dataset.step_count)))
        return labels
    path = Path(source).expanduser()
    if not path.exists():
        raise AvatarError(f"{path}: no such label file")
    if path.is_file() and read_header(path):
        return Labels(dataset, path)
    labels = Labels(dataset, levels=levels)
    labels.add(*from_file(dataset, [path], labels.levels, mapping=mapping))
    return labels


def open_labelled(data: Data, labels: Any, **options: Any) -> list[Labels]:
    """One `Labels` per dataset, in order."""
    datasets = [open(item) for item in as_list(data)]
    sources = as_list(labels) if labels else [None] * len(datasets)
    if not datasets or len(sources) != len(datasets):
        raise AvatarError(
            f"{len(datasets)} datasets but {len(sources)} label files; give one per dataset, in order"
        )
    return [open_labels(d, source, **options) for d, source in zip(datasets, sources, strict=True)]


def _classes(dataset: Dataset, field: str) -> Levels:
    from avatar.labels.importing import levels_of_field

    return levels_of_field(dataset, field)
