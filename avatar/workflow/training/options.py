"""The choices that a user has in training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from avatar.data import Steps
from avatar.errors import AvatarError
from avatar.names import name_list
from avatar.rules.ruleset import MAX_RULES

MAX_PARTITIONS = 1024


@dataclass(frozen=True)
class TrainOptions:
    steps: Steps = None
    user: str | None = None
    category: str | None = None
    #: False keeps to the file's own variables.
    derived: bool = True
    #: Fields, groups and feature families to add or to leave out; wildcards work.
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    #: Features of the user's own, such as `magnitude(VEL) / 2`.
    expressions: Sequence[str] = ()
    #: Passed to feature families, such as `{"reference": "empty.png"}`.
    settings: dict[str, str] = field(default_factory=dict)
    partitions: int = 8
    partition_by: str = "random"
    max_rules: int = 40
    workers: int | None = None

    def __post_init__(self) -> None:
        for name in ("include", "exclude"):
            object.__setattr__(self, name, tuple(name_list(getattr(self, name))))
        expressions = [self.expressions] if isinstance(self.expressions, str) else self.expressions
        object.__setattr__(self, "expressions", tuple(expressions))
        for name, most in (("partitions", MAX_PARTITIONS), ("max_rules", MAX_RULES)):
            if not 1 <= getattr(self, name) <= most:
                raise AvatarError(f"{name} must be 1 to {most}, not {getattr(self, name)}")

    def method(self) -> dict[str, Any]:
        """The choices that shape the rules, as JSON."""
        chosen = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
        }
        return {
            name: chosen[name]
            for name in chosen
            if name not in ("steps", "user", "category", "workers")
        }
