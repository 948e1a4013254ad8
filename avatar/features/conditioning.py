"""Features are single precision. Fields that would not survive that are shifted or scaled first."""

import math
from collections.abc import Sequence

import numpy as np

from avatar.data import Dataset
from avatar.features.terms import Term

#: A field that varies by less than this share of its level keeps under four of its seven digits.
_FAINT = 1e-3
#: What varies by less than this is a constant with a solver's round-off, and best stays blurred.
_ROUND_OFF = 1e-12
#: Beyond this, or below its inverse, rates and gradients leave the range of single precision.
_VAST = 1e25


def conditioned(name: str, dataset: Dataset, steps: Sequence[int]) -> Term:
    """A field or group itself or, if need be, such a term as `p - 101325` or `x / 1e+42`."""
    term = Term(name)
    group = dataset.groups.get(name)
    fields = group.fields if group else [name]
    first = sample_of(dataset, steps[0], fields[0])
    if first.itemsize <= 4 and first.dtype not in (np.int32, np.uint32):
        return term  # single precision holds all that the file does
    samples = [sample_of(dataset, step, field) for step in steps for field in fields]
    values = np.concatenate(samples, dtype=float)
    if not values.any() or (np.abs(values).max() < 2**24 and not (values % 1).any()):
        return term  # whole numbers such as years are held exactly too
    low, level, high = np.quantile(values, [0.05, 0.5, 0.95])
    variation = high - low or np.ptp(values)
    if not group and _ROUND_OFF * abs(level) < variation < _FAINT * abs(level):
        level = round(float(level), -math.ceil(math.log10(variation)) - 1)
        term = Term("-", (term, level)) if level > 0 else Term("+", (term, -level))
        values = values - level
    sizes = np.abs(values[values != 0])
    if 1 / _VAST < sizes.max() < _VAST:
        return term
    unit = max(np.median(sizes), sizes.max() / _VAST)
    return Term("/", (term, float(f"1e{math.floor(math.log10(unit))}")))


def sample_of(dataset: Dataset, step: int, field: str) -> np.ndarray:
    """Some finite values of a field."""
    values = dataset.sample(step, field)
    return values[np.isfinite(values)]
