"""A quantity against the ambient level or the range of its own step."""

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Mesh, Survey, Term, operator

#: The median of a larger step is taken from an even sample of about this many sites.
_MEDIAN_SAMPLE = 2**15
_MAX_AMBIENT_FIELDS = 6
_MAX_NORMALISED = 4


@operator("{0} as a multiple of its ambient level", whole=True, survives=Change.SCALE, cost=2)
def relative(frame: Frame, scalar: Term) -> np.ndarray:
    return frame[scalar] / _median(frame[scalar])


@operator("{0} above its ambient level", whole=True, survives=Change.OFFSET, cost=2)
def excess(frame: Frame, scalar: Term) -> np.ndarray:
    return frame[scalar] - _median(frame[scalar])


@operator(
    "{0} as a share of its range at the step",
    whole=True,
    survives=Change.LEVEL,
    depends_on=Change.EXTREMES,
    cost=3,
)
def normalised(frame: Frame, scalar: Term) -> np.ndarray:
    """From 0 at the step's least value to 1 at its greatest; 0 throughout if they are equal."""
    values = frame[scalar]
    known = np.isfinite(values)
    least = values.min(where=known, initial=np.inf)
    greatest = values.max(where=known, initial=-np.inf)
    return (values - least) / (greatest - least or 1)


class Relative(FeatureFamily):
    """Values against the ambient level or the range of their own step."""

    operators = (relative, excess, normalised)
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        if not isinstance(survey.geometry, Mesh):
            return []
        terms = []
        for quantity in survey.leading(_MAX_AMBIENT_FIELDS):
            if quantity in survey.scalars and (changes := survey.altered_by(quantity)):
                name = "relative" if Change.SCALE in changes else "excess"
                terms.append(Term(name, (quantity,)))
        leading = survey.leading(_MAX_NORMALISED)
        return terms + [Term("normalised", (quantity,)) for quantity in leading]


def _median(values: np.ndarray) -> np.floating:
    sample = values[:: len(values) // _MEDIAN_SAMPLE | 1]
    sample = sample[np.isfinite(sample)]
    return np.median(sample) if len(sample) else np.float32(np.nan)
