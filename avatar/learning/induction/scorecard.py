"""The points of a set of rules: a logistic fit of one yes-or-no question per cut.

With ordered levels the questions are "at least level k?" and every rule bears on all of them.
With classes they are "class k?", and each rule bears on its own.
"""

from dataclasses import dataclass, field

import numpy as np

from avatar.learning import tuning
from avatar.learning.binning import Box
from avatar.learning.logistic import logistic, softplus

#: A random word per rule. Their sums tell apart the sets of rules that can cover a row.
_SALTS = np.random.default_rng(0).integers(2**64, size=512, dtype=np.uint64)
# Newton's method: its most steps, its longest step in logits, and the gain at which it stops.
_MOST_STEPS = 30
_LONGEST_STEP = 4
_CONVERGED = 1e-2
#: Keeps a bias finite where every answer is the same.
_BIAS_PENALTY = 1e-3


@dataclass
class Scorecard:
    """`heads[r]` is the class of rule `r`, or 0 throughout for ordered levels."""

    ordered: bool
    biases: np.ndarray
    boxes: list[Box] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)
    logits: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def head_count(self) -> int:
        return 1 if self.ordered else len(self.biases)

    def questions(self, head: int) -> slice:
        return slice(None) if self.ordered else slice(head, head + 1)

    def rules_of(self, head: int) -> list[int]:
        return [rule for rule in range(len(self.heads)) if self.heads[rule] == head]

    def add(self, box: Box, head: int) -> None:
        self.boxes.append(box)
        self.heads.append(head)
        self.logits = np.append(self.logits, 0)

    def remove(self, rule: int) -> None:
        del self.boxes[rule], self.heads[rule]
        self.logits = np.delete(self.logits, rule)

    def margins(self, covers: list[np.ndarray], rows: int) -> np.ndarray:
        """(questions, rows): the log-odds of yes."""
        totals = np.zeros((self.head_count, rows), np.float32)
        for inside, head, logit in zip(covers, self.heads, self.logits, strict=True):
            totals[head] += np.float32(logit) * inside
        return totals + self.biases[:, None].astype(np.float32)


class Fit:
    """Fits a card's points. Rows that the same rules cover are pooled first, for speed."""

    def __init__(
        self, card: Scorecard, covers: list[np.ndarray], targets: np.ndarray, weights: np.ndarray
    ) -> None:
        self._card = card
        signatures = np.zeros(len(weights), np.uint64)
        for rule, inside in enumerate(covers):
            signatures += inside * _SALTS[rule]
        patterns, pattern_of = np.unique(signatures, return_inverse=True)
        example = np.empty(len(patterns), np.intp)
        example[pattern_of] = np.arange(len(weights))
        design = np.array([inside[example] for inside in covers], float)
        self._design = design.reshape(-1, len(patterns))
        self._mass = np.bincount(pattern_of, weights)
        self._yes = np.array([np.bincount(pattern_of, weights * target) for target in targets])
        #: Per rule, roughly how much the loss would rise without it, the others making up for it.
        self.worth = np.zeros(len(covers))
        for head in range(card.head_count):
            self._solve(head)

    def remove(self, rule: int) -> None:
        head = self._card.heads[rule]
        self._card.remove(rule)
        self._design = np.delete(self._design, rule, 0)
        self.worth = np.delete(self.worth, rule)
        self._solve(head)

    def _solve(self, head: int) -> None:
        """Newton's method, halving any step that does not help."""
        card = self._card
        rules = card.rules_of(head)
        questions = card.questions(head)
        design = self._design[rules]
        yes = self._yes[questions]
        count = len(rules)
        penalties = np.repeat([tuning.POINTS_PENALTY, _BIAS_PENALTY], [count, len(yes)])

        def evaluate(solution: np.ndarray) -> tuple[np.ndarray, float]:
            margins = solution[:count] @ design + solution[count:, None]
            misfit = (self._mass * softplus(margins) - yes * margins).sum()
            return margins, misfit + penalties @ np.hypot(1, solution)

        solution = np.concatenate([card.logits[rules], card.biases[questions]])
        margins, loss = evaluate(solution)
        for _ in range(_MOST_STEPS):
            chance = logistic(margins)
            error = yes - self._mass * chance
            curvature = self._mass * chance * (1 - chance)
            length = np.hypot(1, solution)
            hessian = np.diag(np.append(np.zeros(count), curvature.sum(1)) + penalties / length**3)
            hessian[:count, :count] += (design * curvature.sum(0)) @ design.T
            hessian[:count, count:] = design @ curvature.T
            hessian[count:, :count] = hessian[:count, count:].T
            slope = np.append(design @ error.sum(0), error.sum(1)) - penalties * solution / length
            step = np.linalg.solve(hessian, slope)
            if slope @ step < _CONVERGED:
                break
            step /= max(1, np.abs(step).max() / _LONGEST_STEP)
            while (tried := evaluate(solution + step))[1] > loss + 1e-9:
                step /= 2
            solution = solution + step
            margins, loss = tried
        card.logits[rules], card.biases[questions] = np.split(solution, [count])
        self.worth[rules] = (solution**2 / (2 * np.diag(np.linalg.inv(hessian))))[:count]
