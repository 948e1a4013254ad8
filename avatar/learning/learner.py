"""The whole of learning: decide what the labels mean, merge trees into rules, and score them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, Levels
from avatar.learning.binning import Bins
from avatar.learning.committee import committee
from avatar.learning.finishing import finish
from avatar.learning.incomplete import complete_painting
from avatar.learning.lesson import Lesson
from avatar.learning.merging import Merger, Rows
from avatar.learning.sample import Sample
from avatar.learning.scorecard import Scorecard
from avatar.learning.sparse import is_sparse, spread_painting
from avatar.learning.trials import worthwhile
from avatar.rules import RuleSet
from avatar.rules.model import HeldOut

_BLAS = ThreadpoolController()
P = dict(
    evidence=3000,
    inferred=1500,
    cost=0.02,
    base=2.0,
    oriented=10.0,
    first=[4, 8, 10, 10, 10],
    second=[8, 6],
    table=1,
)


class Candidate(NamedTuple):
    """What the learner knows of a feature besides its values."""

    cost: float = 0  # nanoseconds per site
    floor: float = 0  # smaller magnitudes are round-off
    oriented: bool = False  # a component, whose meaning changes when the model is turned
    optional: str = ""  # its family, if that has to prove itself


class Learned(NamedTuple):
    """Conditions refer to the rows of the sample's values."""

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
        self._check(sample)
        # The matrices are small, and threaded sums would make the result depend on the cores.
        with _BLAS.limit(limits=1, user_api="blas"):
            floors = np.array([candidate.floor for candidate in self.candidates])
            bins = Bins.of(sample.values, sample.levels - sample.levels.min(), floors, self.workers)
            lesson = Lesson.literal(sample, self.levels)
            usable = self._usable(lesson, sample, bins)
            if not self.independent and (self.levels.ordered or len(lesson.asked) == 1):
                general = [f for f in usable if not self.candidates[f].oriented] or usable
                infer = spread_painting if is_sparse(sample) else complete_painting
                lesson = infer(lesson, sample, bins.codes[general], self.workers)
            if len(usable) == len(self.candidates):
                return self._merge(lesson, sample, bins, self.candidates)
            narrow, candidates = (
                replace(sample, values=sample.values[usable]),
                [self.candidates[f] for f in usable],
            )
            ruleset, members, held_out = self._merge(lesson, narrow, bins.only(usable), candidates)
        numbers = dict(enumerate(usable))
        return Learned(
            ruleset.renumbered(numbers), [m.renumbered(numbers) for m in members], held_out
        )

    def _check(self, sample: Sample) -> None:
        known = np.maximum(sample.levels[sample.levels != DONT_KNOW], 0)
        if not len(known):
            raise AvatarError("every site is labelled don't know, so there is nothing to learn")
        if known.min() == known.max():
            lacking = (
                "some other"
                if known[0] == 0 or not self.levels.ordered
                else f"some {self.levels[0]}"
            )
            raise AvatarError(
                f"every labelled site is {self.levels[int(known[0])]}; training needs {lacking} ones too"
            )

    def _usable(self, lesson: Lesson, sample: Sample, bins: Bins) -> list[int]:
        members: dict[str, list[int]] = {"": []}
        for feature, candidate in enumerate(self.candidates):
            members.setdefault(candidate.optional, []).append(feature)
        basic = members.pop("")
        families = {
            name: (own, max(self.candidates[f].cost for f in own)) for name, own in members.items()
        }
        return sorted(basic + worthwhile(families, basic, lesson, sample, bins.codes, self.workers))

    def _merge(
        self, lesson: Lesson, sample: Sample, bins: Bins, candidates: list[Candidate]
    ) -> Learned:
        """Merge on three quarters of the labels, score on the rest, then carry on with all."""
        partitions = sample.partitions(self.partitions, self.partition_by)
        rows = Rows(bins.codes, lesson.targets, self._weights(lesson), partitions)
        card = Scorecard(self.levels.ordered or len(lesson.asked) == 1, np.zeros(len(lesson.asked)))
        merger = Merger(card, self._prices(rows, candidates), self.max_rules, self.workers)
        first, second = (
            [batch * max(1, self.max_rules // 40) for batch in P[k]] for k in ("first", "second")
        )
        held_out, split = (
            lesson.held_out,
            None if lesson.inferred else _hold_out(sample, lesson, self.independent),
        )
        shown = rows._replace(weights=rows.weights * ~split[0]) if split else rows
        merger.settle([], shown)
        merger.improve(shown, first)
        if split:
            held_out = _score(merger.margins(bins.codes), lesson, *split, card.ordered)
        merger.improve(rows, second)
        for_f1 = self.levels.ordered and not self.independent and not lesson.inferred
        ruleset = finish(merger, rows, bins, sample.values, lesson, self.levels, for_f1)
        return Learned(ruleset, committee(ruleset, rows, bins, lesson, self.workers), held_out)

    def _weights(self, lesson: Lesson) -> np.ndarray:
        """Scaled so that the rarer side weighs as many independent rows as it is worth."""
        if self.independent:
            return P["table"] * lesson.weights / lesson.weights[lesson.weights > 0].min()
        yes = float(lesson.weights @ lesson.targets[0])
        rarer = max(min(yes, float(lesson.weights.sum()) - yes), 1e-9)
        most = P["inferred" if lesson.inferred else "evidence"]
        return (lesson.weights * (np.clip(rarer, 100, most) / rarer)).astype(np.float32)

    def _prices(self, rows: Rows, candidates: list[Candidate]) -> np.ndarray:
        """Few features make rules that are easy to read, cheap to apply and apt to carry over."""
        if self.independent:
            return np.zeros(len(candidates))
        evidence = min(1.0, float(rows.weights @ rows.targets[0]) / P["evidence"])
        return evidence * np.array(
            [P["base"] + P["cost"] * c.cost + P["oriented"] * c.oriented for c in candidates]
        )


def _hold_out(sample: Sample, lesson: Lesson, independent: bool) -> tuple[np.ndarray, str] | None:
    """A quarter of the labels to hide, as unlike the rest as can be arranged, and what it is."""
    steps, known = np.unique(sample.steps[sample.levels > 0]), sample.levels != DONT_KNOW
    choices = [
        (sample.stroke_folds(4) == 1, "held-out rows" if independent else "held-out regions")
    ]
    if len(steps) >= 4:
        block = steps[len(steps) // 2 :][: len(steps) // 4]
        choices.insert(0, (np.isin(sample.steps, block), "a held-out block of steps or images"))
    for hidden, method in choices:
        sides = [sample.levels[part & known] > lesson.lowest for part in (hidden, ~hidden)]
        if all(side.any() and not side.all() for side in sides):
            return hidden, method
    return None


def _score(
    margins: np.ndarray, lesson: Lesson, hidden: np.ndarray, method: str, ordered: bool
) -> HeldOut:
    """Averaged over the questions that the hidden rows can answer."""
    margins, truth, weights = (
        margins[:, hidden],
        lesson.targets[:, hidden] > 0.5,
        lesson.sites[hidden],
    )
    said = margins > 0 if ordered else margins == margins.max(axis=0)
    right, asked = (said & truth) @ weights, truth.any(axis=1)
    precision, recall = (
        np.mean((right / np.maximum(side @ weights, 1e-9))[asked]) for side in (said, truth)
    )
    return HeldOut.of(method, precision, recall)
