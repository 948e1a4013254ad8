"""The whole of learning: decide what the labels mean, merge trees into rules, and score them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, Levels
from avatar.learning import finishing
from avatar.learning.binning import Bins
from avatar.learning.merging import Merger, Rows
from avatar.learning.sample import Sample
from avatar.learning.scorecard import Scorecard
from avatar.learning.teaching import Lesson, teach
from avatar.rules import RuleSet
from avatar.rules.model import HeldOut

_BLAS = ThreadpoolController()
P = dict(evidence=3000, cost=0.02, base=2.0, oriented=10.0, first=[4, 8, 10, 10, 10], second=[8, 6])


class Candidate(NamedTuple):
    """What the learner knows of a feature besides its values."""

    cost: float = 0  # nanoseconds per site
    floor: float = 0  # smaller magnitudes are round-off
    oriented: bool = False  # a component, whose meaning changes when the model is turned
    optional: str = ""  # its family, if that has to prove itself


class Learned(NamedTuple):
    ruleset: RuleSet
    committee: list[RuleSet]
    held_out: HeldOut | None


@dataclass(frozen=True)
class Learner:
    candidates: list[Candidate]
    levels: Levels
    #: True for the rows of a table; neighbouring sites are near copies, and prove less.
    independent: bool = False
    partitions: int = 8
    partition_by: str = "random"
    max_rules: int = 40
    workers: int | None = None

    def learn(self, sample: Sample) -> Learned:
        # The matrices are small, and threaded sums would make the result depend on the cores.
        with _BLAS.limit(limits=1, user_api="blas"):
            return self._learn(sample)

    def _learn(self, sample: Sample) -> Learned:
        self._check(sample)
        floors = np.array([candidate.floor for candidate in self.candidates])
        bins = Bins.of(sample.values, sample.levels - sample.levels.min(), floors, self.workers)
        lesson = teach(sample, bins.codes, self.levels, self.independent, self.workers)
        partitions = sample.partitions(self.partitions, self.partition_by)
        rows = Rows(bins.codes, lesson.targets, self._weights(lesson), partitions)
        card = Scorecard(
            self.levels.ordered or len(lesson.targets) == 1, np.zeros(len(lesson.targets))
        )
        merger = Merger(card, self._prices(rows), self.max_rules, self.workers)
        merger.settle([], rows)
        scale = max(1, self.max_rules // 40)
        held_out, hidden = lesson.held_out, None if lesson.held_out else _holdout(sample)
        if hidden is None:
            merger.improve(rows, [scale * batch for batch in P["first"]])
        else:
            merger.improve(
                rows._replace(weights=rows.weights * ~hidden[0]), [scale * b for b in P["first"]]
            )
            held_out = finishing.score(merger.margins(bins.codes), rows, *hidden)
        merger.improve(rows, [scale * batch for batch in P["second"]])
        ruleset = finishing.finish(
            merger, rows, bins, sample, lesson, self.levels, self.independent
        )
        return Learned(
            ruleset,
            finishing.committee(ruleset, rows, bins, sample, lesson, self.workers),
            held_out,
        )

    def _check(self, sample: Sample) -> None:
        known = np.maximum(sample.levels[sample.levels != DONT_KNOW], 0)
        if not len(known):
            raise AvatarError("every site is labelled don't know, so there is nothing to learn")
        if known.min() == known.max():
            missing = (
                "mark some that interest you" if known[0] == 0 else f"mark some as {self.levels[0]}"
            )
            raise AvatarError(f"every labelled site is {self.levels[int(known[0])]}; {missing}")

    def _weights(self, lesson: Lesson) -> np.ndarray:
        """Scaled so that the rarer side weighs as many independent rows as it is worth."""
        if self.independent:
            return lesson.weights / lesson.weights[lesson.weights > 0].min()
        yes = float(lesson.weights @ lesson.targets[0])
        rarer = max(min(yes, float(lesson.weights.sum()) - yes), 1e-9)
        return (lesson.weights * (np.clip(rarer, 100, P["evidence"]) / rarer)).astype(np.float32)

    def _prices(self, rows: Rows) -> np.ndarray:
        if self.independent:
            return np.zeros(len(self.candidates))
        size = min(1.0, float(rows.weights @ rows.targets[0]) / P["evidence"])
        return size * np.array(
            [P["base"] + P["cost"] * c.cost + P["oriented"] * c.oriented for c in self.candidates]
        )


def _holdout(sample: Sample) -> tuple[np.ndarray, str] | None:
    """A quarter of the labels to hide, as unlike the rest as can be arranged, and what it is."""
    steps = np.unique(sample.steps[sample.levels > 0])
    choices = [
        (
            sample.stroke_folds(4) == 1,
            "held-out regions" if sample.positions.any() else "held-out rows",
        )
    ]
    if len(steps) >= 4:
        block = steps[len(steps) // 2 :][: len(steps) // 4]
        choices.insert(0, (np.isin(sample.steps, block), "held-out steps"))
    for hidden, method in choices:
        sides = [
            sample.levels[part & (sample.levels != DONT_KNOW)] > 0 for part in (hidden, ~hidden)
        ]
        if all(side.any() and not side.all() for side in sides):
            return hidden, method
    return None
