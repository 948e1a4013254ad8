"""What an avatar learned from, and how far to trust it."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class HeldOut:
    """How the avatar did on labels that it was not shown: means over the salient levels.

    With incomplete labels, only recall is measured, and the other two are estimates.
    """

    method: str
    precision: float
    recall: float
    f1: float
    complete: bool = True

    @classmethod
    def of(cls, method: str, precision: float, recall: float, complete: bool = True) -> Self:
        f1 = 2 * precision * recall / max(precision + recall, 1e-9)
        precision, recall, f1 = (round(float(share), 4) for share in (precision, recall, f1))
        return cls(method, precision, recall, f1, complete)


@dataclass(frozen=True)
class Source:
    """One dataset that the avatar was trained on. `counts` are the painted sites per level."""

    name: str
    steps: str
    rows: int
    counts: list[int]
    #: Of the last of those steps. Runs of a study often share a name.
    fingerprint: dict[str, str]
