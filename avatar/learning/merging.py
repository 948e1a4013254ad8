"""Trees on disjoint partitions, merged into one scorecard.

In each round every partition fits a tree to what the card still gets wrong. All paths of all the
trees become candidates; the best join the card; then thresholds and points are fitted again and
rules that no longer pay are dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from avatar.learning import scorecard, trees
from avatar.learning.binning import Box, cover
from avatar.learning.refining import benefits, refine
from avatar.learning.sample import draw, thin
from avatar.learning.scorecard import Fit, Scorecard, logistic
from avatar.learning.selection import select
from avatar.threads import in_order

#: What a rule, and each of its conditions, must gain in log-likelihood.
RULE_PRICE, CONDITION_PRICE = 1.0, 1.0
_ACTIVE_ROWS, _EVIDENCE_ROWS, _TREE_ROWS, _LEAVES = 16_000, 16_384, 8_000, 12


class Rows(NamedTuple):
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

    def improve(self, rows: Rows, batches: Sequence[int]) -> None:
        """One round per entry of `batches`, adding about that many rules per 40 allowed."""
        for batch in batches:
            active, before = self._focus(rows), set(self.card.boxes)
            self._extend(active, batch * max(1, self.max_rules // 40))
            self.settle(self.covers(active.codes), active)
            self._refine(active)
            self.settle(self.covers(active.codes), active)
            if set(self.card.boxes) == before:
                break

    def covers(self, codes: np.ndarray) -> list[np.ndarray]:
        return [cover(box, codes) for box in self.card.boxes]

    def margins(self, codes: np.ndarray) -> np.ndarray:
        return self.card.margins(self.covers(codes), codes.shape[1])

    def settle(self, covers: list[np.ndarray], rows: Rows) -> list[int]:
        """Fit the points, drop the rules that do not pay or do not fit, and list those kept."""
        fit, kept = Fit(self.card, covers, rows.targets, rows.weights), list(range(len(covers)))
        while kept:
            boxes = self.card.boxes
            uses = np.bincount([c[0] for box in boxes for c in box], minlength=len(self.prices))
            sole = [sum(self.prices[c[0]] for c in box if uses[c[0]] == 1) for box in boxes]
            profit = fit.worth - sole - [RULE_PRICE + CONDITION_PRICE * len(box) for box in boxes]
            worst = int(np.argmin(profit.round(3)))
            if profit[worst] > 0 and len(kept) <= self.max_rules:
                break
            fit.remove(worst)
            del kept[worst]
        return kept

    def _focus(self, rows: Rows) -> Rows:
        """A bounded, weighted subset that dwells on the rows that are still hard."""
        error = np.abs(rows.targets - logistic(self.margins(rows.codes))).sum(axis=0)
        interest = np.sqrt(error + np.float32(1e-3) * np.average(error, weights=rows.weights))
        kept, weights = thin(rows.weights, interest + 1e-9, _ACTIVE_ROWS, self._rng)
        codes, targets = rows.codes.take(kept, axis=1), rows.targets.take(kept, axis=1)
        return Rows(codes, targets, weights.astype(np.float32), rows.partitions[kept])

    def _extend(self, rows: Rows, batch: int) -> None:
        chances = logistic(self.margins(rows.codes))
        offers = [
            (gain, head, box)
            for head in range(self.card.head_count)
            for gain, box in islice(self._offers(rows, chances, head), batch)
        ]
        room = max(self.max_rules - len(self.card.boxes), 0) + batch
        for _, head, box in sorted(offers, reverse=True)[:room]:
            self.card.add(box, head)

    def _offers(self, rows: Rows, chances: np.ndarray, head: int) -> Iterator[tuple[float, Box]]:
        card, questions = self.card, self.card.questions(head)
        targets, chances = rows.targets[questions], chances[questions]
        errors = [(1 - targets) * chances, targets * (1 - chances)]
        masses = np.stack([rows.weights * error.sum(axis=0) for error in errors], axis=1).ravel()
        if masses.sum() < RULE_PRICE:
            return iter(())
        count = min(_EVIDENCE_ROWS, 64 * -(-len(masses) // 16))
        drawn, too_low = np.divmod(draw(masses, count, self._rng), 2)
        standing = [card.boxes[rule] for rule in card.rules_of(head)]
        candidates = [box for box in self._candidates(rows, drawn, too_low) if box not in standing]
        uses = np.zeros((len(candidates), len(self.prices)))
        for row, box in zip(uses, candidates, strict=True):
            row[[condition[0] for condition in box]] = 1

        def prices(chosen: list[Box]) -> np.ndarray:
            return RULE_PRICE + uses @ (CONDITION_PRICE + self._unpaid(card.boxes + chosen))

        codes, row_mass = rows.codes.take(drawn, axis=1), float(masses.sum()) / count
        return select(
            standing, candidates, codes, too_low > 0, row_mass, scorecard.PENALTY / 2, prices
        )

    def _candidates(self, rows: Rows, drawn: np.ndarray, too_low: np.ndarray) -> list[Box]:
        """Every path of every partition's tree, and each path less one condition."""
        stride = -(-len(drawn) // _TREE_ROWS)
        keys, repeats = np.unique((2 * drawn + too_low)[::stride], return_counts=True)
        owners = rows.partitions[keys // 2]
        members = [np.flatnonzero(owners == owner) for owner in np.unique(owners)]
        if not any(np.ptp(keys[own] % 2) for own in members):
            members = [np.arange(len(keys))]  # no partition has both sides to tell apart
        members *= -(-4 // len(members))  # few partitions grow several trees each
        seeds = self._rng.integers(2**31, size=len(members)).tolist()

        def grow(index: int) -> list[trees.Node]:
            own = members[index]
            weights = repeats[own].astype(float)
            return trees.grow(
                rows.codes, keys[own] // 2, keys[own] % 2, _LEAVES, seeds[index], weights
            )

        paths = {
            node.box for tree in in_order(grow, range(len(members)), self.workers) for node in tree
        }
        shorter = {box[:i] + box[i + 1 :] for box in paths for i in range(len(box))}
        return sorted((paths | shorter) - {()})

    def _refine(self, rows: Rows) -> None:
        card = self.card
        margins = self.margins(rows.codes)
        for rule, (box, head) in enumerate(zip(card.boxes, card.heads, strict=True)):
            questions, logit = card.questions(head), np.float32(card.logits[rule])
            margins[questions] -= logit * cover(box, rows.codes)
            benefit = benefits(margins[questions], logit, rows.targets[questions], rows.weights)
            prices = self._unpaid(card.boxes[:rule] + card.boxes[rule + 1 :])
            card.boxes[rule] = refine(box, rows.codes, benefit, prices, CONDITION_PRICE)
            margins[questions] += logit * cover(card.boxes[rule], rows.codes)

    def _unpaid(self, boxes: list[Box]) -> np.ndarray:
        prices = self.prices.copy()
        prices[[condition[0] for box in boxes for condition in box]] = 0
        return prices
