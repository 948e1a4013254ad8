"""Sentences about a run whose values were lost, or ran away."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.data.split import SplitDataset
from avatar.errors import counted
from avatar.features import Evaluator, Frame, Term
from avatar.findings.store import StepSummary, diverged_from
from avatar.findings.vouching.examination import Examination
from avatar.rules.gaps import missing_in

#: A field has run away once it is this many times what it was in training, and halfway through.
#: No event that is merely stronger, or as sharp as a crack's tip, comes near that.
_RUNAWAY = 1e6
#: Whatever is smaller is neither infinite nor a fill value.
_SURELY_A_VALUE = 1e36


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


def blown_up(run: Examination) -> str | None:
    """Judged at the last searched step, by every site of every field, used by the rules or not."""
    dataset = run.dataset
    last = max(run.steps)
    if not (dataset.temporal and last):
        return None
    read = {run.searcher.evaluator.field_name(term) for term in run.searcher.fields.terms}
    names = [name for name, field in dataset.fields.items() if field.is_feature]
    for name in names:
        start = f"The run seems to have diverged: by step {last + 1}, {name}"
        stored = _stored_peak(dataset, last, name)
        if stored == math.inf:
            is_new = name not in read and _stored_peak(dataset, 0, name) < math.inf
            if is_new and _living_peak(dataset, last, name) == math.inf:
                return (
                    f"{start} holds NaN, infinite or fill values, which it did not at first. The "
                    "rules do not read that, but what they do read may be wrong too."
                )
        elif 0 < (limit := _RUNAWAY * _peak_in_training(run, name)) < stored:
            peak = _living_peak(dataset, last, name)
            if peak > max(limit, _RUNAWAY * _living_peak(dataset, last // 2, name)):
                return f"{start} reaches {peak:.3g}, over a million times its size in training."
    return None


def _peak_in_training(run: Examination, name: str) -> float:
    """Roughly the greatest magnitude of a field or of its vector or tensor; 0 if unknown."""
    groups = [group.fields for group in run.dataset.groups.values() if name in group.fields]
    names = set(groups[0] if groups else [name])
    return max(
        (
            max(map(abs, profile.median)) + profile.span
            for background in run.model.backgrounds
            for trained, profile in background.fields.items()
            if run.dataset.find(trained) in names
        ),
        default=0,
    )


def _stored_peak(dataset: Dataset, step: int, name: str) -> float:
    """Quick, as it takes the values as they are stored, those of dead elements too."""
    parts: Iterable[np.ndarray]
    if isinstance(dataset, SplitDataset) and (mesh := dataset.split_mesh):
        parts = (dataset.read_piece(step, name, piece) for piece in range(len(mesh.pieces)))
    elif name in dataset.element_fields:
        parts = [dataset.read_elements(step, name)]
    else:
        tiles = dataset.geometry(step).windows(0)
        parts = (dataset.read_window(step, name, tile) for tile in tiles)
    return max(map(_peak, parts), default=0)


def _living_peak(dataset: Dataset, step: int, name: str) -> float:
    """Among the sites that hold data."""

    def peak(frame: Frame) -> float:
        values = frame[Term(name)]
        valid = dataset.valid(step, frame.window)
        return _peak(frame.window.crop(values if valid is None else np.where(valid, values, 0)))

    frames = Evaluator(dataset, [Term(name)], dtype=None).map(peak, [step])
    return max(answer for _, _, answer in frames)


def _peak(values: np.ndarray) -> float:
    """The greatest magnitude; infinite if any value is missing."""
    peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    return peak if peak < _SURELY_A_VALUE or not missing_in([values]).any() else math.inf
