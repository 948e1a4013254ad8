"""Holding an avatar's results against labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from avatar.data import Steps
from avatar.display import DisplayedEvaluation, progress_bar
from avatar.errors import AvatarError, advice
from avatar.features import Change, describe
from avatar.findings.metrics import Confusion, ConfusionJson
from avatar.labels import UNPAINTED, Labels, Levels
from avatar.labels.painting import Painting
from avatar.learning.candidate import Candidate
from avatar.learning.learner import Learner
from avatar.learning.sample import Sample
from avatar.rules import Model
from avatar.rules.search import Searcher
from avatar.workflow.inputs import Data, open_labelled
from avatar.workflow.training.cross_validation import Validation, cross_validate, weighted_matrix
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import labelled_steps
from avatar.workflow.training.sampling import pick, step_budget

#: Importance and completeness need fewer rows than training does.
_SAMPLE_SHARE = 0.25
_USUAL_FOLDS = 5
_UNPAINTED = (
    "Unpainted sites count as low. If any is in truth salient, precision is higher than shown."
)
_INCOMPLETE = (
    "The labels look incomplete: most sites like the painted ones are unpainted, and count as low "
    "here. Recall, and the regions found and missed, hold for what was painted. Precision and F1 "
    "are only lower bounds, and a false region may be a true find."
)
_EDITED = "The validation trains afresh, so it says nothing of your edits to the rules."


class Importance(TypedDict):
    feature: str
    description: str
    #: How many rules use it.
    rules: int
    #: How far F1 falls when it is shuffled.
    importance: float


class Evaluation(ConfusionJson):
    """What `avatar evaluate --json` prints."""

    features: list[Importance]
    #: Whether the labels look complete. If not, precision and F1 are lower bounds.
    complete: bool
    notes: list[str]
    validation: NotRequired[Validation]


@progress_bar("Evaluating")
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
) -> Evaluation:
    """See `Avatar.evaluate`."""
    # A column of classes names them itself, and may hold some that the avatar never met.
    named = model.levels if model.levels.ordered or labels is not None else None
    labelled = open_labelled(data, labels, levels=named, mapping=mapping, class_field=class_field)
    options = replace(TrainOptions(**model.options), steps=steps)
    chosen = labelled_steps(labelled, options)
    budget = int(_SAMPLE_SHARE * step_budget(sum(map(len, chosen))))
    levels, tables = _matched(model.levels, labelled)
    confusion = Confusion(levels)
    parts = []
    notes = []
    for each, its_steps, table in zip(labelled, chosen, tables, strict=True):
        searcher = Searcher(model, each.dataset, rename)
        painting = Painting(each)
        for found in searcher.search(its_steps):
            truth = table[painting.levels_at(found.step)]
            confusion.add(truth, found.levels, each.dataset.geometry(found.step))
        picks = pick(each, its_steps, budget, None)
        for step, values in searcher.evaluator.at({step: p.sites for step, p in picks.items()}):
            parts.append(replace(picks[step].sample, values=values).renumbered(table))
        notes += _seen_before(model, each, its_steps)
    if not confusion.matrix.any():
        raise AvatarError(f"{labelled[0].dataset.path}: no site has both a label and a result")
    sample = Sample.join(parts)
    is_complete = _looks_complete(sample, levels, labelled[0].dataset.geometry().kind)
    if (sample.levels == UNPAINTED).any():
        notes.append(_UNPAINTED if is_complete else _INCOMPLETE)
    answer: Evaluation = {
        **confusion.to_json(),
        "features": _importance(model, sample, levels),
        "complete": is_complete,
        "notes": notes,
    }
    if folds or split or compare:
        count = folds or _USUAL_FOLDS
        answer["validation"] = cross_validate(labelled, options, count, split, compare)
        if model.edited:
            notes.append(_EDITED)
    return cast(Evaluation, DisplayedEvaluation(answer))


def _matched(ours: Levels, labelled: Sequence[Labels]) -> tuple[Levels, list[np.ndarray]]:
    """The avatar's levels, then any that only the labels have; and a table to those per dataset."""
    tables = []
    for each in labelled:
        try:
            ours, table = ours.match(each.levels)
        except AvatarError as error:
            source = each.path or each.dataset.path
            raise AvatarError(f"{source} does not suit the avatar: {error}") from None
        tables.append(table)
    return ours, tables


def _seen_before(model: Model, labels: Labels, steps: list[int]) -> list[str]:
    dataset = labels.dataset
    if not (seen := model.steps_seen(dataset, steps)):
        return []
    which = f"{len(seen)} of these {len(steps)} steps of " if dataset.step_count > 1 else ""
    return [
        f"The avatar was trained on {which}{dataset.path.name}, so the figures flatter it; "
        f"see {advice(python='folds=', command='--folds')}."
    ]


def _looks_complete(sample: Sample, levels: Levels, kind: str) -> bool:
    """As the learner would judge it, from the avatar's features."""
    is_open = (sample.levels == UNPAINTED) & ~sample.reviewed
    if not (len(sample.values) and is_open.any() and (sample.levels > 0).any()):
        return True
    candidates = [Candidate(cost=0, floor=0, altered_by=Change(0), optional="")] * len(
        sample.values
    )
    return bool(Learner(candidates, levels, kind).read(sample)[1].sure[is_open].all())


def _importance(model: Model, sample: Sample, levels: Levels) -> list[Importance]:
    """How far the mean F1 of the labelled levels falls when one feature is shuffled."""

    def mean_f1(columns: list[np.ndarray]) -> float:
        matrix = weighted_matrix(sample, model.ruleset.predict(columns, len(sample)).levels, levels)
        f1 = 2 * np.diag(matrix) / np.maximum(matrix.sum(axis=0) + matrix.sum(axis=1), 1)
        is_scored = (matrix.sum(axis=1) > 0) & (np.arange(len(levels)) >= levels.ordered)
        return float(f1[is_scored].mean()) if is_scored.any() else 0.0

    chances = sample.weights.astype(float) / sample.weights.sum(dtype=float)
    shuffled = np.random.default_rng(0).choice(len(sample), len(sample), p=chances)
    unshuffled_f1 = mean_f1(list(sample.values))
    found = []
    for feature, term in enumerate(model.recipe.terms):
        columns = list(sample.values)
        columns[feature] = columns[feature][shuffled]
        uses = [any(test.feature == feature for test in rule.conditions) for rule in model.rules]
        loss = round(unshuffled_f1 - mean_f1(columns), 4)
        found.append(
            Importance(
                feature=str(term), description=describe(term), rules=sum(uses), importance=loss
            )
        )
    return sorted(found, key=lambda entry: -entry["importance"])
