"""All that is known of a run whose search is to be vouched for."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np

from avatar.errors import AvatarError, advice
from avatar.features import Frame, Operator, Term, operators
from avatar.findings.store import StepSummary
from avatar.findings.vouching.comparison import Comparison, ratio_of
from avatar.findings.vouching.differences import differences_of
from avatar.findings.vouching.strength import gains
from avatar.findings.vouching.trials import Trials
from avatar.rules.background import (
    GREATEST,
    Background,
    FieldProfile,
    profile_fields,
    quantiles,
    sample_sites,
    sample_steps,
)
from avatar.rules.search import Searcher


class Examination:
    """A search of some `steps`: the run's background, its nearest training run, and trials."""

    def __init__(
        self,
        searcher: Searcher,
        rename: Mapping[str, str],
        steps: Mapping[int, StepSummary],
        levels_at: Callable[[int], np.ndarray],
    ) -> None:
        self.searcher = searcher
        self.model = searcher.model
        self.dataset = searcher.dataset
        self.steps = dict(sorted(steps.items()))
        # What a solver writes as it blows up says nothing about the run's background.
        self.sound = {step: summary for step, summary in self.steps.items() if not summary.lost}
        self.sound = self.sound or self.steps
        salient = {step: sum(summary.counts[1:]) for step, summary in self.sound.items()}
        self.trials = Trials(searcher, rename, salient, levels_at)
        self.site = self.dataset.geometry(next(iter(self.steps))).site_name

    def alone(self, step: int) -> Examination:
        """As if only that step had been searched."""
        steps = {step: self.steps[step]}
        return Examination(self.searcher, self.trials.rename, steps, self.trials.levels_at)

    def as_option(self, rename: Mapping[str, str]) -> str:
        """How the user would ask for these conversions."""
        options = [shlex.quote(f"{name}={text}") for name, text in rename.items()]
        option = advice(python=f"rename={dict(rename)}", command="--map " + " --map ".join(options))
        return f"{option}, on top of your own mapping" if self.trials.rename else option

    @cached_property
    def background(self) -> Background:
        """This run at the steps that were searched, and at its first."""
        steps = {0, *self.sound} if self.dataset.temporal else self.sound
        return self.background_at(sorted(steps))

    def background_at(self, steps: list[int]) -> Background:
        """In the avatar's units. Those of the steps that were not searched are read."""
        fields = self.searcher.fields
        evaluator = self.searcher.evaluator.only(fields.terms)
        bindings = evaluator.bindings

        def sample(frame: Frame) -> np.ndarray:
            return sample_sites(frame, fields.values(frame), None)

        rows = {step: np.array(summary.fields) for step, summary in self.sound.items()}
        if unsearched := [step for step in steps if step not in rows]:
            samples = sample_steps(evaluator, sample, unsearched)
            rows |= {step: quantiles(values) for step, values in samples.items()}
        table = np.reshape([rows[step] for step in steps], (len(steps), -1, GREATEST + 1))
        times = self.dataset.times[steps] * bindings.time_factor
        profiles = {
            name: FieldProfile.of(times, table[:, index]) for index, name in enumerate(fields.names)
        }
        return Background.of(
            self.dataset, profiles, steps[0], bindings.length_factor, bindings.time_factor
        )

    @cached_property
    def comparison(self) -> Comparison | None:
        """With the training run that this one is most like."""

        def unlikeness(comparison: Comparison) -> tuple[int, float]:
            sizes = ratio_of(comparison.run.element_size, comparison.trained.element_size)
            intervals = ratio_of(comparison.run.interval, comparison.trained.interval)
            ratios = [sizes, intervals, *gains(comparison).values()]
            return len(differences_of(comparison)), float(np.abs(np.log(ratios)).sum())

        return min(self.comparisons(self.background), key=unlikeness, default=None)

    def comparisons(self, run: Background) -> list[Comparison]:
        groups = self.dataset.groups | self.model.recipe.groups
        return [
            Comparison(groups, trained, run, self.motions, self._witnesses)
            for trained in self.model.backgrounds
        ]

    def _witnesses(self, names: list[str]) -> dict[str, FieldProfile | None]:
        present = [name for name in names if self.dataset.find(name) in self.dataset.fields]
        with suppress(AvatarError):
            return profile_fields(self.dataset, present)
        return {}

    @cached_property
    def motions(self) -> list[str]:
        """Those of the rules' fields that are part of the displacement or the velocity."""
        bindings = self.searcher.evaluator.bindings
        stored = {name: bindings.field_name(Term(name)) for name in self.model.recipe.fields}
        dataset = self.dataset
        groups = filter(None, [dataset.displacement, dataset.velocity])
        moving = {field for name in groups for field in dataset.groups[name].fields}
        return [name for name, field in stored.items() if field in moving]


def operators_in(term: Term) -> list[Operator]:
    return [operators.operator_of(call) for call in operators.calls([term])]
