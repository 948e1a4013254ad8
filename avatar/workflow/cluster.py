"""The same work on a Dask cluster whose workers share the data's file system.

Workers open the data themselves. Only strokes, samples, rules and counts travel, and every task
can be repeated, so losing a worker loses only time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming
from avatar.features import Evaluator, Term
from avatar.labels import Labels, Levels, Stroke
from avatar.learning.sample import Sample
from avatar.plugin import open_dataset
from avatar.rules import Model
from avatar.workflow import rows
from avatar.workflow.apply import Summary, search_into
from avatar.workflow.options import TrainOptions
from avatar.workflow.result import Result
from avatar.workflow.sampling import Picks, pick
from avatar.workflow.scheduler import connected
from avatar.workflow.store import Store, stamps
from avatar.workflow.writing import write_outputs


@dataclass(frozen=True)
class _Remote:
    """Enough for a worker to open a dataset and rebuild its labels."""

    path: Path
    stamp: str
    painting: tuple[Levels, list[Stroke], list[int]] | None

    @classmethod
    def of(cls, dataset: Dataset, labels: Labels | None = None) -> "_Remote":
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
            labels.add(stroke)
        labels.add(Stroke((), "review"), reviewed)
        return labels


@lru_cache(maxsize=2)
def _opened(path: Path, _stamp: str) -> Dataset:
    """A worker keeps a mesh between tasks, for as long as its files are unchanged."""
    return open_dataset(path)


def sample_on_cluster(client: Any, labels: Sequence[Labels], options: TrainOptions) -> rows.Rows:
    steps, budget = rows.plan(labels, options)
    remotes = [_Remote.of(own.dataset, own) for own in labels]
    with connected(client) as cluster:
        picks = _gather(
            cluster, _pick, [(r, own, budget) for r, own in zip(remotes, steps, strict=True)]
        )
        (families,) = _gather(cluster, _propose, [(remotes, picks, options)])
        tasks = [
            (
                index,
                (
                    _Remote.of(own.dataset),
                    list(families),
                    {step: picks[index][step] for step in run},
                ),
            )
            for index, own in enumerate(labels)
            for run in _runs(cluster, steps[index])
        ]
        samples = _gather(cluster, _sample, [arguments for _, arguments in tasks])
    parts: list[list[Sample]] = [[] for _ in labels]
    for (index, _), found in zip(tasks, samples, strict=True):
        parts[index] += found
    return rows.assemble(labels, picks, parts, families, options)


def search_on_cluster(
    client: Any,
    store: Store,
    model: Model,
    dataset: Dataset,
    steps: list[int],
    rename: dict[str, str],
    tick: Callable[[float], None],
) -> list[Summary]:
    with connected(client) as cluster:
        shared = store.folder, model.to_json(), _Remote.of(dataset), rename
        tasks = [(*shared, run) for run in _runs(cluster, steps)]
        found = _gather(cluster, _search, tasks, lambda summaries: tick(len(summaries)))
    store.load(steps[-1], "levels")  # fails, naming the file, if the workers' folder is not ours
    return [summary for summaries in found for summary in summaries]


def write_on_cluster(
    client: Any, result: Result, folder: Path, write: Any, inputs: list[Path]
) -> list[Path]:
    remote, protected = (
        _Remote.of(result.dataset, result.labels),
        [path.absolute() for path in inputs],
    )
    with connected(client) as cluster:
        return _gather(
            cluster, _write, [(result.store.folder, remote, folder.absolute(), write, protected)]
        )[0]


def _runs(cluster: Any, steps: list[int]) -> list[list[int]]:
    """A run of steps per thread of the cluster. Longer runs repeat less history."""
    count = min(len(steps), max(2, sum(cluster.nthreads().values())))
    return [run.tolist() for run in np.array_split(steps, count)] if steps else []


def _gather(
    cluster: Any,
    work: Callable[..., Any],
    tasks: list[tuple],
    done: Callable[[Any], None] | None = None,
) -> list[Any]:
    from distributed import as_completed

    # Bound by `partial`, so that Dask does not look for keys inside the arguments.
    futures = [cluster.submit(partial(work, *arguments), pure=False) for arguments in tasks]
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


def _pick(remote: _Remote, steps: list[int], budget: int) -> dict[int, Picks]:
    return pick(remote.labels(), steps, budget, 1)


def _propose(
    remotes: list[_Remote], picks: list[dict[int, Picks]], options: TrainOptions
) -> dict[Term, str]:
    return rows.candidate_terms([remote.labels() for remote in remotes], picks, options)


def _sample(remote: _Remote, terms: list[Term], picks: dict[int, Picks]) -> list[Sample]:
    dataset = remote.dataset()
    found = Evaluator(dataset, terms, workers=1).at(
        {step: own.sites for step, own in picks.items()}
    )
    return [rows.as_sample(dataset, step, picks[step], values) for step, values in found]


def _search(
    folder: Path, avatar: dict, remote: _Remote, rename: dict[str, str], steps: list[int]
) -> list[Summary]:
    model = Model.from_json(avatar)
    return list(search_into(Store(folder), model, remote.dataset(), steps, rename, 1))


def _write(
    store: Path, remote: _Remote, folder: Path, write: Any, inputs: list[Path]
) -> list[Path]:
    result = Result(Store(store), remote.dataset(), remote.labels() if remote.painting else None)
    return write_outputs(result, folder, write, inputs, 1)
