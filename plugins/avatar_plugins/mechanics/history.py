"""What has happened at a site up to now."""

import math

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term, operator


@operator("change since the last step in {0}", lookback=1)
def change(frame: Frame, scalar: Term) -> np.ndarray:
    before = frame.before(scalar)
    return frame[scalar] - (frame[scalar] if before is None else before)


@operator("peak so far of {0}", lookback=math.inf)
def peak(frame: Frame, scalar: Term) -> np.ndarray:
    now, before = frame[scalar], frame.before(Term("peak", (scalar,)))
    return now if before is None else np.fmax(before, now)


@operator("summed change so far in {0}", lookback=math.inf, cost=2)
def summed_change(frame: Frame, scalar: Term) -> np.ndarray:
    added = np.fmax(np.abs(frame[Term("change", (scalar,))]), np.float32(0))
    before = frame.before(Term("summed_change", (scalar,)))
    return added if before is None else before + added


class History(FeatureFamily):
    """Change since the last step, running peak and summed change."""

    operators = (change, peak, summed_change)
    order = 50

    def propose(self, survey: Survey) -> list[Term]:
        if not survey.dataset.temporal or survey.dataset.step_count < 2:
            return []
        # Accumulated strain is a history already, and strain per step is its change.
        quantities = [q for q in survey.leading(10) if q.name != "strain_path"]
        return [
            Term(op.name, (quantity,))
            for quantity in quantities
            for op in ([peak] if quantity.name == "strain_step" else self.operators)
        ]
