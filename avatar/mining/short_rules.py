"""Thresholds, and short rules of them that set some sites apart."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from avatar.features import Term
from avatar.learning.induction.thresholds import roundest

_MOST_CONDITIONS = 3
#: In Matthews correlation: what a condition must add, and what a rule must reach.
_LEAST_GAIN = 0.04
_LEAST_FIT = 0.5
#: The same in standard errors, so that a few rows get no rule by chance.
_LEAST_ERRORS = 5

Count = float | np.ndarray


class ShortRule(NamedTuple):
    text: str
    #: The share of its sites that are among those described, and of those that it covers.
    precision: float
    recall: float


def correlation(both: Count, first: Count, second: Count, total: Count) -> np.ndarray:
    """Matthews correlation of two sets, from their sizes and that of their overlap."""
    spread = np.sqrt(1.0 * first * (total - first) * second * (total - second))
    return (1.0 * both * total - 1.0 * first * second) / np.maximum(spread, 1)


def best_cut(ascending: np.ndarray, start: int, stop: int) -> tuple[float, int]:
    """The most variance that one cut within a span removes, and its place (Otsu's method)."""
    values = ascending[start:stop]
    below = np.arange(1, len(values))
    sums = np.cumsum(values - values.mean())[:-1]
    removed = sums**2 * len(values) / (below * (len(values) - below)) * (np.diff(values) > 0)
    if not removed.any():
        return 0.0, start
    return float(removed.max()), start + 1 + int(removed.argmax())


def short_rule(columns: Mapping[Term, np.ndarray], inside: np.ndarray) -> ShortRule | None:
    """An expression that holds mostly where `inside` does, if a short one does."""
    orders = {term: np.argsort(values, kind="stable") for term, values in columns.items()}
    covered = np.ones(len(inside), bool)
    tests = []
    fit = 0.0
    for _ in range(_MOST_CONDITIONS):
        cuts = (
            cut
            for term, order in orders.items()
            for cut in _cuts(term, columns[term], order[covered[order]], inside)
        )
        better, term, is_above, threshold = max(
            cuts, key=lambda cut: round(cut[0], 3), default=(0, None, False, 0)
        )
        if term is None or better < fit + _LEAST_GAIN:
            break
        fit = better
        covered &= columns[term] > threshold if is_above else columns[term] <= threshold
        tests.append(threshold_text(term, is_above, threshold))
    if fit < max(_LEAST_FIT, _LEAST_ERRORS / np.sqrt(len(inside))):
        return None
    return ShortRule(
        " and ".join(tests), float(inside[covered].mean()), float(covered[inside].mean())
    )


def threshold_text(term: Term, is_above: bool, threshold: float) -> str:
    """A test of a variable, as the feature language has it."""
    if term.is_test and not is_above:
        return f"not ({term})"
    if term.is_test:
        return f"({term})" if term.name == "or" else str(term)
    return f"{term} {'>' if is_above else '<='} {threshold:.12g}"


def _cuts(
    term: Term, values: np.ndarray, order: np.ndarray, inside: np.ndarray
) -> list[tuple[float, Term, bool, float]]:
    """The best threshold from below and from above, among the rows in ascending `order`."""
    order = order[~np.isnan(values[order])]
    ascending = values[order]
    places = np.flatnonzero(np.diff(ascending) > 0)
    if not len(places):
        return []
    hits = np.cumsum(inside[order])
    cuts = []
    sides = {
        False: (hits[places], places + 1),
        True: (hits[-1] - hits[places], len(order) - places - 1),
    }
    for is_above, (both, size) in sides.items():
        fits = correlation(both, size, inside.sum(), len(inside))
        # Any threshold that does about as well may be the roundest.
        good = places[fits >= fits.max() - 0.002]
        threshold = roundest(float(ascending[good[0]]), float(ascending[good[-1] + 1]))
        cuts.append((float(fits.max()), term, is_above, threshold))
    return cuts
