"""Items that occur together: a beam search on half the data, confirmed on the other half."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import TypedDict

import numpy as np

from avatar.mining.panel import Panel
from avatar.mining.patterns.bits import BLOCKS, Layout, chance_of, overlaps, size, sizes
from avatar.mining.patterns.items import Item
from avatar.mining.patterns.shortlist import FALSE_ALARMS, odds_text, shortlist
from avatar.mining.short_rules import correlation

_MOST_GIVEN = 3
#: So many rules of each length are kept, and given a further item.
_BEAM = 150
#: In correlation: the least for a rule to be extended, and to be listed.
_PROMISING = 0.05
_LEAST_STRENGTH = 0.2
#: A further item must raise the strength by this factor.
_LEAST_GAIN = 1.1
_LEAST_CASES = 5
_LEAST_CONFIDENCE = 0.3
_LEAST_LIFT = 1.5
#: Steps are held out in turns, each of about this share of the run.
_TURN = 1 / 8


class Association(TypedDict):
    """Where all that is `given` holds, so does `then`."""

    given: list[str]
    then: str
    #: Both sides together, and what each item stands for.
    items: list[str]
    meanings: dict[str, str]
    #: The share of all sites and steps at which both sides hold; the share of those with `given`
    #: that have `then`; and that over the share of all that do.
    support: float
    confidence: float
    lift: float
    #: The confidence in the data that was held out of the search.
    held_out_confidence: float
    text: str


@dataclass(frozen=True)
class _Rule:
    given: tuple[int, ...]
    then: int
    strength: float


@dataclass(frozen=True)
class _Confirmed:
    items: list[Item]
    cases: np.ndarray
    association: Association


def find_associations(items: list[Item], panel: Panel, layout: Layout) -> list[Association]:
    """The strongest first, by the correlation of the two sides."""
    if len(items) < 2:
        return []
    bits = np.array([layout.pack(item.mask) for item in items])
    valid = layout.pack(panel.valid)
    held_out = _held_out(valid)
    rules = [r for r in _search(items, bits, valid & ~held_out) if r.strength >= _LEAST_STRENGTH]
    rules.sort(key=lambda rule: -round(rule.strength, 2))

    def confirmed() -> Iterator[_Confirmed]:
        for rule in rules:
            given = np.bitwise_and.reduce(bits[list(rule.given)])
            then = bits[rule.then]
            confidence, lift = _figures(given & held_out, then & held_out, held_out)
            if confidence < _LEAST_CONFIDENCE or lift < _LEAST_LIFT:
                continue
            # Held-out steps may resemble the searched ones, so each further item is charged for.
            tested = len(rules) * (len(items) if len(valid) > 1 else 1) ** (len(rule.given) - 1)
            if _chance(given & held_out, then) < FALSE_ALARMS / tested:
                members = [items[index] for index in (*rule.given, rule.then)]
                association = _described(members, given, then, valid, confidence)
                yield _Confirmed(members, given & then, association)

    return [pattern.association for pattern in shortlist(confirmed())]


def _held_out(valid: np.ndarray) -> np.ndarray:
    """Every other turn of steps or, with just one step, every other block."""
    held_out = valid.copy()
    if len(valid) > 1:
        turn = max(round(_TURN * len(valid)), 1)
        held_out[np.arange(len(valid)) // turn % 2 == 0] = 0
    else:
        held_out.reshape(BLOCKS, -1)[::2] = 0
    return held_out


def _search(items: list[Item], bits: np.ndarray, searched: np.ndarray) -> list[_Rule]:
    bits = (bits & searched)[:, searched != 0]
    total = size(searched)
    counts = sizes(bits)
    restates = np.array([[one.restates(other) for other in items] for one in items])
    (both,) = overlaps(bits, bits)
    strengths = correlation(both, counts[:, None], counts, total)
    # Of a pair's two directions, that from the rarer item is the surer. Events come last.
    is_event = np.array([item.is_event for item in items])
    rank = np.argsort(np.lexsort([counts, is_event]))
    strengths[restates | (rank[:, None] > rank) | (both < _LEAST_CASES)] = 0
    places = np.argwhere(strengths > _PROMISING).tolist()
    pairs = [_Rule((one,), other, strengths[one, other]) for one, other in places]
    pairs = _best(items, pairs)
    rules = pairs[:_BEAM]
    known = {_names(items, rule): rule.strength for rule in pairs}
    # With a further item, either side of a pair may be the consequence.
    beam = rules + [_Rule((rule.then,), rule.given[0], rule.strength) for rule in rules]
    while beam and len(beam[0].given) < _MOST_GIVEN:
        given = np.array([np.bitwise_and.reduce(bits[list(rule.given)]) for rule in beam])
        thens = [rule.then for rule in beam]
        (narrowed,) = overlaps(given, bits)
        (both,) = overlaps(given & bits[thens], bits)
        strengths = correlation(both, narrowed, counts[thens, None], total)
        strengths[both < _LEAST_CASES] = 0
        longer = [
            _Rule((*rule.given, int(extra)), rule.then, row[extra])
            for rule, row in zip(beam, strengths, strict=True)
            for extra in np.flatnonzero(row > _LEAST_GAIN * rule.strength)
            if not restates[extra, [*rule.given, rule.then]].any()
        ]
        longer = _best(items, longer)
        beam = [rule for rule in longer if _gains(_names(items, rule), rule.strength, known)][
            :_BEAM
        ]
        known |= {_names(items, rule): rule.strength for rule in longer}
        rules += beam
    return rules


def _best(items: list[Item], rules: list[_Rule]) -> list[_Rule]:
    """Strongest first, with one choice of thresholds and of direction for each set of names."""
    best: dict[frozenset[str], _Rule] = {}
    for rule in sorted(rules, key=lambda rule: -round(rule.strength, 6)):
        best.setdefault(_names(items, rule), rule)
    return list(best.values())


def _names(items: list[Item], rule: _Rule) -> frozenset[str]:
    return frozenset(items[index].name for index in (*rule.given, rule.then))


def _gains(names: frozenset[str], strength: float, known: dict[frozenset[str], float]) -> bool:
    """Whether a rule beats all those that are known on fewer of its items, at any thresholds."""
    parts = (part for count in range(2, len(names)) for part in combinations(names, count))
    return all(strength > _LEAST_GAIN * known.get(frozenset(part), 0) for part in parts)


def _figures(given: np.ndarray, then: np.ndarray, among: np.ndarray) -> tuple[float, float]:
    """Confidence and lift."""
    confidence = size(given & then) / max(size(given), 1)
    return confidence, confidence * size(among) / max(size(then), 1)


def _chance(given: np.ndarray, then: np.ndarray) -> float:
    """Each block's overlap is ranked among those that it has with the others, step for step."""
    given, then = (bits.reshape(len(bits), BLOCKS, -1).swapaxes(0, 1) for bits in (given, then))
    (counts,) = overlaps(given, then)
    present = np.flatnonzero(given.any(axis=(1, 2)))
    return chance_of(counts[present], present)


def _described(
    members: list[Item], given: np.ndarray, then: np.ndarray, valid: np.ndarray, held_out: float
) -> Association:
    names = [item.name for item in members]
    confidence, lift = _figures(given, then, valid)
    return Association(
        given=names[:-1],
        then=names[-1],
        items=names,
        meanings={item.name: item.meaning for item in members},
        support=size(given & then) / size(valid),
        confidence=confidence,
        lift=lift,
        held_out_confidence=held_out,
        text=f"with {' and '.join(names[:-1])}, {names[-1]}: {odds_text(confidence, lift)}",
    )
