"""Applying an avatar to many inputs: past a bad one, and not again to one that is done."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming, counted
from avatar.files import Outputs, write_text
from avatar.findings.store import Store, stamps
from avatar.findings.stored import StoredResult
from avatar.findings.writing import choose_writers, write_outputs, writer_names
from avatar.labels import Labels
from avatar.labels.opening import labels_to_compare
from avatar.registry import open_dataset, plugins
from avatar.rules import Model
from avatar.threads import in_order
from avatar.workflow import inputs
from avatar.workflow.applying.on_cluster import write_on_cluster
from avatar.workflow.applying.search import ApplyJob, ApplyOptions, Progress


@dataclass
class Job:
    """One input, and what became of it."""

    path: Path
    labels: Path | None = None
    name: str = ""
    files: list[Path] = field(default_factory=list)
    folder: Path = Path()
    result: StoredResult | None = None
    outputs: list[Path] = field(default_factory=list)
    skipped: bool = False
    error: str = ""


@dataclass
class Batch:
    model: Model
    folder: Path
    options: ApplyOptions
    write: str | Sequence[str] | None = None
    force: bool = False

    def run(
        self,
        paths: Sequence[Path],
        labels: Sequence[Path] = (),
        progress: Callable[[Job], Progress] | None = None,
    ) -> Iterator[Job]:
        """Yield each job as it ends. Pieces of one run count as one input."""
        writer_names(self.write)
        jobs = self._plan(paths, labels)
        protected = [file for job in jobs for file in job.files] + list(labels)

        def run(job: Job) -> Job:
            try:
                if not job.error:
                    with blaming(job.path, "cannot be searched"):
                        self._run(
                            job, protected, progress(job) if progress else None, len(jobs) > 1
                        )
            except AvatarError as error:
                job.error = str(error)
            return job

        # Threads already share out one input's steps; a cluster has room for several inputs.
        yield from in_order(run, jobs, 16 if self.options.client else 1)

    def write_index(self, jobs: Sequence[Job]) -> list[Path]:
        """The files that span the inputs, such as the page that ranks them."""
        results: list[Any] = [job.result for job in jobs if job.result]
        if len(jobs) < 2 or not results:
            return []
        names = writer_names(self.write)
        with Outputs(self.folder, [file for job in jobs for file in job.files]) as outputs:
            for name, writer in plugins("writers").items():
                if writer.is_default(results[0]) if names is None else name in names:
                    with blaming(self.folder, f"cannot write the {name} index"):
                        writer.write_index(results, outputs, [j.error for j in jobs if j.error])
        return outputs.paths

    def _plan(self, paths: Sequence[Path], labels: Sequence[Path]) -> list[Job]:
        jobs: list[Job] = []
        seen: set[Path] = set()
        for path in paths:
            if path.resolve() in seen:
                continue
            job = Job(path, files=[path], folder=self.folder)
            try:
                if len(paths) > 1:
                    with open_dataset(path) as dataset:
                        job.name, job.files = dataset.name, dataset.files
            except AvatarError as error:
                job.error = str(error)
            seen.update([path.resolve()] if path.is_dir() else map(Path.resolve, job.files))
            jobs.append(job)
        if labels and len(labels) != len(jobs):
            raise AvatarError(
                f"{counted(len(jobs), 'dataset')} but {counted(len(labels), 'label file')}; "
                "give one per dataset"
            )
        for job, source in zip(jobs, labels, strict=False):
            job.labels = source
        _separate_namesakes(jobs)
        return jobs

    def _run(
        self, job: Job, protected: list[Path], progress: Progress | None, release: bool
    ) -> None:
        dataset = inputs.open(job.path)
        store = Store.beside(job.folder, dataset.name)
        labels = labels_to_compare(dataset, job.labels, self.model.levels)
        receipt, order = store.folder / "receipt.json", self._order(dataset, labels, job)
        job.outputs = [] if self.force else _still_valid(receipt, order)
        job.skipped = bool(job.outputs)
        if not job.skipped:
            search = ApplyJob(self.model, dataset, store, self.options, labels)
            if self.options.client is None:
                finish, workers = partial(search.run, progress), self.options.workers
                job.outputs = write_outputs(
                    search, job.folder, self.write, protected, workers, finish
                )
            else:
                choose_writers(search, self.write)
                result = search.run(progress)
                job.outputs = write_on_cluster(
                    self.options.client, result, job.folder, self.write, protected
                )
            write_text(receipt, json.dumps({"order": order, "outputs": stamps(job.outputs)}))
        if release:
            dataset.close()
        job.result = StoredResult(store, None if release else dataset)

    def _order(self, dataset: Dataset, labels: Labels | None, job: Job) -> str:
        """A digest of everything that the outputs depend on."""
        sources = [*dataset.files, *filter(None, [job.labels, labels.path if labels else None])]
        choices = [self.options.steps, self.options.rename, writer_names(self.write)]
        everything = [version("saliency-avatar"), self.model.to_json(), stamps(sources), choices]
        return hashlib.sha256(json.dumps(everything, default=str).encode()).hexdigest()


def _still_valid(receipt: Path, order: str) -> list[Path]:
    """The outputs of an earlier run of the same order, if all are as it left them."""
    try:
        stored = json.loads(receipt.read_bytes())
        outputs = list(map(Path, stored["outputs"]))
        here = all(path.is_relative_to(receipt.resolve().parents[2]) for path in outputs)
        return outputs if here and stored == {"order": order, "outputs": stamps(outputs)} else []
    except (OSError, ValueError, KeyError):
        return []


def _separate_namesakes(jobs: list[Job]) -> None:
    """Inputs with one name, such as run1/out.e and run2/out.e, each get a subfolder."""
    for name, count in Counter(job.name.lower() for job in jobs if not job.error).items():
        if count > 1:
            namesakes = [job for job in jobs if job.name.lower() == name]
            paths = [Path(os.path.normpath(job.path.absolute())) for job in namesakes]
            root, apart = os.path.commonpath(paths), len({path.parent for path in paths}) == count
            for job, path in zip(namesakes, paths, strict=True):
                job.folder /= (path.parent if apart else path).relative_to(root)
