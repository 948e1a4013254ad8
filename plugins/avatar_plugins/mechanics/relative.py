"""A quantity against the ambient level or the range of its own step."""

import math
from functools import reduce
from typing import cast

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.mechanics.history import rates_and_others
from avatar_plugins.mechanics.sizes import node_spacings, painted_lengths
from avatar_plugins.mechanics.stencil import coordinates_of, lengths

_MAX_AMBIENT_FIELDS = 6
_MAX_NORMALISED = 4
_MAX_FRONTS = 2
#: A step is calm if a quantity spans less than this share of what it does where it was painted.
_CALM = 0.1
#: Sites this close to the top of the range all count as the hot spot, as in a symmetric model.
_AS_HOT = 1 - 1e-4
#: More of them are a plateau, which has no distance to speak of.
_MAX_HOT_SPOTS = 16
#: A site is affected beyond this share of the step's greatest departure from the ambient level.
_AFFECTED = 0.2
#: A part with less than this share of the largest one's sites is a flank filling in, not a tip.
_MINOR = 0.25
_OF_THE_RANGE = {"whole": True, "survives": Change.LEVEL, "depends_on": Change.EXTREMES}
_OVERALL = {"whole": True, "overall_of": lambda scalar, *_: scalar}


@operator("{0} as a multiple of its ambient level", **_OVERALL, survives=Change.SCALE, cost=2)
def relative(frame: Frame, scalar: Term) -> np.ndarray:
    return frame[scalar] / frame.median(scalar)


@operator("{0} above its ambient level", **_OVERALL, survives=Change.OFFSET, cost=2)
def excess(frame: Frame, scalar: Term) -> np.ndarray:
    values = frame.exact(scalar)  # the level may dwarf what varies about it
    return values - frame.median(scalar, exact=True)


@operator("{0}, or 0 at a step where it spans under {1}", takes=("scalar", "number"), **_OVERALL)
def unless_calm(frame: Frame, scalar: Term, least_span: float) -> np.ndarray:
    """Without this, a step's own range would make an event of any noise."""
    values = frame[scalar]
    return 0 * values if _is_calm(frame, scalar, least_span) else values


def _is_calm(frame: Frame, scalar: Term, least_span: float) -> bool:
    least, greatest = frame.extremes(scalar)
    return not greatest - least >= least_span


def _unguarded(scalar: Term) -> Term:
    """Its range tells that of `unless_calm` around it too, which spares a split mesh a pass."""
    return scalar.inputs[0] if scalar.args and scalar.name == "unless_calm" else scalar


@operator("{0} as a share of its range at the step", cost=3, overall_of=_unguarded, **_OF_THE_RANGE)
def normalised(frame: Frame, scalar: Term) -> np.ndarray:
    """From 0 at the step's least value to 1 at its greatest; 0 throughout if they are equal."""
    values = frame[scalar]
    inner = _unguarded(scalar)
    if inner != scalar and _is_calm(frame, inner, cast(float, scalar.args[1])):
        return np.abs(values)
    least, greatest = frame.extremes(inner)
    return (values - least) / (greatest - least or 1)


@operator("distance to where {0} is greatest", cost=5, **_OF_THE_RANGE)
def hot_spot_distance(frame: Frame, scalar: Term) -> np.ndarray:
    """On the undeformed mesh; infinite if the value is the same throughout the step."""
    share = frame[Term("normalised", (scalar,))]
    hottest = np.flatnonzero(share >= _AS_HOT)
    if not 0 < len(hottest) <= _MAX_HOT_SPOTS:
        return np.where(share >= _AS_HOT, 0, np.inf)
    points = coordinates_of(frame.intact)
    return _distances_to(points[:, hottest].T, points)


@operator(
    "distance to the tip of where {0} has spread",
    whole=True,
    lookback=math.inf,
    survives=Change.LEVEL,
    cost=40,
)
def tip_distance(frame: Frame, scalar: Term) -> np.ndarray:
    """A tip is the far end of a newly affected part, so it is where it is at any output rate.

    Tips stay until the field spreads again. The distance is infinite until it first does.
    """
    from scipy.spatial import KDTree

    before = frame.before(scalar)
    if before is None:
        return np.full(frame.intact.size, np.inf)
    ambient = frame.median(scalar)
    departure = np.abs(frame[scalar] - ambient)
    least = _AFFECTED * departure.max(where=np.isfinite(departure), initial=0)
    was_affected = np.abs(before - ambient) > least
    parts, count = frame.intact.components((departure > least) & ~was_affected)
    if not count:
        return np.asarray(frame.before(Term("tip_distance", (scalar,))))

    points = coordinates_of(frame.intact)
    roots = was_affected & frame.intact.grow(parts > 0, 1)
    earlier = KDTree(points[:, roots].T) if roots.any() else None
    sizes = np.bincount(parts)[1:]
    tips = []
    for part in np.flatnonzero(sizes >= _MINOR * sizes.max())[:_MAX_HOT_SPOTS] + 1:
        sites = np.flatnonzero(parts == part)
        if earlier is not None:
            advances, _ = earlier.query(points[:, sites].T)
            sites = sites[advances >= advances.max() - 1.5 * node_spacings(frame.intact)[sites]]
        tips.append(points[:, sites].mean(axis=1))
    return _distances_to(np.array(tips), points)


class Relative(FeatureFamily):
    """Values against the ambient level or the range of their own step."""

    operators = (relative, excess, unless_calm, normalised, hot_spot_distance, tip_distance)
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
        # A field with an ambient level is left out, since its mere noise would look like a front.
        spreading = [r for r in rates.leading(_MAX_FRONTS) if not survey.altered_by(r.inputs[0])]
        terms += [Term("tip_distance", rate.args) for rate in spreading]
        near, _ = painted_lengths(survey)
        fronts = [Term("mean_within", (Term("abs", (rate,)), near)) for rate in spreading if near]
        quantities = others.leading(_MAX_NORMALISED) + fronts
        for quantity, span in zip(quantities, survey.painted_spans(quantities), strict=True):
            active = Term("unless_calm", (quantity, float(f"{_CALM * span:.2g}")))
            terms += [Term(name, (active,)) for name in ("normalised", "hot_spot_distance")]
        return terms

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        return []


def _distances_to(places: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each column of `points` to the nearest row of `places`."""
    return reduce(np.minimum, (lengths(points - place[:, None]) for place in places))
