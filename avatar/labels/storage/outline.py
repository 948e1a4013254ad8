"""What a label file says of the data that it belongs to, read without its strokes."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming
from avatar.labels.storage.anchors import Anchor, Locator
from avatar.labels.storage.journal import Record

FORMAT = "avatar-labels"
VERSION = 2
#: How every label file starts.
OPENING = f'{{"format":"{FORMAT}"'.encode()
_LONGEST_HEADER = 2**16


@dataclass(frozen=True)
class Place:
    """Where data lies. The inode stays the same when it is renamed, and the path when re-saved."""

    path: str = ""
    #: Without its device, whose number differs among the machines that mount it.
    inode: int = 0

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Empty for data in memory."""
        if not dataset.files:
            return cls()
        path = dataset.path.resolve()
        with blaming(path):
            status = (path if path.exists() else dataset.files[0]).stat()
        return cls(str(path), status.st_ino)


@dataclass
class Outline:
    """All records of a label file but its strokes, taken in one by one."""

    path: Path
    #: 0 before the header. A file of version 1 becomes 2 with the first edit.
    version: int = 0
    #: The name of the data when the file was begun.
    data: str = ""
    #: Every anchor so far, in order: of labelled steps, and probes.
    anchors: dict[Anchor, None] = field(default_factory=dict)
    #: By key, the anchors that a version 1 file's steps were given at its first edit.
    pinned: dict[str, Anchor] = field(default_factory=dict)
    #: Whether any step has been labelled, and not just the levels named.
    has_strokes: bool = False
    probes_v1: dict[str, str] = field(default_factory=dict)
    #: Of the user's own labels, where their data lay when they were last edited.
    owner: Place | None = None
    #: The identities of the anchors that the data lacked at that time.
    set_aside: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path) -> Self:
        """A damaged line is passed over here, and reported when the file is opened."""
        outline = cls(path)
        if not read_header(path):
            return outline
        with blaming(path), path.open("rb") as file:
            for line in file:
                # Strokes are long. In version 1, they might bring a probe.
                if not line.startswith(b'{"stroke"') or b'"fingerprint":{' in line[-400:]:
                    with suppress(AvatarError, ValueError, TypeError, LookupError, AttributeError):
                        outline.take(json.loads(line))
        return outline

    def take(self, record: Record) -> None:
        if not self.version and record.get("format") != FORMAT:
            raise AvatarError(f"{self.path} is not a label file")
        if record.get("version", 0) > VERSION:
            raise AvatarError(f"{self.path} was written by a newer Avatar; upgrade to open it")
        self.version = record.get("version", self.version) if self.version else record["version"]
        self.data = record.get("data", self.data)
        self.probes_v1 |= record.get("fingerprint", {})
        pinned = {key: Anchor(**stored) for key, stored in record.get("pinned", {}).items()}
        others = [*record.get("probes", ()), *record.get("anchors", ())]
        self.has_strokes |= "anchors" in record or "fingerprint" in record
        self.pinned |= pinned
        self.anchors |= dict.fromkeys([*pinned.values(), *(Anchor(**stored) for stored in others)])
        if "owner" in record:
            self.owner = Place(**record["owner"])
        self.set_aside = set(record.get("set_aside", self.set_aside))

    @property
    def expected(self) -> list[Anchor]:
        """The anchors that the data had at the last edit."""
        return [anchor for anchor in self.anchors if anchor.identity not in self.set_aside]

    def step_v1(self, key: str, locator: Locator) -> int | None:
        """The step of a key of version 1, if the probes of that version vouch for it."""
        fingerprint = locator.fingerprint.v1
        if locator.dataset.step_names:
            # Only three images of a folder were probed. One alone does not vouch for the others.
            verdicts = fingerprint.verdicts(self.probes_v1)
            is_same = locator.dataset.path.name == self.data and set(verdicts.values()) == {True}
            is_vouched = verdicts.get(
                key, is_same or 2 * sum(verdicts.values()) > len(self.probes_v1)
            )
        else:
            is_vouched = fingerprint.matches(self.probes_v1)
        return next(iter(fingerprint.steps_now(key)), None) if is_vouched else None


def read_header(path: Path) -> Record | None:
    """The header of a label file, or `None` if the file is something else."""
    with blaming(path), path.open("rb") as file, suppress(ValueError, RecursionError):
        header = json.loads(file.readline(_LONGEST_HEADER))
        if isinstance(header, dict) and header.get("format") == FORMAT:
            return header
    return None


def takes_labels(path: Path) -> bool:
    """Whether labels may be added here: to a label file, even one cut short, or to a new one."""
    if not path.is_file():
        return not path.exists()
    with blaming(path), path.open("rb") as file:
        return OPENING.startswith(file.read(len(OPENING))) or bool(read_header(path))
