"""Searching a dataset into a store."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from avatar.data import Dataset, Steps, select_steps
from avatar.data.fingerprint import Fingerprint
from avatar.labels import Labels
from avatar.rules import Model
from avatar.workflow.result import Result
from avatar.workflow.search import Searcher, novelty
from avatar.workflow.store import Store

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


class Summary(NamedTuple):
    """All that a step leaves in memory."""

    counts: np.ndarray
    fired: np.ndarray
    spans: np.ndarray


def apply(
    model: Model,
    dataset: Dataset,
    store: Store,
    options: ApplyOptions,
    labels: Labels | None = None,
    progress: Progress | None = None,
) -> Result:
    steps = select_steps(options.steps, dataset.step_count, dataset.path)
    model.recipe.bind(dataset, options.rename)  # a missing field is reported before anything goes
    store.clear()
    done = 0.0

    def tick(count: float) -> None:
        nonlocal done
        done += count
        if progress:
            progress(min(round(done, 6), len(steps)), len(steps))

    if options.client is None:
        summaries = search_into(store, model, dataset, steps, options.rename, options.workers, tick)
    else:
        from avatar.workflow.cluster import search_on_cluster

        summaries = search_on_cluster(
            options.client, store, model, dataset, steps, options.rename, tick
        )
    warnings = novelty(model, np.array([summary.spans for summary in summaries]))
    for warning in warnings:
        log.warning("%s: %s", dataset.path, warning)
    store.write(
        {
            "name": dataset.name,
            "source": str(dataset.path.resolve()),
            "fingerprint": Fingerprint(dataset).probes(steps[-1]),
            "rename": options.rename,
            "steps": steps,
            "counts": [summary.counts.tolist() for summary in summaries],
            "fired": [summary.fired.tolist() for summary in summaries],
            "warnings": warnings,
        },
        model,
    )
    return Result(store, dataset, labels)


def search_into(
    store: Store,
    model: Model,
    dataset: Dataset,
    steps: Sequence[int],
    rename: dict[str, str],
    workers: int | None,
    tick: Callable[[float], None] | None = None,
) -> list[Summary]:
    """The work on a run of steps, the same on threads and on a cluster."""
    summaries = []
    for found in Searcher(model, dataset, rename, workers).search(steps, tick=tick):
        store.save(found.step, levels=found.levels, grades=found.grades)
        summaries.append(Summary(found.counts, found.fired, found.spans))
    return summaries
