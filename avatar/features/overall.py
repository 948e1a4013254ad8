"""A few numbers that sum up a term over a step, and can be gathered section by section."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

#: The median of a larger step is taken from an even sample of about this many sites.
_MEDIAN_SAMPLE = 2**15


class Overall(NamedTuple):
    """Of the finite values. `exact_median` is in the precision of the file."""

    least: np.floating
    greatest: np.floating
    median: np.floating
    exact_median: np.floating


class Tally(NamedTuple):
    """What some sections have shown of an `Overall`."""

    least: np.floating
    greatest: np.floating
    sample: np.ndarray
    exact_sample: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, exact: np.ndarray, sites: np.ndarray, size: int) -> Self:
        """From the values at these sites of a step that has `size`."""
        is_sampled = sites % median_stride(size) == 0
        return cls(*extremes_of(values), values[is_sampled], exact[is_sampled])

    @classmethod
    def merged(cls, tallies: Sequence[Self]) -> Self:
        least, greatest, sample, exact_sample = zip(*tallies, strict=True)
        return cls(min(least), max(greatest), np.concatenate(sample), np.concatenate(exact_sample))

    def overall(self) -> Overall:
        medians = median_of(self.sample), median_of(self.exact_sample)
        return Overall(self.least, self.greatest, *medians)


def extremes_of(values: np.ndarray) -> tuple[np.floating, np.floating]:
    least = values.min(initial=np.inf)
    greatest = values.max(initial=-np.inf)
    if np.isfinite(least) and np.isfinite(greatest):
        return least, greatest
    known = np.isfinite(values)
    return values.min(where=known, initial=np.inf), values.max(where=known, initial=-np.inf)


def median_stride(size: int) -> int:
    return size // _MEDIAN_SAMPLE | 1


def median_of(sample: np.ndarray) -> np.floating:
    sample = sample[np.isfinite(sample)]
    return np.median(sample) if len(sample) else np.float32(np.nan)
