"""Everything that an avatar knows, and its file: versioned JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming, counted
from avatar.features import Recipe, Term, describe
from avatar.labels import Levels
from avatar.rules.background import Background
from avatar.rules.provenance import HeldOut, Source, steps_seen
from avatar.rules.ruleset import Rule, RuleSet
from avatar.rules.text import condition_text, model_text

FORMAT = "avatar"
VERSION = 2
MAX_BYTES = 2**24


@dataclass(frozen=True, repr=False)
class Model:
    """Conditions refer to features by their place in `recipe.terms`."""

    user: str
    category: str
    levels: Levels
    recipe: Recipe
    ruleset: RuleSet
    #: Per feature, the least and the greatest value in training; (0, 0) if it was not trained on.
    ranges: list[tuple[float, float]]
    #: One small rule set per partition. Where they disagree, the avatar is in doubt.
    committee: list[RuleSet] = field(default_factory=list)
    held_out: HeldOut | None = None
    trained_on: list[Source] = field(default_factory=list)
    #: The training options that shaped it, so that validation can train its like.
    options: dict[str, Any] = field(default_factory=dict)
    #: What each run that it was trained on was like.
    backgrounds: list[Background] = field(default_factory=list)
    #: Whether a person wrote or changed its rules.
    edited: bool = False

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
        return f"<{self.user}'s avatar for {self.category}: {counted(len(self.rules), 'rule')}>"

    def to_json(self) -> dict[str, Any]:
        names = list(map(str, self.recipe.terms))
        ruleset = self.ruleset.to_json(names)
        for stored, rule in zip(ruleset["rules"], self.rules, strict=True):
            stored.update(support=rule.support, precision=rule.precision, text=self.rule_text(rule))
            if rule.counts_unpainted:
                stored["counts_unpainted"] = True
        return {
            "format": FORMAT,
            "version": VERSION,
            "user": self.user,
            "category": self.category,
            "levels": list(self.levels.names),
            "ordered": self.levels.ordered,
            "colours": list(self.levels.colours),
            **ruleset,
            "edited": self.edited,
            "recipe": self.recipe.to_json(),
            "descriptions": dict(zip(names, map(describe, self.recipe.terms), strict=True)),
            "ranges": dict(zip(names, map(list, self.ranges), strict=True)),
            "held_out": self.held_out and asdict(self.held_out),
            "trained_on": list(map(asdict, self.trained_on)),
            "options": self.options,
            "backgrounds": [background.to_json() for background in self.backgrounds],
            "committee": [member.to_json(names) for member in self.committee],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        names = stored["recipe"]["terms"]
        recipe = Recipe.from_json(stored["recipe"])
        if stored["version"] == 1:
            recipe = replace(recipe, terms=tuple(map(_tested_at_nodes, recipe.terms)))
            marked = [{**rule, "counts_unpainted": True} for rule in stored["rules"]]
            stored = stored | {"rules": marked}
        levels = _levels(stored)

        def ruleset(rules: dict[str, Any]) -> RuleSet:
            return RuleSet.from_json(rules, names, len(levels), levels.ordered)

        return cls(
            user=str(stored["user"]),
            category=str(stored["category"]),
            levels=levels,
            recipe=recipe,
            ruleset=ruleset(stored),
            ranges=[(float(low), float(high)) for low, high in map(stored["ranges"].get, names)],
            committee=list(map(ruleset, stored["committee"])),
            held_out=HeldOut.from_json(stored["held_out"]) if stored["held_out"] else None,
            trained_on=list(map(Source.from_json, stored["trained_on"])),
            options=dict(stored["options"]),
            backgrounds=list(map(Background.from_json, stored.get("backgrounds", ()))),
            edited=bool(stored.get("edited")),
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with blaming(path, "not an avatar file, or a damaged one"):
            if path.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MiB")
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict) or stored.get("format") != FORMAT:
                raise ValueError("it holds other JSON")
        with blaming(path, "this avatar is damaged"):
            if stored.get("version") not in range(1, VERSION + 1):
                if isinstance(stored.get("version"), int) and stored["version"] > VERSION:
                    raise AvatarError(f"{path} was written by a newer Avatar; upgrade to open it")
                raise ValueError("it has no known version")
            try:
                return cls.from_json(stored)
            except KeyError as error:
                raise ValueError(f"it lacks the entry {error}") from None
            except AvatarError as error:
                raise ValueError(error) from None


def _levels(stored: dict[str, Any]) -> Levels:
    names = stored["levels"]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("its levels are not a list of names")
    if not isinstance(stored["ordered"], bool):
        raise ValueError("it does not say whether its levels are ordered")
    return Levels(tuple(names), stored["ordered"], tuple(stored.get("colours", ())))


def _tested_at_nodes(term: Term) -> Term:
    """In version 1, a test of element variables was judged on their means at the nodes."""
    is_category = any(isinstance(argument, str) for argument in term.args)
    if not term.args or is_category:
        return term
    arguments = []
    for argument in term.args:
        if isinstance(argument, Term):
            argument = _tested_at_nodes(argument)
            if term.is_test and not argument.is_test:
                argument = Term("nodal", (argument,))
        arguments.append(argument)
    return Term(term.name, tuple(arguments))
