"""Finding the labels that a user means: a label file, an import, or their own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from avatar.data import Dataset
from avatar.errors import AvatarError
from avatar.labels import Labels, Levels
from avatar.labels.labels import read_header

#: A label file, a CSV, a mask or several; or `None` for the user's own labels.
LabelSource = Labels | str | os.PathLike[str] | None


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
