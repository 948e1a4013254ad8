"""Finding the labels that a user means: a label file, an import, or their own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from avatar.data import Dataset
from avatar.errors import AvatarError
from avatar.labels.importing import from_file, from_variable, levels_of_field
from avatar.labels.labels import Labels
from avatar.labels.levels import Levels
from avatar.labels.storage.outline import read_header
from avatar.labels.strokes import REVIEW, Stroke

#: A label file, a CSV, a mask or several; or `None` for the user's own labels.
LabelSource = Labels | str | os.PathLike[str] | None


def open_labels(
    dataset: Dataset,
    source: LabelSource = None,
    levels: Levels | None = None,
    mapping: Mapping[str, str] | None = None,
    class_field: str | None = None,
) -> Labels:
    """Labels to read, with their warnings logged. Imports stay in memory: no file is written."""
    if isinstance(source, Labels):
        return _moved_to(dataset, source)
    if source is None:
        variable = class_field or dataset.class_field
        if not class_field:
            own_labels = Labels.own(dataset).log_warnings()
            if own_labels.steps or not variable:
                return own_labels
        return _of_variable(dataset, str(variable), levels, mapping)
    path = Path(source).expanduser()
    if not path.exists():
        raise AvatarError(f"{path}: no such label file")
    if path.is_file() and read_header(path):
        return Labels(dataset, path).log_warnings()
    labels = Labels(dataset, levels=levels)
    labels.add(*from_file(dataset, [path], labels.levels, mapping))
    return labels


def labels_to_compare(dataset: Dataset, source: LabelSource, levels: Levels) -> Labels | None:
    """The labels that a report holds results against: those given, or the user's own if any.

    They are numbered as `levels` are, by name, and any other levels follow.
    """
    if source is not None:
        labels = open_labels(dataset, source, levels)
        return _moved_to(dataset, labels, levels)
    with suppress(AvatarError):  # labels that were not asked for must not stop a search
        labels = Labels.own(dataset)
        if not labels.steps and dataset.class_field:
            labels = _of_variable(dataset, dataset.class_field, levels)
        labels = _moved_to(dataset, labels, levels)
        if labels.steps and len(labels.levels) == len(levels):
            return labels
    return None


def _of_variable(
    dataset: Dataset, name: str, levels: Levels | None, mapping: Mapping[str, str] | None = None
) -> Labels:
    labels = Labels(dataset, levels=levels or levels_of_field(dataset, name, mapping))
    labels.add(*from_variable(dataset, name, labels.levels, range(dataset.step_count), mapping))
    return labels


def _moved_to(dataset: Dataset, labels: Labels, levels: Levels | None = None) -> Labels:
    """The labels, or else a copy that is on this dataset and is numbered as `levels` are."""
    labels.require_data(dataset)
    is_same_run = labels.dataset is dataset or (
        bool(dataset.files) and dataset.files == labels.dataset.files
    )
    if is_same_run and levels in (None, labels.levels):
        return labels
    joint, numbers = (levels or labels.levels).match(labels.levels)
    copy = Labels(dataset, levels=joint)
    browsed = set(labels.steps)
    for stroke in labels.strokes:
        copy.add(stroke.renumbered(numbers).on(browsed))
    copy.add(Stroke((), REVIEW), sorted(labels.reviewed))
    return copy
