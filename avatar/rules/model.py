"""Everything that an avatar knows, and its file: versioned JSON."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming
from avatar.features import Recipe, describe
from avatar.labels import Levels
from avatar.rules.provenance import HeldOut, Source, steps_seen
from avatar.rules.ruleset import Condition, Rule, RuleSet
from avatar.rules.text import condition_text, model_text

FORMAT, VERSION = "avatar", 1
MAX_RULES, MAX_POINTS = 200, 150  # so that any total fits the kernel's 16 bits
_MAX_BYTES = 2**24


@dataclass(frozen=True, repr=False)
class Model:
    """Conditions refer to features by their place in `recipe.terms`."""

    user: str
    category: str
    levels: Levels
    recipe: Recipe
    ruleset: RuleSet
    #: Per feature, the least and the greatest value in training.
    ranges: list[tuple[float, float]]
    #: One small rule set per partition. Where they disagree, the avatar is in doubt.
    committee: list[RuleSet] = field(default_factory=list)
    held_out: HeldOut | None = None
    trained_on: list[Source] = field(default_factory=list)
    #: The training options that shaped it, so that validation can train its like.
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.ruleset.rules

    def steps_seen(self, dataset: Dataset, among: Iterable[int] | None = None) -> set[int]:
        """The steps of this data, or those `among` some, that it was trained on."""
        return steps_seen(self.trained_on, dataset, among)

    def rule_text(self, rule: Rule, words: bool = False) -> str:
        """The rule's conditions, with features as terms or in plain words."""
        terms = self.recipe.terms
        return " and ".join(condition_text(c, terms[c.feature], words) for c in rule.conditions)

    def __str__(self) -> str:
        return model_text(self)

    def __repr__(self) -> str:
        return f"<{self.user}'s avatar for {self.category}: {len(self.rules)} rules>"

    def to_json(self) -> dict[str, Any]:
        names = list(map(str, self.recipe.terms))
        own = _ruleset_json(self.ruleset, names)
        for stored, rule in zip(own["rules"], self.rules, strict=True):
            stored |= {
                "support": rule.support,
                "precision": rule.precision,
                "text": self.rule_text(rule),
            }
        return {
            "format": FORMAT,
            "version": VERSION,
            "user": self.user,
            "category": self.category,
            "levels": list(self.levels.names),
            "ordered": self.levels.ordered,
            "colours": list(self.levels.colours),
            **own,
            "recipe": self.recipe.to_json(),
            "descriptions": dict(zip(names, map(describe, self.recipe.terms), strict=True)),
            "ranges": dict(zip(names, map(list, self.ranges), strict=True)),
            "held_out": self.held_out and asdict(self.held_out),
            "trained_on": list(map(asdict, self.trained_on)),
            "options": self.options,
            "committee": [_ruleset_json(member, names) for member in self.committee],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        names, levels = (
            stored["recipe"]["terms"],
            Levels(tuple(stored["levels"]), stored["ordered"], tuple(stored.get("colours", ()))),
        )
        return cls(
            str(stored["user"]),
            str(stored["category"]),
            levels,
            Recipe.from_json(stored["recipe"]),
            _ruleset(stored, names, levels),
            [(float(low), float(high)) for low, high in map(stored["ranges"].__getitem__, names)],
            [_ruleset(member, names, levels) for member in stored["committee"]],
            stored["held_out"] and HeldOut.from_json(stored["held_out"]),
            [Source.from_json(source) for source in stored["trained_on"]],
            dict(stored["options"]),
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with blaming(path, "not an avatar file"):
            if path.stat().st_size > _MAX_BYTES:
                raise ValueError(f"it is larger than {_MAX_BYTES // 2**20} MiB")
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict) or stored.get("format") != FORMAT:
                raise ValueError("it holds other JSON")
            if stored["version"] > VERSION:
                raise AvatarError(f"{path} was written by a newer Avatar; upgrade to open it")
            try:
                return cls.from_json(stored)
            except KeyError as error:
                raise ValueError(f"it lacks the entry {error}") from None
            except AvatarError as error:
                raise ValueError(error) from None


def _ruleset_json(ruleset: RuleSet, names: list[str]) -> dict[str, Any]:
    def condition(test: Condition) -> dict[str, Any]:
        bounds = {"above": test.above, "at_most": test.at_most}
        stored: dict[str, Any] = {"feature": names[test.feature]}
        stored |= {key: bound for key, bound in bounds.items() if math.isfinite(bound)}
        return stored | ({"missing": True} if test.missing else {})

    rules = [
        {
            "conditions": list(map(condition, rule.conditions)),
            "points": rule.points,
            "level": rule.level,
        }
        for rule in ruleset.rules
    ]
    return {"cuts": list(ruleset.cuts), "rules": rules}


def _ruleset(stored: dict[str, Any], names: list[str], levels: Levels) -> RuleSet:
    def condition(test: dict[str, Any]) -> Condition:
        above, at_most = float(test.get("above", -math.inf)), float(test.get("at_most", math.inf))
        return Condition(names.index(test["feature"]), above, at_most, bool(test.get("missing")))

    rules = tuple(
        Rule(
            tuple(map(condition, rule["conditions"])),
            int(rule["points"]),
            int(rule["level"]),
            int(rule.get("support", 0)),
            float(rule.get("precision", 0)),
        )
        for rule in stored["rules"]
    )
    cuts = tuple(map(int, stored["cuts"]))
    if len(cuts) != len(levels) - levels.ordered or max(map(abs, cuts)) >= 2**15:
        raise ValueError("its cuts do not fit its levels")
    if len(rules) > MAX_RULES:
        raise ValueError(f"it has more than {MAX_RULES} rules")
    for number, rule in enumerate(rules, 1):
        if not (
            rule.conditions and abs(rule.points) <= MAX_POINTS and 0 <= rule.level < len(levels)
        ):
            raise ValueError(
                f"rule {number} needs a condition, a level and at most {MAX_POINTS} points"
            )
    return RuleSet(rules, cuts, levels.ordered)
