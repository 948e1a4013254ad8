"""Applying an avatar to many inputs, and going on past a bad one."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from avatar.errors import AvatarError, blaming, counted
from avatar.findings.writing import WriterNames, writer_names
from avatar.labels.opening import labels_to_compare
from avatar.registry import open_dataset
from avatar.rules import Model
from avatar.threads import in_order
from avatar.workflow import inputs
from avatar.workflow.applying.index import refresh_index
from avatar.workflow.applying.into_folder import Applied, apply_without_index
from avatar.workflow.applying.search import ApplyOptions, Progress

#: Threads already share out one input's steps, but a cluster has room for several inputs.
_INPUTS_ON_A_CLUSTER = 16


@dataclass
class BatchItem:
    """One input, and what became of it."""

    path: Path
    files: list[Path]
    name: str = ""
    labels: Path | None = None
    subfolder: Path = Path()
    applied: Applied | None = None
    error: str = ""


class Batch:
    """Pieces of one run count as one input. `labels` has a file for each input, or none."""

    def __init__(
        self,
        model: Model,
        paths: Sequence[Path],
        folder: Path,
        options: ApplyOptions,
        write: WriterNames = None,
        labels: Sequence[Path] = (),
    ) -> None:
        self._model = model
        self._folder = folder
        self._options = options
        self._write = writer_names(write)
        self.items = _items(paths)
        if labels and len(labels) != len(self.items):
            raise AvatarError(
                f"{counted(len(self.items), 'dataset')} but {counted(len(labels), 'label file')}; "
                "give one per dataset"
            )
        for item, source in zip(self.items, labels, strict=False):
            item.labels = source
        _separate_namesakes(self.items)
        self._inputs = [*labels, *(file for item in self.items for file in item.files)]

    def run(self, progress: Callable[[BatchItem], Progress] | None = None) -> Iterator[BatchItem]:
        """Yield each item as it ends."""

        def run_item(item: BatchItem) -> BatchItem:
            if not item.error:
                try:
                    with blaming(item.path, "cannot be searched"):
                        item.applied = self._apply(item, progress(item) if progress else None)
                except AvatarError as error:
                    item.error = str(error)
            return item

        return in_order(run_item, self.items, _INPUTS_ON_A_CLUSTER if self._options.client else 1)

    def write_index(self) -> list[Path]:
        """Bring the folder's index up to date, unless every input failed."""
        if not any(item.applied for item in self.items):
            return []
        outcomes = {item.path: item.error for item in self.items}
        return refresh_index(self._folder, outcomes, self._inputs)

    def _apply(self, item: BatchItem, progress: Progress | None) -> Applied:
        dataset = inputs.open(item.path)
        applied = apply_without_index(
            self._folder,
            self._model,
            dataset,
            self._options,
            write=self._write,
            labels=labels_to_compare(dataset, item.labels, self._model.levels),
            progress=progress,
            subfolder=item.subfolder,
            inputs=self._inputs,
        )
        applied.result.release()
        return applied


def _items(paths: Sequence[Path]) -> list[BatchItem]:
    items = []
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            continue
        item = BatchItem(path, [path])
        if len(paths) > 1:
            try:
                with open_dataset(path) as dataset:
                    item.name = dataset.name
                    item.files = dataset.files
            except AvatarError as error:
                item.error = str(error)
        seen.update([path.resolve()] if path.is_dir() else map(Path.resolve, item.files))
        items.append(item)
    return items


def _separate_namesakes(items: list[BatchItem]) -> None:
    """Inputs with one name, such as run1/out.e and run2/out.e, each get a subfolder."""
    by_name = defaultdict(list)
    for item in items:
        by_name[item.name.lower()].append(item)
    for name, namesakes in by_name.items():
        if name and len(namesakes) > 1:
            paths = [Path(os.path.normpath(item.path.absolute())) for item in namesakes]
            root = os.path.commonpath(paths)
            are_apart = len({path.parent for path in paths}) == len(paths)
            for item, path in zip(namesakes, paths, strict=True):
                item.subfolder = (path.parent if are_apart else path).relative_to(root)
