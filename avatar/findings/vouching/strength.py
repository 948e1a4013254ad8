"""Whether a run is a weaker or a stronger likeness of a training run.

Such a run may hold the painted event at another strength, or in units that differ by a small
factor. Thresholds that were learned at one strength can miss either.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest

import numpy as np

from avatar.findings.vouching.comparison import ALIKE, Comparison, is_alike, ratio_of
from avatar.findings.vouching.differences import Difference
from avatar.findings.vouching.trials import Outcome
from avatar.rules import Model
from avatar.rules.background import FieldProfile

Profiles = Mapping[str, FieldProfile]
#: A weaker field is mere background if its peaks have shrunk this much more than its bulk.
_FLATTER = 2
#: A pattern is fixed if it correlates so well with itself, from this far into a run to the end.
_SAME_PATTERN = 0.8
_EARLY = 0.25
#: A field that strays only this share as far from its ambient level as in training is at peace.
_UNDISTURBED = 1 / 50


def gains(comparison: Comparison) -> dict[str, float]:
    """For each quantity whose bulk and peaks both vary more, or less: the factor of its peaks."""
    found = {}
    for name, fields in comparison.quantities.items():
        here = [comparison.run.fields[field] for field in fields]
        there = [comparison.trained.fields[field] for field in fields]
        peaks = ratio_of(max(each.span for each in here), max(each.span for each in there))
        usual_bulk = max(each.spread for each in there)
        bulk = max(each.spread for each in here) / usual_bulk if usual_bulk else peaks
        is_weaker = max(bulk, peaks) < 1 / ALIKE and bulk < _FLATTER * peaks
        if is_weaker or min(bulk, peaks) > ALIKE:
            found[name] = peaks
    return found


def beyond_training(comparisons: Sequence[Comparison], model: Model) -> tuple[Comparison, set[str]]:
    """The nearest training run with an event, and what is weaker or stronger than in all such.

    A run that was painted all low excuses one of its own strength, but none between.
    """
    calm = [not any(source.counts[1:]) for source in model.trained_on]
    eventful = [each for each, is_calm in zip_longest(comparisons, calm) if each and not is_calm]
    eventful = eventful or list(comparisons)
    sides = [{(name, gain > 1) for name, gain in gains(each).items()} for each in eventful]
    names = {name for name, _ in set.intersection(*sides)}
    nearest = min(eventful, key=lambda each: np.abs(np.log([*gains(each).values()])).sum())
    is_familiar = any(all(_is_as_strong(each, name) for name in names) for each in comparisons)
    return nearest, set() if is_familiar else names


def _is_as_strong(comparison: Comparison, name: str) -> bool:
    fields = comparison.quantities.get(name, [])
    here = max((comparison.run.fields[field].span for field in fields), default=0)
    there = max((comparison.trained.fields[field].span for field in fields), default=0)
    return here / ALIKE < there < here * ALIKE


def rescalings(comparison: Comparison, names: Collection[str]) -> list[Difference]:
    """What brings these quantities to their strength in training, each about its ambient level.

    An ambient level shows a field's units and gives it a scale, as a melting point does. So such a
    field is rescaled only along with one that has none, as a pressure is with its flow.
    """
    found = []
    for name, gain in gains(comparison).items():
        fields = comparison.quantities[name]
        here = comparison.run.fields[fields[0]]
        has_level = len(fields) == 1 and _share_a_level(here, comparison.trained.fields[fields[0]])
        if name in names and (not has_level or _differs_without_a_level(comparison)):
            level = here.median[0] if has_level else 0
            cause = f"{name} varies {gain:.2g} times as much as in training"
            found.append(Difference(name, cause, fields, 1 / gain, offset=level - level / gain))
    return found


def shows_the_event(
    comparison: Comparison, rescaled: Sequence[Difference], trial: Outcome, model: Model
) -> bool:
    """Whether the `trial`, in which some quantities were `rescaled`, shows the painted event.

    A calm run that is scaled up does not look as the training run did: its noise is too rough, or
    it lacks the event's peaks. And where one fixed pattern merely grows, as under a rising load,
    strength is all that tells an event from its absence, so the thresholds are meant as they are.
    """
    if not _looks_as_trained(trial, model):
        return False
    # The other components of a vector share its units, and so are no evidence of a change in them.
    groups = filter(None, (comparison.groups.get(difference.name) for difference in rescaled))
    siblings = {name for group in groups for name in group.fields} - comparison.run.fields.keys()
    here = comparison.profiles([name for name in comparison.trained.fields if name not in siblings])
    there = {name: comparison.trained.fields[name] for name in here}
    if any(_is_undisturbed(here[name], there[name]) for name in here):
        return False
    changed = [difference.fields for difference in rescaled]
    is_a_stage = _is_a_stage(here, there, changed) or _is_a_stage(there, here, changed)
    return not (is_a_stage and _keeps_its_pattern(trial))


def _looks_as_trained(trial: Outcome, model: Model) -> bool:
    """Whether at some step the features span about what they did in training."""
    usual = np.ptp(model.ranges, axis=1)
    known = usual > 0
    widths = np.maximum.accumulate([glimpse.widths[known] for glimpse in trial.glimpses])
    with np.errstate(divide="ignore"):
        misfits = np.abs(np.log(widths / usual[known])).sum(axis=1)
    return bool(misfits.min() <= known.sum() * np.log(ALIKE))


def _differs_without_a_level(comparison: Comparison) -> bool:
    trained = comparison.trained.fields
    return any(
        not (
            _share_a_level(here, trained[name]) or is_alike(ratio_of(here.span, trained[name].span))
        )
        for name, here in comparison.profiles(list(trained)).items()
    )


def _share_a_level(here: FieldProfile, there: FieldProfile) -> bool:
    """Whether a field starts well clear of 0, at much the same level in both runs."""
    level = there.median[0]
    return abs(level) > there.spreads[0] and abs(here.median[0] - level) < abs(level) / 2


def _is_undisturbed(here: FieldProfile, there: FieldProfile) -> bool:
    """Whether a field keeps to the ambient level that it left in training, as in still air."""
    return _share_a_level(here, there) and here.span < _UNDISTURBED * there.span


def _keeps_its_pattern(trial: Outcome) -> bool:
    """Whether the features are high in the same places early in the run as at its end."""
    early = trial.glimpses[round(_EARLY * (len(trial.glimpses) - 1))].samples
    late = trial.glimpses[-1].samples
    if early.shape != late.shape:
        return False
    with np.errstate(all="ignore"):
        pairs = zip(*np.nan_to_num([early, late], posinf=0, neginf=0), strict=True)
        likenesses = [np.corrcoef(before, after)[0, 1] for before, after in pairs]
    return not (np.array(likenesses) < _SAME_PATTERN).any()


def _is_a_stage(weaker: Profiles, stronger: Profiles, changed: list[Sequence[str]]) -> bool:
    """Whether the `stronger` run outdoes all of the `weaker` while the `changed` still grow."""
    times = stronger[changed[0][0]].times

    def growth(fields: Sequence[str]) -> np.ndarray:
        spans = [np.interp(times, stronger[name].times, stronger[name].spans) for name in fields]
        return np.maximum.accumulate(np.max(spans, axis=0))

    def has_passed(fields: Sequence[str]) -> np.ndarray:
        return growth(fields) * ALIKE >= max(weaker[name].span for name in fields)

    stage = int(np.argmax(np.all([has_passed(fields) for fields in changed], axis=0)))
    still_grow = all(course[stage] * ALIKE < course[-1] for course in map(growth, changed))
    return still_grow and all(has_passed([name])[stage] for name in weaker)
