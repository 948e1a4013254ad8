"""A quantity among a node's neighbours. A ring is a layer of elements or particles."""

from functools import partial

import numpy as np

from avatar.plugin import AvatarError, FeatureFamily, Frame, Mesh, Survey, Term, operator
from avatar_plugins.mechanics.stencil import blur

MAX_RINGS = 64
_RINGS = {"takes": ("scalar", "number"), "halo": lambda _, rings: rings}


@operator("{1}-ring mean of {0}", cost=lambda _, rings: 6 * rings, **_RINGS)
def mean(frame: Frame, scalar: Term, rings: float) -> np.ndarray:
    return _moment(frame, scalar, 1, rings)


@operator("{1}-ring spread of {0}", cost=lambda _, rings: 8 + 14 * rings, **_RINGS)
def spread(frame: Frame, scalar: Term, rings: float) -> np.ndarray:
    square, centre = (_moment(frame, scalar, power, rings, np.float64) for power in (2, 1))
    variance = square - centre**2
    return np.sqrt(np.where(variance < 1e-14 * square, 0, variance))  # below that it is round-off


@operator("excess of {0} over its {1}-ring mean", cost=lambda _, r: 6 * r, **_RINGS)
def contrast(frame: Frame, scalar: Term, rings: float) -> np.ndarray:
    return frame[scalar] - _moment(frame, scalar, 1, rings)


class Neighbourhood(FeatureFamily):
    """Mean, spread and contrast of a quantity over rings of neighbouring nodes."""

    operators = (mean, spread, contrast)
    order = 60

    def propose(self, survey: Survey) -> list[Term]:
        if not isinstance(survey.geometry, Mesh):
            return []
        tried = [("mean", 1), ("mean", 4), ("spread", 1), ("contrast", 1), ("contrast", 4)]
        return [Term(name, (q, float(rings))) for q in survey.leading(10) for name, rings in tried]


def _moment(
    frame: Frame, scalar: Term, power: int, rings: float, dtype: type = np.float32
) -> np.ndarray:
    """The mean of a power of the values that are present. Wider rings build on narrower ones."""
    if rings not in range(1, MAX_RINGS + 1):
        raise AvatarError(f"the rings around {scalar} must be 1 to {MAX_RINGS}, not {rings:g}")
    absent = frame.shared(("absent", scalar), lambda: ~np.isfinite(frame[scalar]))

    def blurred(power: int) -> np.ndarray:
        def start() -> np.ndarray:
            values: np.ndarray = np.asarray(frame[scalar], dtype)
            values = values if power == 1 else values**power
            return np.where(absent, 0, values) if absent.any() else values

        values = frame.shared(("blurred", scalar, power, 0, dtype), start)
        for ring in range(1, int(rings) + 1):
            wider = partial(blur, frame.geometry, values)
            values = frame.shared(("blurred", scalar, power, ring, dtype), wider)
        return values

    return blurred(power) / blurred(0) if absent.any() else blurred(power)
