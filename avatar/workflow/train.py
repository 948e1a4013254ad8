"""Training an avatar from labelled datasets."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from avatar.data import Steps
from avatar.display import progress_bar
from avatar.errors import advice, listing
from avatar.labels import Labels, Levels
from avatar.labels.opening import LabelSource
from avatar.workflow.avatar import Avatar
from avatar.workflow.inputs import Data, open_labelled
from avatar.workflow.training.fitting import fit
from avatar.workflow.training.on_cluster import sample_on_cluster
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import LabelledRows, Sampler

log = logging.getLogger("avatar")


def train(
    data: Data | Sequence[Data],
    labels: LabelSource | Sequence[LabelSource] = None,
    *,
    steps: Steps = None,
    user: str | None = None,
    category: str | None = None,
    derived: bool = True,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    expressions: str | Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
    levels: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    mapping: Mapping[str, str] | None = None,
    class_field: str | None = None,
    partitions: int = 8,
    partition_by: Literal["random", "step", "spatial"] = "random",
    max_rules: int = 40,
    workers: int | None = None,
    client: Any = None,
) -> Avatar:
    """Learn an avatar from labelled data.

    Parameters
    ----------
    data
        A path, an open dataset or a PyVista mesh; or a list of them.
    labels
        A label file, a CSV, a mask or `Labels`, one per dataset. By default, your own.
    steps
        The steps to learn from, counted from 1, such as ``"odd"`` or ``"1-10,15"``.
    user, category
        Whose avatar it is, and for what. By default, your login name and the data's name.
    derived
        Whether to derive features from the fields.
    include
        Fields or feature families to add. Wildcards work.
    exclude
        Fields, families, functions or single features to leave out.
    expressions
        Features of your own, such as ``"magnitude(VEL) / 2"``.
    settings
        For feature families, such as ``{"reference": "empty.png"}``.
    levels, classes
        Names for imported labels: of rising levels, or of classes with the background first.
    mapping
        Reads a value, word or colour in the labels as a level.
    class_field
        Takes the labels from this column or variable.
    partitions, partition_by
        How many trees grow side by side, and how the rows are divided among them.
    max_rules
        The most rules to keep.
    workers
        Threads. By default, one per core.
    client
        A Dask client or a scheduler's address, on which to sample the data.

    Examples
    --------
    >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="10,20,30,40")
    >>> mine.held_out.f1 > 0.8
    True
    """
    options = TrainOptions(
        steps=steps,
        user=user,
        category=category,
        derived=derived,
        include=include,
        exclude=exclude,
        expressions=expressions,
        settings=dict(settings or {}),
        partitions=partitions,
        partition_by=partition_by,
        max_rules=max_rules,
        workers=workers,
    )
    named = Levels.of(levels, classes)
    labelled = open_labelled(data, labels, levels=named, mapping=mapping, class_field=class_field)
    with progress_bar("Learning"):
        if client is None:
            rows = Sampler(labelled, options).rows()
        else:
            rows = sample_on_cluster(client, labelled, options)
        _tell_choices(labelled[0], rows, is_class_named=class_field is not None)
        return Avatar(**vars(fit(rows, labelled, options)))


class Trainer:
    """Trains again after each change to the labels, keeping the features that it has computed."""

    def __init__(self, labels: Sequence[Labels], options: TrainOptions | None = None) -> None:
        self._sampler = Sampler(labels, options or TrainOptions())

    def train(self) -> Avatar:
        sampler = self._sampler
        return Avatar(**vars(fit(sampler.rows(), sampler.labels, sampler.options)))


def _tell_choices(labels: Labels, rows: LabelledRows, is_class_named: bool) -> None:
    """Say which column was taken as the class, and which fields were left out."""
    choices = log.getChild("choices")
    variable = next((stroke.variable for stroke in labels.strokes if stroke.variable), None)
    if variable:
        option = advice(python="class_field=", command="--class")
        remedy = "" if is_class_named else f" Name another with {option}."
        choices.info("Class column: %s (%s).%s", variable, listing(labels.levels.names), remedy)
    dataset = labels.dataset
    names = {leaf.name for term in rows.terms for leaf in term.leaves()} | {variable}
    tried = names.union(*(group.fields for name, group in dataset.groups.items() if name in names))
    if left_out := [name for name in dataset.fields if name not in tried]:
        option = advice(python="include=", command="--include")
        choices.info("Left out: %s. Add one with %s.", listing(left_out), option)
