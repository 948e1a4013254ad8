"""Sentences about values that are not there."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.errors import counted, listing
from avatar.features import Evaluator, Frame, Term
from avatar.findings.store import StepSummary, diverged_from
from avatar.rules import Model
from avatar.rules.gaps import is_surely_complete, missing_in

_FEATURES_NAMED = 3


def lost_values(steps: Mapping[int, StepSummary], temporal: bool, site: str) -> Iterator[str]:
    """`site` is what one of the data's sites is called."""
    lost = {step: summary for step, summary in steps.items() if summary.lost}
    start = diverged_from(steps) if temporal else None
    if start is not None:
        when = "at" if start - 1 in steps else "at or before"
        yield (
            f"The run diverged {when} step {start + 1} (time {lost[start].time:.6g}): from there "
            f"on it holds NaN, infinite or fill values, and those {site}s get no level."
        )
    if earlier := [step for step in lost if start is None or step < start]:
        most = counted(max(lost[step].lost for step in earlier), site)
        yield (
            f"Step {describe_steps(earlier)}: NaN, infinite or fill values leave up to {most} "
            "without a level."
        )


def lost_elsewhere(dataset: Dataset, read: Collection[str], last: int) -> Iterator[str]:
    """Of a run that has diverged by the `last` step, in fields that the rules do not `read`."""
    if not (dataset.temporal and last):
        return
    others = [name for name, field in dataset.fields.items() if field.is_feature]
    broken = _with_gaps(dataset, [name for name in others if name not in read], last)
    never_whole = _with_gaps(dataset, broken, 0)
    if lost := [name for name in broken if name not in never_whole]:
        yield (
            f"The run seems to have diverged: by step {last + 1}, {listing(lost, _FEATURES_NAMED)} "
            "holds NaN, infinite or fill values, which it did not at first. The rules do not read "
            "that, but what they do read may be wrong too."
        )


def _with_gaps(dataset: Dataset, names: list[str], step: int) -> list[str]:
    """Those of the fields that lack a value at some site of the step which holds data."""

    def has_gaps(frame: Frame, term: Term) -> bool:
        values = frame.window.crop(frame[term])
        frame.drop(term)
        if is_surely_complete(values):
            return False
        if (valid := dataset.valid(step, frame.window)) is not None:
            values = values[frame.window.crop(valid)]
        return bool(missing_in([values]).any())

    if not names:
        return []
    terms = [Term(name) for name in names]
    evaluator = Evaluator(dataset, terms, dtype=None)
    frames = evaluator.map(lambda frame: [has_gaps(frame, term) for term in terms], [step])
    gaps = np.any([answer for _, _, answer in frames], axis=0)
    return [name for name, has_any in zip(names, gaps, strict=True) if has_any]


def idle_rules(steps: Mapping[int, StepSummary], model: Model) -> Iterator[str]:
    """Of rules that need a feature which has no value at any of the steps."""
    blank = set.intersection(*(set(summary.blank) for summary in steps.values()))
    idle = [
        number
        for number, rule in enumerate(model.rules, 1)
        if any(test.feature in blank and not test.missing for test in rule.conditions)
    ]
    if idle:
        terms = listing((model.recipe.terms[index] for index in sorted(blank)), _FEATURES_NAMED)
        yield f"Rule {listing(idle)} cannot fire, since {terms} is missing everywhere."
