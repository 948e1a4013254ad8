"""Searching and writing on a Dask cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from avatar.files import Outputs
from avatar.findings.folder import Place
from avatar.findings.store import Record, StepSummary, Store
from avatar.findings.stored import StoredResult
from avatar.findings.writing import choose_writers, run_writers
from avatar.registry import Writer
from avatar.rules import Model
from avatar.workflow.applying.searched import SearchedSteps, Tick
from avatar.workflow.cluster import RemoteData, gather, step_runs
from avatar.workflow.scheduler import connected


@dataclass(frozen=True)
class _Found:
    """What a worker's `SearchedSteps` holds when it is done."""

    summaries: dict[int, StepSummary]
    digests: dict[int, str]
    unreadable: dict[int, str]


def search_on_cluster(client: Any, searched: SearchedSteps, steps: list[int], tick: Tick) -> None:
    """Add `steps` to those searched. The workers write straight into the store."""
    remote = RemoteData.of(searched.dataset)
    shared = searched.store.folder, searched.model.to_json(), remote, searched.rename
    with connected(client) as cluster:
        tasks = [(*shared, run) for run in step_runs(cluster, steps)]
        answers = gather(cluster, _search, tasks, lambda found: tick(len(found.digests)))
    for found in answers:
        searched.summaries |= found.summaries
        searched.unreadable = searched.unreadable | found.unreadable
        searched.digests |= found.digests


def write_on_cluster(
    client: Any, writers: Sequence[Writer], result: StoredResult, outputs: Outputs
) -> None:
    """Have one worker run the writers, and add what it staged to `outputs`."""
    assert result.place
    place = result.place
    task = (
        Place(place.top.absolute(), place.folder.absolute(), place.store.folder.name),
        result.record,
        RemoteData.of(result.dataset, result.labels),
        [writer.name for writer in writers],
        outputs.inputs,
        bool(result.extra_fields),
    )
    with connected(client) as cluster:
        (staged,) = gather(cluster, _write, [task])
    outputs.staged |= {outputs.folder / name: partial for name, partial in staged.items()}


def _search(
    folder: Path, avatar: dict, remote: RemoteData, rename: dict[str, str], steps: list[int]
) -> _Found:
    model = Model.from_json(avatar)
    searched = SearchedSteps(model, remote.dataset(), rename=rename, workers=1, store=Store(folder))
    for _ in searched.search(steps):
        pass
    return _Found(searched.summaries, searched.digests, searched.unreadable)


def _write(
    place: Place,
    record: Record,
    remote: RemoteData,
    write: list[str],
    inputs: set[Path],
    with_features: bool,
) -> dict[Path, Path]:
    result = StoredResult(
        place.store,
        record,
        place=place,
        dataset=remote.dataset(),
        labels=remote.labels() if remote.painting else None,
        with_features=with_features,
    )
    outputs = place.outputs(inputs)
    run_writers(choose_writers(result, write), result, outputs, 1)
    return {final.relative_to(place.folder): partial for final, partial in outputs.staged.items()}
