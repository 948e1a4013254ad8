"""Improving chosen rules one condition at a time, against the evidence of all partitions."""

import numpy as np

from avatar.compiled import called_with, kernel
from avatar.learning import tuning
from avatar.learning.binning import MISSING, TOP, Box, cover, narrowed
from avatar.learning.logistic import softplus


def benefits(
    without: np.ndarray, logit: np.float32, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Per row, how far the loss falls if a rule covers it, given the margins `without` it."""
    return weights * (softplus(without) - softplus(without + logit) + logit * targets).sum(axis=0)


def refine(box: Box, codes: np.ndarray, benefit: np.ndarray, prices: np.ndarray) -> Box:
    """Move, replace or drop each condition. `prices` are per feature."""
    for feature in [condition[0] for condition in box]:
        rest = tuple(c for c in box if c[0] != feature)
        rows = np.flatnonzero(cover(rest, codes)).astype(np.uint32)
        sums = _running_sums(codes, rows, benefit[rows])
        _, low, high = next(c for c in box if c[0] == feature)
        total = sums[feature, -1]
        if low > MISSING + 1:
            low = _middle(-sums[feature, : high + 1])
        if high < TOP:
            high = low + _middle(sums[feature, low + 1 :])
        best = sums[feature, high + 1] - sums[feature, low] - prices[feature]
        condition = feature, low, high

        below = sums[:, 1:-1].max(axis=1)
        above = total - sums[:, 1:-1].min(axis=1)
        gains = np.maximum(below, above) - prices - tuning.CONDITION_PRICE
        other = int(np.argmax(gains.round(4)))
        if gains[other] > best:
            if below[other] > above[other]:
                condition = other, MISSING, _middle(sums[other, 1:-1])
            else:
                condition = other, _middle(-sums[other, 1:-1]) + 1, TOP
            best = gains[other]
        idle = total + tuning.CONDITION_PRICE > best or condition[1:] == (MISSING, TOP)
        box = rest if rest and idle else narrowed(rest, *condition)
    return box


def _middle(gains: np.ndarray) -> int:
    """The middle one of the best places, which leaves the widest margin."""
    best = np.flatnonzero(gains >= gains.max() - 1e-4)
    return int(best[len(best) // 2])


@called_with("u1[:, ::1], u4[::1], f4[::1]")
@kernel
def _running_sums(codes: np.ndarray, rows: np.ndarray, benefit: np.ndarray) -> np.ndarray:
    """`sums[f, b]` is the benefit of the rows whose feature `f` lies below bin `b`."""
    sums = np.zeros((len(codes), TOP + 2))
    lanes = np.empty((4, TOP + 1))  # neighbouring rows share bins, and would wait on one counter
    for feature in range(len(codes)):
        column = codes[feature]
        lanes[:] = 0
        for index in range(len(rows)):
            lanes[index & 3, column[rows[index]]] += benefit[index]
        for code in range(TOP + 1):
            here = lanes[0, code] + lanes[1, code] + lanes[2, code] + lanes[3, code]
            sums[feature, code + 1] = sums[feature, code] + here
    return sums
