"""Carrying labels over to data that has changed under them, by step and id."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from avatar.data import Dataset
from avatar.errors import counted
from avatar.labels.history import History
from avatar.labels.levels import Levels
from avatar.labels.storage.anchors import Anchor, Locator
from avatar.labels.storage.label_file import LabelFile
from avatar.labels.strokes import Mark, Stroke

log = logging.getLogger("avatar")


class _FileByPlace(LabelFile):
    """Where no step has the painted content, it takes the step in its place."""

    def _locate(self, anchor: Anchor) -> int | None:
        dataset = self.locator.dataset
        if not anchor.digest:
            return next(iter(self.locator.fingerprint.v1.steps_now(anchor.key)), None)
        if (step := self.locator.find(anchor)) is not None:
            return step
        # A conversion may drop steps, or change the unit of time. Time 0 fits either.
        timed = (other for other in self._ahead.anchors if other.time)
        keeps_times = any(self.locator.at_time(other) is not None for other in timed)
        step = self.locator.at_time(anchor) if keeps_times else self.locator.counterpart(anchor)
        if step is None or dataset.geometry(step).kind == "mesh":
            return step
        # Pixels and rows have no ids but their places.
        return step if dataset.geometry(step).size == anchor.sites else None


def carried_strokes(source: Path, locator: Locator, known: History) -> tuple[list[Stroke], Levels]:
    """The strokes of a label file, on the steps where `known` does not have them yet."""
    theirs = History()
    levels = Levels()
    file = _FileByPlace(source, locator)
    for edit in file.read_new():
        theirs.apply(edit)
        levels = edit.levels or levels
    done = {(_origin(stroke), step) for stroke in known.in_force for step in stroke.steps}
    strokes = []
    for stroke in theirs.in_force:
        steps = [step for step in stroke.steps if (_origin(stroke), step) not in done]
        done.update((_origin(stroke), step) for step in steps)
        strokes.append(_without_unknown_ids(stroke.on(steps), locator.dataset))
    # An id of its own lets a carried stroke be undone while the first stays with the old data.
    suffix = hashlib.sha256(repr(list(known.all)).encode()).hexdigest()[:6]
    strokes = [replace(s, id=f"{_origin(s)}+{suffix}{n}") for n, s in enumerate(strokes) if s.steps]
    if strokes and (lost := {a.key for a in file.painted_anchors if file.step_of(a) is None}):
        log.warning("%s: %s found no place here", source, counted(len(lost), "painted step"))
    return strokes, levels


def _origin(stroke: Stroke) -> str:
    return stroke.id.partition("+")[0]


def _without_unknown_ids(stroke: Stroke, dataset: Dataset) -> Stroke:
    marks = []
    for mark in stroke.marks:
        for step in mark.steps:
            geometry = dataset.geometry(step)
            exists = geometry.sites_of(mark.ids) >= 0
            if lost := np.count_nonzero(~exists):
                sites = counted(int(lost), f"painted {geometry.site_name}")
                log.warning("%s lacks %s of step %d", dataset.path, sites, step + 1)
            marks.append(Mark.of([step], mark.level, mark.ids[exists]))
    return replace(stroke, marks=tuple(mark for mark in marks if mark.count))
