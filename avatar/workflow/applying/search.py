"""Searching a dataset into a store."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from avatar.data import Dataset, Steps, select_steps
from avatar.data.fingerprint import Fingerprint
from avatar.findings.store import Store
from avatar.findings.stored import StoredResult, as_scores
from avatar.labels import Labels
from avatar.rules import Model
from avatar.rules.search import novelty
from avatar.workflow.applying.on_cluster import search_on_cluster
from avatar.workflow.applying.steps import Summary, search_into

log = logging.getLogger("avatar")
#: Hears how many steps are done, and of how many. Raising from it cancels the job.
Progress = Callable[[float, float], None]


@dataclass(frozen=True)
class ApplyOptions:
    steps: Steps = None
    rename: dict[str, str] = field(default_factory=dict)
    workers: int | None = None
    #: A Dask client or a scheduler's address; by default, threads.
    client: Any = None


class ApplyJob:
    """A search, and meanwhile an annotation whose steps other threads can wait for."""

    kind = "saliency"

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        store: Store,
        options: ApplyOptions,
        labels: Labels | None = None,
    ) -> None:
        self.dataset, self.level_names = dataset, model.levels
        self.steps = select_steps(options.steps, dataset.step_count, dataset.path)
        model.recipe.bind(dataset, options.rename)  # reports a missing field before anything goes
        self._model, self._store, self._options, self._labels = model, store, options, labels
        self._stored: dict[int, Future[None]] = {step: Future() for step in self.steps}
        self._thread = threading.current_thread()

    def run(self, progress: Progress | None = None) -> StoredResult:
        try:
            self._store.clear()
            self._record(self._summaries(progress))
        finally:
            for stored in self._stored.values():
                stored.cancel()  # so that nobody waits for a step that will not come
        return StoredResult(self._store, self.dataset, self._labels)

    def levels_at(self, step: int) -> np.ndarray:
        return self._load(step, "levels", np.int8(-1))

    def scores_at(self, step: int) -> np.ndarray:
        return as_scores(self._load(step, "grades", np.uint8(0)))

    def _load(self, step: int, name: str, unsearched: np.integer) -> np.ndarray:
        # The searching thread cannot wait for itself. It asks only while it chooses the writers.
        if step not in self._stored or threading.current_thread() is self._thread:
            return np.full(self.dataset.geometry(step).size, unsearched)
        self._stored[step].result()
        return self._store.load(step, name)

    def _summaries(self, progress: Progress | None) -> list[Summary]:
        options, done = self._options, 0.0
        job = self._store, self._model, self.dataset, self.steps, options.rename

        def tick(count: float) -> None:
            nonlocal done
            done += count
            if progress:
                progress(min(round(done, 6), len(self.steps)), len(self.steps))

        if options.client is not None:
            return search_on_cluster(options.client, *job, tick)
        summaries = []
        for step, summary in zip(self.steps, search_into(*job, options.workers, tick), strict=True):
            self._stored[step].set_result(None)
            summaries.append(summary)
        return summaries

    def _record(self, summaries: list[Summary]) -> None:
        dataset = self.dataset
        warnings = novelty(self._model, np.array([summary.spans for summary in summaries]))
        for warning in warnings:
            log.warning("%s: %s", dataset.path, warning)
        record = {
            "name": dataset.name,
            "source": str(dataset.path.resolve()),
            "fingerprint": Fingerprint(dataset).probes(self.steps[-1]),
            "rename": self._options.rename,
            "steps": self.steps,
            "counts": [summary.counts.tolist() for summary in summaries],
            "fired": [summary.fired.tolist() for summary in summaries],
            "warnings": warnings,
        }
        self._store.write(record, self._model)
