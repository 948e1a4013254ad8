"""The whole of learning: infer what the labels mean, merge trees into rules, and score them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, Levels
from avatar.learning import tuning
from avatar.learning.binning import Bins
from avatar.learning.candidate import Candidate
from avatar.learning.evidence.targets import Targets, infer_targets
from avatar.learning.induction.committee import committee
from avatar.learning.induction.finishing import constant, draft, finish
from avatar.learning.induction.merging import Merger, TrainingSet
from avatar.learning.induction.scorecard import Scorecard
from avatar.learning.sample import Sample, SampledStroke
from avatar.learning.validation.accuracy import contradicted, estimate, hold_out, lift, measure
from avatar.learning.validation.families import usable_features
from avatar.rules import RuleSet
from avatar.rules.provenance import HeldOut

_BLAS = ThreadpoolController()


class Learned(NamedTuple):
    """Conditions refer to the rows of the sample's values."""

    ruleset: RuleSet
    committee: list[RuleSet]
    held_out: HeldOut | None
    #: The strokes that the rules go against.
    conflicts: list[SampledStroke]


@dataclass(frozen=True)
class Learner:
    candidates: list[Candidate]
    levels: Levels
    #: Of the geometry. The rows of a table are independent, and are taken as they are labelled.
    kind: str
    partitions: int = 8
    partition_by: str = "random"
    max_rules: int = 40
    workers: int | None = None

    def learn(self, sample: Sample) -> Learned:
        self._check(sample)
        # The matrices are small, and threaded sums would make the result depend on the cores.
        with _BLAS.limit(limits=1, user_api="blas"):
            usable = usable_features(self.candidates, sample, self.workers)
            if len(usable) < len(self.candidates):
                sample = replace(sample, values=sample.values[usable])
            narrowed = replace(self, candidates=[self.candidates[f] for f in usable])
            learned = narrowed._induce(sample, *narrowed.read(sample))
        numbers = dict(enumerate(usable))
        members = [member.renumbered(numbers) for member in learned.committee]
        return learned._replace(ruleset=learned.ruleset.renumbered(numbers), committee=members)

    def read(self, sample: Sample) -> tuple[Bins, Targets]:
        """Bin the features, and work out what the labels mean."""
        floors = np.array([candidate.floor for candidate in self.candidates])
        bins = Bins.of(sample.values, sample.levels, floors, self.workers)
        targets = Targets.literal(sample, self.levels)
        if prior := tuning.PRIORS.get(self.kind):
            fragility = np.array([candidate.fragility for candidate in self.candidates])
            targets = infer_targets(targets, sample, bins.codes, fragility, prior, self.workers)
        return bins, targets

    def _induce(self, sample: Sample, bins: Bins, targets: Targets) -> Learned:
        """Complete labels are merged without a quarter, scored on it, and then merged with it."""
        scrambled, bins = self._with_dropout(sample, bins, targets)
        count = np.clip(len(sample) // tuning.LEAST_PARTITION_ROWS, 1, self.partitions)
        partitions = sample.partitions(count, self.partition_by)
        rows = TrainingSet(bins.codes, targets.chances, self._weights(targets), partitions)
        shares_rules = self.levels.ordered or len(targets.asked) == 1
        card = Scorecard(shares_rules, np.zeros(len(targets.asked)))
        merger = Merger(card, self._prices(rows), self.max_rules, self.workers)
        split = hold_out(sample, targets) if targets.is_complete else None
        shown = rows._replace(weights=rows.weights * ~split[0]) if split else rows
        merger.settle([], shown)
        merger.improve(shown, tuning.ROUNDS)
        merger.economise(shown)
        held_out = None
        held_out_lift = 1.0
        if split:
            hidden = sample.take(np.flatnonzero(split[0] & targets.sure))
            said = _levels(draft(merger.card, bins, targets, self.levels), hidden)
            held_out = measure(said, hidden, targets, split[1])
            held_out_lift = lift(said, hidden)
        merger.improve(rows, tuning.LAST_ROUNDS)
        ruleset = finish(merger, rows, bins, scrambled, targets, self.levels)
        said = _levels(ruleset, sample)
        needed = tuning.FITTED_LIFT if held_out_lift < tuning.LEAST_LIFT else 0
        if not ruleset.rules or lift(said, sample) < (
            needed if split else tuning.LEAST_STROKE_LIFT
        ):
            return Learned(constant(sample, targets, self.levels), [], None, [])
        if held_out is None and targets.posteriors:
            held_out = estimate(said, sample, targets)
        members = committee(ruleset, rows, bins, targets)
        return Learned(ruleset, members, held_out, contradicted(said, sample))

    def _check(self, sample: Sample) -> None:
        known = np.maximum(sample.levels[sample.levels != DONT_KNOW], 0)
        if not len(known):
            raise AvatarError("every site is labelled don't know, so there is nothing to learn")
        if known.min() == known.max():
            lacking = self.levels[0] if known[0] and self.levels.ordered else "other"
            raise AvatarError(
                f"every labelled site is {self.levels[int(known[0])]}; "
                f"training needs some {lacking} ones too"
            )

    def _with_dropout(self, sample: Sample, bins: Bins, targets: Targets) -> tuple[Sample, Bins]:
        """Unlabelled rows take some values from other rows, so the rules lean on no one feature."""
        prior = tuning.PRIORS.get(self.kind)
        if not (prior and prior.dropout):
            return sample, bins
        rng = np.random.default_rng(0)
        donors = rng.permutation(len(sample))
        is_swapped = rng.random(bins.codes.shape, np.float32) < prior.dropout
        is_swapped &= ~targets.sure & (sample.levels < 0)
        values = np.where(is_swapped, sample.values[:, donors], sample.values)
        codes = np.where(is_swapped, bins.codes[:, donors], bins.codes)
        return replace(sample, values=values), Bins(codes, bins.edges)

    def _weights(self, targets: Targets) -> np.ndarray:
        """Scaled so that the rarer side weighs as many independent rows as it is worth."""
        if self.kind not in tuning.PRIORS:
            return targets.weights / targets.weights[targets.sure].min()
        yes = float(targets.weights @ targets.chances[0])
        rarer = max(min(yes, float(targets.weights.sum()) - yes), 1e-9)
        most = tuning.PRIORS[self.kind].evidence
        sites = rarer
        if targets.is_complete:
            most = max(most, tuning.COMPLETE_EVIDENCE)
            sites /= tuning.COMPLETE_WEIGHT
        return targets.weights * np.float32(np.clip(sites, tuning.LEAST_EVIDENCE, most) / rarer)

    def _prices(self, rows: TrainingSet) -> np.ndarray:
        """Lower where there is little evidence to pay them with, and none in a table."""
        if self.kind not in tuning.PRIORS:
            return np.zeros(len(self.candidates))
        means = min(1.0, float(rows.weights @ rows.targets[0]) / tuning.COMPLETE_EVIDENCE)
        return means * np.array([candidate.price for candidate in self.candidates])


def _levels(ruleset: RuleSet, sample: Sample) -> np.ndarray:
    return ruleset.predict(list(sample.values), len(sample)).levels
