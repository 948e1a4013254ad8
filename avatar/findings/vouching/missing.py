"""Sentences about values that are not there."""

from collections.abc import Iterator, Mapping

from avatar.data import describe_steps
from avatar.errors import counted, listing
from avatar.findings.store import StepSummary, diverged_from
from avatar.rules import Model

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
