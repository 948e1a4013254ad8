"""Running an avatar over the steps of one dataset."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from avatar.data import Dataset
from avatar.data.split import Section, SplitMesh
from avatar.data.spool import Spool
from avatar.features import Evaluator, Frame
from avatar.rules.editable import joined_on_elements
from avatar.rules.fields import UsedFields
from avatar.rules.gaps import GapFinder
from avatar.rules.model import Model

#: Doubt is mostly the committee's dissent, and for the rest the score's nearness to the cut.
_DISSENT_WEIGHT = 0.7
_MIDDLE_GRADE = np.float32(127.5)


@dataclass
class StepResult:
    """The levels of one step, or of one window of it; -1 at sites that have no data."""

    step: int
    levels: np.ndarray
    #: Scores in 255ths.
    grades: np.ndarray
    #: How unsure the avatar is, in 255ths, if that was asked for.
    doubt: np.ndarray | None
    #: The sites at each level, and the sites at which each rule holds.
    counts: np.ndarray
    fired: np.ndarray
    #: How many sites lack a value that they should have.
    lost: int
    #: What the search's `observe` made of each window.
    observations: list[Any] = field(default_factory=list)

    @classmethod
    def blank(cls, like: Self, size: int) -> Self:
        return cls(
            step=like.step,
            levels=np.empty(size, np.int8),
            grades=np.empty(size, np.uint8),
            doubt=None if like.doubt is None else np.empty(size, np.uint8),
            counts=np.zeros_like(like.counts),
            fired=np.zeros_like(like.fired),
            lost=0,
        )

    @classmethod
    def of_sections(cls, mesh: SplitMesh, parts: Iterable[Self]) -> Self:
        """A whole step, from the result of each section in turn."""
        whole = None
        for number, part in enumerate(parts):
            whole = whole or cls.blank(part, mesh.size)
            whole.add(partial(_put, mesh.core(number)), part)
        assert whole
        return whole

    def add(self, place: Callable[[np.ndarray, np.ndarray], None], part: Self) -> None:
        """`place` writes a part's values into those of the whole step."""
        place(self.levels, part.levels)
        place(self.grades, part.grades)
        if self.doubt is not None and part.doubt is not None:
            place(self.doubt, part.doubt)
        self.counts += part.counts
        self.fired += part.fired
        self.lost += part.lost
        self.observations += part.observations


def _put(sites: np.ndarray, whole: np.ndarray, values: np.ndarray) -> None:
    whole[sites] = values


Observer = Callable[[Frame, StepResult], Any]


class Searcher:
    """An avatar bound to a dataset. Use one from one thread at a time."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        rename: Mapping[str, str] | None = None,
        workers: int | None = None,
    ) -> None:
        model = joined_on_elements(model, dataset, rename)
        self.model = model
        self.dataset = dataset
        self.evaluator = Evaluator(dataset, model.recipe, rename, workers)
        self.fields = UsedFields(model.recipe, self.evaluator.bindings)
        self._gaps = GapFinder(model, self.fields)

    def search(
        self,
        steps: Sequence[int],
        doubt: bool = False,
        tick: Callable[[float], None] | None = None,
        observe: Observer | None = None,
    ) -> Iterator[StepResult]:
        """Yield the ascending `steps` in turn.

        `tick` hears of each fraction of a step that is done. `observe` sees each window while its
        features are still in memory.
        """
        if steps and (mesh := self.evaluator.split_mesh()):
            # No step is whole until the last section is done, so the parts wait on disk.
            spool = Spool()
            for number, part in self.search_sections(steps, None, doubt, observe):
                spool[part.step, number] = part
                if tick:
                    tick(len(part.levels) / mesh.size)
            for step in steps:
                parts = (spool[step, number] for number in range(mesh.section_count))
                yield StepResult.of_sections(mesh, parts)
            return
        work = partial(self._search_frame, doubt, observe)
        whole = None
        done = 0
        for step, window, part in self.evaluator.map(work, steps):
            size = self.dataset.geometry(step).size
            if len(part.levels) == size:
                whole = part
            else:
                whole = whole or StepResult.blank(part, size)
                whole.add(window.place, part)
            done += len(part.levels)
            if tick:
                tick(len(part.levels) / size if size else 1)
            if done == size:
                yield whole
                whole = None
                done = 0

    def search_sections(
        self,
        steps: Sequence[int],
        numbers: Iterable[int] | None,
        doubt: bool = False,
        observe: Observer | None = None,
    ) -> Iterator[tuple[int, StepResult]]:
        """On a split mesh, yield each section's number with its result at each step in turn."""
        work = partial(self._search_frame, doubt, observe)
        for _, section, part in self.evaluator.map_sections(work, steps, numbers):
            assert isinstance(section, Section)
            yield section.number, part

    def step(self, step: int, doubt: bool = False) -> StepResult:
        (result,) = self.search([step], doubt)
        return result

    def rule_sites(self, step: int, rule: int) -> np.ndarray:
        """A mask of the sites at which the rule with this index holds."""
        return self.model.rules[rule].holds(self.evaluator.columns(step))

    def _search_frame(self, doubt: bool, observe: Observer | None, frame: Frame) -> StepResult:
        part = self._classify(frame, doubt)
        if observe:
            part.observations.append(observe(frame, part))
        return part

    def _classify(self, frame: Frame, with_doubt: bool) -> StepResult:
        crop = frame.window.crop
        features = self.evaluator.values(frame)
        columns = [crop(values) for values in features]
        size = len(columns[0]) if columns else len(crop(np.empty(frame.window.geometry.size, bool)))
        judged, lost = self._judged(frame, features)
        if judged is not None:
            columns = [column[judged] for column in columns]

        def spread(values: np.ndarray, fill: int) -> np.ndarray:
            if judged is None:
                return values
            everywhere = np.full(size, fill, values.dtype)
            everywhere[judged] = values
            return everywhere

        count = size if judged is None else len(judged)
        levels, grades, fired = self.model.ruleset.predict(columns, count)
        counts = [np.count_nonzero(levels == level) for level in range(len(self.model.levels))]
        return StepResult(
            step=frame.step,
            levels=spread(levels, -1),
            grades=spread(grades, 0),
            doubt=spread(self._doubt(columns, levels, grades), 0) if with_doubt else None,
            counts=np.array(counts),
            fired=fired,
            lost=lost,
        )

    def _judged(self, frame: Frame, features: list[np.ndarray]) -> tuple[np.ndarray | None, int]:
        """The sites of the frame's core that have data (`None` for all), and how many lost it."""
        valid = self.dataset.valid(frame.step, frame.window)
        lost = 0
        if gaps := self._gaps.find(frame, features, self.evaluator.halo):
            if valid is None:
                valid = np.ones(frame.window.geometry.size, bool)
            lost = int(np.count_nonzero(frame.window.crop(gaps.lost & valid)))
            valid = valid & ~gaps.unjudged
        if valid is None or valid.all():
            return None, lost
        return np.flatnonzero(frame.window.crop(valid)), lost

    def _doubt(
        self, columns: list[np.ndarray], levels: np.ndarray, grades: np.ndarray
    ) -> np.ndarray:
        committee = self.model.committee
        dissent = np.zeros(len(levels), np.float32)
        for member in committee:
            votes = member.predict(columns, len(levels)).levels
            dissent += (votes > 0) != (levels > 0) if member.ordered else votes != levels
        split = np.minimum(2 * dissent / max(len(committee), 1), 1)
        nearness = 1 - np.abs(grades - _MIDDLE_GRADE) / _MIDDLE_GRADE
        doubt = _DISSENT_WEIGHT * split + (1 - _DISSENT_WEIGHT) * nearness
        return (255 * doubt).astype(np.uint8)
