"""Trees on disjoint partitions, merged into one scorecard.

In each round every partition fits a tree to what the card still gets wrong. All paths of all the
trees become candidates; the best join the card; then thresholds and points are fitted again and
rules that no longer pay are dropped.
"""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from avatar.learning import tuning
from avatar.learning.binning import Box, cover
from avatar.learning.induction import trees
from avatar.learning.induction.refining import benefits, refine
from avatar.learning.induction.scorecard import Fit, Scorecard
from avatar.learning.induction.selection import select
from avatar.learning.logistic import logistic, softplus
from avatar.learning.sample import draw, thin
from avatar.threads import in_order

#: The number of rules for which the rounds are sized.
_USUAL_RULES = 40


class TrainingSet(NamedTuple):
    codes: np.ndarray
    targets: np.ndarray  # (questions, rows), from 0 to 1
    weights: np.ndarray
    partitions: np.ndarray


@dataclass
class Merger:
    card: Scorecard
    #: Per feature, what it must gain before the card first uses it.
    prices: np.ndarray
    max_rules: int
    workers: int | None

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(0)

    def improve(self, rows: TrainingSet, batches: Sequence[int]) -> None:
        """One round per entry of `batches`, adding about that many rules."""
        for batch in batches:
            active = self._focus(rows)
            before = set(self.card.boxes)
            self._extend(active, batch * max(1, self.max_rules // _USUAL_RULES))
            self.settle(self.covers(active.codes), active)
            self._refine(active)
            self.settle(self.covers(active.codes), active)
            if set(self.card.boxes) == before:
                break

    def economise(self, rows: TrainingSet) -> None:
        """Replace a dear feature in all its rules at once, where cheaper ones do about as well."""
        active = self._focus(rows)
        cost = self._cost(active)
        is_dear = self.prices > tuning.DEAR * self.prices.min()
        for feature in sorted(self._features(), key=lambda feature: -self.prices[feature]):
            if is_dear[feature] and feature in self._features():
                trial = replace(self, card=deepcopy(self.card))
                trial._refine(active, without=feature)
                trial.settle(trial.covers(active.codes), active)
                if (trial_cost := trial._cost(active)) < cost:
                    self.card = trial.card
                    cost = trial_cost

    def covers(self, codes: np.ndarray) -> list[np.ndarray]:
        return [cover(box, codes) for box in self.card.boxes]

    def margins(self, codes: np.ndarray) -> np.ndarray:
        return self.card.margins(self.covers(codes), codes.shape[1])

    def settle(self, covers: list[np.ndarray], rows: TrainingSet) -> list[int]:
        """Fit the points, drop the rules that do not pay or do not fit, and list those kept."""
        fit = Fit(self.card, covers, rows.targets, rows.weights)
        kept = list(range(len(covers)))
        while kept:
            boxes = self.card.boxes
            uses = np.bincount([c[0] for box in boxes for c in box], minlength=len(self.prices))
            sole = [sum(self.prices[c[0]] for c in box if uses[c[0]] == 1) for box in boxes]
            lengths = np.array([len(box) for box in boxes])
            profit = fit.worth - sole - tuning.RULE_PRICE - tuning.CONDITION_PRICE * lengths
            worst = int(np.argmin(profit.round(3)))
            if profit[worst] > 0 and len(kept) <= self.max_rules:
                break
            fit.remove(worst)
            del kept[worst]
        return kept

    def _focus(self, rows: TrainingSet) -> TrainingSet:
        """A bounded, weighted subset that dwells on the rows that are still hard."""
        error = np.abs(rows.targets - logistic(self.margins(rows.codes))).sum(axis=0)
        interest = np.sqrt(error + np.float32(1e-3) * np.average(error, weights=rows.weights))
        kept, weights = thin(rows.weights, interest + 1e-9, tuning.ACTIVE_ROWS, self._rng)
        codes = rows.codes.take(kept, axis=1)
        targets = rows.targets.take(kept, axis=1)
        return TrainingSet(codes, targets, weights.astype(np.float32), rows.partitions[kept])

    def _extend(self, rows: TrainingSet, batch: int) -> None:
        chances = logistic(self.margins(rows.codes))
        offers = [
            (gain, head, box)
            for head in range(self.card.head_count)
            for gain, box in islice(self._offers(rows, chances, head), batch)
        ]
        room = max(self.max_rules - len(self.card.boxes), 0) + batch
        for _, head, box in sorted(offers, reverse=True)[:room]:
            self.card.add(box, head)

    def _offers(
        self, rows: TrainingSet, chances: np.ndarray, head: int
    ) -> Iterator[tuple[float, Box]]:
        card = self.card
        targets = rows.targets[card.questions(head)]
        chances = chances[card.questions(head)]
        errors = [(1 - targets) * chances, targets * (1 - chances)]
        masses = np.stack([rows.weights * error.sum(axis=0) for error in errors], axis=1).ravel()
        if masses.sum() < tuning.RULE_PRICE:
            return iter(())
        # Four draws per mass are enough, and a bitset takes whole words.
        count = min(tuning.SELECTION_ROWS, 64 * math.ceil(len(masses) / 16))
        drawn, too_low = np.divmod(draw(masses, count, self._rng), 2)
        standing = [card.boxes[rule] for rule in card.rules_of(head)]
        candidates = [box for box in self._candidates(rows, drawn, too_low) if box not in standing]
        uses = np.zeros((len(candidates), len(self.prices)))
        for row, box in zip(uses, candidates, strict=True):
            row[[condition[0] for condition in box]] = 1

        def prices(chosen: list[Box]) -> np.ndarray:
            per_feature = tuning.CONDITION_PRICE + self._unpaid(card.boxes + chosen)
            return tuning.RULE_PRICE + uses @ per_feature

        codes = rows.codes.take(drawn, axis=1)
        return select(standing, candidates, codes, too_low > 0, float(masses.sum()) / count, prices)

    def _candidates(self, rows: TrainingSet, drawn: np.ndarray, too_low: np.ndarray) -> list[Box]:
        """Every path of every partition's tree, and each path less one condition."""
        stride = math.ceil(len(drawn) / tuning.TREE_ROWS)
        keys, repeats = np.unique((2 * drawn + too_low)[::stride], return_counts=True)
        owners = rows.partitions[keys // 2]
        members = [np.flatnonzero(owners == owner) for owner in np.unique(owners)]
        if not any(np.ptp(keys[member] % 2) for member in members):
            members = [np.arange(len(keys))]  # no partition has both sides to tell apart
        members *= math.ceil(
            tuning.LEAST_TREES / len(members)
        )  # few partitions grow several trees each
        seeds = self._rng.integers(2**31, size=len(members)).tolist()

        def paths_of(index: int) -> set[Box]:
            shown, answers = np.divmod(keys[members[index]], 2)
            weights = repeats[members[index]].astype(float)
            codes = rows.codes.take(shown, axis=1)
            nodes = trees.grow(codes, answers, tuning.TREE_LEAVES, seeds[index], weights)
            return {node.box for node in nodes}

        paths = set().union(*in_order(paths_of, range(len(members)), self.workers))
        shorter = {box[:i] + box[i + 1 :] for box in paths for i in range(len(box))}
        return sorted((paths | shorter) - {()})

    def _refine(self, rows: TrainingSet, without: int | None = None) -> None:
        """All the rules, or just those that must do `without` a feature."""
        card = self.card
        margins = self.margins(rows.codes)
        for rule, (box, head) in enumerate(zip(card.boxes, card.heads, strict=True)):
            if without is not None and all(feature != without for feature, _, _ in box):
                continue
            questions = card.questions(head)
            logit = np.float32(card.logits[rule])
            margins[questions] -= logit * cover(box, rows.codes)
            benefit = benefits(margins[questions], logit, rows.targets[questions], rows.weights)
            prices = self._unpaid(card.boxes[:rule] + card.boxes[rule + 1 :])
            if without is not None:
                prices[without] = np.inf
            card.boxes[rule] = refine(box, rows.codes, benefit, prices)
            margins[questions] += logit * cover(card.boxes[rule], rows.codes)

    def _features(self) -> set[int]:
        return {feature for box in self.card.boxes for feature, _, _ in box}

    def _cost(self, rows: TrainingSet) -> float:
        """The card's misfit, with the prices of its rules and features."""
        margins = self.margins(rows.codes)
        misfit = (softplus(margins) - rows.targets * margins).sum(axis=0) @ rows.weights
        conditions = sum(map(len, self.card.boxes))
        rules = tuning.RULE_PRICE * len(self.card.boxes) + tuning.CONDITION_PRICE * conditions
        return float(misfit + rules + self.prices[list(self._features())].sum())

    def _unpaid(self, boxes: list[Box]) -> np.ndarray:
        prices = self.prices.copy()
        prices[[condition[0] for box in boxes for condition in box]] = 0
        return prices
