"""Searching and writing on a Dask cluster."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from avatar.data import Dataset
from avatar.findings.store import Store
from avatar.findings.stored import StoredResult
from avatar.findings.writing import write_outputs
from avatar.rules import Model
from avatar.workflow.applying.steps import Summary, search_into
from avatar.workflow.cluster import RemoteData, gather, step_runs
from avatar.workflow.scheduler import connected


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
        shared = store.folder, model.to_json(), RemoteData.of(dataset), rename
        tasks = [(*shared, run) for run in step_runs(cluster, steps)]
        found = gather(cluster, _search, tasks, lambda summaries: tick(len(summaries)))
    store.load(steps[-1], "levels")  # fails, naming the file, if the workers' folder is not ours
    return [summary for summaries in found for summary in summaries]


def write_on_cluster(
    client: Any, result: StoredResult, folder: Path, write: Any, inputs: list[Path]
) -> list[Path]:
    remote, protected = (
        RemoteData.of(result.dataset, result.labels),
        [path.absolute() for path in inputs],
    )
    with connected(client) as cluster:
        return gather(
            cluster, _write, [(result.store.folder, remote, folder.absolute(), write, protected)]
        )[0]


def _search(
    folder: Path, avatar: dict, remote: RemoteData, rename: dict[str, str], steps: list[int]
) -> list[Summary]:
    model = Model.from_json(avatar)
    return list(search_into(Store(folder), model, remote.dataset(), steps, rename, 1))


def _write(
    store: Path, remote: RemoteData, folder: Path, write: Any, inputs: list[Path]
) -> list[Path]:
    result = StoredResult(
        Store(store), remote.dataset(), remote.labels() if remote.painting else None
    )
    return write_outputs(result, folder, write, inputs, 1)
