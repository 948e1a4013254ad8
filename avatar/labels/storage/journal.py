"""Append-only JSON Lines that survive a crash and several writers."""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from avatar.errors import AvatarError, blaming
from avatar.files import locked, write_text

Record = dict[str, Any]


class Journal:
    """A record counts once its line is whole; a line that a crash cut short is dropped.

    The file starts with `opening`, which tells a first line cut short from someone else's file.
    Reading takes no lock.
    """

    def __init__(self, path: Path, opening: bytes) -> None:
        self.path = path
        self._opening = opening
        self._offset = 0
        self._lines = 0
        #: What the last record lacks of its line ending.
        self._ending = ""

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

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. Inside, call `read_new` before `append`."""
        with blaming(self.path, "cannot be written"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            target = self.path.resolve()
            with locked(target.with_name(f".{target.name}.writing")):
                yield

    def append(self, records: list[Record]) -> None:
        """Return once the records are on disk. The next `read_new` yields them."""
        is_new = not self.path.exists()
        with self.path.open("ab") as file:
            if is_new:
                _share_as_folder_does(self.path.resolve())
            file.truncate(self._offset)
            file.write(self._lines_for(records).encode())
            file.flush()
            os.fsync(file.fileno())

    def begin_as(self, source: Journal, records: list[Record]) -> None:
        """Make the file, whole or not at all, from what was read of another and more records."""
        with source.path.open("rb") as file:
            write_text(self.path, file.read(source._offset).decode() + source._lines_for(records))

    def _parse(self, lines: Iterable[bytes]) -> Iterator[tuple[int, Record]]:
        for line in lines:
            number = self._lines + 1
            is_whole = line.endswith(b"\n")
            try:
                record = json.loads(line) if line.strip() else None
            except ValueError, RecursionError:
                is_ours = self._offset or self._opening.startswith(line[: len(self._opening)])
                if is_ours and not is_whole:
                    return
                raise AvatarError(f"{self.path}, line {number}: not a label record") from None
            if record is not None:
                yield number, record
            self._offset += len(line)
            self._lines = number if is_whole else self._lines
            self._ending = "" if is_whole else "\n"

    def _lines_for(self, records: list[Record]) -> str:
        encoder = json.JSONEncoder(separators=(",", ":"), default=lambda array: array.tolist())
        return self._ending + "".join(encoder.encode(record) + "\n" for record in records)


def _share_as_folder_does(path: Path) -> None:
    """Let those write a new file who could replace it anyway, unless they may not read it."""
    folder = path.parent.stat()
    if folder.st_mode & stat.S_ISVTX:  # as in /tmp, where files are their owners' alone
        return
    with suppress(OSError):  # some file systems have no permissions
        mode = path.stat().st_mode
        if folder.st_mode & stat.S_IWOTH and mode & stat.S_IROTH:
            path.chmod(mode | stat.S_IWGRP | stat.S_IWOTH)
        elif folder.st_mode & stat.S_IWGRP and mode & stat.S_IRGRP:
            os.chown(path, -1, folder.st_gid)
            path.chmod(mode | stat.S_IWGRP)
