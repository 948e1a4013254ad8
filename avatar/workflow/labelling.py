"""Adding labels without the viewer."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from avatar.data import Dataset, Steps, describe_steps, select_steps
from avatar.errors import AvatarError, advice, listing
from avatar.labels import DONT_KNOW, Labels, Levels, Stroke, read_header
from avatar.labels.importing import from_condition, from_file, from_ids, from_variable
from avatar.labels.levels import Names
from avatar.labels.opening import LabelSource
from avatar.labels.storage.outline import takes_labels
from avatar.workflow import inputs

log = logging.getLogger("avatar")
File = str | os.PathLike[str]


class LabelSummary(TypedDict):
    """Where labels are kept, on which steps, and how many sites have each level."""

    file: str
    steps: str
    #: The steps on which all that is unpainted is low.
    reviewed: str
    strokes: int
    counts: dict[str, int]
    warnings: list[str]


def label(
    data: inputs.Data,
    *,
    source: File | Sequence[File] | None = None,
    variable: str | None = None,
    where: str | None = None,
    nodes: ArrayLike | None = None,
    elements: ArrayLike | None = None,
    carry_over: File | None = None,
    level: str | int | None = None,
    steps: Steps = None,
    complete: bool = False,
    labels: LabelSource = None,
    levels: Levels | Names | None = None,
    classes: Names | None = None,
    mapping: Mapping[str, str] | None = None,
) -> Labels:
    """Add labels to some data, as one stroke, and return all of its labels.

    Give at most one of `source`, `variable`, `where`, `nodes`, `elements` and `carry_over`. With
    none, this just opens the labels. On an error, nothing is added.

    Parameters
    ----------
    data
        A path, an open dataset or a PyVista mesh.
    source
        A CSV, a selection saved from ParaView, a mask or a label file; or several.
    variable
        A variable of the data that holds levels.
    where
        A condition, such as ``"EQPS > 0.3 and z < 10"``.
    nodes
        The data's own ids of nodes. Pixels, voxels and rows have the ids 1, 2, 3 and so on.
    elements
        The ids of elements, whose nodes are painted.
    carry_over
        The label file of this data before it was re-saved or converted, or that earlier data.
        Its strokes are painted again by step and id.
    level
        By name or number: the level for `where`, `nodes` or `elements`, or for all rows of a CSV.
    steps
        Counted from 1, such as ``30``, ``[10, 20]`` or ``"10-20"``. By default, all.
    complete
        Whether all that is salient on the painted steps is given, which marks them as reviewed.
    labels
        The label file or the `Labels` to add to. By default, your own for this data.
    levels
        New names for the levels, lowest first. There may be more than before.
    classes
        Unordered classes in place of levels. The first is the background.
    mapping
        From words, numbers or colours in the source to levels.

    Examples
    --------
    >>> avatar.label("crush.ex2", nodes=[38, 39], level="interesting", steps=30, labels="my.jsonl")
    <labels of crush.ex2 on steps 30>
    >>> avatar.label("crush.ex2", where="VELZ < -4000", level=2, steps="10-12", labels="my.jsonl")
    <labels of crush.ex2 on steps 10-12,30>
    """
    ways = {"source": source, "variable": variable, "where": where}
    ways_by_id = {"nodes": nodes, "elements": elements, "carry_over": carry_over}
    _check_request([way for way, given in (ways | ways_by_id).items() if given is not None], level)
    target = _target(inputs.open(data), labels, strict=carry_over is None)
    dataset = target.dataset
    renamed = Levels.of(levels, classes)
    if renamed and not renamed.colours:
        renamed = replace(renamed, colours=target.levels.colours)
    names = renamed or target.levels
    number = None if level is None else names.parse(level)
    chosen = select_steps(steps, dataset.step_count, dataset.path)
    stroke = Stroke((), "levels")
    reviewed: list[int] = []
    if carry_over is not None:
        _carry_over(target, Path(carry_over).expanduser())
    elif source is not None:
        sources = [source] if isinstance(source, str | os.PathLike) else source
        paths = [Path(path).expanduser() for path in sources]
        picked = None if steps is None else chosen
        stroke, reviewed = from_file(dataset, paths, names, mapping, picked, number)
    elif variable is not None:
        stroke, reviewed = from_variable(dataset, variable, names, chosen, mapping)
        if not stroke.marks:
            raise AvatarError(f"{dataset.path}: {variable} holds no levels on those steps")
    elif where is not None and number is not None:
        stroke, reviewed = from_condition(dataset, where, number, chosen)
        if not any(mark.count for mark in stroke.marks):
            log.warning("%s holds nowhere on those steps", where)
    elif number is not None and (ids := elements if nodes is None else nodes) is not None:
        stroke, reviewed = from_ids(dataset, ids, number, chosen, are_elements=nodes is None)
    # What is set aside is told before the edit, which takes note of it.
    target.log_warnings()
    target.fingerprint.digests([*stroke.steps, *reviewed])  # as in `Labels.paint`
    target.add(stroke, sorted({*reviewed, *stroke.steps}) if complete else reviewed, renamed)
    return target


def summarise(labels: Labels) -> LabelSummary:
    steps = labels.steps
    counts = dict.fromkeys([*range(len(labels.levels)), DONT_KNOW], 0)
    for step in steps:
        painted = labels.painted(step)
        for level in counts:
            counts[level] += int(np.count_nonzero(painted == level))
    return {
        "file": str(labels.path),
        "steps": describe_steps(steps),
        "reviewed": describe_steps(sorted(labels.reviewed)),
        "strokes": len(labels.strokes),
        "counts": {labels.levels[level]: count for level, count in counts.items()},
        "warnings": labels.warnings,
    }


def _check_request(ways: list[str], level: str | int | None) -> None:
    if len(ways) > 1:
        raise AvatarError(f"give only one of {listing(map(_option, ways))}")
    needs_level = ways in (["where"], ["nodes"], ["elements"])
    if needs_level and level is None:
        raise AvatarError(f"{_option(ways[0])} and {_option('level')} go together")
    if level is not None and not needs_level and ways != ["source"]:
        raise AvatarError(f"{_option('level')} goes with {_option('where')} or {_option('source')}")


def _option(name: str) -> str:
    flag = "from" if name == "source" else name.replace("_", "-")
    return advice(python=f"{name}=", command=f"--{flag}")


def _target(dataset: Dataset, labels: LabelSource, strict: bool) -> Labels:
    if isinstance(labels, Labels):
        labels.require_data(dataset)
        return labels
    if labels is None:
        return Labels.own(dataset)
    path = Path(labels).expanduser()
    if path.suffix.lower() == ".csv" or not takes_labels(path):
        raise AvatarError(
            f"{path} is not a label file, so labels cannot be added to it. Import other forms "
            f"with {_option('source')}, and give {_option('labels')} a name such as my.jsonl"
        )
    return Labels(dataset, path, strict=strict)


def _carry_over(target: Labels, source: Path) -> None:
    file: Path | None = source
    if not (source.is_file() and read_header(source)):
        file = Labels.own(inputs.open(source)).path
    if not (file and file.exists() and target.carry_over(file)):
        raise AvatarError(f"{source} has no labels that {target.dataset.path} lacks and can take")
