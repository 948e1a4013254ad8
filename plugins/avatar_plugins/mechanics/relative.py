"""A quantity against the ambient level or the range of its own step."""

from functools import reduce

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.mechanics.history import rates_and_others
from avatar_plugins.mechanics.sizes import painted_lengths
from avatar_plugins.mechanics.stencil import coordinates_of, lengths

#: The median of a larger step is taken from an even sample of about this many sites.
_MEDIAN_SAMPLE = 2**15
_MAX_AMBIENT_FIELDS = 6
_MAX_NORMALISED = 4
_MAX_FRONTS = 2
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
    builds_on = "rates"

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind != "mesh":
            return []
        rates, others = rates_and_others(survey)
        terms = []
        for quantity in others.leading(_MAX_AMBIENT_FIELDS):
            if quantity in survey.scalars and (changes := survey.altered_by(quantity)):
                name = "relative" if Change.SCALE in changes else "excess"
                terms.append(Term(name, (quantity,)))
        for quantity in others.leading(_MAX_NORMALISED) + _fronts(rates):
            terms += [Term(name, (quantity,)) for name in ("normalised", "hot_spot_distance")]
        return terms

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        return []


def _fronts(rates: Survey) -> list[Term]:
    """How fast fields such as damage are changing nearby. Those with an ambient level are left
    out, since its mere noise would look like a front."""
    near, _ = painted_lengths(rates)
    return [
        Term("mean_within", (Term("abs", (rate,)), near))
        for rate in rates.leading(_MAX_FRONTS)
        if near and not rates.altered_by(rate.inputs[0])
    ]


def _median(values: np.ndarray) -> np.floating:
    sample = values[:: len(values) // _MEDIAN_SAMPLE | 1]
    sample = sample[np.isfinite(sample)]
    return np.median(sample) if len(sample) else np.float32(np.nan)
