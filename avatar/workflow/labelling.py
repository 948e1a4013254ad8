"""Adding labels to a label file without the viewer."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Dataset, Steps, describe_steps, select_steps
from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, Labels, Levels, Stroke
from avatar.labels.importing import from_condition, from_file, from_variable
from avatar.labels.labels import takes_labels
from avatar.labels.opening import LabelSource
from avatar.workflow import inputs

File = str | os.PathLike[str]


def label(
    data: inputs.Data,
    *,
    source: File | Sequence[File] | None = None,
    variable: str | None = None,
    where: str | None = None,
    level: str | int | None = None,
    steps: Steps = None,
    labels: LabelSource = None,
    levels: Levels | str | Iterable[str] | None = None,
    classes: str | Iterable[str] | None = None,
    mapping: Mapping[str, str] | None = None,
) -> Labels:
    """Add labels from files, from a variable, or `where` a condition holds, as one stroke.

    They go to the label file `labels`, by default the user's own for this data; all of them or, on
    an error, none. `levels` renames the levels, or adds some. With nothing to add, this just opens
    the labels.
    """
    if sum(way is not None for way in (source, variable, where)) > 1:
        raise AvatarError("give only one of --from, --variable and --where")
    if (where is None) != (level is None):
        raise AvatarError("--where and --level go together: --where 'EQPS > 0.3' --level 1")
    target = labels if isinstance(labels, Labels) else _label_file(inputs.open(data), labels)
    dataset = target.dataset
    renamed = Levels.of(levels, classes)
    names = renamed or target.levels
    chosen = select_steps(steps, dataset.step_count, dataset.path)
    reviewed: list[int] = []
    if source is not None:
        paths = [Path(path).expanduser() for path in inputs.as_list(source)]
        picked = None if steps is None else chosen
        stroke, reviewed = from_file(dataset, paths, names, mapping, picked)
    elif variable is not None:
        stroke = from_variable(dataset, variable, names, chosen, mapping)
        if not stroke.marks:
            raise AvatarError(f"{dataset.path}: {variable} holds no levels on those steps")
    elif where is not None and level is not None:
        stroke, reviewed = from_condition(dataset, where, names.parse(level), chosen)
    else:
        stroke = Stroke((), "none")
    target.add(stroke, reviewed, renamed)
    return target


def summarise(labels: Labels) -> dict[str, Any]:
    """Where the labels are kept, on which steps, and how many sites have each level."""
    steps, counts = labels.steps, dict.fromkeys([*range(len(labels.levels)), DONT_KNOW], 0)
    for step in steps:
        painted = labels.painted(step)
        for level in counts:
            counts[level] += int(np.count_nonzero(painted == level))
    return {
        "file": str(labels.path),
        "steps": describe_steps(steps),
        "strokes": len(labels.strokes),
        "counts": {labels.levels[level]: count for level, count in counts.items()},
    }


def _label_file(dataset: Dataset, file: File | None) -> Labels:
    if file is None:
        return Labels.own(dataset)
    path = Path(file).expanduser()
    if path.suffix.lower() == ".csv" or not takes_labels(path):
        raise AvatarError(
            f"{path} is not a label file, so labels cannot be added to it. "
            "Import other forms with --from, and give --labels a name such as run.labels.jsonl"
        )
    return Labels(dataset, path)
