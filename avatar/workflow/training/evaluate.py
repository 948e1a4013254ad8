"""Holding an avatar's results against labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from avatar.data import Steps
from avatar.errors import AvatarError, listing
from avatar.features import describe
from avatar.findings.metrics import Confusion
from avatar.labels import UNPAINTED, Labels, Levels
from avatar.labels.painting import Painting
from avatar.learning.binning import Bins
from avatar.learning.incomplete import complete_painting
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample
from avatar.rules import Model
from avatar.rules.search import Searcher
from avatar.workflow.inputs import Data, open_labelled
from avatar.workflow.training.cross_validation import cross_validate, weighted_matrix
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import as_sample, plan
from avatar.workflow.training.sampling import pick

_UNPAINTED = (
    "Unpainted sites count as low. If any is in truth salient, precision is higher than shown."
)
_INCOMPLETE = (
    "The labels look incomplete: most sites like the painted ones are unpainted, and count as low "
    "here. Recall, and the regions found and missed, hold for what was painted. Precision and F1 "
    "are only lower bounds, and a false region may be a true find."
)


def evaluate(
    model: Model,
    data: Data,
    labels: Any = None,
    *,
    steps: Steps = None,
    rename: Mapping[str, str] | None = None,
    mapping: Mapping[str, str] | None = None,
    class_field: str | None = None,
    folds: int | None = None,
    split: float | None = None,
    compare: bool = False,
) -> dict[str, Any]:
    """The confusion matrix, scores per level, regions, and the features that matter.

    `folds` or `split` adds a validation, in which avatars like this one are trained afresh on
    part of the labels. `compare` scores one tree, naive Bayes and a forest beside them.
    """
    named = model.levels if model.levels.ordered else None
    labelled = open_labelled(data, labels, levels=named, mapping=mapping, class_field=class_field)
    options = replace(TrainOptions(**model.options), steps=steps)
    chosen, budget = plan(labelled, options)
    levels, numberings = _align(model.levels, labelled)
    confusion, parts, notes = Confusion(levels), [], []
    for own, own_steps, numbering in zip(labelled, chosen, numberings, strict=True):
        searcher, painting, dataset = (
            Searcher(model, own.dataset, rename),
            Painting(own),
            own.dataset,
        )
        for found in searcher.search(own_steps):
            geometry = dataset.geometry(found.step) if levels.ordered else None
            confusion.add(numbering[painting.levels_at(found.step)], found.levels, geometry)
        picks = pick(own, own_steps, budget // 4, None)
        for step, values in searcher.evaluator.at({step: p.sites for step, p in picks.items()}):
            parts.append(
                as_sample(dataset, step, picks[step], values).with_levels(
                    numbering[picks[step].levels]
                )
            )
        notes += _seen_before(model, own, own_steps)
    if not confusion.matrix.any():
        raise AvatarError(f"{labelled[0].dataset.path}: no site has both a label and a result")
    sample = Sample.join(parts)
    complete = all(own.is_exhaustive for own in labelled) or _looks_complete(sample, levels)
    if (sample.levels == UNPAINTED).any():
        notes.append(_UNPAINTED if complete else _INCOMPLETE)
    answer = confusion.to_json() | {
        "features": _importance(model, sample, levels),
        "complete": complete,
        "notes": notes,
    }
    if folds or split or compare:
        answer["validation"] = cross_validate(labelled, options, folds or 5, split, compare)
    return answer


def _align(ours: Levels, labelled: Sequence[Labels]) -> tuple[Levels, list[np.ndarray]]:
    """Levels match by number and classes by name. Each table maps labels to the joint levels."""
    names = list(ours.names)
    for own in labelled:
        extra = own.levels.names[len(names) :] if ours.ordered else own.levels.names
        if not ours.ordered and not set(extra) & set(names):
            raise AvatarError(
                f"{own.dataset.path} has the classes {listing(extra)}, "
                f"but the avatar knows {listing(names)}"
            )
        names += [name for name in extra if name not in names]
    numbers = [
        range(len(own.levels)) if ours.ordered else map(names.index, own.levels.names)
        for own in labelled
    ]
    return Levels(tuple(names), ours.ordered), [
        np.array([*own, -2, -1], np.int8) for own in numbers
    ]


def _seen_before(model: Model, labels: Labels, steps: list[int]) -> list[str]:
    dataset = labels.dataset
    if not (shared := len(model.steps_seen(dataset).intersection(steps))):
        return []
    which = f"{shared} of these {len(steps)} steps of " if dataset.step_count > 1 else ""
    return [
        f"The avatar was trained on {which}{dataset.path.name}, so the figures flatter it; "
        "see --folds."
    ]


def _looks_complete(sample: Sample, levels: Levels) -> bool:
    if not (
        len(sample.values) and (sample.levels > 0).any() and (sample.levels == UNPAINTED).any()
    ):
        return True
    bins = Bins.of(sample.values, sample.levels - UNPAINTED, np.zeros(len(sample.values)), None)
    lesson, features = Lesson.literal(sample, levels), list(range(len(sample.values)))
    return not complete_painting(lesson, sample, bins.codes, features, None).inferred


def _importance(model: Model, sample: Sample, levels: Levels) -> list[dict[str, Any]]:
    """How far the mean F1 of the labelled levels falls when one feature is shuffled."""

    def mean_f1(columns: list[np.ndarray]) -> float:
        matrix = weighted_matrix(sample, model.ruleset.predict(columns, len(sample)).levels, levels)
        f1 = 2 * np.diag(matrix) / np.maximum(matrix.sum(axis=0) + matrix.sum(axis=1), 1)
        counted = (matrix.sum(axis=1) > 0) & (np.arange(len(levels)) >= levels.ordered)
        return float(f1[counted].mean()) if counted.any() else 0.0

    columns = list(sample.values)
    chances = sample.weights.astype(float) / sample.weights.sum(dtype=float)
    shuffled, whole = (
        np.random.default_rng(0).choice(len(sample), len(sample), p=chances),
        mean_f1(columns),
    )
    found = [
        {
            "feature": str(term),
            "description": describe(term),
            "rules": sum(any(c.feature == index for c in rule.conditions) for rule in model.rules),
            "importance": round(
                whole
                - mean_f1([*columns[:index], columns[index][shuffled], *columns[index + 1 :]]),
                4,
            ),
        }
        for index, term in enumerate(model.recipe.terms)
    ]
    return sorted(found, key=lambda entry: -entry["importance"])
