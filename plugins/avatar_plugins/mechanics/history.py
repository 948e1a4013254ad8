"""What has happened at a site up to now."""

import math
from dataclasses import replace

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Survey, Term, operator

_MAX_QUANTITIES = 10
_OVER_ALL_STEPS = {"lookback": math.inf, "depends_on": Change.RESOLUTION}


@operator(
    "change since the last step in {0}", lookback=1, survives=Change.OFFSET, depends_on=Change.RATE
)
def change(frame: Frame, scalar: Term) -> np.ndarray:
    before = frame.before(scalar)
    return frame[scalar] - (frame[scalar] if before is None else before)


@operator("rate of change of {0}", lookback=1, survives=Change.OFFSET, depends_on=Change.RESOLUTION)
def rate(frame: Frame, scalar: Term) -> np.ndarray:
    return frame.per_time(frame[Term("change", (scalar,))])


@operator("peak so far of {0}", **_OVER_ALL_STEPS)
def peak(frame: Frame, scalar: Term) -> np.ndarray:
    now = frame[scalar]
    before = frame.before(Term("peak", (scalar,)))
    return now if before is None else np.fmax(before, now)


@operator("summed change so far in {0}", survives=Change.OFFSET, cost=2, **_OVER_ALL_STEPS)
def summed_change(frame: Frame, scalar: Term) -> np.ndarray:
    added = np.fmax(np.abs(frame[Term("change", (scalar,))]), np.float32(0))
    before = frame.before(Term("summed_change", (scalar,)))
    return added if before is None else before + added


class History(FeatureFamily):
    """Rate of change, running peak and summed change."""

    operators = (change, rate, peak, summed_change)
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        if not survey.has_history:
            return []
        difference = "rate" if survey.time_advances else "change"
        terms = []
        for quantity in survey.leading(_MAX_QUANTITIES):
            if quantity.name == "strain_path":
                continue  # it is a history already
            terms.append(Term("peak", (quantity,)))
            if quantity.name not in ("strain_rate", "strain_step"):
                compared = (survey.for_differences(quantity),)
                terms += [Term(difference, compared), Term("summed_change", compared)]
        return terms

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        """The rates of the file's own fields, which mark fronts such as a crack's tip."""
        return [term for term in proposed if _is_rate(term) and term.inputs[0] in survey.scalars]


def rates_and_others(survey: Survey) -> tuple[Survey, Survey]:
    """For a family that builds on rates: the survey with only those, and with only the rest."""
    rates = [term for term in survey.quantities if _is_rate(term)]
    others = [term for term in survey.quantities if not _is_rate(term)]
    return replace(survey, quantities=rates), replace(survey, quantities=others)


def _is_rate(term: Term) -> bool:
    return bool(term.args) and term.name in ("rate", "change")
