"""Training an avatar from labelled datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from avatar.errors import AvatarError, listing
from avatar.features import Recipe
from avatar.labels import Labels, Levels
from avatar.workflow.avatar import Avatar
from avatar.workflow.inputs import Data, current_user, open_labelled
from avatar.workflow.training.fitting import learner_for
from avatar.workflow.training.on_cluster import sample_on_cluster
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Rows, Sampler


def train(
    data: Data,
    labels: Any = None,
    *,
    levels: Sequence[str] | None = None,
    mapping: Mapping[str, str] | None = None,
    class_field: str | None = None,
    client: Any = None,
    **options: Any,
) -> Avatar:
    """Learn an avatar from one dataset or a list, with one source of labels for each.

    `levels` names the levels of imported labels, `mapping` reads the values of masks, and
    `class_field` takes labels from a column. `client` is a Dask client or a scheduler's address.
    The other keywords are those of `TrainOptions`.
    """
    reading = {
        "levels": levels and Levels(tuple(levels)),
        "mapping": mapping,
        "class_field": class_field,
    }
    labelled, chosen = open_labelled(data, labels, **reading), TrainOptions(**options)
    if client is None:
        return Trainer(labelled, chosen).train()
    return learn(sample_on_cluster(client, labelled, chosen), labelled, chosen)


class Trainer:
    """Trains again after each change to the labels, keeping the features that it has computed."""

    def __init__(self, labels: Sequence[Labels], options: TrainOptions | None = None) -> None:
        self._sampler = Sampler(labels, options or TrainOptions())

    def train(self) -> Avatar:
        return learn(self._sampler.rows(), self._sampler.labels, self._sampler.options)


def learn(rows: Rows, labels: Sequence[Labels], options: TrainOptions) -> Avatar:
    dataset = labels[0].dataset
    try:
        learned = learner_for(rows, labels, options).learn(rows.sample)
    except AvatarError as error:
        raise AvatarError(f"{listing(own.dataset.path for own in labels)}: {error}") from None
    used = dict.fromkeys(c.feature for rule in learned.ruleset.rules for c in rule.conditions)
    numbers = {feature: number for number, feature in enumerate(used)}
    held_out = learned.held_out
    if held_out and dataset.geometry().kind == "image":
        held_out = replace(held_out, method=held_out.method.replace("steps", "images"))
    return Avatar(
        user=options.user or current_user(),
        category=options.category or dataset.name,
        levels=rows.levels,
        recipe=Recipe.of([rows.terms[feature] for feature in used], dataset),
        ruleset=learned.ruleset.renumbered(numbers),
        ranges=[_range(rows.sample.values[feature]) for feature in used],
        committee=[member.renumbered(numbers) for member in learned.committee],
        held_out=held_out,
        trained_on=rows.sources,
        options=options.method(),
    )


def _range(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (
        (float(f"{finite.min():.6g}"), float(f"{finite.max():.6g}")) if len(finite) else (0.0, 0.0)
    )
