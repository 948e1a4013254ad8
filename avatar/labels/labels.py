"""The labels of one dataset, and their stored form."""

import json
import threading
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.data.fingerprint import Fingerprint
from avatar.errors import AvatarError, blaming
from avatar.files import home
from avatar.labels.journal import Journal, Record
from avatar.labels.levels import UNPAINTED, Levels
from avatar.labels.strokes import Mark, Stroke

FORMAT, VERSION = "avatar-labels", 1


class OtherDataError(AvatarError):
    """The label file was painted on other data."""


class Labels:
    """Strokes and review marks. With a `path`, each change is on disk before its call returns.

    Steps are indices from 0. One object may be used from several threads, and one file from
    several processes.
    """

    def __init__(
        self, dataset: Dataset, path: str | Path | None = None, levels: Levels | None = None
    ) -> None:
        self.dataset, self.path = dataset, Path(path) if path else None
        self.levels = levels or Levels()
        self.reviewed: set[int] = set()
        #: Rises with every change.
        self.revision = 0
        self._strokes: dict[str, Stroke] = {}
        self._undone: set[str] = set()
        self._redoable: list[str] = []
        self._fingerprint = Fingerprint(dataset)
        self._probes: dict[str, str] = {}
        self._by_step: tuple[int, dict[int, list[Mark]]] = 0, {}
        self._journal = Journal(self.path) if self.path else None
        self._lock = threading.RLock()
        self.refresh()

    @classmethod
    def own(cls, dataset: Dataset) -> "Labels":
        """The user's own labels for this data, wherever the data lies now."""
        folder, fingerprint = home() / "labels", Fingerprint(dataset)
        for path in sorted(folder.glob("*.jsonl")):
            if fingerprint.matches((read_header(path) or {}).get("fingerprint", {})):
                with suppress(OtherDataError):
                    return cls(dataset, path)
        digest = fingerprint.probes(dataset.step_count - 1).popitem()[1]
        return cls(dataset, folder / f"{dataset.name[:80]}-{digest[:12]}.labels.jsonl")

    @property
    def strokes(self) -> list[Stroke]:
        """Those in force, oldest first."""
        with self._lock:
            return [stroke for key, stroke in self._strokes.items() if key not in self._undone]

    @property
    def steps(self) -> list[int]:
        """The browsed steps: those with paint on them, and those marked as reviewed."""

        def has_paint(step: int, marks: list[Mark]) -> bool:
            return marks[-1].level != UNPAINTED or bool((self.painted(step) != UNPAINTED).any())

        painted = {step for step, marks in self._marks().items() if has_paint(step, marks)}
        return sorted(painted | self.reviewed)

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
        """Give sites a level at steps that share a geometry, as one stroke."""
        steps = list(steps) if isinstance(steps, Iterable) else [steps]
        ids = self.dataset.geometry(steps[0]).ids_of(np.asarray(sites, np.int64))
        self.add(Stroke((Mark.of(steps, level, ids),), tool))

    def add(self, stroke: Stroke, reviewed: Iterable[int] = ()) -> None:
        """Add a stroke and mark steps as reviewed, together or not at all."""
        keys, marks = self._fingerprint.keys, [mark for mark in stroke.marks if mark.count]
        for mark in marks:
            if not UNPAINTED <= mark.level < len(self.levels):
                self.levels.parse(mark.level)
        record: Record = {"stroke": stroke.id, "tool": stroke.tool, "variable": stroke.variable}
        record["marks"] = [
            {"steps": [keys[s] for s in mark.steps], "level": mark.level, "runs": mark.runs}
            for mark in marks
        ]
        record["review"] = [keys[step] for step in reviewed]
        if marks or record["review"]:
            self._record(record, max((max(mark.steps) for mark in marks), default=0))

    def review(self, step: int, reviewed: bool = True) -> None:
        """Say that whatever is unpainted at this step was seen, and is mostly low."""
        self._record({"review" if reviewed else "unreview": [self._fingerprint.keys[step]]}, step)

    def rename_levels(self, levels: Levels) -> None:
        used = max((mark.level for s in self._strokes.values() for mark in s.marks), default=0)
        if used >= len(levels):
            raise AvatarError(f"{self.path}: level {used} is painted, so name {used + 1} levels")
        self._record({"levels": list(levels.names), "ordered": levels.ordered})

    def undo(self) -> Stroke | None:
        """Take back the last stroke, and return it."""
        with self._lock:
            self.refresh()
            stroke = next(reversed(self.strokes), None)
            if stroke:
                self._record({"undo": stroke.id})
            return stroke

    def redo(self) -> Stroke | None:
        with self._lock:
            self.refresh()
            stroke = self._strokes[self._redoable[-1]] if self._redoable else None
            if stroke:
                self._record({"redo": stroke.id})
            return stroke

    @property
    def can_redo(self) -> bool:
        return bool(self._redoable)

    def refresh(self) -> bool:
        """Take in what other processes have added to the file; say whether there was any."""
        with self._lock:
            before = self.revision
            for line, record in self._journal.read_new() if self._journal else ():
                with blaming(f"{self.path}, line {line}", "not a label record"):
                    self._check(record)
                    self._apply(record)
            return self.revision != before

    def _marks(self) -> dict[int, list[Mark]]:
        with self._lock:
            if self._by_step[0] != self.revision:
                self._by_step = self.revision, {}
                for mark in (mark for stroke in self.strokes for mark in stroke.marks):
                    for step in mark.steps:
                        self._by_step[1].setdefault(step, []).append(mark)
            return self._by_step[1]

    def _record(self, record: Record, step: int = 0) -> None:
        with self._lock, self._journal.locked() if self._journal else nullcontext():
            if self._journal is None:
                self._apply(record)
                return
            self.refresh()
            for mark in record.get("marks", ()):
                mark["runs"] = mark["runs"].ravel().tolist()
            if self._probes and step > max(self._fingerprint.steps.get(k, 0) for k in self._probes):
                record["fingerprint"] = self._fingerprint.probes(step)  # the run has grown
            self._journal.append([record] if self._probes else [self._header(), record])
            self.refresh()

    def _header(self) -> Record:
        return {
            "format": FORMAT,
            "version": VERSION,
            "data": self.dataset.path.name,
            "fingerprint": self._fingerprint.probes(),
            "levels": list(self.levels.names),
            "ordered": self.levels.ordered,
        }

    def _check(self, record: Record) -> None:
        if not self._probes:
            if record.get("format") != FORMAT:
                raise AvatarError(f"{self.path} is not a label file")
            if record["version"] > VERSION:
                raise AvatarError(f"{self.path} was written by a newer Avatar; upgrade to open it")
        self._probes |= record.get("fingerprint", {})
        if "fingerprint" in record and not self._fingerprint.matches(self._probes):
            raise OtherDataError(
                f"{self.path} was painted on other data ({record.get('data', 'a longer run')}): "
                f"its fingerprint does not match {self.dataset.path}"
            )

    def _apply(self, record: Record) -> None:
        if "levels" in record:
            self.levels = Levels(tuple(record["levels"]), record["ordered"])
        if record.get("marks"):
            marks = [
                Mark(
                    self._steps(m["steps"]),
                    m["level"],
                    np.array(m["runs"], np.int64).reshape(-1, 2),
                )
                for m in record["marks"]
            ]
            if not all(UNPAINTED <= mark.level < len(self.levels) for mark in marks):
                raise ValueError("unknown level")
            stroke = Stroke(tuple(marks), record["tool"], record["variable"], record["stroke"])
            self._strokes[stroke.id] = stroke
            self._redoable.clear()
        if "undo" in record:
            self._undone.add(record["undo"])
            self._redoable.append(record["undo"])
        if "redo" in record:
            self._undone.discard(record["redo"])
            self._redoable = [key for key in self._redoable if key != record["redo"]]
        self.reviewed = self.reviewed | set(self._steps(record.get("review", ())))
        self.reviewed -= set(self._steps(record.get("unreview", ())))
        self.revision += 1

    def _steps(self, keys: Iterable[str]) -> tuple[int, ...]:
        """Labels on steps that this copy of the data lacks stay in the file, unused."""
        known = self._fingerprint.steps
        return tuple(known[key] for key in keys if key in known)

    def __repr__(self) -> str:
        return f"<labels of {self.dataset.path} on steps {describe_steps(self.steps) or 'none'}>"


def read_header(path: Path) -> Record | None:
    """The header of a label file, or `None` if the file is something else."""
    with blaming(path), path.open("rb") as file, suppress(ValueError, RecursionError):
        header = json.loads(file.readline(2**16))
        if isinstance(header, dict) and header.get("format") == FORMAT:
            return header
    return None
