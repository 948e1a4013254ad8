"""The room that is left in the file, what has gone into it, and what has not."""

from avatar_plugins.report.columns import Columns, weight

_LEAST_ROOM = 500_000  # bytes; so that there is a picture even if the levels have taken all


class Budget:
    def __init__(self, room: float) -> None:
        self._room = room
        self.columns: Columns = {}
        #: Sentences for the reader, on the detail that did not fit.
        self.left_out: list[str] = []

    def add(self, columns: Columns) -> None:
        self.columns |= columns
        self.spend(weight(columns))

    def spend(self, size: int) -> None:
        """Count bytes that are in no column."""
        self._room -= size

    def share(self, fraction: float) -> float:
        """So much of the room that is left."""
        return fraction * max(self._room, _LEAST_ROOM)
