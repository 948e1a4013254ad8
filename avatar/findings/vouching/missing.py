"""Sentences about values that are not there."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.data.split import SplitDataset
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
    suspects = [
        name
        for name in others
        if name not in read
        and not _is_stored_whole(dataset, last, name)
        and _is_stored_whole(dataset, 0, name)
    ]
    if lost := [name for name in suspects if _has_gaps(dataset, last, name)]:
        yield (
            f"The run seems to have diverged: by step {last + 1}, {listing(lost, _FEATURES_NAMED)} "
            "holds NaN, infinite or fill values, which it did not at first. The rules do not read "
            "that, but what they do read may be wrong too."
        )


def _is_stored_whole(dataset: Dataset, step: int, name: str) -> bool:
    """Quick, as it takes the values as they are stored, those of dead elements too."""
    parts: Iterable[np.ndarray]
    if isinstance(dataset, SplitDataset) and (mesh := dataset.split_mesh):
        parts = (dataset.read_piece(step, name, piece) for piece in range(len(mesh.pieces)))
    elif name in dataset.element_fields:
        parts = [dataset.read_elements(step, name)]
    else:
        parts = (
            dataset.read_window(step, name, tile) for tile in dataset.geometry(step).windows(0)
        )
    floats = (values for values in parts if values.dtype.kind == "f")
    return all(is_surely_complete(values) or not missing_in([values]).any() for values in floats)


def _has_gaps(dataset: Dataset, step: int, name: str) -> bool:
    """Whether a field lacks a value at some site that holds data."""

    def has_gaps(frame: Frame) -> bool:
        missing = missing_in([frame[Term(name)]])[0]
        valid = dataset.valid(step, frame.window)
        return bool(frame.window.crop(missing if valid is None else missing & valid).any())

    frames = Evaluator(dataset, [Term(name)], dtype=None).map(has_gaps, [step])
    return any(answer for _, _, answer in frames)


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
