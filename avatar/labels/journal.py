"""Append-only JSON Lines that survive a crash and several writers."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from avatar.errors import AvatarError, blaming

Record = dict[str, Any]


class Journal:
    """A record counts once its line is whole; a line that a crash cut short is dropped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = self._lines = 0
        self._unterminated = False

    def read_new(self) -> Iterator[tuple[int, Record]]:
        """The records since the last call, with their line numbers."""
        if not self.path.exists():
            return
        with blaming(self.path), self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                try:
                    record = json.loads(line) if line.strip() else None
                except (ValueError, RecursionError):
                    if not line.endswith(b"\n") and self._offset:
                        return
                    raise AvatarError(
                        f"{self.path}, line {self._lines + 1}: not a label record"
                    ) from None
                self._offset += len(line)
                self._unterminated = not line.endswith(b"\n")
                number = self._lines + 1
                self._lines += not self._unterminated
                if record is not None:
                    yield number, record

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. Inside, call `read_new` before `append`."""
        from filelock import FileLock

        with blaming(self.path, "cannot be written"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            target = self.path.resolve()
            with FileLock(target.with_name(f".{target.name}.lock"), timeout=60):
                yield

    def append(self, records: list[Record]) -> None:
        """Return once the records are on disk. The next `read_new` yields them."""
        lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
        with self.path.open("ab") as file:
            file.truncate(self._offset)
            file.write(b"\n" * self._unterminated + lines.encode())
            file.flush()
            os.fsync(file.fileno())
