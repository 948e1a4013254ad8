"""The rule kernel: cache-sized blocks of columns, and inner loops without branches."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from avatar.compiled import called_with, kernel

BLOCK = 2048


@intrinsic
def _pointer(_context: Any, address: Any) -> Any:
    """Lets the kernel read any number of separate columns without stacking them first."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    return numba.types.CPointer(numba.float32)(address), build


@called_with(
    "i1[::1], u1[::1], i8[::1], i8[::1], i8[::1], f4[:, ::1], b1[::1], i8[::1], i8[::1], "
    "i2[::1], i8[::1], i2[::1], b1, f4"
)
@kernel
def classify(
    levels: np.ndarray,
    grades: np.ndarray,
    fired: np.ndarray,
    addresses: np.ndarray,
    features: np.ndarray,
    bounds: np.ndarray,
    missing: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    cuts: np.ndarray,
    ordered: bool,
    spread: np.float32,
) -> None:
    """Fill `levels` and `grades`, and add to `fired`. `RuleSet` lays out the other arguments."""
    passed = np.empty((len(features), BLOCK), np.uint8)
    totals = np.empty((1 if ordered else len(cuts), BLOCK), np.int16)
    held = np.empty(BLOCK, np.uint8)
    margins = np.empty(BLOCK, np.float32)
    for first in range(0, len(levels), BLOCK):
        count = min(BLOCK, len(levels) - first)
        for condition in range(len(features)):
            values = numba.carray(_pointer(addresses[features[condition]] + 4 * first), count)
            low = bounds[condition, 0]
            high = bounds[condition, 1]
            mask = passed[condition]
            if missing[condition]:
                for i in range(count):
                    mask[i] = not ((values[i] < low) | (values[i] > high))
            else:
                for i in range(count):
                    mask[i] = (values[i] >= low) & (values[i] <= high)

        for target in range(len(totals)):
            total = totals[target]
            start = np.int16(0 if ordered else -cuts[target])
            for i in range(count):
                total[i] = start
        for rule in range(len(points)):
            mask = passed[members[starts[rule]]]
            for slot in range(starts[rule] + 1, starts[rule + 1]):
                other = passed[members[slot]]
                if slot == starts[rule] + 1:
                    for i in range(count):
                        held[i] = mask[i] & other[i]
                    mask = held
                else:
                    for i in range(count):
                        held[i] &= other[i]
            total = totals[targets[rule]]
            worth = points[rule]
            hits = np.int16(0)
            for i in range(count):
                total[i] += worth * np.int16(mask[i])
                hits = np.int16(hits + np.int16(mask[i]))
            fired[rule] += hits

        level = levels[first:]
        grade = grades[first:]
        best = totals[0]
        for i in range(count):
            level[i] = 0
        if ordered:
            for cut in cuts:
                for i in range(count):
                    level[i] += best[i] >= cut
            lowest = np.float32(cuts[0] - 0.5)
            for i in range(count):
                margins[i] = np.float32(best[i]) - lowest
        else:
            for i in range(count):
                margins[i] = np.inf  # the winner's lead
            for target in range(1, len(totals)):
                total = totals[target]
                for i in range(count):
                    lead = np.float32(total[i]) - np.float32(best[i])
                    level[i] = target if lead > 0 else level[i]
                    margins[i] = lead if lead > 0 else min(margins[i], -lead)
                    best[i] = max(best[i], total[i])
        # Shaped like the logistic curve near the cut, but it vectorises and saturates later.
        width = np.float32(4) * spread * spread
        for i in range(count):
            squashed = margins[i] / np.sqrt(width + margins[i] * margins[i])
            grade[i] = np.int32(np.float32(128) + np.float32(127.99) * squashed)
