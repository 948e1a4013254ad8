"""Searching and writing on a Dask cluster."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data.split import SplitMesh
from avatar.errors import blaming
from avatar.features import Evaluator
from avatar.features.passes import Overalls, known_overalls
from avatar.files import Outputs
from avatar.findings.folder import Place
from avatar.findings.store import Record, StepSummary, Store
from avatar.findings.stored import StoredResult
from avatar.findings.writing import choose_writers, run_writers
from avatar.registry import Writer
from avatar.rules import Model
from avatar.rules.search import StepResult
from avatar.workflow.applying.searched import SearchedSteps, Tick
from avatar.workflow.cluster import RemoteData, gather, make_passes, step_runs
from avatar.workflow.scheduler import connected


@dataclass(frozen=True)
class _Found:
    """What a worker's `SearchedSteps` holds when it is done."""

    summaries: dict[int, StepSummary]
    digests: dict[int, str]
    unreadable: dict[int, str]

    @classmethod
    def of(cls, searched: SearchedSteps) -> _Found:
        return cls(searched.summaries, searched.digests, searched.unreadable)


@dataclass(frozen=True)
class _Job:
    """Enough for a worker to take part in a search."""

    folder: Path
    avatar: dict
    remote: RemoteData
    rename: dict[str, str]
    overalls: Overalls

    def open(self) -> SearchedSteps:
        model = Model.from_json(self.avatar)
        dataset = self.remote.dataset()
        store = Store(self.folder)
        searched = SearchedSteps(model, dataset, rename=self.rename, workers=1, store=store)
        known_overalls(searched.searcher().evaluator).update(self.overalls)
        return searched

    def evaluator(self) -> Evaluator:
        return self.open().searcher().evaluator


@dataclass(frozen=True)
class _SavedPart:
    """One section's result at one step, whose levels and grades wait in a file of the store."""

    rest: StepResult
    path: Path
    start: int
    size: int

    def load(self) -> StepResult:
        with blaming(self.path):
            rows = np.fromfile(self.path, np.uint8, 2 * self.size, offset=self.start)
            levels, grades = rows.reshape(2, self.size)
        return replace(self.rest, levels=levels.view(np.int8), grades=grades)


def search_on_cluster(client: Any, searched: SearchedSteps, steps: list[int], tick: Tick) -> None:
    """Add `steps` to those searched. The workers write straight into the store."""
    remote = RemoteData.of(searched.dataset)
    evaluator = searched.searcher().evaluator
    avatar = searched.model.to_json()
    job = _Job(searched.store.folder, avatar, remote, searched.rename, known_overalls(evaluator))
    with connected(client) as cluster:
        if steps and (mesh := evaluator.split_mesh()):
            lots = make_passes(cluster, evaluator, job.evaluator, steps)
            answers = _search_by_section(cluster, job, mesh, steps, lots, tick)
        else:
            tasks = [(job, run) for run in step_runs(cluster, steps)]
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
        known_overalls(result.searcher().evaluator),
    )
    with connected(client) as cluster:
        (staged,) = gather(cluster, _write, [task])
    outputs.staged |= {outputs.folder / name: waiting for name, waiting in staged.items()}


def _search_by_section(
    cluster: Any, job: _Job, mesh: SplitMesh, steps: list[int], lots: list[list[int]], tick: Tick
) -> list[_Found]:
    """Some tasks take sections through all the steps, and others then put the steps together."""

    def done(parts: list[_SavedPart]) -> None:
        tick(sum(part.size for part in parts) / mesh.size)

    saved = gather(cluster, _search_sections, [(job, steps, lot) for lot in lots], done)
    by_step: dict[int, list[_SavedPart]] = {step: [] for step in steps}
    for part in chain.from_iterable(saved):
        by_step[part.rest.step].append(part)
    tasks = [(job, [by_step[step] for step in run]) for run in step_runs(cluster, steps)]
    try:
        return gather(cluster, _put_together, tasks)
    finally:
        for parts in saved:
            parts[0].path.unlink(missing_ok=True)


def _search(job: _Job, steps: list[int]) -> _Found:
    searched = job.open()
    for _ in searched.search(steps):
        pass
    return _Found.of(searched)


def _search_sections(job: _Job, steps: list[int], numbers: list[int]) -> list[_SavedPart]:
    path = job.folder / f"{secrets.token_hex(6)}.partial"
    saved = []
    with blaming(job.folder, "cannot write there"), path.open("wb") as file:
        for part in job.open().search_sections(steps, numbers):
            rest = replace(part, levels=np.empty(0, np.int8), grades=np.empty(0, np.uint8))
            saved.append(_SavedPart(rest, path, file.tell(), len(part.levels)))
            file.writelines([part.levels.data, part.grades.data])
    return saved


def _put_together(job: _Job, steps: list[list[_SavedPart]]) -> _Found:
    searched = job.open()
    mesh = searched.dataset.split_mesh
    assert mesh
    for parts in steps:
        searched.add(StepResult.of_sections(mesh, map(_SavedPart.load, parts)))
    return _Found.of(searched)


def _write(
    place: Place,
    record: Record,
    remote: RemoteData,
    write: list[str],
    inputs: set[Path],
    with_features: bool,
    overalls: Overalls,
) -> dict[Path, Path]:
    result = StoredResult(
        place.store,
        record,
        place=place,
        dataset=remote.dataset(),
        labels=remote.labels() if remote.painting else None,
        with_features=with_features,
    )
    known_overalls(result.searcher().evaluator).update(overalls)
    outputs = place.outputs(inputs)
    run_writers(choose_writers(result, write), result, outputs, 1)
    return {final.relative_to(place.folder): waiting for final, waiting in outputs.staged.items()}
