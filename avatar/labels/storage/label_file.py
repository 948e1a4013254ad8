"""Edits as the records of a label file, and back. docs/labels.md gives the format."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from avatar.errors import blaming
from avatar.labels.history import Edit
from avatar.labels.levels import UNPAINTED, Levels
from avatar.labels.storage.anchors import Anchor, Locator
from avatar.labels.storage.journal import Journal, Record
from avatar.labels.storage.outline import FORMAT, OPENING, VERSION, Outline, Place
from avatar.labels.strokes import REVIEW, Mark, Stroke


class LabelFile:
    """A label file as seen from one dataset: strokes keep only the steps that it has unchanged."""

    def __init__(self, path: Path, locator: Locator) -> None:
        self.path = path
        self.locator = locator
        self.journal = Journal(path, OPENING)
        #: As far as the file has been read.
        self.outline = Outline(path)
        #: By stroke id, the steps that the stroke is on.
        self.stroke_anchors: dict[str, list[Anchor]] = {}
        #: The steps that have paint, and not just a review mark.
        self.painted_anchors: set[Anchor] = set()
        #: The levels that are painted on any step, whether this data has it or not.
        self.painted_levels: set[int] = set()
        self._ahead = Outline.read(path) if path.is_file() else Outline(path)
        self._anchor_of = dict(self._ahead.pinned)
        self._step_of: dict[Anchor, int | None] = {}
        self._level_count = 0
        locator.prepare(self._ahead.anchors)

    def step_of(self, anchor: Anchor) -> int | None:
        if anchor not in self._step_of:
            self._step_of[anchor] = self._locate(anchor)
        return self._step_of[anchor]

    @property
    def anchors(self) -> set[Anchor]:
        """Those of the strokes, and the probes."""
        return set(self.outline.anchors).union(*self.stroke_anchors.values())

    @property
    def lacking(self) -> set[str]:
        """The identities of the anchors that the data lacks."""
        return {anchor.identity for anchor in self.anchors if self.step_of(anchor) is None}

    def read_new(self) -> Iterator[Edit]:
        """The edits since the last call."""
        for line, record in self.journal.read_new():
            with blaming(f"{self.path}, line {line}", "not a label record"):
                self.outline.take(record)
                edit = self._decode(record, line)
            yield edit

    def append(self, edits: Iterable[Edit], levels: Levels, owner: Place | None) -> None:
        """Store edits. The caller holds the journal's lock, and has read all that is there."""
        records = self.preamble(levels, owner)
        anchor_of = dict(self._anchor_of)
        for edit in edits:
            anchors = self.locator.anchors(edit.stroke.steps if edit.stroke else ())
            if new := [anchor for anchor in anchors if anchor_of.get(anchor.key) != anchor]:
                anchor_of |= {anchor.key: anchor for anchor in new}
                records.append({"anchors": _stored(new)})
            records.append(self._encode(edit))
        self.journal.append(records)

    def preamble(self, levels: Levels, owner: Place | None) -> list[Record]:
        """The records that bring what the file says of its data up to date."""
        outline = self.outline
        records: list[Record] = []
        if not outline.version:
            header = {"format": FORMAT, "version": VERSION, "data": self.locator.dataset.path.name}
            records.append(header | _encode_levels(levels))
        elif outline.version < VERSION:
            records.append({"version": VERSION, "pinned": self._pins()})
        lacking = self.lacking
        if not lacking <= outline.set_aside:
            records.append({"set_aside": sorted(lacking)})
        is_new_data = bool(records) or not outline.anchors
        if is_new_data and (probes := self.locator.probes()):
            records.append({"probes": _stored(probes)})
        if owner and owner != outline.owner:
            records.append({"owner": asdict(owner)})
        return records

    def _locate(self, anchor: Anchor) -> int | None:
        if anchor.digest:
            return self.locator.find(anchor)
        return self._ahead.step_v1(anchor.key, self.locator)

    def _pins(self) -> Record:
        """Tie the steps of version 1, which went by their keys, to their content."""
        steps = {anchor.key: self.step_of(anchor) for anchor in self.anchors}
        found = {key: step for key, step in sorted(steps.items()) if step is not None}
        return dict(zip(found, _stored(self.locator.anchors(found.values())), strict=True))

    def _encode(self, edit: Edit) -> Record:
        def keys(steps: Iterable[int]) -> list[str]:
            return [self.locator.fingerprint.keys[step] for step in steps]

        record: Record = {}
        if stroke := edit.stroke:
            record |= {"stroke": stroke.id, "tool": stroke.tool, "variable": stroke.variable}
            record["marks"] = [
                {"steps": keys(mark.steps), "level": mark.level, "runs": mark.runs.ravel()}
                for mark in stroke.marks
            ]
            record |= {"review": keys(stroke.reviewed), "unreview": keys(stroke.unreviewed)}
        if edit.levels:
            record |= _encode_levels(edit.levels)
        record |= {"undo": edit.undo, "redo": edit.redo}
        return {name: value for name, value in record.items() if value not in (None, [])}

    def _decode(self, record: Record, line: int) -> Edit:
        self._anchor_of |= {stored["key"]: Anchor(**stored) for stored in record.get("anchors", ())}
        levels = None
        if "levels" in record:
            colours = tuple(record.get("colours", ()))
            levels = Levels(tuple(record["levels"]), record["ordered"], colours)
            self._level_count = len(levels)
        for kind in ("undo", "redo"):
            if kind in record and record[kind] not in self.stroke_anchors:
                raise ValueError(f"there is no stroke {record[kind]}")
        has_stroke = any(record.get(kind) for kind in ("marks", "review", "unreview"))
        stroke = self._decode_stroke(record, line) if has_stroke else None
        return Edit(stroke, levels, record.get("undo"), record.get("redo"))

    def _decode_stroke(self, record: Record, line: int) -> Stroke:
        marks = tuple(mark for stored in record.get("marks", ()) for mark in self._marks(stored))
        stroke = Stroke(
            marks,
            tool=record.get("tool", REVIEW),
            variable=record.get("variable"),
            id=record.get("stroke", f"line-{line}"),  # review marks of version 1 have none
            reviewed=self._whole_steps(record.get("review", ())),
            unreviewed=self._whole_steps(record.get("unreview", ())),
        )
        painted = [self._anchor(key) for mark in record.get("marks", ()) for key in mark["steps"]]
        reviewed = map(self._anchor, [*record.get("review", ()), *record.get("unreview", ())])
        self.painted_anchors.update(painted)
        self.stroke_anchors[stroke.id] = [*painted, *reviewed]
        return stroke

    def _marks(self, stored: Record) -> list[Mark]:
        level = stored["level"]
        runs = np.array(stored["runs"], np.int64).reshape(-1, 2)
        if level not in range(UNPAINTED, self._level_count) or runs[:, 1].min() < 1:
            raise ValueError("a mark has an unknown level, or an empty run")
        self.painted_levels.add(level)
        marks = []
        steps = []
        for key, step in self._steps(stored["steps"]).items():
            if self._was_read_otherwise(key, step):
                located = self.locator.fingerprint.v1.ids_now(key, Mark((), level, runs).ids)
                marks += [Mark.of([now], level, ids) for now, ids in located if len(ids)]
            else:
                steps.append(step)
        return [*marks, Mark(tuple(steps), level, runs)] if steps else marks

    def _whole_steps(self, keys: Iterable[str]) -> tuple[int, ...]:
        """A review mark on what has become one slice of a volume says little of the volume."""
        steps = []
        for key, step in self._steps(keys).items():
            if self._was_read_otherwise(key, step):
                covered = self.locator.fingerprint.v1.steps_now(key)
                steps += [now for now, is_whole in covered.items() if is_whole]
            else:
                steps.append(step)
        return tuple(steps)

    def _was_read_otherwise(self, key: str, step: int) -> bool:
        return self.outline.version == 1 and self.locator.fingerprint.v1.has_moved(key, step)

    def _steps(self, keys: Iterable[str]) -> dict[str, int]:
        steps = {key: self.step_of(self._anchor(key)) for key in keys}
        return {key: step for key, step in steps.items() if step is not None}

    def _anchor(self, key: str) -> Anchor:
        return self._anchor_of.get(key) or Anchor(key)


def _encode_levels(levels: Levels) -> Record:
    colours = {"colours": list(levels.colours)} if any(levels.colours) else {}
    return {"levels": list(levels.names), "ordered": levels.ordered, **colours}


def _stored(anchors: Iterable[Anchor]) -> list[Record]:
    return [
        {name: value for name, value in asdict(anchor).items() if value not in (None, "")}
        for anchor in anchors
    ]
