"""Whether a difference from training matters: undo it, search again, and compare."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from avatar.data import Dataset, Geometry, Window
from avatar.data.split import SplitMesh
from avatar.errors import counted
from avatar.features import Frame, Term
from avatar.features.bindings import COORDINATES
from avatar.features.overall import extremes_of
from avatar.findings.metrics import hits
from avatar.findings.vouching.differences import Difference
from avatar.rules.background import sample_sites, spread_over
from avatar.rules.search import Searcher, StepResult

#: A difference matters if the F1 between the results with and without it is below this.
AGREEMENT = 0.85
#: Scaling features only hints at what another mesh does to them, so it must change more.
ROUGH_AGREEMENT = 0.5
#: A trial searches this many steps at most, and the one at which most was found.
_TRIAL_STEPS = 10
#: A disagreement on fewer sites than this shows nothing.
_FEWEST_SITES = 4


class Glimpse(NamedTuple):
    """Per feature at one step: from its least to its greatest value, and a row of samples."""

    widths: np.ndarray
    samples: np.ndarray


@dataclass(frozen=True)
class Outcome:
    """How many sites were found as the data is, in the trial, and in both."""

    found: int
    tried: int
    common: int
    #: After `Trials.without`, one for each step of the trial.
    glimpses: Sequence[Glimpse] = ()

    @property
    def agreement(self) -> float:
        """The F1 of the one against the other."""
        total = self.found + self.tried
        return 2 * self.common / total if total - 2 * self.common >= _FEWEST_SITES else 1

    def describe(self, site: str) -> str:
        return (
            f"it finds {counted(self.tried, site)} in a sample where it now finds "
            f"{self.found:,}, and {self.common:,} are the same"
        )


@dataclass(frozen=True)
class Trials:
    """Variations on a search that has been made."""

    searcher: Searcher
    rename: Mapping[str, str]
    #: The salient sites at each searched step, and its levels.
    salient: Mapping[int, int]
    levels_at: Callable[[int], np.ndarray]

    def without(self, differences: Sequence[Difference]) -> Outcome:
        """With the fields brought back to their levels and units in training."""
        trial = self._undoing(differences)
        glimpses = []

        def observe(frame: Frame, _: StepResult) -> tuple[np.ndarray, np.ndarray]:
            columns = trial.evaluator.values(frame)
            ends = [extremes_of(frame.window.crop(values)) for values in columns]
            return np.reshape(ends, (-1, 2)), sample_sites(frame, columns, None)

        def search() -> Iterator[tuple[int, np.ndarray]]:
            for result in trial.search(self._sample(self.salient), observe=observe):
                ends, samples = map(np.hstack, zip(*result.observations, strict=True))
                glimpses.append(Glimpse(np.ma.masked_invalid(ends).ptp(axis=1).filled(0), samples))
                yield result.step, result.levels

        outcome = self._compare(search())
        return replace(outcome, glimpses=glimpses)

    def thinned(self, stride: int) -> Outcome:
        """With only every so many steps, up to the last that was searched."""
        kept = sorted({0, *range(max(self.salient), 0, -stride)})
        steps = self._sample(step for step in kept if step in self.salient)
        trial = Searcher(self.searcher.model, _Thinned(self.searcher.dataset, kept), self.rename)
        found = trial.search([kept.index(step) for step in steps])
        return self._compare(zip(steps, (result.levels for result in found), strict=True))

    def rescaled(self, factors: Sequence[float]) -> Outcome:
        """With each feature multiplied by its factor, or divided by it if that tells more."""
        model = self.searcher.model
        evaluator = self.searcher.evaluator
        ways = [np.array(factors, np.float32) ** power for power in (1, -1)]

        def classify(frame: Frame) -> list[np.ndarray]:
            found = frame.window.crop(frame.window.take(self.levels_at(frame.step)))
            columns = [frame.window.crop(values) for values in evaluator.values(frame)]
            counts = []
            for scales in ways:
                scaled = [values * scale for values, scale in zip(columns, scales, strict=True)]
                counts.append(self._count(found, model.ruleset.predict(scaled, len(found)).levels))
            return counts

        frames = evaluator.map(classify, self._sample(self.salient))
        totals = np.sum([counts for _, _, counts in frames], axis=0).tolist()
        outcomes = [Outcome(found, tried, common) for found, tried, common in totals]
        return min(outcomes, key=lambda outcome: outcome.agreement)

    def _undoing(self, differences: Sequence[Difference]) -> Searcher:
        """With the user's mapping, and the differences undone after it."""
        bindings = self.searcher.evaluator.bindings
        model = self.searcher.model
        dataset = self.searcher.dataset
        # A rule that was typed may name a vector without knowing its components.
        unknown = bindings.sources.keys() - model.recipe.groups.keys()
        vectors = [name for name in unknown if bindings.kind(Term(name)) != "scalar"]
        mapped = {name.lower(): text for name, text in self.rename.items()}
        rename = {name: mapped[name.lower()] for name in vectors if name.lower() in mapped}
        groups = {
            name: dataset.groups[bindings.field_name(Term(name))]
            for name in vectors
            if name not in rename
        }
        recipe = replace(model.recipe, groups=model.recipe.groups | groups)
        rename |= {name: bindings.expression(name) for name in recipe.fields}
        time = f"time * {bindings.time_factor!r}"
        if bindings.time_factor != 1:
            rename["time"] = time
        length_factor = bindings.length_factor
        for difference in differences:
            if difference.is_of_length:
                length_factor *= difference.factor
            for name in difference.fields:
                rename[name] = f"({rename[name]}) * {difference.factor!r}"
                if difference.offset or difference.drift:
                    rename[name] += f" + {difference.offset!r}"
                if difference.drift:
                    rename[name] += f" + {difference.drift!r} * {time}"
        if dataset.geometry().dimension:
            rename = {axis: f"{axis} * {length_factor!r}" for axis in COORDINATES} | rename
        return Searcher(replace(model, recipe=recipe), dataset, rename)

    def _sample(self, steps: Iterable[int]) -> list[int]:
        steps = sorted(steps)
        return sorted({*spread_over(steps, _TRIAL_STEPS), max(steps, key=self.salient.__getitem__)})

    def _compare(self, trial: Iterable[tuple[int, np.ndarray]]) -> Outcome:
        totals = np.zeros(3, np.int64)
        for step, levels in trial:
            totals += self._count(self.levels_at(step), levels)
        found, tried, common = totals.tolist()
        return Outcome(found, tried, common)

    def _count(self, found: np.ndarray, tried: np.ndarray) -> np.ndarray:
        both = hits(found, tried, self.searcher.model.levels.ordered)
        masks = found > 0, (tried > 0) & (found >= 0), both
        return np.array([np.count_nonzero(mask) for mask in masks])


class _Thinned(Dataset):
    """Some of a run's steps, as if no others had been written."""

    def __init__(self, run: Dataset, steps: list[int]) -> None:
        super().__init__(run.path, run.fields.values(), run.times[steps])
        self._run = run
        self._steps = steps

    def geometry(self, step: int = 0) -> Geometry:
        return self._run.geometry(self._steps[step])

    def read(self, step: int, field: str) -> np.ndarray:
        return self._run.read(self._steps[step], field)

    def read_window(self, step: int, field: str, window: Window) -> np.ndarray:
        return self._run.read_window(self._steps[step], field, window)

    @property
    def split_mesh(self) -> SplitMesh | None:
        return self._run.split_mesh

    def narrowed(self, window: Window) -> tuple[Dataset, Window]:
        part, within = self._run.narrowed(window)
        return (self if part is self._run else _Thinned(part, self._steps)), within

    @property
    def status_field(self) -> str | None:
        return self._run.status_field

    def read_elements(self, step: int, field: str) -> np.ndarray:
        return self._run.read_elements(self._steps[step], field)

    @property
    def element_fields(self) -> list[str]:
        return self._run.element_fields

    def valid(self, step: int, window: Window) -> np.ndarray | None:
        return self._run.valid(self._steps[step], window)

    def alive(self, step: int) -> np.ndarray | None:
        return self._run.alive(self._steps[step])

    def living(self, step: int) -> Geometry:
        return self._run.living(self._steps[step])
