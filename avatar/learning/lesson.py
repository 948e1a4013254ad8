"""What each row is taught as."""

from dataclasses import dataclass

import numpy as np

from avatar.labels import DONT_KNOW, Levels
from avatar.learning.sample import Sample
from avatar.rules.provenance import HeldOut


@dataclass(frozen=True)
class Lesson:
    """Question `q` asks "at least level `asked[q]`?", or for classes "class `asked[q]`?"."""

    asked: list[int]
    lowest: int  # the lowest level that occurs
    targets: np.ndarray  # (questions, rows), from 0 to 1
    sites: np.ndarray  # how many sites each row stands for; 0 if it is left out
    weights: np.ndarray  # how much each row counts in the fit
    #: Set where the targets are inferred, and so cannot serve to score the rules.
    held_out: HeldOut | None = None
    inferred: bool = False
    #: Neighbouring sites are near copies, so the rarer side counts as at most this many rows.
    #: The more it is, the more rules pay their way.
    evidence: float = 3000

    @classmethod
    def literal(cls, sample: Sample, levels: Levels) -> "Lesson":
        """Take the labels at their word: what is unpainted is low."""
        known, level = sample.levels != DONT_KNOW, np.maximum(sample.levels, 0)
        present = np.flatnonzero(np.bincount(level[known])).tolist()
        asked = present[1:] if levels.ordered or len(present) == 2 else present
        targets = np.array(
            [level >= k if levels.ordered else level == k for k in asked], np.float32
        )
        return cls(asked, present[0], targets, sample.weights * known, sample.weights * known)
