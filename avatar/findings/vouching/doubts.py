"""The reasons, in sentences, not to trust a result.

A run is compared with the training runs by its background, never by what was found in it. Most
differences are then tried out, so an avatar that does not depend on one is not blamed for it.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from avatar.errors import AvatarError, listing
from avatar.features.changes import Change
from avatar.findings.store import StepSummary
from avatar.findings.vouching.comparison import ALIKE
from avatar.findings.vouching.differences import Difference, differences_of, rigid_motions
from avatar.findings.vouching.divergence import blown_up, lost_values
from avatar.findings.vouching.examination import Examination, operators_in
from avatar.findings.vouching.ranges import outside_ranges
from avatar.findings.vouching.resolution import other_history, other_mesh
from avatar.findings.vouching.strength import beyond_training, rescalings, shows_the_event
from avatar.findings.vouching.trials import AGREEMENT, ROUGH_AGREEMENT, Outcome
from avatar.rules.background import MEDIAN, profiled_steps
from avatar.rules.search import Searcher

#: An event of another strength is expected to be somewhat larger or smaller.
_STRENGTH_AGREEMENT = 2 / 3
_MOST_CAUSES = 3


def doubts_about(
    searcher: Searcher,
    rename: Mapping[str, str],
    steps: Mapping[int, StepSummary],
    levels_at: Callable[[int], np.ndarray],
) -> list[str]:
    """The reasons not to vouch for a search of these `steps`."""
    run = Examination(searcher, rename, steps, levels_at)
    found = list(lost_values(run.steps, run.dataset.temporal, run.site))
    found += _idle_rules(run)
    if not any(any(summary.counts) for summary in steps.values()):
        return found or [f"No {run.site} that was searched holds data."]
    try:
        if not found and (divergence := blown_up(run)):
            return [divergence]  # its values would pass for other units
        found += _other_fields(run) if run.comparison else _outside_ranges(run)
        found += [*_turned(run), *other_history(run), *other_mesh(run)]
        # These take longest, and add little once another cause is known.
        found = found or [*_other_strength(run), *_odd_images(run)] or [*_weak(run)]
    except AvatarError as error:
        found.append(f"The run could not be compared with those in training: {error}.")
    return found


def _idle_rules(run: Examination) -> Iterator[str]:
    """Of rules that need a feature which has no value at any of the steps."""
    blank = set.intersection(*(set(summary.blank) for summary in run.steps.values()))
    idle = [
        number
        for number, rule in enumerate(run.model.rules, 1)
        if any(test.feature in blank and not test.missing for test in rule.conditions)
    ]
    if idle:
        terms = listing((run.model.recipe.terms[index] for index in sorted(blank)), _MOST_CAUSES)
        yield f"Rule {listing(idle)} cannot fire, since {terms} is missing everywhere."


def _other_fields(run: Examination) -> Iterator[str]:
    assert run.comparison
    differences = differences_of(run.comparison)
    for difference in differences:
        if difference.is_fatal:
            yield f"The rules on {difference.name} cannot fire: {difference.cause}."
    undoable = [difference for difference in differences if not difference.is_fatal]
    if undoable and (outcome := run.trials.without(undoable)).agreement < AGREEMENT:
        yield _blame(run, undoable, outcome)


def _odd_images(run: Examination) -> Iterator[str]:
    """Each of some unrelated images is a run of its own. The darkest and brightest are examined."""
    if run.dataset.temporal or len(run.sound) == 1 or not (run.comparison and run.model.rules):
        return
    steps = list(run.sound)
    medians = np.array([summary.fields for summary in run.sound.values()])[:, :, MEDIAN]
    ends = np.ma.masked_invalid(medians)
    for index in sorted({*ends.argmin(axis=0), *ends.argmax(axis=0)}):
        step = steps[index]
        image = run.alone(step)
        assert image.comparison
        differences = differences_of(image.comparison)
        if differences and (outcome := image.trials.without(differences)).agreement < AGREEMENT:
            name = run.dataset.step_names[step] if run.dataset.step_names else f"Step {step + 1}"
            yield (
                f"{name} is unlike the painted images, as others may be: {_causes(differences)}. "
                f"With that undone, {outcome.describe(run.site)}. Paint a little on it too."
            )


def _other_strength(run: Examination) -> Iterator[str]:
    """Would the rules find what they were taught, were the run as strong as in training?"""
    if not run.comparison or run.dataset.geometry().kind in ("image", "table"):
        return
    comparison, names = beyond_training(run.comparisons(run.background), run.model)
    if names and run.dataset.temporal:  # at the same stages as in training, searched or not
        whole = run.background_at(profiled_steps(run.dataset))
        comparison, names = beyond_training(run.comparisons(whole), run.model)
    if not names:
        return
    undone = differences_of(comparison)
    names -= {difference.name for difference in undone}
    if not (rescaled := rescalings(comparison, names)):
        return
    outcome = run.trials.without(undone + rescaled)
    is_another_answer = outcome.agreement < _STRENGTH_AGREEMENT
    if is_another_answer and shows_the_event(comparison, rescaled, outcome, run.model):
        kind = "weaker" if rescaled[0].factor > 1 else "stronger"
        yield (
            f"{_causes(rescaled)}, but in a like pattern: this run may hold a {kind} event "
            f"of the painted kind, or be in other units. With it scaled to match, "
            f"{outcome.describe(run.site)}. {_remedy(run, rescaled)}"
        )


def _turned(run: Examination) -> Iterator[str]:
    """Rules on single components of a vector or a tensor look along fixed axes."""
    leaves = {leaf.name for term in run.model.recipe.terms for leaf in term.leaves()}
    for name, group in run.dataset.groups.items():
        used = sorted(leaves.intersection(group.fields))
        if used and run.comparison and (swap := run.comparison.turned(group.fields)):
            yield (
                f"The rules use {listing(used)}, but the model or its load seems turned: "
                f"{name} varies most in {swap[0]} here, and in {swap[1]} in training."
            )


def _weak(run: Examination) -> Iterator[str]:
    """A feature that goes by its step's own extremes marks something even where all is calm."""
    if not (run.comparison and run.model.rules and any(run.trials.salient.values())):
        return
    relative = {
        index: term
        for index, term in enumerate(run.model.recipe.terms)
        if any(Change.EXTREMES in operator.depends_on for operator in operators_in(term))
    }
    fired = np.sum([summary.fired for summary in run.sound.values()], axis=0)
    rules = run.model.rules
    points = fired * [max(rule.points, 0) for rule in rules]
    uses = [any(test.feature in relative for test in rule.conditions) for rule in rules]
    strength = run.comparison.strength()
    if strength < 1 / ALIKE and 2 * points[uses].sum() > points.sum():
        yield (
            f"The fields vary only {strength:.2g} times as much as in training, and what was "
            f"found rests on {listing(relative.values(), 2)}, which marks the most active "
            "place even in a run with no event. Paint a little on this run, as low if it holds "
            "none, and train on both."
        )


def _outside_ranges(run: Examination) -> Iterator[str]:
    table = np.array([summary.features for summary in run.sound.values()])
    if beyond := outside_ranges(run.model, table, run.dataset):
        yield (
            "This data lies far outside what the avatar was trained on, so check its units and "
            f"its ambient level: {'; '.join(beyond[:_MOST_CAUSES])} in training."
        )
    elif run.model.trained_on and (drifts := rigid_motions(run.background, run.motions)):
        # The model may have moved in training too, but then that would hide nothing.
        outcome = run.trials.without(drifts)
        if outcome.agreement < ROUGH_AGREEMENT and outcome.tried > 2 * outcome.found:
            yield _blame(run, drifts, outcome)


def _blame(run: Examination, differences: list[Difference], outcome: Outcome) -> str:
    return (
        f"{_causes(differences)}. The avatar depends on that: with it undone, "
        f"{outcome.describe(run.site)}. {_remedy(run, differences)}"
    )


def _causes(differences: list[Difference]) -> str:
    return "; ".join(difference.cause for difference in differences[:_MOST_CAUSES])


def _remedy(run: Examination, differences: list[Difference]) -> str:
    remedy = "Paint a little on this run and train on both"
    rename = {each.name: text for each in differences if (text := each.conversion)}
    if len(rename) < len(differences):
        return f"{remedy}."
    return f"{remedy} or, if its units differ, convert them, with about {run.as_option(rename)}."
