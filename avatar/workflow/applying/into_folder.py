"""Searching one dataset and writing its outputs into a results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from avatar.data import Dataset
from avatar.findings.store import Store
from avatar.findings.writing import write_outputs
from avatar.labels import Labels
from avatar.registry import plugins
from avatar.rules import Model
from avatar.workflow.applying.search import ApplyJob, ApplyOptions, Progress


@dataclass(frozen=True)
class Applied:
    outputs: list[Path]
    warnings: list[str]

    @property
    def report(self) -> Path | None:
        return next((path for path in self.outputs if path.name.endswith(".report.html")), None)


def apply_into(
    folder: Path,
    model: Model,
    dataset: Dataset,
    options: ApplyOptions,
    *,
    write: str | Sequence[str] | None = None,
    labels: Labels | None = None,
    progress: Progress | None = None,
) -> Applied:
    store = Store.beside(folder, dataset.name)
    job = ApplyJob(model, dataset, store, options, labels)
    outputs = write_outputs(job, folder, write, (), options.workers, lambda: job.run(progress))
    return Applied(outputs, store.read()["warnings"])


def would_replace(folder: Path, dataset: Dataset) -> bool:
    """Whether the folder holds earlier results of this data."""
    return Store.beside(folder, dataset.name).folder.exists()


def suitable_writers(model: Model, dataset: Dataset, options: ApplyOptions) -> dict[str, bool]:
    """The writers that can take this data's result, and whether each runs by default."""
    job = ApplyJob(model, dataset, Store(Path()), options)
    return {name: w.is_default(job) for name, w in plugins("writers").items() if w.accepts(job)}
