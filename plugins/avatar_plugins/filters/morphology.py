"""Grey-level opening and closing, which tell a broad patch from a thin line or a speck."""

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.filters import pyramid
from avatar_plugins.filters.arguments import size
from avatar_plugins.filters.channels import image, texture_channels


def _sigma(radius: float) -> float:
    """The image is smoothed a little first, which lets a wide square work on a shrunken copy."""
    return max(1.0, size(radius) / 2)


def _cells(radius: float) -> int:
    return max(1, round(radius / pyramid.shrinkage(_sigma(radius))))


_SQUARE = {
    "takes": ("scalar", "number"),
    "halo": lambda _, radius: pyramid.reach(_sigma(radius), 2 * _cells(radius)),
    "cost": lambda _, radius: 2 + 14 / pyramid.shrinkage(_sigma(radius)) ** 2,
}


@operator("{0} without peaks narrower than {1} px in radius", **_SQUARE)
def opening(frame: Frame, term: Term, radius: float) -> np.ndarray:
    return _sweep(frame, term, radius, np.fmin, np.fmax)


@operator("{0} without dips narrower than {1} px in radius", **_SQUARE)
def closing(frame: Frame, term: Term, radius: float) -> np.ndarray:
    return _sweep(frame, term, radius, np.fmax, np.fmin)


class Morphology(FeatureFamily):
    """Opening and closing of colour and roughness, which remove narrow peaks or dips."""

    operators = (opening, closing)
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        chosen = texture_channels(survey, 4)
        plans = [(chief, [4, 8, 16]) for chief in chosen[:1]]
        plans += [(channel, [4, 16]) for channel in chosen[1:]]
        plans += [(Term("roughness", (chief, 1.0)), [4, 8, 16, 32]) for chief in chosen[:1]]
        return [
            Term(op.name, (term, float(r)))
            for term, radii in plans
            for r in radii
            for op in self.operators
        ]


def _sweep(frame: Frame, term: Term, radius: float, *extremes: np.ufunc) -> np.ndarray:
    """Take each extreme in turn over a square, leaving out missing pixels."""
    values = pyramid.blurred(frame, term, lambda: image(frame, term, 2), _sigma(radius))
    cells = _cells(radius)
    for extreme in extremes:
        values = np.pad(values, cells, constant_values=np.nan)
        for _ in range(2):
            span = 1  # each value so far covers this many rows, which a pass at most doubles
            while shift := min(span, 2 * cells + 1 - span):
                values = extreme(values[shift:], values[:-shift])
                span = span + shift
            values = values.T
    return pyramid.enlarged(frame, values, _sigma(radius))
