"""The same work on a Dask cluster whose workers share the data's file system.

Workers open the data themselves. Only strokes, samples, rules and counts travel, and every task
can be repeated, so losing a worker loses only time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming, command_advice, in_command
from avatar.features import Evaluator
from avatar.features.passes import Parts, Passes, Wanted
from avatar.files import stamps
from avatar.labels import Labels, Levels, Stroke
from avatar.registry import open_dataset


@dataclass(frozen=True)
class RemoteData:
    """Enough for a worker to open a dataset and rebuild its labels."""

    path: Path
    stamp: str
    painting: tuple[Levels, list[Stroke], list[int]] | None

    @classmethod
    def of(cls, dataset: Dataset, labels: Labels | None = None) -> RemoteData:
        if not dataset.files:
            raise AvatarError(f"{dataset.path} is only in memory; workers need it as a file")
        painting = (labels.levels, labels.strokes, sorted(labels.reviewed)) if labels else None
        return cls(dataset.path.absolute(), str(stamps(dataset.files)), painting)

    def dataset(self) -> Dataset:
        return _opened(self.path, self.stamp)

    def labels(self) -> Labels:
        levels, strokes, reviewed = self.painting or (None, [], [])
        labels = Labels(self.dataset(), levels=levels)
        for stroke in strokes:
            labels.add(stroke, stroke.reviewed)
        taken_back = tuple(labels.reviewed.difference(reviewed))
        labels.add(Stroke((), "review", unreviewed=taken_back), reviewed)
        return labels


@lru_cache(maxsize=2)
def _opened(path: Path, _stamp: str) -> Dataset:
    """A worker keeps a mesh between tasks, for as long as its files are unchanged."""
    return open_dataset(path)


def step_runs(cluster: Any, steps: list[int]) -> list[list[int]]:
    """A run of steps, or of sections, per thread of the cluster. Longer runs repeat less."""
    count = min(len(steps), max(2, sum(cluster.nthreads().values())))
    return [run.tolist() for run in np.array_split(steps, count)] if steps else []


def make_passes(
    cluster: Any, evaluator: Evaluator, on_worker: Callable[[], Evaluator], steps: Sequence[int]
) -> list[list[int]]:
    """Share out the passes that a split mesh needs first, and return the lots of its sections.

    `on_worker` gives the same evaluator there, knowing the `known_overalls` of this one.
    """
    assert evaluator.dataset.split_mesh
    lots = step_runs(cluster, list(range(evaluator.dataset.split_mesh.section_count)))

    def one_pass(wanted: Wanted) -> Parts:
        tasks = [(on_worker, wanted, lot) for lot in lots]
        return chain.from_iterable(gather(cluster, _parts, tasks))

    Passes(evaluator).cover_steps(steps, one_pass)
    return lots


def _parts(evaluator: Callable[[], Evaluator], wanted: Wanted, numbers: list[int]) -> Parts:
    return list(Passes(evaluator()).parts(wanted, numbers))


def gather(
    cluster: Any,
    work: Callable[..., Any],
    tasks: list[tuple],
    done: Callable[[Any], None] | None = None,
) -> list[Any]:
    """Run `work` on each task's arguments. `done` hears each answer as it comes."""
    from distributed import as_completed

    # Bound by `partial`, so that Dask does not look for keys inside the arguments.
    calls = [partial(_advising, in_command(), work, *arguments) for arguments in tasks]
    futures = [cluster.submit(call, pure=False) for call in calls]
    answers = {}
    try:
        for future in as_completed(futures, loop=cluster.loop):
            with blaming("the cluster", "a task failed"):
                answers[future.key] = future.result()
            if done:
                done(answers[future.key])
    finally:
        cluster.cancel(futures)
    return [answers[future.key] for future in futures]


def _advising(for_command: bool, work: Callable[..., Any], *arguments: Any) -> Any:
    """A worker's messages give the same kind of advice as the client's."""
    with command_advice(for_command):
        return work(*arguments)
