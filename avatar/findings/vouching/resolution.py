"""Doubts about how a run was sampled: its steps in time, and its elements in space."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial

from avatar.features import Term, operators
from avatar.features.changes import Change
from avatar.features.sensitivity import altered_by
from avatar.findings.digests import lookback
from avatar.findings.vouching.comparison import is_alike, ratio_of
from avatar.findings.vouching.differences import rounded, scaled
from avatar.findings.vouching.examination import Examination, operators_in
from avatar.findings.vouching.trials import AGREEMENT, ROUGH_AGREEMENT, Outcome

#: Output intervals that differ by more than this factor suggest another unit of time.
_OTHER_TIME_UNIT = 50


def other_history(run: Examination) -> Iterator[str]:
    if not lookback(run.model):
        return
    needs = f"The rules use history, as in {_term_with(run, operators.lookback)}, but"
    if run.dataset.step_count == 1 or not run.dataset.temporal:
        yield f"{needs} this data has no earlier steps."
    elif math.isinf(lookback(run.model)) and _lacks_its_beginning(run):
        yield (
            f"{needs} this file starts at time {run.dataset.times[0]:.6g}, with the run "
            "already under way. Search it together with the earlier steps."
        )
    elif outcome := _at_other_rate(run, ratio := _interval_ratio(run)):
        yield (
            f"{needs} steps lie about {ratio:.2g} times as far apart as in training. "
            f"At another output rate {outcome.describe(run.site)}."
        )
    elif not 1 / _OTHER_TIME_UNIT < ratio < _OTHER_TIME_UNIT:
        option = run.as_option({"time": scaled("time", 1 / ratio)})
        yield (
            f"{needs} steps lie {rounded(ratio)} times as far apart as in training, as if time "
            f"were in other units. If so, convert them, with about {option}."
        )


def _lacks_its_beginning(run: Examination) -> bool:
    if run.comparison:
        return run.comparison.lacks_its_beginning
    return run.background.starts_after(0, run.background.interval / 2)


def _interval_ratio(run: Examination) -> float:
    """How much further apart the steps are than in training."""
    if run.comparison:
        return ratio_of(run.background.interval, run.comparison.trained.interval)
    # All that an older avatar knows is that its run had at least so many steps.
    numbers = re.findall(r"\d+", ",".join(source.steps for source in run.model.trained_on))
    return max(1, max(map(int, numbers), default=0) / run.dataset.step_count)


def _at_other_rate(run: Examination, ratio: float) -> Outcome | None:
    """The outcome of a trial at another output rate, if there is cause for one and it differs.

    Steps that were not written cannot be recovered, so a trial drops as many again. Another
    restores what sparse output may have taken from a brief change.
    """
    if is_alike(ratio):
        return None
    thinned = run.trials.thinned(round(max(ratio, 1 / ratio)))
    if thinned.agreement < AGREEMENT:
        return thinned
    factors = [ratio if _is_a_difference(term) else 1 for term in run.model.recipe.terms]
    return _if_rescaled(run, factors) if ratio > 1 else None


def other_mesh(run: Examination) -> Iterator[str]:
    if not run.comparison:
        return
    size = run.background.element_size
    usual = run.comparison.trained.element_size
    ratio = ratio_of(size / run.comparison.length_ratio, usual)
    terms = run.model.recipe.terms
    if not is_alike(ratio) and _if_rescaled(run, [ratio ** _mesh_power(run, t) for t in terms]):
        yield (
            f"The element size is {size:.3g} here, against "
            f"{usual:.3g} in training, and the rules depend on it through "
            f"{_term_with(run, partial(_mesh_power, run))}. Paint a little on this mesh too."
        )


def _mesh_power(run: Examination, term: Term) -> float:
    """Roughly the power of the element size, or of its inverse, that a feature goes with."""
    if not operators.halo(term):
        return 0
    is_by_rings = run.dataset.geometry().shape or Change.MESH in altered_by(term, run.dataset)
    if not is_by_rings:
        return 0.5  # a derivative converges, except at a front or a tip that no mesh resolves
    # On a smooth field a contrast goes with the square, which could hide an event altogether.
    return 1 if any(run.trials.salient.values()) else 2


def _if_rescaled(run: Examination, factors: list[float]) -> Outcome | None:
    """The outcome of a trial with the features rescaled, if it is quite another."""
    if all(factor == 1 for factor in factors):
        return None
    outcome = run.trials.rescaled(factors)
    return outcome if outcome.agreement < ROUGH_AGREEMENT else None


def _term_with(run: Examination, trait: Callable[[Term], float]) -> Term:
    return max(run.model.recipe.terms, key=trait)


def _is_a_difference(term: Term) -> bool:
    """Whether it is made of the change between successive steps."""
    return any(0 < operator.lookback < math.inf for operator in operators_in(term))
