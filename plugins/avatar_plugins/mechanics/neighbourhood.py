"""A quantity around a node: within a length, or within rings, which are layers of elements."""

import math
from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from avatar.plugin import AvatarError, Change, FeatureFamily, Frame, Survey, Term, operator
from avatar.plugin.kernels import called_with, kernel
from avatar_plugins.mechanics.history import rates_and_others
from avatar_plugins.mechanics.lattice import lattice_mean, lattice_summaries
from avatar_plugins.mechanics.sizes import painted_lengths
from avatar_plugins.mechanics.stencil import blur

MAX_RINGS = 64
_MAX_QUANTITIES = 10
#: Training computes rings only around the sampled nodes, but a length on the whole mesh. So on a
#: large mesh only the best quantities get lengths: so many nodes in all, but at least two.
_NODES_BY_LENGTH = 600_000
_LEAST_BY_LENGTH = 2
_RINGS = {"takes": ("scalar", "number"), "halo": lambda _, rings: rings, "depends_on": Change.MESH}
_LENGTH = {"takes": ("scalar", "number"), "whole": True, "summaries": lattice_summaries, "cost": 20}


@operator("{1}-ring mean of {0}", cost=lambda _, rings: 6 * rings, **_RINGS)
def mean(frame: Frame, scalar: Term, rings: float) -> np.ndarray:
    return _ring_mean(frame, scalar, rings)


@operator(
    "{1}-ring spread of {0}", cost=lambda _, rings: 6 + 12 * rings, survives=Change.OFFSET, **_RINGS
)
def spread(frame: Frame, scalar: Term, rings: float) -> np.ndarray:
    means = _ring_mean(frame, scalar, rings, np.float64)  # the two moments nearly cancel
    mean_squares = _ring_mean(frame, scalar, rings, np.float64, squared=True)
    return _deviations(means, mean_squares)


@operator(
    "excess of {0} over its {1}-ring mean",
    cost=lambda _, rings: 6 * rings,
    survives=Change.OFFSET,
    **_RINGS,
)
def contrast(frame: Frame, scalar: Term, rings: float) -> np.ndarray:
    return frame[scalar] - _ring_mean(frame, scalar, rings)


@operator("mean of {0} within {1}", **_LENGTH)
def mean_within(frame: Frame, scalar: Term, length: float) -> np.ndarray:
    return _lattice_mean(frame, scalar, length)


@operator("excess of {0} over its mean within {1}", survives=Change.OFFSET, **_LENGTH)
def contrast_within(frame: Frame, scalar: Term, length: float) -> np.ndarray:
    return frame[scalar] - _lattice_mean(frame, scalar, length)


@operator("greatest adjoining {0}", depends_on=Change.RESOLUTION, cost=8)
def greatest(frame: Frame, scalar: Term) -> np.ndarray:
    return frame.adjoining(scalar, "max")


@operator("least adjoining {0}", depends_on=Change.RESOLUTION, cost=8)
def least(frame: Frame, scalar: Term) -> np.ndarray:
    return frame.adjoining(scalar, "min")


class Neighbourhood(FeatureFamily):
    """Mean, spread and contrast of a quantity within a length, or rings of elements."""

    operators = (mean, spread, contrast, mean_within, contrast_within, greatest, least)
    builds_on = "rates"

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind != "mesh":
            return []
        near, far = painted_lengths(survey)
        affordable = max(_LEAST_BY_LENGTH, _NODES_BY_LENGTH // survey.geometry.size) if near else 0
        rates, others = rates_and_others(survey)
        by_length = others.leading(min(affordable, _MAX_QUANTITIES))
        terms = [Term("mean_within", (rate, near)) for rate in rates.leading(affordable)]
        for quantity in others.leading(_MAX_QUANTITIES):
            compared = survey.for_differences(quantity)
            terms.append(Term("mean", (quantity, 1.0)))
            terms += [Term(name, (compared, 1.0)) for name in ("spread", "contrast")]
            if survey.is_on_elements(quantity) and quantity.name != survey.dataset.status_field:
                terms += [Term(name, (quantity,)) for name in ("greatest", "least")]
            if quantity in by_length:
                terms += [Term("mean_within", (quantity, length)) for length in (near, far)]
                terms.append(Term("contrast_within", (compared, near)))
            else:
                terms += [Term("mean", (quantity, 4.0)), Term("contrast", (compared, 4.0))]
        return terms


def _lattice_mean(frame: Frame, scalar: Term, length: float) -> np.ndarray:
    key = "lattice mean", scalar, length
    return frame.shared(key, lambda: lattice_mean(frame, scalar, length).astype(np.float32))


def _ring_mean(
    frame: Frame, scalar: Term, rings: float, dtype: type = np.float32, squared: bool = False
) -> np.ndarray:
    """Of the values that are present, or of their squares."""
    if rings not in range(1, MAX_RINGS + 1):
        raise AvatarError(f"the rings around {scalar} must be 1 to {MAX_RINGS}, not {rings:g}")
    present = frame.shared(("present", scalar), lambda: np.isfinite(frame[scalar]))
    is_complete = present.all()

    def source() -> np.ndarray:
        values = frame[scalar] if is_complete else np.where(present, frame[scalar], 0)
        return np.square(values, dtype=dtype) if squared else np.asarray(values, dtype)

    sums = _blurred(frame, (scalar, dtype, squared), source, rings)
    if is_complete:
        return sums
    shares = _blurred(frame, (scalar, dtype), lambda: present.astype(dtype), rings)
    # Elsewhere the share is 1 but for round-off, which a missing value far away must not bring in.
    widen = partial(frame.geometry.grow, ~present, int(rings))
    return np.where(frame.shared(("beside missing", scalar, rings), widen), sums / shares, sums)


def _blurred(
    frame: Frame, key: Hashable, source: Callable[[], np.ndarray], rings: float
) -> np.ndarray:
    """Wider rings build on the narrower ones of the same `key`."""

    def widen() -> np.ndarray:
        inner = _blurred(frame, key, source, rings - 1) if rings > 1 else source()
        return blur(frame.geometry, inner)

    return frame.shared(("blurred", key, rings), widen)


@called_with("f8[::1], f8[::1]")
@kernel
def _deviations(means: np.ndarray, mean_squares: np.ndarray) -> np.ndarray:
    deviations = np.empty(len(means), np.float32)
    for node in range(len(means)):
        variance = mean_squares[node] - means[node] ** 2
        is_round_off = variance < 1e-14 * mean_squares[node]
        deviations[node] = 0 if is_round_off else math.sqrt(variance)
    return deviations
