"""The steps of one dataset that one avatar has searched so far."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from avatar.data import Dataset
from avatar.findings.store import Store
from avatar.rules import Model
from avatar.rules.search import Searcher, novelty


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
    ) -> None:
        self.model = model
        self.dataset = dataset
        self.counts: dict[int, list[int]] = {}
        self._rename = rename
        self._workers = workers
        self._doubt = doubt
        self._store = Store.temporary()
        self._searcher = self.searcher()
        self._spans: list[np.ndarray] = []

    def searcher(self) -> Searcher:
        return Searcher(self.model, self.dataset, self._rename, self._workers)

    def search(
        self, steps: Iterable[int], tick: Callable[[float], None] | None = None
    ) -> Iterator[int]:
        """Search those of the ascending `steps` that are lacking, and yield each once stored."""
        lacking = [step for step in steps if step not in self.counts]
        searcher = self._searcher if len(lacking) == 1 else self.searcher()
        for found in searcher.search(lacking, self._doubt, tick):
            doubt = {} if found.doubt is None else {"doubt": found.doubt}
            self._store.save(found.step, levels=found.levels, grades=found.grades, **doubt)
            self._spans.append(found.spans)
            self.counts = self.counts | {found.step: found.counts.tolist()}
            yield found.step

    def levels_at(self, step: int) -> np.ndarray:
        return self._store.load(step, "levels")

    def grades_at(self, step: int) -> np.ndarray:
        return self._store.load(step, "grades")

    def doubt_at(self, step: int) -> np.ndarray:
        return self._store.load(step, "doubt")

    def warnings(self) -> list[str]:
        return novelty(self.model, np.array(self._spans))
