"""From bins back to the data's own values, and to numbers that a person would write."""

import math
from dataclasses import replace

import numpy as np

from avatar.learning import tuning
from avatar.learning.binning import MISSING, TOP, Bins, Box
from avatar.rules import Condition


def conditions_of(box: Box, bins: Bins) -> tuple[Condition, ...]:
    """The same rows, as tests on values."""
    conditions = []
    for feature, low, high in box:
        edges = bins.edges[feature].tolist()
        if high == MISSING or edges[max(low - 1, 0)] == math.inf:  # no number passes
            conditions.append(Condition(feature, 0.0, 0.0, high == MISSING))
        else:
            missing = low == MISSING and bool(bins.has_missing[feature])
            at_most = edges[high] if high < TOP else math.inf
            conditions.append(Condition(feature, edges[max(low - 1, 0)], at_most, missing))
    return tuple(conditions)


def polish(
    condition: Condition, edges: np.ndarray, values: np.ndarray, benefit: np.ndarray
) -> tuple[Condition, Condition]:
    """Place each bound exactly, within the bins beside it; return it exact, and rounded.

    `values` and `benefit` are those of the rows that pass the rule's other conditions.
    """
    exact = rounded = condition
    if condition.above >= condition.at_most:
        return exact, rounded
    for side, sign in (("above", -1), ("at_most", 1)):
        if math.isinf(bound := getattr(condition, side)):
            continue
        place = int(np.searchsorted(edges, bound))
        low = edges[max(place - 1, 0)]
        high = edges[min(place + 1, TOP)]
        if side == "above":
            high = min(high, condition.at_most)
        else:
            low = max(low, exact.above, rounded.above)
        near = np.flatnonzero((values > low) & (values <= high) & np.isfinite(values))
        distinct, which = np.unique(values[near], return_inverse=True)
        gains = np.concatenate([[0], np.cumsum(sign * np.bincount(which, benefit[near]))])
        # Split k puts the bound between posts k and k + 1.
        posts = [_nearest(values, low, bound, -1), *distinct.tolist()]
        posts.append(_nearest(values, high, bound, 1))
        best = first = last = int(np.argmax(gains.round(4)))
        while first > 0 and gains[first - 1] > gains[best] - tuning.ROUNDING_LOSS:
            first -= 1
        while last < len(distinct) and gains[last + 1] > gains[best] - tuning.ROUNDING_LOSS:
            last += 1
        if -math.inf < posts[first] < posts[last + 1] < math.inf:
            exact = _moved(exact, side, posts[best])
            rounded = _moved(rounded, side, roundest(posts[first], posts[last + 1]))
        else:
            rounded = _moved(rounded, side, float(f"{bound:.7g}"))
    return exact, rounded


def _moved(condition: Condition, side: str, to: float) -> Condition:
    return replace(condition, above=to) if side == "above" else replace(condition, at_most=to)


def _nearest(values: np.ndarray, edge: float, bound: float, direction: int) -> float:
    """The next value beyond an edge; failing that, the edge or the bound itself."""
    beyond = values[(values <= edge) if direction < 0 else (values > edge)]
    beyond = beyond[np.isfinite(beyond)]
    if len(beyond):
        return float(beyond.max() if direction < 0 else beyond.min())
    return float(edge) if np.isfinite(edge) else bound + direction * 1e-3 * abs(bound)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits well inside [low, high), nearest the middle."""
    middle = (low + high) / 2
    margin = (high - low) / 10
    if low + margin < 0 < high - margin:
        return 0.0
    for digits in range(1, 9):
        number = float(f"{middle:.{digits}g}")
        if low + margin <= number <= high - margin and np.float32(number) < np.float32(high):
            return number
    return low
