"""The order of strokes, and which of them are undone."""

from dataclasses import dataclass

from avatar.labels.levels import Levels
from avatar.labels.strokes import Stroke


@dataclass(frozen=True)
class Edit:
    """One change to labels, made whole or not at all. `undo` and `redo` are ids of strokes."""

    stroke: Stroke | None = None
    levels: Levels | None = None
    undo: str | None = None
    redo: str | None = None


class History:
    """A stroke on steps that this data lacks is kept, but is neither shown nor undone."""

    def __init__(self) -> None:
        #: By id, oldest first, the undone included.
        self.all: dict[str, Stroke] = {}
        self.undone: set[str] = set()
        self._redoable: list[str] = []

    @property
    def in_force(self) -> list[Stroke]:
        return [s for s in self.all.values() if s.steps and s.id not in self.undone]

    @property
    def next_undo(self) -> Stroke | None:
        return next(reversed(self.in_force), None)

    @property
    def next_redo(self) -> Stroke | None:
        strokes = (self.all[stroke_id] for stroke_id in reversed(self._redoable))
        return next((stroke for stroke in strokes if stroke.steps), None)

    def apply(self, edit: Edit) -> None:
        if edit.stroke:
            self.all[edit.stroke.id] = edit.stroke
            self._redoable.clear()
        if edit.undo:
            self.undone.add(self.all[edit.undo].id)
            self._redoable.append(edit.undo)
        if edit.redo:
            self.undone.remove(edit.redo)
            self._redoable = [other for other in self._redoable if other != edit.redo]
