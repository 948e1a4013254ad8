"""What begins before an event does, at or near the same site, and how long before.

Only beginnings count, so that things which last do not precede each other at every lag. An item's
earlier beginnings are searched, and its later ones are held out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.spatial import KDTree

from avatar.errors import counted
from avatar.mining.panel import Panel
from avatar.mining.patterns.bits import Layout, chance_of, later, overlaps, size, sizes
from avatar.mining.patterns.items import Item
from avatar.mining.patterns.shortlist import FALSE_ALARMS, odds_text, shortlist
from avatar.mining.short_rules import correlation

#: Lags are tried up to this many steps, and up to this share of the run.
_LONGEST_LAG = 24
_LONGEST_SHARE = 1 / 3
#: By dimension, the sites that are near one, itself included: those within about two elements.
_NEAR = {0: 1, 1: 5, 2: 21, 3: 33}
_MOST_TESTED = 120
_LEAST_CASES = 4
#: In correlation: the least for a pair to be tested, and for a sequence to be listed.
_PROMISING = 0.05
_LEAST_STRENGTH = 0.15
_LEAST_CONFIDENCE = 0.2
_LEAST_LIFT = 2
#: Each step counts as so many pieces of evidence: compact parts of the model.
_PARTS = 4
#: The chance below which the searched steps count as evidence.
_WORTH_TESTING = 0.01
#: A chain must keep this share of its links' strength; and it must gain as much to come first.
_CHAIN_SHARE = 0.9


class Link(TypedDict):
    """An item of a chain, and how many steps after the one before it begins."""

    item: str
    lag: int


class Succession(TypedDict):
    """Where `before` begins, `after` begins `lag` steps later."""

    #: One item or, in a chain of three, two with their own lag. `lag` counts from the second.
    before: str
    after: str
    lag: int
    #: The share of the beginnings of `before` that are so followed, and that over the usual share.
    confidence: float
    lift: float
    #: The same as `lag`, in the data's time.
    time: float
    #: How far away `after` may begin; 0 for the very site.
    within: float
    #: How many sampled sites and steps bear it out, and their share of all.
    cases: int
    support: float
    held_out_confidence: float
    chain: list[Link]
    meanings: dict[str, str]
    #: Pairs of a lag and the confidence at that lag.
    by_lag: list[list[float]]
    text: str


class _Onsets(NamedTuple):
    """Where an item begins or, with `is_near`, where it begins nearby. As bits."""

    item: Item
    bits: np.ndarray
    is_near: bool = False


@dataclass(frozen=True)
class _Chain:
    """The `items` begin `lags` apart, counted in sampled steps."""

    items: list[Item]
    lags: list[int]
    #: Where the last but one begins, after any earlier one has.
    before: np.ndarray
    after: _Onsets
    strength: float = 0

    @cached_property
    def cases(self) -> np.ndarray:
        return later(self.before, self.lags[-1]) & self.after.bits


class SequenceMiner:
    """For a panel whose steps are `stride` apart."""

    def __init__(self, items: list[Item], panel: Panel, layout: Layout, stride: int) -> None:
        self._items = items
        self._panel = panel
        self._layout = layout
        self._stride = stride
        self._longest = min(int(_LONGEST_SHARE * panel.shape[0]), _LONGEST_LAG)
        valid = layout.pack(panel.valid)
        #: Where a beginning could be seen.
        self._open = valid & later(valid, 1)
        self._holds = {item: layout.pack(item.mask) for item in items}
        self._neighbours, self._reach = _neighbours(panel)

    def find(self) -> list[Succession]:
        """The strongest first, by the correlation of the two sides."""
        candidates = self._candidates() if self._longest and self._items else []
        candidates = [pair for pair in candidates if self._is_worth_testing(pair)]
        limit = FALSE_ALARMS / max(len(candidates), 1)
        pairs = [self._rated(pair) for pair in candidates if self._is_confirmed(pair, limit)]
        chains = [chain for chain in self._chains(pairs) if self._is_confirmed(chain, limit)]
        found = [
            chain
            for chain in (*pairs, *chains)
            if chain.strength >= _LEAST_STRENGTH
            and self._confidence(chain.before, chain.lags[-1], chain.after) >= _LEAST_CONFIDENCE
        ]
        found.sort(key=lambda chain: -round(chain.strength * _CHAIN_SHARE ** len(chain.lags), 3))
        return [self._described(chain) for chain in shortlist(found)]

    def _onsets(self, item: Item, is_near: bool = False) -> _Onsets:
        if not is_near:
            holds = self._holds[item]
            return _Onsets(item, holds & ~later(holds, 1) & self._open)
        if item.begins_near is not None:
            return _Onsets(item, self._layout.pack(item.begins_near) & self._open, True)
        steps, columns = np.nonzero(item.mask[1:] & ~item.mask[:-1] & self._panel.valid[:-1])
        near = np.zeros_like(item.mask)
        near[steps[:, None] + 1, self._neighbours[columns]] = True
        return _Onsets(item, self._layout.pack(near) & self._open, True)

    def _candidates(self) -> list[_Chain]:
        """For each pair of names, the best thresholds, lag and reach in the searched steps."""
        befores = [self._onsets(item) for item in self._items]
        has_events = any(item.is_event for item in self._items)
        afters = [onsets for onsets in befores if onsets.item.is_event or not has_events]
        if self._reach:
            afters += [self._onsets(onsets.item, True) for onsets in afters]
        searched = np.array([_halves(onsets.bits)[0] for onsets in befores])
        targets = np.array([onsets.bits for onsets in afters])
        words = self._open.shape[1]
        both = overlaps(searched, targets, range(0, (self._longest + 1) * words, words))
        totals = sizes(searched).sum(axis=1)[:, None], sizes(targets).sum(axis=1) / 2
        strengths = correlation(both, *totals, size(self._open) / 2)
        strengths[both < _LEAST_CASES] = 0
        lags = strengths.argmax(axis=0)
        strengths = strengths.max(axis=0).round(6)
        promising = np.argwhere(strengths >= _PROMISING).tolist()
        promising.sort(key=lambda place: -strengths[tuple(place)])
        seen = set()
        pairs: list[_Chain] = []
        for first, second in promising:
            before = befores[first]
            after = afters[second]
            if (names := (before.item.name, after.item.name)) in seen:
                continue
            seen.add(names)
            pair = _Chain([before.item, after.item], [int(lags[first, second])], before.bits, after)
            if len(pairs) < _MOST_TESTED and pair.lags[0] and not self._is_trivial(pair):
                pairs.append(pair)
        return pairs

    def _is_trivial(self, pair: _Chain) -> bool:
        """Whether the event is under way already, or the precursor is just its first part."""
        before, after = pair.items
        restates = before.restates(after)
        if restates and (after.avatar in (None, before.avatar) or after.fields <= before.fields):
            return True
        if size(pair.before & self._holds[after]) > size(pair.before) / 2:
            return True
        events = self._onsets(after).bits
        return restates and size(events & self._holds[before]) > size(events) / 2

    def _chains(self, pairs: list[_Chain]) -> Iterator[_Chain]:
        """Two precursors of one event, in their order."""
        for early, late in permutations(pairs, 2):
            gap = early.lags[0] - late.lags[0]
            first = early.items[0]
            if gap > 0 and early.items[1] is late.items[1] and not first.restates(late.items[0]):
                lead = self._onsets(first, True).bits if early.after.is_near else early.before
                before = later(lead, gap) & late.before
                chain = _Chain([first, *late.items], [gap, *late.lags], before, late.after)
                chain = self._rated(chain)
                if chain.strength >= _CHAIN_SHARE * max(early.strength, late.strength):
                    yield chain

    def _rated(self, chain: _Chain) -> _Chain:
        chances = size(later(chain.before, chain.lags[-1]) & self._open)
        strength = correlation(size(chain.cases), chances, size(chain.after.bits), size(self._open))
        return replace(chain, strength=float(strength))

    def _is_worth_testing(self, chain: _Chain) -> bool:
        return self._chance(_halves(chain.before)[0], chain) < _WORTH_TESTING

    def _is_confirmed(self, chain: _Chain, limit: float) -> bool:
        return self._chance(_halves(chain.before)[1], chain) < limit

    def _chance(self, before: np.ndarray, chain: _Chain) -> float:
        """Each step's overlap at the lag is ranked among those that it has with all other steps.

        So it is no precursor that merely shares the event's place; nor, by the test of lift
        within steps, its time.
        """
        moved = later(before, chain.lags[-1]) & self._open
        after = chain.after.bits
        usual = sizes(moved) @ (sizes(after) / np.maximum(sizes(self._open), 1))
        if size(moved & after) < max(_LEAST_LIFT * usual, _LEAST_CASES):
            return 1.0
        counts = []
        partners = []
        for ours, theirs in zip(np.hsplit(moved, _PARTS), np.hsplit(after, _PARTS), strict=True):
            if len(steps := np.flatnonzero(ours.any(axis=1))):
                counts.append(overlaps(ours[steps], theirs[1:])[0])  # nothing begins at the first
                partners.append(steps - 1)
        return chance_of(np.concatenate(counts), np.concatenate(partners))

    def _confidence(self, before: np.ndarray, lag: int, after: _Onsets) -> float:
        moved = later(before, lag) & self._open
        return size(moved & after.bits) / max(size(moved), 1)

    def _described(self, chain: _Chain) -> Succession:
        lag = chain.lags[-1]
        links = [
            Link(item=item.name, lag=self._stride * gap)
            for item, gap in zip(chain.items, [0, *chain.lags], strict=True)
        ]
        phrases = [links[0]["item"]]
        phrases += [f"then {counted(k['lag'], 'step')} later {k['item']}" for k in links[1:]]
        confidence = self._confidence(chain.before, lag, chain.after)
        lift = confidence * size(self._open) / size(chain.after.bits)
        times = self._panel.times
        reach = self._reach
        if chain.after.item.begins_near is not None:
            reach = 2 * self._panel.geometry.element_size
        where = " nearby" if chain.after.is_near else ""
        return Succession(
            before=", ".join(phrases[:-1]),
            after=links[-1]["item"],
            lag=links[-1]["lag"],
            confidence=confidence,
            lift=lift,
            time=float(np.nanmedian(times[lag:] - times[:-lag])),
            within=reach if chain.after.is_near else 0.0,
            cases=size(chain.cases),
            support=size(chain.cases) / size(self._open),
            held_out_confidence=self._confidence(_halves(chain.before)[1], lag, chain.after),
            chain=links,
            meanings={item.name: item.meaning for item in chain.items},
            by_lag=[
                [self._stride * other, self._confidence(chain.before, other, chain.after)]
                for other in range(-(self._longest // 2), self._longest + 1)
            ],
            text=f"{', '.join(phrases)}{where}: {odds_text(confidence, lift)}",
        )


def _halves(onsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The earlier and the later of some beginnings, divided between two steps.

    The earlier are fewer, since the last ones have no time left in which to be followed.
    """
    counts = sizes(onsets)
    is_early = np.cumsum(counts) - counts / 2 <= 0.4 * counts.sum()
    early = np.where(is_early[:, None], onsets, np.uint64(0))
    return early, onsets & ~early


def _neighbours(panel: Panel) -> tuple[np.ndarray, float]:
    """For each column, the nearest ones in its series; and how far the last typically is."""
    count = min(_NEAR[panel.geometry.dimension], *(len(one.positions) for one in panel.series))
    if count == 1:
        return np.empty(0), 0.0
    neighbours: list[np.ndarray] = []
    distances = []
    for series in panel.series:
        found, columns = KDTree(series.positions).query(series.positions, count)
        neighbours.append(columns + sum(map(len, neighbours)))
        distances.append(found[:, -1])
    return np.concatenate(neighbours), float(np.median(np.concatenate(distances)))
