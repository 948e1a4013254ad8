"""The whole of learning: decide what the labels mean, merge trees into rules, and score them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, Levels
from avatar.learning.binning import Bins
from avatar.learning.committee import committee
from avatar.learning.finishing import draft, finish
from avatar.learning.holdout import hold_out, score
from avatar.learning.incomplete import complete_painting
from avatar.learning.lesson import Lesson
from avatar.learning.merging import Merger, Rows
from avatar.learning.sample import Sample
from avatar.learning.scorecard import Scorecard
from avatar.learning.small import SMALL, augment
from avatar.learning.sparse import is_sparse, spread_painting
from avatar.learning.trials import worthwhile
from avatar.rules import RuleSet
from avatar.rules.provenance import HeldOut

_BLAS = ThreadpoolController()
#: What a feature must gain in log-likelihood: any, per nanosecond of cost, and if oriented.
_FEATURE_PRICE, _COST_PRICE, _ORIENTED_PRICE = 5.0, 0.1, 10.0
#: The rules that each round may add, before and after the held-out labels join.
_ROUNDS, _LAST_ROUNDS = (4, 8, 10, 10, 10), (8, 6)
#: The fewest rows that are worth a partition.
_PARTITION_ROWS = 32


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
    #: Whether unpainted sites are known to be low.
    exhaustive: bool = False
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
            learn = self._learn_table if self.independent else self._learn_painting
            return learn(Lesson.literal(sample, self.levels), sample, bins)

    def _learn_table(self, lesson: Lesson, sample: Sample, bins: Bins) -> Learned:
        plain = self._merge(lesson, sample, bins)
        known, said = (
            lesson.sites > 0,
            plain.ruleset.predict(list(sample.values), len(sample)).levels,
        )
        faultless = np.array_equal(said[known], np.maximum(sample.levels[known], 0))
        if known.sum() > SMALL or (faultless and plain.held_out and plain.held_out.f1 > 0.9):
            return plain
        held_out = None
        if split := hold_out(sample, lesson, independent=True):
            shown = replace(
                lesson, sites=lesson.sites * ~split[0], weights=lesson.weights * ~split[0]
            )
            held_out = score(
                self._merge(*augment(shown, sample, bins)).ruleset, sample, lesson, *split
            )
        if plain.held_out and held_out and plain.held_out.f1 > held_out.f1 + 0.05:
            return plain
        return self._merge(*augment(lesson, sample, bins))._replace(held_out=held_out)

    def _learn_painting(self, lesson: Lesson, sample: Sample, bins: Bins) -> Learned:
        usable = self._usable(lesson, sample, bins)
        if self.levels.ordered or len(lesson.asked) == 1:
            general = [f for f in usable if not self.candidates[f].oriented] or usable
            if is_sparse(sample):
                lesson = spread_painting(lesson, sample, general, self.workers)
            elif not self.exhaustive:
                lesson = complete_painting(lesson, sample, bins.codes, general, self.workers)
        if len(usable) == len(self.candidates):
            return self._merge(lesson, sample, bins)
        narrow = replace(self, candidates=[self.candidates[f] for f in usable])
        ruleset, members, held_out = narrow._merge(
            lesson, replace(sample, values=sample.values[usable]), bins.only(usable)
        )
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
                f"every labelled site is {self.levels[int(known[0])]}; "
                f"training needs {lacking} ones too"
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

    def _merge(self, lesson: Lesson, sample: Sample, bins: Bins) -> Learned:
        """Merge on three quarters of the labels, score on the rest, then carry on with all."""
        count = min(self.partitions, max(1, len(sample) // _PARTITION_ROWS))
        partitions = sample.partitions(count, self.partition_by)
        rows = Rows(bins.codes, lesson.targets, self._weights(lesson), partitions)
        card = Scorecard(self.levels.ordered or len(lesson.asked) == 1, np.zeros(len(lesson.asked)))
        merger = Merger(card, self._prices(rows), self.max_rules, self.workers)
        split = None if lesson.inferred else hold_out(sample, lesson, self.independent)
        shown = rows._replace(weights=rows.weights * ~split[0]) if split else rows
        merger.settle([], shown)
        merger.improve(shown, _ROUNDS)
        held_out = (
            score(draft(card, bins, lesson, self.levels), sample, lesson, *split)
            if split
            else lesson.held_out
        )
        merger.improve(rows, _LAST_ROUNDS)
        for_f1 = self.levels.ordered and not self.independent and not lesson.inferred
        ruleset = finish(merger, rows, bins, sample.values, lesson, self.levels, for_f1)
        return Learned(ruleset, committee(ruleset, rows, bins, lesson, self.workers), held_out)

    def _weights(self, lesson: Lesson) -> np.ndarray:
        """Scaled so that the rarer side weighs as many independent rows as it is worth."""
        if self.independent:
            return lesson.weights / lesson.sites[lesson.sites > 0].min()
        yes = float(lesson.weights @ lesson.targets[0])
        rarer = max(min(yes, float(lesson.weights.sum()) - yes), 1e-9)
        return (lesson.weights * (np.clip(rarer, 100, lesson.evidence) / rarer)).astype(np.float32)

    def _prices(self, rows: Rows) -> np.ndarray:
        """Few features make rules that are easy to read, cheap to apply and apt to carry over."""
        if self.independent:
            return np.zeros(len(self.candidates))
        prices = [
            _FEATURE_PRICE + _COST_PRICE * c.cost + _ORIENTED_PRICE * c.oriented
            for c in self.candidates
        ]
        return min(1.0, float(rows.weights @ rows.targets[0]) / Lesson.evidence) * np.array(prices)
