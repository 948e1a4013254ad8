"""Which of the files in the user's home holds a dataset's labels, and whether it may edit them.

Labels are found by content, so they follow data that is moved or copied. But a file is edited
only for the data that owns it: a copy, a subset or a re-run first gets a copy of the file.
"""

import filecmp
import hashlib
from collections.abc import Container
from itertools import count
from pathlib import Path

from avatar.data import Dataset
from avatar.errors import blaming
from avatar.files import home
from avatar.labels.levels import Levels
from avatar.labels.storage.anchors import Locator
from avatar.labels.storage.journal import Journal
from avatar.labels.storage.label_file import LabelFile
from avatar.labels.storage.outline import OPENING, Outline, Place


class OwnFiles:
    """The user's label files, as they concern one dataset."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._dataset = locator.dataset
        self._folder = home() / "labels"
        self.place = Place.of(self._dataset)
        with blaming(self._folder):
            paths = sorted(self._folder.glob("*.jsonl"), key=_age)
        self._newest_first = [Outline.read(path) for path in reversed(paths)]

    def find(self) -> Path:
        """The file with the data's labels, or a name for a new one."""
        outlines = self._newest_first
        at_inode = [outline for outline in outlines if self._has_inode(outline)]
        at_path = [outline for outline in outlines if self._has_path(outline)]
        for outline in at_inode + at_path:
            if self._is_same_folder(outline) or self._is_recognised(outline):
                return outline.path
        # Data that changed where it lies keeps its file, to keep what labels it can and say why.
        candidates = at_path[:1] + list(filter(self._is_recognised, outlines))
        if candidates:
            return max(candidates, key=self._agreement).path
        return self._name(self._last_digest(), {outline.path for outline in outlines})

    def namesake(self) -> Path | None:
        """Labels that may be of this data before it was converted or re-saved."""
        for outline in self._newest_first:
            was = Path(outline.owner.path if outline.owner else outline.data)
            is_elsewhere = was.is_absolute() and was.exists()
            is_beside = was.parent == Path(self.place.path).parent
            is_namesake = outline.has_strokes and was.stem == self._dataset.path.stem
            if is_namesake and (is_beside or not is_elsewhere):
                return outline.path
        return None

    def editable(self, file: LabelFile, levels: Levels) -> Path:
        """The file itself if this data owns it, and otherwise a copy that it owns."""
        outline = file.outline
        if not outline.version or self._owns(file):
            return file.path
        copy = Journal(self._name([file.path.name, sorted(file.lacking)]), OPENING)
        with copy.locked():
            if not copy.path.exists():
                copy.begin_as(file.journal, file.preamble(levels, self.place))
        return copy.path

    def _owns(self, file: LabelFile) -> bool:
        outline = file.outline
        if outline.version == 1:
            return False
        is_here = outline.owner in (None, self.place)
        has_moved = self._has_path(outline) or self._has_inode(outline)
        is_unchanged = file.lacking <= outline.set_aside
        return ((is_here or has_moved) and is_unchanged) or self._is_same_folder(outline)

    def _is_same_folder(self, outline: Outline) -> bool:
        """Images come and go. A new folder may get the inode of a deleted one."""
        if not (self._dataset.step_names and self._has_inode(outline)):
            return False
        return self._has_path(outline) or self._is_recognised(outline)

    def _has_inode(self, outline: Outline) -> bool:
        return bool(outline.owner and self.place.inode and outline.owner.inode == self.place.inode)

    def _has_path(self, outline: Outline) -> bool:
        return bool(outline.owner and self.place.path and outline.owner.path == self.place.path)

    def _is_recognised(self, outline: Outline) -> bool:
        """Whether the file was edited for this data, or for more or less of it."""
        if outline.version == 1:
            return bool(self._found(outline)) and not _is_of_neighbour(outline, self._dataset)
        expected = outline.expected
        if self._has_path(outline):
            self._locator.prepare(expected)
        if any(map(self._locator.contradicts, reversed(expected))):
            return False
        found = self._found(outline)
        if self._dataset.temporal and len(found) < len(expected):
            return any(step > 0 for step in found)  # different runs often start alike
        return bool(found)

    def _found(self, outline: Outline) -> list[int]:
        """The steps that the file expects and the data has."""
        if outline.version == 1:
            steps = [outline.step_v1(key, self._locator) for key in outline.probes_v1]
        else:
            steps = [self._locator.find(anchor) for anchor in outline.expected]
        return [step for step in steps if step is not None]

    def _agreement(self, outline: Outline) -> tuple[int, int]:
        """A shorter copy may have labels of its own, so the match that reaches furthest wins."""
        found = self._found(outline)
        reach = max(found, default=-1) if self._dataset.temporal else len(found)
        return reach, outline.version

    def _last_digest(self) -> str:
        """Data in memory has no place to be named after."""
        last = self._dataset.step_count - 1
        return "" if self.place.path else self._locator.fingerprint.digest(last)

    def _name(self, origin: object, taken: Container[Path] = ()) -> Path:
        """The same in every process, so that two that start at once share one file."""
        texts = (repr((self.place, origin, attempt)) for attempt in count())
        digests = (hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts)
        stem = self._dataset.name.encode()[:120].decode(errors="ignore")
        paths = (self._folder / f"{stem}-{digest}.labels.jsonl" for digest in digests)
        return next(path for path in paths if path not in taken)


def _age(path: Path) -> tuple[int, int]:
    """A copy is longer than its source, which decides where the clock is coarse."""
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _is_of_neighbour(outline: Outline, dataset: Dataset) -> bool:
    """Version 1 could not tell all runs apart, but it did note the name of the painted one."""
    named = dataset.path.parent / outline.data
    is_piece = named in dataset.files or named.name.startswith(dataset.path.name)
    if is_piece or "saliency" in dataset.fields:  # the same run, joined or annotated
        return False
    are_files = named.is_file() and dataset.path.is_file()
    return are_files and not filecmp.cmp(named, dataset.path, shallow=False)
