"""Searching one dataset and writing its outputs into a results folder."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from avatar.data import Dataset
from avatar.files import Outputs
from avatar.findings.digests import digest
from avatar.findings.folder import Place, checksum_of_levels, claim_place, find_place, sources
from avatar.findings.store import Record, sealed
from avatar.findings.stored import REPORT_ENDING, StoredResult
from avatar.findings.writing import (
    WriterNames,
    able_writers,
    choose_writers,
    run_writers,
    run_writers_during,
)
from avatar.labels import Labels
from avatar.labels.opening import labels_to_compare
from avatar.labels.painting import Painting
from avatar.registry import Writer
from avatar.rules import Model
from avatar.workflow.applying.index import refresh_index, writes_index
from avatar.workflow.applying.on_cluster import write_on_cluster
from avatar.workflow.applying.search import ApplyJob, ApplyOptions, Progress


@dataclass(frozen=True)
class Applied:
    """What came of applying an avatar to one dataset."""

    result: StoredResult
    outputs: list[Path]
    #: How many steps were searched now; the others were kept from an earlier result.
    new_steps: int
    #: Whether everything was up to date, so that nothing was written.
    skipped: bool = False

    @property
    def warnings(self) -> list[str]:
        return self.result.warnings

    @property
    def report(self) -> Path | None:
        return next((path for path in self.outputs if path.name.endswith(REPORT_ENDING)), None)


def apply_into(
    folder: Path,
    model: Model,
    dataset: Dataset,
    options: ApplyOptions,
    *,
    write: WriterNames = None,
    labels: Labels | None = None,
    progress: Progress | None = None,
) -> Applied:
    """Search and write, and bring the folder's index up to date."""
    if labels:
        labels = labels_to_compare(dataset, labels, model.levels)
    applied = apply_without_index(
        folder, model, dataset, options, write=write, labels=labels, progress=progress
    )
    refresh_index(folder, {dataset.path: ""}, dataset.files)
    return applied


def apply_without_index(
    folder: Path,
    model: Model,
    dataset: Dataset,
    options: ApplyOptions,
    *,
    write: WriterNames,
    labels: Labels | None,
    progress: Progress | None,
    subfolder: Path = Path(),
    inputs: Iterable[Path] = (),
) -> Applied:
    """Search the steps that the folder lacks, and replace this data's outputs, all or none."""
    job = ApplyJob(model, dataset, options, labels)
    writers = choose_writers(job, write)
    place = claim_place(folder, dataset, subfolder)

    def result_of(record: Record) -> StoredResult:
        return StoredResult(
            place.store,
            record,
            place=place,
            dataset=dataset,
            labels=labels,
            with_features=options.features,
        )

    with place.held():
        job.open(place.store)
        if not job.new_steps and (earlier := place.store.record()):
            result = result_of(earlier)
            is_whole = earlier.stamps == dataset.stamps and result.steps == job.steps
            if is_whole and _is_written(result, writers):
                return Applied(result, place.files(result.kind), 0, skipped=True)
        outputs = place.outputs([*dataset.files, *inputs])
        if options.client is not None:
            result = result_of(job.run(progress))
            write_on_cluster(options.client, writers, result, outputs)
        elif options.features or not dataset.temporal:
            # Writers must then know beforehand which fields and which steps there are.
            result = result_of(job.run(progress))
            run_writers(writers, result, outputs, options.workers)
        else:
            result = run_writers_during(
                lambda: result_of(job.run(progress)), writers, job, outputs, options.workers
            )
        return Applied(result, _commit(place, result, writers, outputs), len(job.new_steps))


def save_into(folder: Path, result: StoredResult, write: WriterNames, features: bool) -> list[Path]:
    """Write the outputs of a search that has been made, and bring the index up to date."""
    dataset = result.dataset
    writers = choose_writers(result, write)
    place = claim_place(folder, dataset)
    source, relative_source = sources(dataset, place.store)
    record = replace(
        result.record, source=source, relative_source=relative_source, stamps=dataset.stamps
    )
    saved = StoredResult(
        place.store,
        record,
        place=place,
        dataset=dataset,
        labels=result.labels,
        with_features=features,
    )
    with place.held():
        place.store.copy_steps(result.store, record)
        outputs = place.outputs(dataset.files)
        run_writers(writers, saved, outputs)
        written = _commit(place, saved, writers, outputs)
    refresh_index(folder, {dataset.path: ""}, dataset.files)
    return written


def would_replace(folder: Path, dataset: Dataset) -> bool:
    """Whether the folder holds earlier results of this data, or files under their names."""
    place, _ = find_place(folder, dataset)
    if not place.folder.is_dir():
        return False
    stems = tuple(f"{dataset.name}.{kind}" for kind in ("saliency", "results", "report"))
    names = [path.name for path in place.folder.iterdir()]
    return place.store.record_path.exists() or any(name.startswith(stems) for name in names)


def suitable_writers(model: Model, dataset: Dataset, options: ApplyOptions) -> dict[str, bool]:
    """The writers that can take this data's result, and whether each runs by default."""
    job = ApplyJob(model, dataset, options)
    return {name: writer.is_default(job) for name, writer in able_writers(job).items()}


def _commit(
    place: Place, result: StoredResult, writers: Sequence[Writer], outputs: Outputs
) -> list[Path]:
    if any(map(writes_index, writers)):
        result.prepare_for_index()  # while the data is open
    names = [writer.name for writer in writers]
    return place.commit(outputs, result.kind, _content_key(result), names, _hidden(result))


def _is_written(result: StoredResult, writers: Sequence[Writer]) -> bool:
    assert result.place
    standing = result.place.current_writers(result.kind, _content_key(result))
    has_avatar = result.avatar_path.is_file() and (
        result.avatar_path.read_bytes() == json.dumps(result.record.avatar).encode()
    )
    return has_avatar and all(writer.name in standing for writer in writers)


def _hidden(result: StoredResult) -> dict[Path, str]:
    """The texts in the store that are replaced together with the outputs."""
    return {
        result.store.avatar_path: json.dumps(result.record.avatar),
        result.store.record_path: sealed(result.record.to_json()),
    }


def _content_key(result: StoredResult) -> str:
    """A digest of everything that a result's outputs depend on."""
    labels = checksum_of_levels(Painting(result.labels)) if result.labels else None
    return digest([result.record.identity, result.dataset.stamps, labels, result.extra_fields])
