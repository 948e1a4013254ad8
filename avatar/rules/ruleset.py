"""A scorecard: each rule that holds at a site adds its points, and the total sets the level."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from avatar.threads import in_order

#: Ten points multiply the odds by e.
POINTS_PER_LOGIT = 10
#: The cut of a level that was never painted, and so is never predicted.
UNREACHABLE = 2**15 - 1
_CHUNK = 2**18


@dataclass(frozen=True)
class Condition:
    """`above < value <= at_most` in float32, or else a missing value if `missing` allows it."""

    feature: int
    above: float = -math.inf
    at_most: float = math.inf
    missing: bool = False

    @property
    def bounds(self) -> tuple[np.float32, np.float32]:
        """The least and the greatest value that pass."""
        low = np.float32(self.above)
        return low if low == -math.inf else np.nextafter(low, np.float32(np.inf)), np.float32(
            self.at_most
        )

    def holds(self, values: np.ndarray) -> np.ndarray:
        low, high = self.bounds
        return ((values >= low) & (values <= high)) | (self.missing & np.isnan(values))


@dataclass(frozen=True)
class Rule:
    """`level` is the one that the rule speaks for. `support` counts the training sites that it
    covers, and `precision` is the share of them that bear it out."""

    conditions: tuple[Condition, ...]
    points: int
    level: int = 1
    support: int = 0
    precision: float = 0.0

    def holds(self, columns: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.logical_and.reduce([c.holds(columns[c.feature]) for c in self.conditions])


class Prediction(NamedTuple):
    levels: np.ndarray  # int8
    grades: np.ndarray  # uint8: the score in 255ths
    fired: np.ndarray  # per rule, at how many sites it held


@dataclass(frozen=True)
class RuleSet:
    """With ordered levels there is one total, and level `k` starts at `cuts[k - 1]` points.

    With unordered classes, class `k` starts from `-cuts[k]` points, rules add to their own class,
    and the highest total wins. The score then says how clearly it does.
    """

    rules: tuple[Rule, ...]
    cuts: tuple[int, ...]
    ordered: bool = True

    def predict(
        self, columns: Sequence[np.ndarray], size: int, workers: int | None = 1
    ) -> Prediction:
        """Classify `size` sites, given one column per feature."""
        from avatar.rules.kernel import classify

        columns = [np.ascontiguousarray(column, np.float32) for column in columns]
        needed = max((c.feature + 1 for rule in self.rules for c in rule.conditions), default=0)
        if len(columns) < needed or any(column.shape != (size,) for column in columns):
            raise ValueError(f"the rules need {needed} columns of {size} values")
        addresses = np.array([column.ctypes.data for column in columns], np.intp)
        levels, grades = np.empty(size, np.int8), np.empty(size, np.uint8)

        def run(start: int) -> np.ndarray:
            part, fired = slice(start, start + _CHUNK), np.zeros(len(self.rules), np.int64)
            classify(levels[part], grades[part], fired, addresses + 4 * start, *self._program)
            return fired

        counts = in_order(run, range(0, size, _CHUNK), workers if size > _CHUNK else 1)
        return Prediction(levels, grades, sum(counts, np.zeros(len(self.rules), np.int64)))

    def renumbered(self, numbers: Mapping[int, int]) -> "RuleSet":
        """The same rules, for columns in another order."""
        rules = (
            replace(
                rule,
                conditions=tuple(replace(c, feature=numbers[c.feature]) for c in rule.conditions),
            )
            for rule in self.rules
        )
        return replace(self, rules=tuple(rules))

    @cached_property
    def _program(self) -> tuple:
        """The rules as the flat arrays that the kernel takes."""
        distinct = dict.fromkeys(c for rule in self.rules for c in rule.conditions)
        number = {condition: index for index, condition in enumerate(distinct)}
        # Stretch the score so that it still tells the top level from the one below.
        real = [cut for cut in self.cuts if self.ordered and abs(cut) != UNREACHABLE]
        spread = max(POINTS_PER_LOGIT, (real[-1] - real[0]) / 2 if real else 0)
        return (
            np.array([c.feature for c in distinct], np.int64),
            np.array([c.bounds for c in distinct], np.float32).reshape(-1, 2),
            np.array([c.missing for c in distinct], bool),
            np.array([number[c] for rule in self.rules for c in rule.conditions], np.int64),
            np.cumsum([0, *(len(rule.conditions) for rule in self.rules)]),
            np.array([rule.points for rule in self.rules], np.int16),
            np.array([0 if self.ordered else rule.level for rule in self.rules], np.int64),
            np.array(self.cuts, np.int16),
            self.ordered,
            np.float32(spread),
        )
