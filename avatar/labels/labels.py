"""The labels of one dataset, and their stored form."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.data.fingerprint import Fingerprint
from avatar.errors import AvatarError, blaming, counted, listing
from avatar.files import home
from avatar.labels.journal import Journal, Record
from avatar.labels.levels import UNPAINTED, Levels
from avatar.labels.strokes import CONDITION, REVIEW, Mark, Stroke

FORMAT, VERSION = "avatar-labels", 1
_OPENING = f'{{"format":"{FORMAT}"'.encode()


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
        self.dataset, self.path = dataset, Path(path).expanduser() if path else None
        self.levels = levels or Levels()
        #: Rises with every change.
        self.revision = 0
        self._strokes: dict[str, Stroke] = {}
        self._undone: set[str] = set()
        self._redoable: list[str] = []
        self.fingerprint = Fingerprint(dataset)
        self._probes: dict[str, str] = {}
        self._by_step: tuple[int, dict[int, list[Mark]]] = 0, {}
        self._journal = Journal(self.path, _OPENING) if self.path else None
        self._lock = threading.RLock()
        self.refresh()

    @classmethod
    def own(cls, dataset: Dataset) -> "Labels":
        """The user's own labels for this data, wherever the data lies now."""
        folder, fingerprint = home() / "labels", Fingerprint(dataset)
        probes = {p: (read_header(p) or {}).get("fingerprint", {}) for p in folder.glob("*.jsonl")}
        # A shorter copy of the run may have labels of its own, so the longest match comes first.
        for path in sorted(
            probes,
            key=lambda path: (
                -max((fingerprint.steps.get(k, -1) for k in probes[path]), default=-1),
                path,
            ),
        ):
            if fingerprint.matches(probes[path]):
                with suppress(OtherDataError):
                    return cls(dataset, path)
        digest = fingerprint.probes(dataset.step_count - 1).popitem()[1]
        return cls(dataset, folder / f"{dataset.name[:80]}-{digest[:12]}.labels.jsonl")

    @property
    def strokes(self) -> list[Stroke]:
        """Those in force, oldest first."""
        return [stroke for stroke in self._history() if stroke.tool != REVIEW]

    def _history(self) -> list[Stroke]:
        with self._lock:
            return [stroke for key, stroke in self._strokes.items() if key not in self._undone]

    @property
    def reviewed(self) -> set[int]:
        steps: set[int] = set()
        for stroke in self._history():
            steps = steps.union(stroke.reviewed).difference(stroke.unreviewed)
        return steps

    @property
    def steps(self) -> list[int]:
        """The browsed steps: those with paint on them, and those marked as reviewed."""

        def has_paint(step: int, marks: list[Mark]) -> bool:
            return marks[-1].level != UNPAINTED or bool((self.painted(step) != UNPAINTED).any())

        painted = {step for step, marks in self._marks().items() if has_paint(step, marks)}
        return sorted(painted | self.reviewed)

    @property
    def is_exhaustive(self) -> bool:
        """Whether conditions made all of it. They test every site, and so pass none over."""
        return all(stroke.tool == CONDITION for stroke in self.strokes if stroke.marks)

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
        self._keys(steps)
        geometry, sites = self.dataset.geometry(steps[0]), np.asarray(sites)
        sites = np.flatnonzero(sites) if sites.dtype == bool else sites.astype(np.int64).ravel()
        if len(sites) and not 0 <= sites.min() <= sites.max() < geometry.size:
            raise AvatarError(f"the sites of {self.dataset.path} are 0 to {geometry.size - 1}")
        self.add(Stroke((Mark.of(steps, level, geometry.ids_of(sites)),), tool))

    def add(
        self, stroke: Stroke, reviewed: Iterable[int] = (), levels: Levels | None = None
    ) -> None:
        """Add a stroke, mark steps as reviewed and rename the levels, together or not at all."""
        marks, reviewed = [mark for mark in stroke.marks if mark.count], list(reviewed)
        if not (marks or reviewed or levels):
            return
        record: Record = {"stroke": stroke.id, "tool": stroke.tool, "variable": stroke.variable}
        record["marks"] = [
            {"steps": self._keys(mark.steps), "level": mark.level, "runs": mark.runs.ravel()}
            for mark in marks
        ]
        record["review"] = self._keys(reviewed)
        with self._editing():
            kept = marks
            if levels:
                record |= {"levels": list(levels.names), "ordered": levels.ordered}
                record["colours"] = list(levels.colours)
                kept = marks + [mark for old in self._strokes.values() for mark in old.marks]
            names = (levels or self.levels).names
            if unnamed := {mark.level for mark in kept} - set(range(UNPAINTED, len(names))):
                raise AvatarError(
                    f"level {max(unnamed)} is painted, but the levels are only {listing(names)}"
                )
            self._record(record, max([0, *reviewed, *(max(mark.steps) for mark in marks)]))

    def set_levels(self, levels: Levels) -> None:
        """Rename, add or colour levels. Painted sites keep their numbers."""
        self.add(Stroke((), "none"), levels=levels)

    def review(self, step: int, reviewed: bool = True) -> None:
        """Say that whatever is unpainted at this step was seen, and is mostly low."""
        with self._editing():
            record: Record = {"stroke": Stroke((), REVIEW).id, "tool": REVIEW}
            self._record(record | {"review" if reviewed else "unreview": self._keys([step])}, step)

    def undo(self) -> Stroke | None:
        """Take back the last stroke, import or review mark, and return it."""
        with self._editing():
            stroke = next(reversed(self._history()), None)
            if stroke:
                self._record({"undo": stroke.id})
            return stroke

    def redo(self) -> Stroke | None:
        with self._editing():
            stroke = self._strokes[self._redoable[-1]] if self._redoable else None
            if stroke:
                self._record({"redo": stroke.id})
            return stroke

    def describe(self, stroke: Stroke) -> str:
        """A stroke in words, such as "interesting on 12 nodes at step 30"."""
        steps = stroke.steps
        place = f"at step{'s' if len(steps) > 1 else ''} {describe_steps(steps)}"
        if not stroke.marks:
            return f"the {'removal of the ' if stroke.unreviewed else ''}review mark {place}"
        names = listing(dict.fromkeys(self.levels[mark.level] for mark in stroke.marks))
        count = sum(mark.count * len(mark.steps) for mark in stroke.marks)
        return f"{names} on {counted(count, self.dataset.geometry().site_name)} {place}"

    @property
    def can_undo(self) -> bool:
        return bool(self._history())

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

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """Be the only writer, and up to date."""
        with self._lock, self._journal.locked() if self._journal else nullcontext():
            self.refresh()
            yield

    def _record(self, record: Record, step: int = 0) -> None:
        if self._journal is None:
            self._apply(record)
            return
        if self._probes and step > max(self.fingerprint.steps.get(k, -1) for k in self._probes):
            record["fingerprint"] = self.fingerprint.probes(step)  # the run has grown
        self._journal.append([record] if self._probes else [self._header(), record])
        self.refresh()

    def _header(self) -> Record:
        return {
            "format": FORMAT,
            "version": VERSION,
            "data": self.dataset.path.name,
            "fingerprint": self.fingerprint.probes(),
            "levels": list(self.levels.names),
            "ordered": self.levels.ordered,
        }

    def _check(self, record: Record) -> None:
        if not self._probes:
            if record.get("format") != FORMAT:
                raise AvatarError(f"{self.path} is not a label file")
            if record["version"] > VERSION:
                raise AvatarError(f"{self.path} was written by a newer Avatar; upgrade to open it")
        if not self._probes or "fingerprint" in record:
            probes = self._probes | record["fingerprint"]
            if not self.fingerprint.matches(probes):
                raise OtherDataError(
                    f"{self.path} was painted on other data or a longer run "
                    f"({record.get('data', 'since it grew')}): "
                    f"its fingerprint does not match {self.dataset.path}"
                )
            self._probes = probes

    def _apply(self, record: Record) -> None:
        if "levels" in record:
            self.levels = Levels(
                tuple(record["levels"]), record["ordered"], tuple(record.get("colours", ()))
            )
        marks = tuple(
            Mark(self._steps(m["steps"]), m["level"], np.array(m["runs"], np.int64).reshape(-1, 2))
            for m in record.get("marks", ())
        )
        for mark in marks:
            if mark.level not in range(UNPAINTED, len(self.levels)) or mark.runs[:, 1].min() < 1:
                raise ValueError("a mark has an unknown level, or an empty run")
        if marks or record.get("review") or record.get("unreview"):
            key = record.get("stroke", f"mark-{self.revision}")
            reviews = (self._steps(record.get(kind, ())) for kind in ("review", "unreview"))
            tool = record.get("tool", REVIEW)
            self._strokes[key] = Stroke(marks, tool, record.get("variable"), key, *reviews)
            if "stroke" in record:
                self._redoable.clear()
        if "undo" in record:
            self._undone.add(self._strokes[record["undo"]].id)
            self._redoable.append(record["undo"])
        if "redo" in record:
            self._undone.discard(record["redo"])
            self._redoable.remove(record["redo"])
        self.revision += 1

    def _keys(self, steps: Iterable[int]) -> list[str]:
        keys, steps = self.fingerprint.keys, list(steps)
        if not all(0 <= step < len(keys) for step in steps):
            raise AvatarError(f"the step indices of {self.dataset.path} are 0 to {len(keys) - 1}")
        return [keys[step] for step in steps]

    def _steps(self, keys: Iterable[str]) -> tuple[int, ...]:
        """Labels on steps that this copy of the data lacks stay in the file, unused."""
        known = self.fingerprint.steps
        return tuple(known[key] for key in keys if key in known)

    def __repr__(self) -> str:
        return f"<labels of {self.dataset.path} on steps {describe_steps(self.steps) or 'none'}>"


def takes_labels(path: Path) -> bool:
    """Whether labels may be added here: to a label file, even one cut short, or to a new one."""
    if not path.is_file():
        return not path.exists()
    with blaming(path), path.open("rb") as file:
        return _OPENING.startswith(file.read(len(_OPENING))) or bool(read_header(path))


def read_header(path: Path) -> Record | None:
    """The header of a label file, or `None` if the file is something else."""
    with blaming(path), path.open("rb") as file, suppress(ValueError, RecursionError):
        header = json.loads(file.readline(2**16))
        if isinstance(header, dict) and header.get("format") == FORMAT:
            return header
    return None
