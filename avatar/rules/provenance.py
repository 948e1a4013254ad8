"""What an avatar learned from, and how far to trust it."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from avatar.data import Dataset, select_steps
from avatar.data.fingerprint import V1_DIGEST_LENGTH, Fingerprint
from avatar.errors import counted, listing
from avatar.rules.ruleset import Rule

#: Measured below this, an avatar is known to be poor, however vague the measurement.
_USEFUL_F1 = 0.5


@dataclass(frozen=True)
class HeldOut:
    """What a user can expect on data like the labelled data: means over the salient levels.

    With `complete` labels the figures are measured on some that were held out. Otherwise they
    are estimated from the strokes. F1 lies between `low` and `high` about four times in five.
    """

    method: str
    precision: float
    recall: float
    f1: float
    complete: bool = True
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        shares = {
            name: float(stored[name])
            for name in ("precision", "recall", "f1", "low", "high")
            if stored.get(name) is not None
        }
        return cls(method=str(stored["method"]), complete=bool(stored["complete"]), **shares)

    @property
    def too_early(self) -> bool:
        """Whether F1 is not yet known to within a factor of two."""
        if self.low is None or self.high is None:
            return False
        return self.low < self.high / 2 and (self.high > _USEFUL_F1 or not self.complete)

    @property
    def short(self) -> str:
        if self.too_early:
            return "too early to say"
        if self.low is None or self.high is None:
            return f"F1 {self.f1:.2f}"
        return f"F1 about {self.f1:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Conflict:
    """A stroke, by its id, that the rules contradict at a step counted from 1."""

    stroke: str
    step: int
    level: int
    reason: str


@dataclass(frozen=True)
class Source:
    """One dataset that the avatar was trained on. `counts` are the painted sites per level."""

    name: str
    steps: str
    rows: int
    counts: list[int]
    #: The digest of each of those steps. Runs of a study often share a name.
    fingerprint: dict[str, str]
    conflicts: list[Conflict] = field(default_factory=list)
    #: A digest of where the data lay, which tells runs of one name apart.
    place: str = ""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            name=str(stored["name"]),
            steps=str(stored["steps"]),
            rows=int(stored["rows"]),
            counts=[int(count) for count in stored["counts"]],
            fingerprint=dict(stored["fingerprint"]),
            conflicts=[Conflict(**conflict) for conflict in stored.get("conflicts", ())],
            place=str(stored.get("place", "")),
        )


class Trained(Protocol):
    """The part of a model that says how far to trust it."""

    @property
    def rules(self) -> Sequence[Rule]: ...

    @property
    def held_out(self) -> HeldOut | None: ...

    @property
    def trained_on(self) -> Sequence[Source]: ...


def place_digest(dataset: Dataset) -> str:
    return hashlib.sha256(os.fsencode(dataset.path.resolve())).hexdigest()[:16]


def steps_seen(
    sources: Sequence[Source], dataset: Dataset, among: Iterable[int] | None = None
) -> set[int]:
    """The steps of this data, or those `among` some, that an avatar was trained on."""
    fingerprint = Fingerprint(dataset)
    steps = list(range(dataset.step_count) if among is None else among)
    digests = {digest for source in sources for digest in source.fingerprint.values()}
    seen = {step for step in steps if fingerprint.digest(step) in digests}
    for source in sources:  # an avatar of version 1 knows only the last of its steps by content
        is_version_1 = any(len(d) == V1_DIGEST_LENGTH for d in source.fingerprint.values())
        if is_version_1 and fingerprint.matches(source.fingerprint):
            seen |= set(select_steps(source.steps, 2**31, source.name)).intersection(steps)
    return seen


def precision_text(rule: Rule) -> str:
    """How far the labels bear a rule out."""
    if not rule.support:
        return "not measured"
    shown = 1 if rule.precision == 1 else min(rule.precision, 0.99)  # 100% means every one
    if rule.counts_unpainted:
        return f"about {shown:.0%}"
    return f"{shown:.0%} of {rule.support:,} labelled"


def trust_text(model: Trained) -> str:
    """How far to trust the avatar, in a few sentences."""
    if not model.rules:
        return (
            "Nothing was found that tells the labels apart, so every site gets the same level. "
            "Label more, or add features."
        )
    sentences = [_accuracy_text(model.held_out)]
    for source in model.trained_on:
        if source.conflicts:
            strokes = counted(len({conflict.stroke for conflict in source.conflicts}), "stroke")
            steps = listing(sorted({conflict.step for conflict in source.conflicts}))
            sentences.append(f"The rules contradict {strokes} on {source.name}: see step {steps}.")
    return " ".join(sentences)


def _accuracy_text(held_out: HeldOut | None) -> str:
    if held_out is None:
        return "Its accuracy has not been measured."
    if held_out.too_early:
        return "It is too early to say how good it is. Paint more, on other steps and places."
    return (
        f"Expect {held_out.short} on data like this, with precision {held_out.precision:.2f} "
        f"and recall {held_out.recall:.2f}, judged by {held_out.method}."
    )
