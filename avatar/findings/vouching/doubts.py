"""The reasons, in sentences, not to trust a result.

A run is compared with the training runs by its background, never by what was found in it. Most
differences are then tried out, so an avatar that does not depend on one is not blamed for it.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from avatar.errors import AvatarError, advice, listing
from avatar.features import Frame, Operator, Term, operators
from avatar.features.changes import Change
from avatar.features.sensitivity import altered_by
from avatar.findings.digests import lookback
from avatar.findings.store import StepSummary
from avatar.findings.vouching.differences import (
    Comparison,
    Difference,
    is_alike,
    ratio_of,
    rigid_motions,
)
from avatar.findings.vouching.missing import idle_rules, lost_elsewhere, lost_values
from avatar.findings.vouching.ranges import outside_ranges
from avatar.findings.vouching.strength import beyond_training, gains, rescalings, shows_the_event
from avatar.findings.vouching.trials import Outcome, Trials
from avatar.rules.background import (
    GREATEST,
    Background,
    FieldProfile,
    profile_fields,
    profiled_steps,
    quantiles,
    sample_sites,
    sample_steps,
)
from avatar.rules.search import Searcher

#: A difference matters if the F1 between the results with and without it is below this.
_AGREEMENT = 0.85
#: Scaling features only hints at what another mesh does to them, so it must change more.
_ROUGH_AGREEMENT = 0.5
#: An event of another strength is expected to be somewhat larger or smaller.
_STRENGTH_AGREEMENT = 2 / 3
#: Output intervals that differ by more than this factor suggest another unit of time.
_OTHER_TIME_UNIT = 50
#: A run whose fields vary by less than this share of the usual may well hold no event.
_WEAK = 1 / 3
_MOST_CAUSES = 3


class Doubts:
    """The reasons not to vouch for a search of these `steps`."""

    def __init__(
        self,
        searcher: Searcher,
        rename: Mapping[str, str],
        steps: Mapping[int, StepSummary],
        levels_at: Callable[[int], np.ndarray],
    ) -> None:
        self._searcher = searcher
        self._model = searcher.model
        self._dataset = searcher.dataset
        self._rename = rename
        self._steps = dict(sorted(steps.items()))
        # What a solver writes as it blows up says nothing about the run's background.
        self._sound = {step: summary for step, summary in self._steps.items() if not summary.lost}
        self._sound = self._sound or self._steps
        salient = {step: sum(summary.counts[1:]) for step, summary in self._sound.items()}
        self._trials = Trials(searcher, rename, salient, levels_at)
        self._site = self._dataset.geometry(next(iter(self._steps))).site_name

    def sentences(self) -> list[str]:
        found = list(lost_values(self._steps, self._dataset.temporal, self._site))
        found += idle_rules(self._steps, self._model)
        if not any(any(summary.counts) for summary in self._steps.values()):
            return found or [f"No {self._site} that was searched holds data."]
        try:
            found += self._other_fields() if self._comparison else self._outside_ranges()
            found += [*self._turned(), *self._weak(), *self._history(), *self._other_mesh()]
            found = found or [*self._other_strength(), *self._other_fields_lost()]
        except AvatarError as error:
            found.append(f"The run could not be compared with those in training: {error}.")
        return found

    def _other_fields_lost(self) -> Iterator[str]:
        read = map(self._searcher.evaluator.field_name, self._searcher.fields.terms)
        return lost_elsewhere(self._dataset, set(read), max(self._steps))

    @cached_property
    def _run(self) -> Background:
        """This run at the steps that were searched, and at its first."""
        return self._background(
            sorted({0, *self._sound} if self._dataset.temporal else self._sound)
        )

    def _background(self, steps: list[int]) -> Background:
        """In the avatar's units. Those of the steps that were not searched are read."""
        fields = self._searcher.fields
        evaluator = self._searcher.evaluator.only(fields.terms)
        bindings = evaluator.bindings

        def sample(frame: Frame) -> np.ndarray:
            return sample_sites(frame, fields.values(frame), None)

        rows = {step: np.array(summary.fields) for step, summary in self._sound.items()}
        if unsearched := [step for step in steps if step not in rows]:
            samples = sample_steps(evaluator, sample, unsearched)
            rows |= {step: quantiles(values) for step, values in samples.items()}
        table = np.reshape([rows[step] for step in steps], (len(steps), -1, GREATEST + 1))
        times = self._dataset.times[steps] * bindings.time_factor
        profiles = {
            name: FieldProfile.of(times, table[:, index]) for index, name in enumerate(fields.names)
        }
        return Background.of(
            self._dataset, profiles, steps[0], bindings.length_factor, bindings.time_factor
        )

    @cached_property
    def _comparison(self) -> Comparison | None:
        """With the training run that this one is most like."""

        def unlikeness(comparison: Comparison) -> tuple[int, float]:
            sizes = ratio_of(comparison.run.element_size, comparison.trained.element_size)
            intervals = ratio_of(comparison.run.interval, comparison.trained.interval)
            ratios = [sizes, intervals, *gains(comparison).values()]
            return len(comparison.differences()), float(np.abs(np.log(ratios)).sum())

        return min(self._comparisons(self._run), key=unlikeness, default=None)

    def _comparisons(self, run: Background) -> list[Comparison]:
        groups = self._dataset.groups | self._model.recipe.groups
        return [
            Comparison(groups, trained, run, self._motions, self._witnesses)
            for trained in self._model.backgrounds
        ]

    def _witnesses(self, names: list[str]) -> dict[str, FieldProfile | None]:
        present = [name for name in names if self._dataset.find(name) in self._dataset.fields]
        with suppress(AvatarError):
            return profile_fields(self._dataset, present)
        return {}

    def _other_fields(self) -> Iterator[str]:
        assert self._comparison
        differences = self._comparison.differences()
        for difference in differences:
            if difference.is_fatal:
                yield f"The rules on {difference.name} cannot fire: {difference.cause}."
        undoable = [difference for difference in differences if not difference.is_fatal]
        if undoable and (outcome := self._trials.without(undoable)).agreement < _AGREEMENT:
            yield self._blame(undoable, outcome)

    def _other_strength(self) -> Iterator[str]:
        """Would the rules find what they were taught, were the run as strong as in training?"""
        if not self._comparison or self._dataset.geometry().kind in ("image", "table"):
            return
        undone = self._comparison.differences()
        names = gains(self._comparison).keys() - {difference.name for difference in undone}
        if not names:
            return
        run = self._run
        if self._dataset.temporal:  # at the same stages as in training, whatever was searched
            run = self._background(profiled_steps(self._dataset))
        comparison = replace(self._comparison, run=run)
        names &= beyond_training(self._comparisons(run))
        if not (rescaled := rescalings(comparison, names)):
            return
        outcome = self._trials.without(undone + rescaled)
        is_another_answer = outcome.agreement < _STRENGTH_AGREEMENT
        if is_another_answer and shows_the_event(comparison, rescaled, outcome, self._model):
            kind = "weaker" if rescaled[0].factor > 1 else "stronger"
            yield (
                f"{_causes(rescaled)}, but in a like pattern: this run may hold a {kind} event "
                f"of the painted kind, or be in other units. With it scaled to match, "
                f"{outcome.describe(self._site)}. {_remedy(rescaled[0].name)}"
            )

    def _blame(self, differences: list[Difference], outcome: Outcome) -> str:
        return (
            f"{_causes(differences)}. The avatar depends on that: with it undone, "
            f"{outcome.describe(self._site)}. {_remedy(differences[0].name)}"
        )

    @cached_property
    def _motions(self) -> list[str]:
        """Those of the rules' fields that are part of the displacement or the velocity."""
        bindings = self._searcher.evaluator.bindings
        stored = {name: bindings.field_name(Term(name)) for name in self._model.recipe.fields}
        dataset = self._dataset
        groups = filter(None, [dataset.displacement, dataset.velocity])
        moving = {field for name in groups for field in dataset.groups[name].fields}
        return [name for name, field in stored.items() if field in moving]

    def _turned(self) -> Iterator[str]:
        """Rules on single components of a vector or a tensor look along fixed axes."""
        leaves = {leaf.name for term in self._model.recipe.terms for leaf in term.leaves()}
        for name, group in self._dataset.groups.items():
            used = sorted(leaves.intersection(group.fields))
            if used and self._comparison and (swap := self._comparison.turned(group.fields)):
                yield (
                    f"The rules use {listing(used)}, but the model or its load seems turned: "
                    f"{name} varies most in {swap[0]} here, and in {swap[1]} in training."
                )

    def _weak(self) -> Iterator[str]:
        """A feature that goes by its step's own extremes marks something even where all is calm."""
        if not (self._comparison and self._model.rules and any(self._trials.salient.values())):
            return
        relative = {
            index: term
            for index, term in enumerate(self._model.recipe.terms)
            if any(Change.EXTREMES in operator.depends_on for operator in _operators_in(term))
        }
        fired = np.sum([summary.fired for summary in self._sound.values()], axis=0)
        rules = self._model.rules
        points = fired * [max(rule.points, 0) for rule in rules]
        uses = [any(test.feature in relative for test in rule.conditions) for rule in rules]
        strength = self._comparison.strength()
        if strength < _WEAK and 2 * points[uses].sum() > points.sum():
            yield (
                f"The fields vary only {strength:.2g} times as much as in training, and what was "
                f"found rests on {listing(relative.values(), 2)}, which marks the most active "
                "place even in a run with no event. Paint such a run as low, and train on both."
            )

    def _outside_ranges(self) -> Iterator[str]:
        table = np.array([summary.features for summary in self._sound.values()])
        if beyond := outside_ranges(self._model, table, self._dataset):
            yield (
                "This data lies far outside what the avatar was trained on, so check its units and "
                f"its ambient level: {'; '.join(beyond[:_MOST_CAUSES])} in training."
            )
        elif self._model.trained_on and (drifts := rigid_motions(self._run, self._motions)):
            # The model may have moved in training too, but then that would hide nothing.
            outcome = self._trials.without(drifts)
            if outcome.agreement < _ROUGH_AGREEMENT and outcome.tried > 2 * outcome.found:
                yield self._blame(drifts, outcome)

    def _history(self) -> Iterator[str]:
        if not lookback(self._model):
            return
        needs = f"The rules use history, as in {self._term_with(operators.lookback)}, but"
        if self._dataset.step_count == 1 or not self._dataset.temporal:
            yield f"{needs} this data has no earlier steps."
        elif math.isinf(lookback(self._model)) and self._lacks_its_beginning():
            yield (
                f"{needs} this file starts at time {self._dataset.times[0]:.6g}, with the run "
                "already under way. Search it together with the earlier steps."
            )
        elif outcome := self._at_other_rate(ratio := self._interval_ratio()):
            yield (
                f"{needs} steps lie about {ratio:.2g} times as far apart as in training. "
                f"At another output rate {outcome.describe(self._site)}."
            )
        elif not 1 / _OTHER_TIME_UNIT < ratio < _OTHER_TIME_UNIT:
            yield (
                f"{needs} steps lie {ratio:.3g} times as far apart as in training, as if time "
                f"were in other units. If so, convert them, as in {_conversion('time')}."
            )

    def _lacks_its_beginning(self) -> bool:
        if self._comparison:
            return self._comparison.lacks_its_beginning
        return self._run.starts_after(0, self._run.interval / 2)

    def _interval_ratio(self) -> float:
        """How much further apart the steps are than in training."""
        if self._comparison:
            return ratio_of(self._run.interval, self._comparison.trained.interval)
        # All that an older avatar knows is that its run had at least so many steps.
        numbers = re.findall(r"\d+", ",".join(source.steps for source in self._model.trained_on))
        return max(1, max(map(int, numbers), default=0) / self._dataset.step_count)

    def _at_other_rate(self, ratio: float) -> Outcome | None:
        """The outcome of a trial at another output rate, if there is cause for one and it differs.

        Steps that were not written cannot be recovered, so a trial drops as many again. Another
        restores what sparse output may have taken from a brief change.
        """
        if is_alike(ratio):
            return None
        thinned = self._trials.thinned(round(max(ratio, 1 / ratio)))
        if thinned.agreement < _AGREEMENT:
            return thinned
        factors = [ratio if _is_a_difference(term) else 1 for term in self._model.recipe.terms]
        return self._if_rescaled(factors) if ratio > 1 else None

    def _other_mesh(self) -> Iterator[str]:
        if not self._comparison:
            return
        run = self._comparison.run
        trained = self._comparison.trained
        size = run.element_size / self._comparison.length_ratio
        ratio = ratio_of(size, trained.element_size)
        terms = self._model.recipe.terms
        if not is_alike(ratio) and self._if_rescaled([ratio ** self._mesh_power(t) for t in terms]):
            yield (
                f"The element size is {run.element_size:.3g} here, against "
                f"{trained.element_size:.3g} in training, and the rules depend on it through "
                f"{self._term_with(self._mesh_power)}. Paint a little on this mesh too."
            )

    def _mesh_power(self, term: Term) -> float:
        """Roughly the power of the element size, or of its inverse, that a feature goes with."""
        if not operators.halo(term):
            return 0
        is_by_rings = self._dataset.geometry().shape or Change.MESH in altered_by(
            term, self._dataset
        )
        if not is_by_rings:
            return 0.5  # a derivative converges, except at a front or a tip that no mesh resolves
        # On a smooth field a contrast goes with the square, which could hide an event altogether.
        return 1 if any(self._trials.salient.values()) else 2

    def _if_rescaled(self, factors: list[float]) -> Outcome | None:
        """The outcome of a trial with the features rescaled, if it is quite another."""
        if all(factor == 1 for factor in factors):
            return None
        outcome = self._trials.rescaled(factors)
        return outcome if outcome.agreement < _ROUGH_AGREEMENT else None

    def _term_with(self, trait: Callable[[Term], float]) -> Term:
        return max(self._model.recipe.terms, key=trait)


def _operators_in(term: Term) -> list[Operator]:
    return [operators.operator_of(call) for call in operators.calls([term])]


def _is_a_difference(term: Term) -> bool:
    """Whether it is made of the change between successive steps."""
    return any(0 < operator.lookback < math.inf for operator in _operators_in(term))


def _causes(differences: list[Difference]) -> str:
    return "; ".join(difference.cause for difference in differences[:_MOST_CAUSES])


def _remedy(name: str) -> str:
    return (
        "Paint a little on this run and train on both or, if its units differ, convert them, as "
        f"in {_conversion(name)}."
    )


def _conversion(name: str) -> str:
    """An example, whose factor is for the user to choose."""
    example = f"{Term(name)}/1000"
    return advice(python=f"rename={{{name!r}: {example!r}}}", command=f"--map '{name}={example}'")
