"""Cross-validation: training again without some of the labels, and scoring on those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from avatar.errors import AvatarError
from avatar.findings.metrics import Confusion
from avatar.labels import DONT_KNOW, Labels, Levels
from avatar.learning.peers import peer_predictions
from avatar.learning.sample import Sample
from avatar.workflow.training.fitting import learner_for
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Rows, Sampler


def cross_validate(
    labels: Sequence[Labels], options: TrainOptions, folds: int, split: float | None, compare: bool
) -> dict[str, Any]:
    """With `split`, hold out that share once; otherwise each of `folds` parts in turn."""
    if folds < 2 or (split is not None and not 0 < split < 1):
        raise AvatarError("validation needs at least 2 folds, or a split between 0 and 1")
    rows = Sampler(labels, options).rows()
    sample, learner = rows.sample, learner_for(rows, labels, options)
    places, count, unit = _places(rows, learner.independent)
    parts = (
        [places >= 1 - max(split, 1 / count)]
        if split
        else [
            (places * min(folds, count) + 1e-9).astype(int) == k for k in range(min(folds, count))
        ]
    )
    confusions: dict[str, Confusion] = {}
    for hidden in parts:
        try:
            ruleset = learner.learn(sample.take(np.flatnonzero(~hidden))).ruleset
        except AvatarError:
            continue  # all the paint of one side is in this part
        unseen = sample.take(np.flatnonzero(hidden))
        predictions = {"avatar": ruleset.predict(list(unseen.values), len(unseen)).levels}
        for name, said in (
            predictions | (peer_predictions(sample, ~hidden, hidden) if compare else {})
        ).items():
            confusions.setdefault(name, Confusion(rows.levels)).matrix += weighted_matrix(
                unseen, said, rows.levels
            )
    if not confusions:
        raise AvatarError(
            f"{labels[0].dataset.path}: there are too few labels to hold any {unit} out"
        )
    method = (
        f"holding out {parts[0].mean():.0%} as {unit}" if split else f"{len(parts)} folds of {unit}"
    )
    return {"method": method, "models": {name: own.to_json() for name, own in confusions.items()}}


def weighted_matrix(sample: Sample, predicted: np.ndarray, levels: Levels) -> np.ndarray:
    """The confusion matrix of the sites that the rows stand for."""
    cells = np.maximum(sample.levels, 0).astype(int) * len(levels) + predicted
    counts = np.bincount(cells, sample.weights * (sample.levels != DONT_KNOW), len(levels) ** 2)
    return counts.round().astype(np.int64).reshape(len(levels), -1)


def _places(rows: Rows, independent: bool) -> tuple[np.ndarray, int, str]:
    """Each row's place from 0 up to 1, such that any range of places is a fair test;
    with the number of units that there are, and their name."""
    sample = rows.sample
    if len(np.unique(rows.origins)) > 1:
        units, name = rows.origins, "whole datasets"
    elif len(np.unique(sample.steps[sample.levels > 0])) > 1:
        starts = np.unique(sample.steps[sample.levels > 0])[1:]
        units, name = (
            np.searchsorted(starts, sample.steps, side="right"),
            "blocks of time",
        )
    elif independent:
        places = np.empty(len(sample))
        for level in np.unique(sample.levels):
            members = np.random.default_rng(0).permutation(np.flatnonzero(sample.levels == level))
            places[members] = (np.arange(len(members)) + 0.5) / len(members)
        return places, len(sample), "stratified rows"
    else:
        units, name = (
            sample.stroke_folds(min(60, len(np.unique(sample.strokes)))) * 7 % 60,
            "whole regions",
        )
    distinct, numbers = np.unique(units, return_inverse=True)
    return numbers / len(distinct), len(distinct), name
