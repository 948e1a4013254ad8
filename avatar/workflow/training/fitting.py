"""From sampled rows to everything that an avatar knows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avatar.data import describe_steps
from avatar.errors import AvatarError, listing
from avatar.features import Recipe
from avatar.labels import Labels
from avatar.learning.learner import Learner
from avatar.learning.sample import SampledStroke
from avatar.rules import Model
from avatar.rules.background import background_of
from avatar.rules.provenance import Conflict, Source, place_digest
from avatar.workflow.inputs import current_user
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import LabelledRows


def learner_for(rows: LabelledRows, labels: Sequence[Labels], options: TrainOptions) -> Learner:
    return Learner(
        rows.candidates,
        rows.levels,
        kind=labels[0].dataset.geometry().kind,
        partitions=options.partitions,
        partition_by=options.partition_by,
        max_rules=options.max_rules,
        workers=options.workers,
    )


def fit(rows: LabelledRows, labels: Sequence[Labels], options: TrainOptions) -> Model:
    dataset = labels[0].dataset
    try:
        learned = learner_for(rows, labels, options).learn(rows.sample)
    except AvatarError as error:
        raise AvatarError(f"{listing(each.dataset.path for each in labels)}: {error}") from None
    conditions = (condition for rule in learned.ruleset.rules for condition in rule.conditions)
    used = dict.fromkeys(condition.feature for condition in conditions)
    numbers = {feature: number for number, feature in enumerate(used)}
    recipe = Recipe.of([rows.terms[feature] for feature in used], dataset)
    held_out = learned.held_out
    if held_out and dataset.geometry().kind == "image":
        held_out = replace(held_out, method=held_out.method.replace("blocks of time", "images"))
    taught = [index for index, picks in enumerate(rows.picks) if picks]
    return Model(
        user=options.user or current_user(),
        category=options.category or dataset.name,
        levels=rows.levels,
        recipe=recipe,
        ruleset=learned.ruleset.renumbered(numbers),
        ranges=[_range(rows.sample.values[feature]) for feature in used],
        committee=[member.renumbered(numbers) for member in learned.committee],
        held_out=held_out,
        trained_on=[_source(rows, index, labels[index], learned.conflicts) for index in taught],
        options=options.method(),
        backgrounds=[background_of(labels[index].dataset, recipe) for index in taught],
    )


def _source(
    rows: LabelledRows, index: int, labels: Labels, contradicted: list[SampledStroke]
) -> Source:
    """What was learned from the dataset with this index."""
    browsed = set(labels.steps)
    picks = {step: picked for step, picked in rows.picks[index].items() if step in browsed}
    counts = np.zeros(len(rows.levels), int)
    numbering = rows.levels.match(labels.levels)[1][: len(labels.levels)]
    counts[numbering] = sum(picked.counts for picked in picks.values())
    conflicts = []
    for stroke in contradicted:
        origin, step = rows.origins[rows.sample.steps[stroke.rows[0]]].tolist()
        if origin == index:
            reason = f"painted {rows.levels[stroke.level]}, but it looks like sites that are not"
            conflicts.append(Conflict(stroke.id, step + 1, stroke.level, reason))
    return Source(
        name=labels.dataset.path.name,
        steps=describe_steps(picks),
        rows=int(sum(picked.rows for picked in picks.values())),
        counts=counts.tolist(),
        fingerprint=labels.fingerprint.probes(*picks),
        conflicts=conflicts,
        place=place_digest(labels.dataset),
    )


def _range(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0, 0.0
    return float(f"{finite.min():.6g}"), float(f"{finite.max():.6g}")
