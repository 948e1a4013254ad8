"""What associations and sequences share: the bar for chance, the wording, and the short list."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from avatar.findings.overview import percent
from avatar.mining.patterns.bits import size
from avatar.mining.patterns.items import Item

#: The chance of a false pattern, to be shared among those that are tested. It is set low because
#: pieces of a smooth field are not quite independent.
FALSE_ALARMS = 1e-4
#: A reader takes in no more.
_MOST_LISTED = 20
#: Two patterns are about the same events if this share of either's cases are the other's too.
_SAME_EVENTS = 0.5


class Pattern(Protocol):
    @property
    def items(self) -> list[Item]: ...

    @property
    def cases(self) -> np.ndarray:
        """The cells that bear it out, as bits."""


def shortlist[Listed: Pattern](strongest_first: Iterable[Listed]) -> list[Listed]:
    """Drop each pattern whose sources a stronger one already links in the same events.

    A pair is also dropped if several stronger ones do so between them, and a longer pattern if it
    only swaps one item of a stronger one.
    """
    kept: list[Listed] = []
    for pattern in strongest_first:
        sources = _sources(pattern)
        alike = [other for other in kept if _sources(other) & sources and _repeats(pattern, other)]
        if len(pattern.items) == 2:
            is_told = sources <= frozenset().union(*map(_sources, alike))
        else:
            longer = [other for other in alike if len(other.items) > 2]
            is_told = any(len(_names(pattern) - _names(other)) <= 1 for other in longer)
        if not is_told:
            kept.append(pattern)
        if len(kept) == _MOST_LISTED:
            break
    return kept


def odds_text(confidence: float, lift: float) -> str:
    times = f"{lift:,.0f}" if lift >= 9.5 else f"{lift:.1f}"
    return f"{percent(confidence)} of the time, {times} times the usual"


def _sources(pattern: Pattern) -> frozenset[str | int]:
    return frozenset().union(*(item.sources for item in pattern.items))


def _names(pattern: Pattern) -> set[str]:
    return {item.name for item in pattern.items}


def _repeats(pattern: Pattern, other: Pattern) -> bool:
    if _names(pattern) <= _names(other):
        return True
    fewer = min(size(pattern.cases), size(other.cases))
    return size(pattern.cases & other.cases) >= _SAME_EVENTS * fewer
