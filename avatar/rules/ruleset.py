"""A scorecard: each rule that holds at a site adds its points, and the total sets the level."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from avatar.threads import in_order

#: Ten points multiply the odds by e.
POINTS_PER_LOGIT = 10
#: The cut of a level that was never painted, and so is never predicted.
UNREACHABLE = 2**15 - 1
MAX_RULES = 200
#: Of a learned rule, so that any total fits the kernel's 16 bits.
MAX_POINTS = 150
LARGEST_BOUND = float(np.finfo(np.float32).max)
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
        if low != -math.inf:
            low = np.nextafter(low, np.float32(np.inf))
        return low, np.float32(self.at_most)

    @property
    def splits_a_test(self) -> bool:
        """Whether it has one bound, which tells a value of 0 from one of 1."""
        bounds = [bound for bound in (self.above, self.at_most) if math.isfinite(bound)]
        return len(bounds) == 1 and 0 <= bounds[0] < 1

    def holds(self, values: np.ndarray) -> np.ndarray:
        low, high = self.bounds
        return ((values >= low) & (values <= high)) | (self.missing & np.isnan(values))

    def to_json(self, names: Sequence[str]) -> dict[str, Any]:
        stored: dict[str, Any] = {"feature": names[self.feature]}
        bounds = {"above": self.above, "at_most": self.at_most}
        stored |= {key: bound for key, bound in bounds.items() if math.isfinite(bound)}
        return stored | ({"missing": True} if self.missing else {})

    @classmethod
    def from_json(cls, stored: dict[str, Any], names: Sequence[str]) -> Self:
        if stored["feature"] not in names:
            raise ValueError(f"a rule uses {stored['feature']!r}, which is not in its recipe")
        bounds = {key: float(stored[key]) for key in ("above", "at_most") if key in stored}
        if not all(abs(bound) <= LARGEST_BOUND for bound in bounds.values()):
            raise ValueError(f"a threshold of {stored['feature']} is not a finite number")
        return cls(names.index(stored["feature"]), missing=bool(stored.get("missing")), **bounds)


@dataclass(frozen=True)
class Rule:
    """`level` is the one that the rule speaks for. `support` counts the labelled sites that it
    covers, and `precision` is the share of them that bear it out."""

    conditions: tuple[Condition, ...]
    points: int
    level: int = 1
    support: int = 0
    precision: float = 0.0
    #: Whether those two take in unpainted sites too, as they did in version 0.1.
    counts_unpainted: bool = False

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
        from avatar.rules.kernel import classify  # loads Numba

        columns = [np.ascontiguousarray(column, np.float32) for column in columns]
        needed = max((c.feature + 1 for rule in self.rules for c in rule.conditions), default=0)
        if len(columns) < needed or any(column.shape != (size,) for column in columns):
            raise ValueError(f"the rules need {needed} columns of {size} values")
        addresses = np.array([column.ctypes.data for column in columns], np.intp)
        levels = np.empty(size, np.int8)
        grades = np.empty(size, np.uint8)

        def run(start: int) -> np.ndarray:
            part = slice(start, start + _CHUNK)
            fired = np.zeros(len(self.rules), np.int64)
            classify(levels[part], grades[part], fired, addresses + 4 * start, *self._program)
            return fired

        counts = in_order(run, range(0, size, _CHUNK), workers if size > _CHUNK else 1)
        return Prediction(levels, grades, sum(counts, np.zeros(len(self.rules), np.int64)))

    def renumbered(self, numbers: Mapping[int, int]) -> RuleSet:
        """The same rules, for columns in another order."""
        rules = (
            replace(
                rule,
                conditions=tuple(replace(c, feature=numbers[c.feature]) for c in rule.conditions),
            )
            for rule in self.rules
        )
        return replace(self, rules=tuple(rules))

    def check(self, level_count: int) -> None:
        """Raise `ValueError` unless the kernel can run it, on so many levels."""
        if len(self.cuts) != (level_count - 1 if self.ordered else level_count):
            raise ValueError("its cuts do not fit its levels")
        if len(self.rules) > MAX_RULES:
            raise ValueError(f"it has more than {MAX_RULES} rules")
        for number, rule in enumerate(self.rules, 1):
            if not rule.conditions or not 0 <= rule.level < level_count:
                raise ValueError(f"rule {number} needs a condition and a level")
        # A class's total starts from its cut.
        starts = [abs(cut) for cut in self.cuts if cut != UNREACHABLE and not self.ordered]
        total = sum(abs(rule.points) for rule in self.rules) + max(starts, default=0)
        if total >= UNREACHABLE or max(map(abs, self.cuts)) > UNREACHABLE:
            raise ValueError(
                f"its points add up to over {UNREACHABLE}; use fewer points, or join rules by `or`"
            )

    def to_json(self, names: Sequence[str]) -> dict[str, Any]:
        """`names` are those of the features."""
        rules = [
            {
                "conditions": [condition.to_json(names) for condition in rule.conditions],
                "points": rule.points,
                "level": rule.level,
            }
            for rule in self.rules
        ]
        return {"cuts": list(self.cuts), "rules": rules}

    @classmethod
    def from_json(
        cls, stored: dict[str, Any], names: Sequence[str], level_count: int, ordered: bool
    ) -> Self:
        rules = tuple(
            Rule(
                tuple(Condition.from_json(condition, names) for condition in rule["conditions"]),
                int(rule["points"]),
                int(rule["level"]),
                int(rule.get("support", 0)),
                float(rule.get("precision", 0)),
                bool(rule.get("counts_unpainted")),
            )
            for rule in stored["rules"]
        )
        ruleset = cls(rules, tuple(map(int, stored["cuts"])), ordered)
        ruleset.check(level_count)
        return ruleset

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
