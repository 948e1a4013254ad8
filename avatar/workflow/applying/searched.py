"""The steps of one dataset that one avatar has searched so far."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError
from avatar.features import Frame
from avatar.findings.digests import Digester
from avatar.findings.misses import NearestMiss, nearest_miss
from avatar.findings.store import DOUBT, GRADES, LEVELS, Record, StepSummary, Store
from avatar.findings.vouching.doubts import doubts_about
from avatar.rules import Model
from avatar.rules.background import quantiles, sample_sites
from avatar.rules.search import Searcher, StepResult

Tick = Callable[[float], None]


class _Observation(NamedTuple):
    """What is taken from one window of a step, while its values are in memory."""

    checksums: list[int]
    #: A row for each field, and perhaps for each feature, at a sample of the sites.
    samples: np.ndarray
    blank: set[int]
    miss: NearestMiss | None


class SearchedSteps:
    """Steps are searched on demand and kept on disk. One thread searches, and any may read."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        *,
        rename: Mapping[str, str] | None = None,
        workers: int | None = None,
        doubt: bool = False,
        store: Store | None = None,
    ) -> None:
        self.model = model
        self.dataset = dataset
        self.rename = dict(rename or {})
        self._workers = workers
        self._doubt = doubt
        self._searcher = self.searcher()
        self.digester = Digester(self._searcher)
        self.store = store or Store.temporary()
        self.summaries: dict[int, StepSummary] = {}
        self.digests: dict[int, str] = {}
        #: Why each of a folder's bad images could not be read. It is replaced, never changed.
        self.unreadable: dict[int, str] = {}

    @property
    def counts(self) -> dict[int, list[int]]:
        """For each step that is ready, its sites at each level."""
        return {step: summary.counts for step, summary in self.summaries.copy().items()}

    def searcher(self) -> Searcher:
        """A new one, for use on another thread."""
        return Searcher(self.model, self.dataset, self.rename, self._workers)

    def search(self, steps: Iterable[int], tick: Tick | None = None) -> Iterator[int]:
        """Search those of the ascending `steps` that are lacking, and yield each once stored.

        Among unrelated steps, such as a folder's images, one that cannot be read is passed over.
        """
        steps = list(steps)
        while lacking := self.lacking(steps):
            try:
                yield from self._search(lacking, tick)
            except _UnreadableError:
                yield from self._search_alone(self.lacking(steps)[0])

    def search_sections(self, steps: list[int], numbers: list[int]) -> Iterator[StepResult]:
        """On a split mesh, each of these sections at each step in turn. Nothing is stored."""
        found = self._searcher.search_sections(steps, numbers, self._doubt, self._observe)
        return (part for _, part in found)

    def add(self, result: StepResult) -> None:
        """Store a whole step, with what was observed of it."""
        step = result.step
        seen: list[_Observation] = result.observations
        table = quantiles(np.concatenate([window.samples for window in seen], axis=1)).tolist()
        field_count = len(self._searcher.fields.names)
        misses = [window.miss for window in seen if window.miss and not result.counts[1:].any()]
        rows = [row for row in (result.levels, result.grades, result.doubt) if row is not None]
        summary = StepSummary(
            file=self.store.save(rows),
            time=float(self.dataset.times[step]),
            size=len(result.levels),
            counts=result.counts.tolist(),
            fired=result.fired.tolist(),
            lost=result.lost,
            fields=table[:field_count],
            features=table[field_count:],
            blank=sorted(set.intersection(*(window.blank for window in seen))),
            miss=max(misses, key=lambda miss: miss["nearness"], default=None),
        )
        self.digests[step] = self.digester.of_step(step, [window.checksums for window in seen])
        self.summaries[step] = summary

    def lacking(self, steps: Iterable[int]) -> list[int]:
        return [step for step in steps if not (step in self.summaries or step in self.unreadable)]

    def keep(self, record: Record) -> None:
        """Take over those of an earlier search's steps that still hold for the data."""
        steps = set(record.steps)
        if not record.stamps or record.stamps != self.dataset.stamps:
            now = self.digester.read(record.digests)
            changed = [step for step, digest in record.digests.items() if now.get(step) != digest]
            steps -= self.digester.affected_by(changed, steps)
        steps = {step for step in steps if self.store.is_intact(record.steps[step])}
        self.summaries = {step: record.steps[step] for step in sorted(steps)}
        self.digests = {step: record.digests[step] for step in self.digester.needed_for(steps)}

    def levels_at(self, step: int) -> np.ndarray:
        return self._load(step, LEVELS)

    def grades_at(self, step: int) -> np.ndarray:
        """Scores in 255ths."""
        return self._load(step, GRADES)

    def doubt_at(self, step: int) -> np.ndarray:
        return self._load(step, DOUBT)

    def warnings(self) -> list[str]:
        """Why what has been searched so far cannot be vouched for; empty if it can."""
        found = []
        if summaries := self.summaries.copy():
            found = doubts_about(self.searcher(), self.rename, summaries, self.levels_at)
        return found + [f"Not searched: {cause}" for cause in self.unreadable.values()]

    def _load(self, step: int, row: int) -> np.ndarray:
        if step in self.unreadable:
            raise AvatarError(self.unreadable[step])
        return self.store.load(self.summaries[step], row)

    def _search(self, steps: list[int], tick: Tick | None) -> Iterator[int]:
        # Single steps share a searcher, which carries a history on from one to the next.
        searcher = self._searcher if len(steps) == 1 else self.searcher()
        results = searcher.search(steps, self._doubt, tick, self._observe)
        for result in self._passing_over(results):
            self.add(result)
            yield result.step

    def _passing_over(self, results: Iterator[StepResult]) -> Iterator[StepResult]:
        try:
            yield from results
        except AvatarError as error:
            if self.dataset.temporal or self.dataset.step_count == 1:
                raise
            raise _UnreadableError(str(error)) from error

    def _search_alone(self, step: int) -> Iterator[int]:
        """Steps are read ahead, so this may or may not be the one that failed."""
        try:
            yield from self._search([step], None)
        except _UnreadableError as error:
            self.unreadable = self.unreadable | {step: str(error)}

    def _observe(self, frame: Frame, part: StepResult) -> _Observation:
        features = self._searcher.evaluator.values(frame)
        columns = self._searcher.fields.values(frame)
        if not self.model.backgrounds:
            columns += features
        samples = sample_sites(frame, columns, self.dataset.valid(frame.step, frame.window))
        blank = {index for index, values in enumerate(features) if _is_blank(values)}
        miss = None
        if not part.counts[1:].any():
            cores = [frame.window.crop(values) for values in features]
            miss = nearest_miss(self.model, frame, cores, part.levels, part.grades)
        return _Observation(self.digester.of_window(frame), samples, blank, miss)


def _is_blank(values: np.ndarray) -> bool:
    """Whether all are NaN. The first nearly always settles it."""
    return bool(np.isnan(values[:1]).all() and np.isnan(values).all())


class _UnreadableError(AvatarError):
    """One of several unrelated steps cannot be read."""
