"""Append-only JSON Lines that survive a crash and several writers."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from avatar.errors import AvatarError, blaming

Record = dict[str, Any]


class Journal:
    """A record counts once its line is whole; a line that a crash cut short is dropped.

    The file starts with `opening`, which tells a first line cut short from someone else's file.
    """

    def __init__(self, path: Path, opening: bytes) -> None:
        self.path, self._opening = path, opening
        self._offset = self._lines = 0
        self._unterminated = False

    def read_new(self) -> Iterator[tuple[int, Record]]:
        """The records since the last call, with their line numbers.

        A record on which the caller fails comes again, so that it is never passed over.
        """
        with blaming(self.path):
            size = self.path.stat().st_size if self.path.exists() else 0
            if size < self._offset:
                raise AvatarError(f"{self.path} was removed or cut while in use; open it again")
            if size == self._offset:
                return
            with self.path.open("rb") as file:
                file.seek(self._offset)
                yield from self._parse(file)

    def _parse(self, lines: Iterable[bytes]) -> Iterator[tuple[int, Record]]:
        for line in lines:
            number, is_whole = self._lines + 1, line.endswith(b"\n")
            try:
                record = json.loads(line) if line.strip() else None
            except (ValueError, RecursionError):
                is_ours = self._offset or self._opening.startswith(line[: len(self._opening)])
                if is_ours and not is_whole:
                    return
                raise AvatarError(f"{self.path}, line {number}: not a label record") from None
            if record is not None:
                yield number, record
            self._offset += len(line)
            self._lines += is_whole
            self._unterminated = not is_whole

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
        encoder = json.JSONEncoder(separators=(",", ":"), default=lambda array: array.tolist())
        lines = "".join(encoder.encode(record) + "\n" for record in records)
        with self.path.open("ab") as file:
            file.truncate(self._offset)
            file.write(b"\n" * self._unterminated + lines.encode())
            file.flush()
            os.fsync(file.fileno())
