"""The labels of one dataset."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.errors import AvatarError, counted, listing
from avatar.labels.history import Edit, History
from avatar.labels.levels import UNPAINTED, Levels
from avatar.labels.storage import fit
from avatar.labels.storage.anchors import Locator
from avatar.labels.storage.carrying import carried_strokes
from avatar.labels.storage.label_file import LabelFile
from avatar.labels.storage.own import OwnFiles
from avatar.labels.strokes import REVIEW, Mark, Stroke


class Labels:
    """Strokes and review marks on one dataset.

    Its methods take indices from 0 for steps and sites, as plugins and arrays do. To paint nodes
    by id, at steps counted from 1, use `avatar.label`. One object may be used from several
    threads, and one file from several processes.

    Parameters
    ----------
    dataset
        The data, from `avatar.open`.
    path
        A label file, which need not exist yet. Each change is on disk before its call returns.
        Without one, the labels stay in memory.
    levels
        The levels or classes of new labels.
    strict
        Whether to refuse a file that was painted on other data. Its labels never show either way.

    Examples
    --------
    >>> run = avatar.open("crush.ex2")
    >>> labels = avatar.Labels(run)
    >>> labels.paint(29, run.read(29, "VELZ") < -4000, level=1)
    >>> labels
    <labels of crush.ex2 on steps 30>
    """

    def __init__(
        self,
        dataset: Dataset,
        path: str | os.PathLike[str] | None = None,
        levels: Levels | None = None,
        *,
        strict: bool = True,
    ) -> None:
        self.dataset = dataset
        self.levels = levels or Levels()
        #: Rises with every change.
        self.revision = 0
        self._locator = Locator(dataset)
        self.fingerprint = self._locator.fingerprint
        self._lock = threading.RLock()
        self._history = History()
        self._marks_by_step: dict[int, list[Mark]] | None = None
        self._file: LabelFile | None = None
        self._own_files: OwnFiles | None = None
        if path:
            file = self._open(Path(path).expanduser())
            if strict:
                fit.require_fit(file)

    @classmethod
    def own(cls, dataset: Dataset) -> Self:
        """The user's own labels for this data, wherever the data lies now."""
        labels = cls(dataset)
        labels._own_files = OwnFiles(labels._locator)
        labels._open(labels._own_files.find())
        return labels

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    @property
    def strokes(self) -> list[Stroke]:
        """Those in force, oldest first. A review mark by itself is not among them."""
        with self._lock:
            return [stroke for stroke in self._history.in_force if stroke.tool != REVIEW]

    @property
    def reviewed(self) -> set[int]:
        steps: set[int] = set()
        with self._lock:
            for stroke in self._history.in_force:
                steps.update(stroke.reviewed)
                steps.difference_update(stroke.unreviewed)
        return steps

    @property
    def steps(self) -> list[int]:
        """The browsed steps: those with paint on them, and those marked as reviewed."""

        def has_paint(step: int, marks: list[Mark]) -> bool:
            return marks[-1].level != UNPAINTED or bool((self.painted(step) != UNPAINTED).any())

        painted = {step for step, marks in self._marks().items() if has_paint(step, marks)}
        return sorted(painted | self.reviewed)

    @property
    def warnings(self) -> list[str]:
        """Sentences on labels that are set aside, because the data has changed under them."""
        with self._lock:
            if self._file is None:
                return []
            own_files = self._own_files
            if own_files and not self._history.all and (namesake := own_files.namesake()):
                return [fit.namesake_warning(self.dataset, namesake)]
            stroke_ids = self._history.all.keys() - self._history.undone
            return fit.set_aside_warnings(self._file, stroke_ids, is_own=bool(own_files))

    def log_warnings(self) -> Self:
        for warning in self.warnings:
            logging.getLogger("avatar").warning("%s", warning)
        return self

    def painted(self, step: int) -> np.ndarray:
        """An int8 per site: its level, `DONT_KNOW` or `UNPAINTED`."""
        geometry = self.dataset.geometry(step)
        levels = np.full(geometry.size, UNPAINTED, np.int8)
        for mark in self._marks().get(step, ()):
            if mark.count > geometry.size or (sites := geometry.sites_of(mark.ids)).min() < 0:
                raise AvatarError(
                    f"{self.path}: labels at step {step + 1} name a {geometry.site_name} "
                    f"that {self.dataset.path} lacks"
                )
            levels[sites] = mark.level
        return levels

    def paint(
        self, steps: int | Iterable[int], sites: np.ndarray, level: int, tool: str = "script"
    ) -> None:
        """Give sites (indices, or a mask) a level at steps that share a geometry, as one stroke."""
        steps = list(steps) if isinstance(steps, Iterable) else [steps]
        self._check_steps(steps)
        geometry = self.dataset.geometry(steps[0])
        sites = np.asarray(sites)
        sites = np.flatnonzero(sites) if sites.dtype == bool else sites.astype(np.int64).ravel()
        if len(sites) and not 0 <= sites.min() <= sites.max() < geometry.size:
            raise AvatarError(f"the sites of {self.dataset.path} are 0 to {geometry.size - 1}")
        self.fingerprint.digests(steps)  # as they are now, should the file be written anew
        self.add(Stroke((Mark.of(steps, level, geometry.ids_of(sites)),), tool))

    def add(
        self, stroke: Stroke, reviewed: Iterable[int] = (), levels: Levels | None = None
    ) -> None:
        """Add a stroke, mark steps as reviewed and rename the levels, together or not at all."""
        marks = tuple(mark for mark in stroke.marks if mark.count)
        stroke = replace(stroke, marks=marks, reviewed=tuple(map(int, reviewed)))
        self._check_steps(stroke.steps)
        if stroke.steps or levels:
            with self._editing():
                self._check_levels(marks, levels or self.levels)
                self._commit([Edit(stroke if stroke.steps else None, levels)])

    def set_levels(self, levels: Levels) -> None:
        """Rename, add or colour levels. Painted sites keep their numbers."""
        self.add(Stroke((), "levels"), levels=levels)

    def review(self, step: int, reviewed: bool = True) -> None:
        """Say that whatever is unpainted at this step was seen and is low, or take that back."""
        if reviewed:
            self.add(Stroke((), REVIEW), [step])
        else:
            self.add(Stroke((), REVIEW, unreviewed=(step,)))

    @property
    def can_undo(self) -> bool:
        with self._lock:
            return self._history.next_undo is not None

    @property
    def can_redo(self) -> bool:
        with self._lock:
            return self._history.next_redo is not None

    def undo(self) -> Stroke | None:
        """Take back the last stroke, import or review mark, and return it."""
        with self._editing():
            if stroke := self._history.next_undo:
                self._commit([Edit(undo=stroke.id)])
            return stroke

    def redo(self) -> Stroke | None:
        with self._editing():
            if stroke := self._history.next_redo:
                self._commit([Edit(redo=stroke.id)])
            return stroke

    def describe(self, stroke: Stroke) -> str:
        """A stroke in words, such as "interesting on 12 nodes at step 30"."""
        noun = "step" if len(stroke.steps) == 1 else "steps"
        place = f"at {noun} {describe_steps(stroke.steps)}"
        if not stroke.marks:
            action = "the removal of " if stroke.unreviewed else ""
            return f"{action}the review mark {place}"
        names = listing(dict.fromkeys(self.levels[mark.level] for mark in stroke.marks))
        count = sum(mark.count * len(mark.steps) for mark in stroke.marks)
        return f"{names} on {counted(count, self.dataset.geometry().site_name)} {place}"

    def carry_over(self, source: Path | None = None) -> int:
        """Paint another label file's strokes by step and id, whatever the data now holds there.

        By default they are those that `warnings` speaks of. Return how many were carried.
        """
        with self._editing():
            if source is None and self._own_files and not self._history.all:
                source = self._own_files.namesake()
            if not (source := source or self.path):
                return 0
            strokes, theirs = carried_strokes(source, self._locator, self._history)
            levels, numbers = (self.levels if self._history.all else theirs).match(theirs)
            if strokes:
                edits = [Edit(stroke.renumbered(numbers)) for stroke in strokes]
                self._commit([Edit(levels=levels), *edits])
            return len(strokes)

    def require_data(self, dataset: Dataset) -> None:
        """Raise `AvatarError` unless these labels fit a dataset as they fit their own."""
        fit.require_same_data(self._locator, self.steps, dataset)

    def refresh(self) -> bool:
        """Take in what other processes have added to the file; say whether there was any."""
        with self._lock:
            before = self.revision
            for edit in self._file.read_new() if self._file else ():
                self._apply(edit)
            return self.revision != before

    def _open(self, path: Path) -> LabelFile:
        self._file = LabelFile(path, self._locator)
        self._history = History()
        self.refresh()
        return self._file

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """Be the only writer of a file that is this data's to edit, and be up to date."""
        with self._lock:
            if self._file and self._own_files:
                self.refresh()
                if (path := self._own_files.editable(self._file, self.levels)) != self.path:
                    self._open(path)
            with self._file.journal.locked() if self._file else nullcontext():
                self.refresh()
                yield

    def _commit(self, edits: list[Edit]) -> None:
        if self._file:
            owner = self._own_files.place if self._own_files else None
            self._file.append(edits, self.levels, owner)
            self.refresh()
        else:
            for edit in edits:
                self._apply(edit)

    def _apply(self, edit: Edit) -> None:
        self._history.apply(edit)
        self.levels = edit.levels or self.levels
        self._marks_by_step = None
        self.revision += 1

    def _marks(self) -> dict[int, list[Mark]]:
        with self._lock:
            if self._marks_by_step is None:
                self._marks_by_step = {}
                for mark in (mark for stroke in self.strokes for mark in stroke.marks):
                    for step in mark.steps:
                        self._marks_by_step.setdefault(step, []).append(mark)
            return self._marks_by_step

    def _check_steps(self, steps: list[int]) -> None:
        last = self.dataset.step_count - 1
        if not all(0 <= step <= last for step in steps):
            raise AvatarError(f"the step indices of {self.dataset.path} are 0 to {last}")

    def _check_levels(self, marks: Iterable[Mark], levels: Levels) -> None:
        """Every painted level keeps a name, and no painted class takes another's."""
        painted = {mark.level for stroke in self._history.all.values() for mark in stroke.marks}
        painted |= self._file.painted_levels if self._file else set()
        used = painted | {mark.level for mark in marks}
        if unnamed := used - set(range(UNPAINTED, len(levels))):
            raise AvatarError(
                f"level {max(unnamed)} is painted, "
                f"but the {levels.noun} are only {listing(levels.names)}"
            )
        for level in () if self.levels.ordered else sorted(painted):
            name = self.levels[level]
            if name in levels.names and levels[level] != name:
                raise AvatarError(
                    f"{name} is painted, so it must keep its place in "
                    f"{listing(self.levels.names)}; add new classes at the end"
                )

    def __repr__(self) -> str:
        return f"<labels of {self.dataset.path} on steps {describe_steps(self.steps) or 'none'}>"
