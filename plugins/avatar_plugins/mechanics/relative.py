"""A quantity against the ambient level or the range of its own step."""

from typing import cast

import numpy as np

from avatar.plugin import Change, Extremes, FeatureFamily, Frame, Median, Survey, Term, operator
from avatar_plugins.mechanics.history import rates_and_others
from avatar_plugins.mechanics.landmarks import hot_spot_distance, tip_distance
from avatar_plugins.mechanics.sizes import painted_lengths

_MAX_AMBIENT_FIELDS = 6
_MAX_NORMALISED = 4
_MAX_FRONTS = 2
#: A step is calm if a quantity spans less than this share of what it does where it was painted.
_CALM = 0.1


@operator(
    "{0} as a multiple of its ambient level",
    whole=True,
    summaries=lambda scalar: [Median(scalar)],
    survives=Change.SCALE,
    cost=2,
)
def relative(frame: Frame, scalar: Term) -> np.ndarray:
    return frame[scalar] / frame.summary(Median(scalar))


@operator(
    "{0} above its ambient level",
    whole=True,
    summaries=lambda scalar: [Median(scalar, exact=True)],
    survives=Change.OFFSET,
    cost=2,
)
def excess(frame: Frame, scalar: Term) -> np.ndarray:
    values = frame.exact(scalar)  # the level may dwarf what varies about it
    return values - frame.summary(Median(scalar, exact=True))


@operator(
    "{0} (0 at a step where it spans under {1})",
    takes=("scalar", "number"),
    whole=True,
    summaries=lambda scalar, _: [Extremes(scalar)],
)
def unless_calm(frame: Frame, scalar: Term, least_span: float) -> np.ndarray:
    """Without this, a step's own range would make an event of any noise."""
    values = frame[scalar]
    return 0 * values if _is_calm(frame, scalar, least_span) else values


def _is_calm(frame: Frame, scalar: Term, least_span: float) -> bool:
    least, greatest = frame.summary(Extremes(scalar))
    return not greatest - least >= least_span


def _unguarded(scalar: Term) -> Term:
    """Its range tells that of `unless_calm` around it too, which spares a split mesh a pass."""
    return scalar.inputs[0] if scalar.args and scalar.name == "unless_calm" else scalar


@operator(
    "{0} as a share of its range at the step",
    whole=True,
    summaries=lambda scalar: [Extremes(_unguarded(scalar))],
    survives=Change.LEVEL,
    depends_on=Change.EXTREMES,
    cost=3,
)
def normalised(frame: Frame, scalar: Term) -> np.ndarray:
    """From 0 at the step's least value to 1 at its greatest; 0 throughout if they are equal."""
    values = frame[scalar]
    inner = _unguarded(scalar)
    if inner != scalar and _is_calm(frame, inner, cast(float, scalar.args[1])):
        return np.abs(values)
    least, greatest = frame.summary(Extremes(inner))
    return (values - least) / (greatest - least or 1)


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
        if not survey.by_pieces:  # it holds all that a step newly affects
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
