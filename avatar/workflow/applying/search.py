"""One avatar's search of one dataset, from start to record."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from avatar.data import Dataset, Steps, select_steps
from avatar.data.copies import EVERYWHERE, Sites
from avatar.errors import AvatarError, advice
from avatar.findings.digests import digest
from avatar.findings.folder import sources
from avatar.findings.metrics import labelled_f1
from avatar.findings.reopening import holds_the_same
from avatar.findings.store import Record, Store
from avatar.findings.stored import as_scores
from avatar.labels import Labels
from avatar.registry import open_dataset
from avatar.rules import Model
from avatar.rules.editable import joined_on_elements
from avatar.workflow.applying.on_cluster import search_on_cluster
from avatar.workflow.applying.searched import SearchedSteps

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
    #: Whether the annotated copy is to hold the features that the rules use.
    features: bool = False
    #: Whether to search again the steps that an earlier result has.
    force: bool = False


class ApplyJob:
    """A search, and meanwhile an annotation whose steps other threads can wait for.

    Making one checks the steps and the fields, and writes nothing.
    """

    kind = "saliency"

    def __init__(
        self, model: Model, dataset: Dataset, options: ApplyOptions, labels: Labels | None = None
    ) -> None:
        self.dataset = dataset
        self.level_names = model.levels
        self.steps = select_steps(options.steps, dataset.step_count, dataset.path)
        model.recipe.bind(dataset, options.rename)
        #: The steps that an earlier result did not have.
        self.new_steps = self.steps
        self._model = joined_on_elements(model, dataset, options.rename)
        self._options = options
        self._labels = labels
        self._stored: dict[int, Future[None]] = {}
        self._thread = threading.current_thread()

    def open(self, store: Store) -> None:
        """Prepare to search into a store, and keep what still holds of the result that it has."""
        options = self._options
        self._searched = SearchedSteps(
            self._model, self.dataset, rename=options.rename, workers=options.workers, store=store
        )
        earlier = None if options.force else store.record()
        if earlier and earlier.method == self._method():
            self._searched.keep(earlier)
        self.new_steps = self._searched.lacking(self.steps)
        self.steps = sorted({*self.steps, *self._searched.summaries})
        self._stored = {step: Future() for step in self.new_steps}

    def run(self, progress: Progress | None = None) -> Record:
        """Search the new steps. The record that is returned has yet to be written."""
        try:
            self._search(progress)
        finally:
            for stored in self._stored.values():
                stored.cancel()  # so that nobody waits for a step that will not come
        searched = self._searched
        if not searched.summaries:
            raise AvatarError(next(iter(searched.unreadable.values())))
        history = searched.digester.needed_for(searched.summaries) - searched.digests.keys()
        searched.digests |= searched.digester.read(history)
        record = self._record()
        self._check_that_the_data_stood_still(record)
        for warning in record.warnings:
            log.warning("%s: %s", self.dataset.path, warning)
        return record

    def levels_at(self, step: int) -> np.ndarray:
        if self._is_ready(step):
            return self._searched.levels_at(step)
        return np.full(self.dataset.geometry(step).size, -1, np.int8)

    def scores_at(self, step: int, sites: Sites = EVERYWHERE) -> np.ndarray:
        if self._is_ready(step):
            return as_scores(self._searched.grades_at(step)[sites])
        return np.zeros(self.dataset.geometry(step).size, np.float32)[sites]

    def _is_ready(self, step: int) -> bool:
        """Wait for the step, if it is being searched."""
        # The searching thread cannot wait for itself. It asks only while it chooses the writers.
        if threading.current_thread() is self._thread:
            return False
        if step in self._stored:
            self._stored[step].result()
        return step in self._searched.summaries

    def _search(self, progress: Progress | None) -> None:
        total = len(self.new_steps)
        done = 0.0

        def tick(count: float) -> None:
            nonlocal done
            done += count
            if progress:
                progress(min(round(done, 6), total), total)

        if self._options.client is not None:
            search_on_cluster(self._options.client, self._searched, self.new_steps, tick)
            return
        for step in self._searched.search(self.new_steps, tick):
            self._stored[step].set_result(None)

    def _check_that_the_data_stood_still(self, record: Record) -> None:
        """A run may grow while it is searched, but the steps that were read must not change."""
        if self.dataset.is_outdated:
            with open_dataset(self.dataset.path) as reopened:
                if not holds_the_same(reopened, record):
                    remedy = advice(python="open it again", command="try again")
                    raise AvatarError(f"{reopened.path} has changed since it was opened; {remedy}")

    def _method(self) -> str:
        return digest([version("saliency-avatar"), self._model.to_json(), self._options.rename])

    def _record(self) -> Record:
        dataset = self.dataset
        searched = self._searched
        steps = dict(sorted(searched.summaries.items()))
        source, relative_source = sources(dataset, searched.store)
        return Record(
            name=dataset.name,
            source=source,
            relative_source=relative_source,
            stamps=dataset.stamps,
            step_count=dataset.step_count,
            temporal=dataset.temporal,
            dimension=dataset.geometry(min(steps)).dimension,
            method=self._method(),
            avatar=self._model.to_json(),
            rename=searched.rename,
            steps=steps,
            digests=searched.digests,
            warnings=searched.warnings(),
            notes=list(dataset.notes),
            f1=labelled_f1(self._labels, steps, searched.levels_at) if self._labels else None,
        )
