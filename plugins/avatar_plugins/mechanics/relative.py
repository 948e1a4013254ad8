"""A quantity against the ambient level or the range of its own step."""

from functools import reduce

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.mechanics.stencil import coordinates_of, lengths

#: The median of a larger step is taken from an even sample of about this many sites.
_MEDIAN_SAMPLE = 2**15
_MAX_AMBIENT_FIELDS = 6
_MAX_NORMALISED = 4
#: Sites this close to the top of the range all count as the hot spot, as in a symmetric model.
_AS_HOT = 1 - 1e-4
#: More of them are a plateau, which has no distance to speak of.
_MAX_HOT_SPOTS = 16
_OF_THE_RANGE = {"whole": True, "survives": Change.LEVEL, "depends_on": Change.EXTREMES}


@operator("{0} as a multiple of its ambient level", whole=True, survives=Change.SCALE, cost=2)
def relative(frame: Frame, scalar: Term) -> np.ndarray:
    return frame[scalar] / _median(frame[scalar])


@operator("{0} above its ambient level", whole=True, survives=Change.OFFSET, cost=2)
def excess(frame: Frame, scalar: Term) -> np.ndarray:
    values = frame.exact(scalar)  # the level may dwarf what varies about it
    return values - _median(values)


@operator("{0} as a share of its range at the step", cost=3, **_OF_THE_RANGE)
def normalised(frame: Frame, scalar: Term) -> np.ndarray:
    """From 0 at the step's least value to 1 at its greatest; 0 throughout if they are equal."""
    values = frame[scalar]
    known = np.isfinite(values)
    least = values.min(where=known, initial=np.inf)
    greatest = values.max(where=known, initial=-np.inf)
    return (values - least) / (greatest - least or 1)


@operator("distance to where {0} is greatest", cost=5, **_OF_THE_RANGE)
def hot_spot_distance(frame: Frame, scalar: Term) -> np.ndarray:
    """On the undeformed mesh; infinite if the value is the same throughout the step."""
    share = frame[Term("normalised", (scalar,))]
    hottest = np.flatnonzero(share >= _AS_HOT)
    if not 0 < len(hottest) <= _MAX_HOT_SPOTS:
        return np.where(share >= _AS_HOT, 0, np.inf)
    points = coordinates_of(frame.intact)
    return reduce(np.minimum, (lengths(points - points[:, [site]]) for site in hottest))


class Relative(FeatureFamily):
    """Values against the ambient level or the range of their own step."""

    operators = (relative, excess, normalised, hot_spot_distance)
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind != "mesh":
            return []
        terms = []
        for quantity in survey.leading(_MAX_AMBIENT_FIELDS):
            if quantity in survey.scalars and (changes := survey.altered_by(quantity)):
                name = "relative" if Change.SCALE in changes else "excess"
                terms.append(Term(name, (quantity,)))
        for quantity in survey.leading(_MAX_NORMALISED):
            terms += [Term(name, (quantity,)) for name in ("normalised", "hot_spot_distance")]
        return terms

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        return []


def _median(values: np.ndarray) -> np.floating:
    sample = values[:: len(values) // _MEDIAN_SAMPLE | 1]
    sample = sample[np.isfinite(sample)]
    return np.median(sample) if len(sample) else np.float32(np.nan)
