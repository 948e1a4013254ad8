"""The hidden folder of one result, from which outputs are written and queries are answered.

A step's file is never changed, and only the record says which files belong to the result. So a
new result can be made beside the old one, share steps with it, and replace it in one rename.
"""

import json
import os
import re
import secrets
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from avatar.errors import AvatarError, advice, blaming
from avatar.findings.digests import digest
from avatar.findings.misses import NearestMiss

#: Raise it when a record or a step's file changes its form; older stores are then redone.
_VERSION = 2
_STEP_FILE = re.compile(r"[0-9a-f]{12}-(?P<checksum>[0-9a-f]{8})\.step")
#: All that we ever put in a store and may have to clear away.
_OUR_FILES = re.compile(r".*\.(step|partial|cached|npy)|regions\.json|receipt\.json")
#: The rows of a step's file.
LEVELS, GRADES, DOUBT = range(3)


@dataclass(frozen=True)
class StepSummary:
    """All that a searched step leaves in memory."""

    file: str
    time: float
    size: int
    #: The sites at each level, and the sites at which each rule held.
    counts: list[int]
    fired: list[int]
    #: How many sites lack a value that they should have.
    lost: int
    #: The `quantiles` of each field that the avatar reads, and of each of its features if it
    #: kept no background.
    fields: list[list[float]]
    features: list[list[float]]
    #: The features that have no value anywhere.
    blank: list[int]
    miss: NearestMiss | None


@dataclass(frozen=True)
class Record:
    """One avatar's search of one dataset. Steps are indices from 0."""

    name: str
    #: The data's path, as an absolute one and from the store. Empty for data in memory.
    source: str
    relative_source: str
    #: The `stamps` of its files.
    stamps: dict[str, list[int]]
    step_count: int
    temporal: bool
    #: 0 for a table, whose rows form no regions.
    dimension: int
    #: A digest of the avatar, the renaming and the version that searched.
    method: str
    avatar: dict[str, Any]
    rename: dict[str, str]
    steps: dict[int, StepSummary]
    #: Of each step that the levels depend on.
    digests: dict[int, str]
    #: Why the result cannot be vouched for, and what the data's reader had to say.
    warnings: list[str]
    notes: list[str]
    f1: float | None

    @property
    def identity(self) -> str:
        """The same for two records exactly if they hold the very same levels."""
        return digest([[step, summary.file] for step, summary in sorted(self.steps.items())])

    def to_json(self) -> dict[str, Any]:
        steps = [[step, vars(summary)] for step, summary in self.steps.items()]
        return vars(self) | {"steps": steps, "digests": list(self.digests.items())}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        steps = {step: StepSummary(**summary) for step, summary in stored["steps"]}
        return replace(cls(**stored), steps=steps, digests=dict(stored["digests"]))


class Store:
    """Two bytes per site and step, a record, and a copy of the avatar."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.record_path = self.folder / "result.json"
        self.avatar_path = self.folder / "avatar.json"
        self._intact: set[str] = set()

    @classmethod
    def temporary(cls, parent: str | os.PathLike[str] | None = None) -> Self:
        """One that is deleted with the last reference to it."""
        with blaming(parent or tempfile.gettempdir(), "cannot write there"):
            store = cls(Path(tempfile.mkdtemp(prefix=".avatar-", dir=parent)))
        weakref.finalize(store, shutil.rmtree, store.folder, ignore_errors=True)
        return store

    def save(self, rows: list[np.ndarray]) -> str:
        """Keep a step's levels, grades and perhaps doubt, and return the name of their file."""
        checksum = 0
        for row in rows:
            checksum = zlib.crc32(row.data, checksum)
        name = f"{secrets.token_hex(6)}-{checksum:08x}.step"
        with blaming(self.folder, "cannot write there"), (self.folder / name).open("wb") as file:
            file.writelines(row.data for row in rows)
        self._intact.add(name)
        return name

    def load(self, summary: StepSummary, row: int) -> np.ndarray:
        """A step's `LEVELS`, `GRADES` or `DOUBT`, read-only."""
        dtype = np.int8 if row == LEVELS else np.uint8
        if not summary.size:
            return np.empty(0, dtype)
        if self.is_intact(summary):
            with suppress(FileNotFoundError):
                path = self.folder / summary.file
                return np.asarray(np.memmap(path, dtype, "r", row * summary.size, summary.size))
        raise self.damaged("has been replaced or damaged")

    def is_intact(self, summary: StepSummary) -> bool:
        if summary.file not in self._intact and (name := _STEP_FILE.fullmatch(summary.file)):
            with suppress(OSError, ValueError):
                content = np.memmap(self.folder / summary.file, np.uint8, "r")
                if zlib.crc32(content.data) == int(name["checksum"], 16):
                    self._intact.add(summary.file)
        return summary.file in self._intact or not summary.size

    def copy_steps(self, origin: Store, record: Record) -> None:
        """Take over the steps of a result in another store."""
        for summary in record.steps.values():
            if not origin.is_intact(summary):
                raise origin.damaged("has been replaced or damaged")
            if not self.is_intact(summary):
                shutil.copyfile(origin.folder / summary.file, self.folder / summary.file)

    def record(self) -> Record | None:
        """`None` if there is none, or it is damaged, or another version wrote it."""
        stored = read_sealed(self.record_path)
        return Record.from_json(stored) if stored else None

    def cache_path(self, record: Record, subject: str) -> Path:
        """Where to keep something that was worked out from the record's levels."""
        return self.folder / f"{record.identity}.{subject}.cached"

    def sweep(self) -> None:
        """Delete what the record does not need, such as the leavings of a killed job."""
        record = self.record()
        needed = {summary.file for summary in record.steps.values()} if record else set()
        identity = record.identity if record else None
        for path in self.folder.iterdir():
            is_needed = path.name in needed or path.name.partition(".")[0] == identity
            if _OUR_FILES.fullmatch(path.name) and not is_needed:
                with suppress(OSError):
                    path.unlink()

    def damaged(self, problem: str) -> AvatarError:
        return AvatarError(f"{self.folder}: the stored result {problem}; {apply_again()}")


def apply_again() -> str:
    return advice(python="apply the avatar again", command="run avatar apply again")


def diverged_from(steps: Mapping[int, StepSummary]) -> int | None:
    """The step from which values are lost to the end, unless they are from the very first."""
    start = None
    for step in sorted(steps, reverse=True):
        if not steps[step].lost:
            break
        start = step
    return start or None


def sealed(content: Any) -> str:
    """JSON with a checksum, so that whatever `read_sealed` returns is what was written."""
    text = json.dumps(content)
    return f'{{"seal": "{_seal(text)}", "content": {text}}}'


def read_sealed(path: Path) -> Any:
    """`None` if the file is absent or damaged."""
    with suppress(OSError, ValueError, RecursionError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["seal"] == _seal(json.dumps(stored["content"])):
            return stored["content"]
    return None


def _seal(text: str) -> str:
    return f"{_VERSION}-{zlib.crc32(text.encode()):08x}"
