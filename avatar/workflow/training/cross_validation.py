"""Cross-validation: training again without some of the labels, and scoring on those."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from avatar.errors import AvatarError
from avatar.findings.metrics import Confusion, ConfusionJson
from avatar.labels import DONT_KNOW, Labels, Levels
from avatar.learning.folds import fairest, in_turn
from avatar.learning.sample import Sample
from avatar.learning.validation.peers import peer_predictions
from avatar.workflow.training.fitting import learner_for
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Sampler


class Validation(TypedDict):
    method: str
    #: By name: "avatar", and any peers.
    models: dict[str, ConfusionJson]


def cross_validate(
    labels: Sequence[Labels], options: TrainOptions, folds: int, split: float | None, compare: bool
) -> Validation:
    """With `split`, hold out that share once; otherwise each of `folds` parts in turn."""
    if folds < 2 or (split is not None and not 0 < split < 1):
        raise AvatarError("validation needs at least 2 folds, or a split between 0 and 1")
    rows = Sampler(labels, options).rows()
    sample = rows.sample
    learner = learner_for(rows, labels, options)
    places = in_turn(rows.origins[sample.steps, 0], "whole datasets")
    if places.count == 1:
        places = fairest(sample, *sample.blocks())
    if split:
        parts = [places.of_rows >= 1 - max(split, 1 / places.count)]
        method = f"one split, holding out {parts[0].mean():.0%} as {places.unit}"
    else:
        fold_of = places.folds(folds)
        parts = [fold_of == fold for fold in np.unique(fold_of)]
        method = f"{len(parts)} folds of {places.unit}"
    confusions: dict[str, Confusion] = {}
    for hidden in parts:
        try:
            ruleset = learner.learn(sample.take(np.flatnonzero(~hidden))).ruleset
        except AvatarError:
            continue  # all the paint of one side is in this part
        unseen = sample.take(np.flatnonzero(hidden))
        predictions = {"avatar": ruleset.predict(list(unseen.values), len(unseen)).levels}
        if compare:
            predictions |= peer_predictions(sample, ~hidden, hidden)
        for name, said in predictions.items():
            confusion = confusions.setdefault(name, Confusion(rows.levels))
            confusion.matrix += weighted_matrix(unseen, said, rows.levels)
    if not confusions:
        path = labels[0].dataset.path
        raise AvatarError(f"{path}: there are too few labels to hold any {places.unit} out")
    models = {name: confusion.to_json() for name, confusion in confusions.items()}
    return {"method": method, "models": models}


def weighted_matrix(sample: Sample, predicted: np.ndarray, levels: Levels) -> np.ndarray:
    """The confusion matrix of the sites that the rows stand for."""
    cells = np.maximum(sample.levels, 0).astype(int) * len(levels) + predicted
    counts = np.bincount(cells, sample.weights * (sample.levels != DONT_KNOW), len(levels) ** 2)
    return counts.round().astype(np.int64).reshape(len(levels), -1)
