"""A results folder: where each dataset's outputs go, and how they are replaced as one."""

import itertools
import logging
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from avatar.data import Dataset
from avatar.data.fingerprint import Fingerprint
from avatar.errors import blaming, listing
from avatar.files import Outputs, locked, stamps, stays_inside, write_text
from avatar.findings.digests import digest
from avatar.findings.store import Store, read_sealed, sealed
from avatar.findings.writing import WriterNames, choose_writers, run_writers
from avatar.registry import Annotation

log = logging.getLogger("avatar")
HIDDEN = ".avatar"
_PLAIN_NAME = re.compile(r"\w[\w .+=,-]{0,60}\w|\w")
#: Seconds that a reader waits for another process to finish renaming its outputs.
_COMMIT_WAIT = 10


class Owner(TypedDict):
    """The data that a place belongs to."""

    #: Its path, as an absolute one and from the store. Empty for data in memory.
    source: str
    relative_source: str
    #: What stays the same when it is moved.
    signature: str


class Ledger(TypedDict):
    """The outputs of one kind that stand in a place."""

    #: A digest of all that their content depends on.
    key: str
    writers: list[str]
    #: Each file's size and time, by its path from the place.
    files: dict[str, list[int]]


class Place:
    """Where one dataset's outputs go: a folder, and a store within it."""

    def __init__(self, top: Path, folder: Path, store_name: str) -> None:
        self.top = top
        self.folder = folder
        self.store = Store(folder / HIDDEN / store_name)
        self.owner_path = self.store.folder / "owner.json"
        self._pending_path = self.store.folder / "pending.json"
        self._lock_path = self.store.folder / "lock"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other jobs out, and leave nothing behind but a whole result."""
        with locked(self._lock_path), blaming(self.folder, "cannot write there"):
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    def settle(self) -> None:
        """Before reading: finish a commit that is under way, or that a killed job left."""
        if self._pending_path.exists():
            with locked(self._lock_path, _COMMIT_WAIT), blaming(self.folder, "cannot write there"):
                self._finish_commit()

    def outputs(self, inputs: Iterable[Path]) -> Outputs:
        """Stage files here, and pass them to `commit`."""
        return Outputs(self.folder, inputs, self.store.folder)

    def ledger(self, kind: str) -> Ledger:
        return read_sealed(self._ledger_path(kind)) or Ledger(key="", writers=[], files={})

    def files(self, kind: str) -> list[Path]:
        """The outputs that were written here last."""
        names = filter(stays_inside, self.ledger(kind)["files"])
        return sorted(self.folder / name for name in names)

    def current_writers(self, kind: str, key: str) -> list[str]:
        """The writers whose outputs stand here untouched, if they were made with this `key`."""
        ledger = self.ledger(kind)
        untouched = all(
            _size_and_time(self.folder / name) == stamp for name, stamp in ledger["files"].items()
        )
        return ledger["writers"] if untouched and ledger["key"] == key else []

    def commit(
        self,
        outputs: Outputs,
        kind: str,
        key: str,
        writers: Iterable[str],
        hidden: Mapping[Path, str] | None = None,
    ) -> list[Path]:
        """Replace the earlier outputs of this kind, and the `hidden` texts, all together.

        The renames are written down first, so that whoever comes next can finish them.
        """
        written = sorted(outputs.staged)
        standing = self.current_writers(kind, key)
        files = dict(self.ledger(kind)["files"]) if standing else {}
        for path in written:
            files[self._name_of(path)] = _size_and_time(outputs.staged[path])
        stale = self._stale(outputs, kind, files)
        ledger = Ledger(key=key, writers=sorted({*standing, *writers}), files=files)
        for path, text in {**(hidden or {}), self._ledger_path(kind): sealed(ledger)}.items():
            outputs.stage(self._name_of(path)).write_text(text)
        moves = {self._name_of(final): partial.name for final, partial in outputs.staged.items()}
        write_text(self._pending_path, sealed({"moves": moves, "stale": stale}))
        self._finish_commit()
        self._warn_of_strays(written, files)
        return written

    def _stale(self, outputs: Outputs, kind: str, kept: Mapping[str, object]) -> list[str]:
        """Earlier outputs that the new ones do not replace, unless a user has edited them."""
        stale = []
        for name, stamp in self.ledger(kind)["files"].items():
            path = self.folder / name
            if name in kept or not path.is_file() or outputs.is_input(path):
                continue
            if _size_and_time(path) == stamp:
                stale.append(name)
            else:
                log.warning("%s is from an earlier result, but has changed, so it is kept", path)
        return stale

    def _tidy(self) -> None:
        self._finish_commit()
        self.store.sweep()

    def _finish_commit(self) -> None:
        if pending := read_sealed(self._pending_path):
            for name in filter(stays_inside, pending["stale"]):
                (self.folder / name).unlink(missing_ok=True)
            for name, partial in pending["moves"].items():
                waiting = self.store.folder / Path(partial).name
                if stays_inside(name) and waiting.exists():
                    waiting.replace(self.folder / name)
        self._pending_path.unlink(missing_ok=True)

    def _warn_of_strays(self, written: Sequence[Path], ours: Mapping[str, object]) -> None:
        """Of files that we have no record of, which readers would take for further pieces."""
        stems = tuple(f"{path.name}-s" for path in written)
        strays = [path.name for path in self.folder.iterdir() if path.name.startswith(stems)]
        if strays := sorted(set(strays) - set(ours)):
            log.warning(
                "%s: delete %s, which would open as part of the new copy",
                self.folder,
                listing(strays),
            )

    def _ledger_path(self, kind: str) -> Path:
        return self.store.folder / f"{kind}.outputs.json"

    def _name_of(self, path: Path) -> str:
        return path.absolute().relative_to(self.folder.absolute()).as_posix()


def find_place(top: Path, dataset: Dataset, subfolder: Path = Path()) -> tuple[Place, bool]:
    """The place that is this data's, and True; or else the first that is free, and False.

    Where the name is taken, the folders that the data lies in tell it apart, as in `run2/out`.
    """
    name = dataset.name
    if not _PLAIN_NAME.fullmatch(name):
        name = f"+{digest(name.casefold())}"
    named = [Place(top, top / folder, name) for folder in _subfolders(dataset, subfolder)]
    signature = _signature(dataset)
    for place in named:
        if _belongs_to(place, dataset, signature):
            return place, True
    numbered = (Place(top, top / str(number), name) for number in itertools.count(2))
    for place in itertools.chain(named, numbered):
        if _belongs_to(place, dataset, signature):
            return place, True
        if _is_free(place, dataset):
            return place, False
    raise AssertionError("the numbers never run out")


def claim_place(top: Path, dataset: Dataset, subfolder: Path = Path()) -> Place:
    """As `find_place`, and from now on no namesake gets it."""
    with locked(top / HIDDEN / ".lock"), blaming(top, "cannot write there"):
        place, _ = find_place(top, dataset, subfolder)
        source, relative = sources(dataset, place.store)
        owner = Owner(source=source, relative_source=relative, signature=_signature(dataset))
        if read_sealed(place.owner_path) != owner:
            write_text(place.owner_path, sealed(owner))
    return place


def sources(dataset: Dataset, store: Store) -> tuple[str, str]:
    """The data's path, as an absolute one and from the store; so either may move, or both."""
    if not dataset.files:
        return "", ""
    source = dataset.path.resolve()
    with suppress(ValueError):  # on another drive
        return str(source), os.path.relpath(source, store.folder.resolve())
    return str(source), str(source)


def export_into(
    folder: Path, annotation: Annotation, write: WriterNames, inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write painted labels, in place of the same data's earlier export and of no other's."""
    dataset = annotation.dataset
    writers = choose_writers(annotation, write)
    place = claim_place(folder, dataset)
    key = digest([checksum_of_levels(annotation), stamps(dataset.files)])
    with place.held():
        outputs = place.outputs([*dataset.files, *inputs])
        run_writers(writers, annotation, outputs)
        return place.commit(outputs, annotation.kind, key, [writer.name for writer in writers])


def checksum_of_levels(annotation: Annotation) -> str:
    sums = [(step, zlib.crc32(annotation.levels_at(step).tobytes())) for step in annotation.steps]
    return digest([annotation.level_names.names, sums])


def _subfolders(dataset: Dataset, preferred: Path) -> list[Path]:
    """Where the data's outputs may go, best first: `.`, `run2`, `study/run2`, `out.e` and so on."""
    parts = Path(os.path.normpath(dataset.path.absolute())).parts[1:] if dataset.files else ()
    found = [preferred] if preferred.parts else [Path()]
    for path in (parts[:-1], parts):
        found += [Path(*path[start:]) for start in reversed(range(len(path)))]
    found.append(Path())
    return [folder for folder in dict.fromkeys(found) if HIDDEN not in folder.parts]


def _belongs_to(place: Place, dataset: Dataset, signature: str) -> bool:
    owner: Owner | None = read_sealed(place.owner_path)
    if owner is None:
        return False
    if not (owner["source"] and dataset.files):
        return owner["signature"] == signature
    paths = {Path(owner["source"]), (place.store.folder / owner["relative_source"]).resolve()}
    if any(path.resolve() in paths for path in (dataset.path, *dataset.files)):
        return True
    has_moved = not any(path.exists() for path in paths)
    return has_moved and owner["signature"] == signature


def _is_free(place: Place, dataset: Dataset) -> bool:
    if read_sealed(place.owner_path):
        return False
    if place.folder == place.top:
        return True
    folders = [path for path in (place.folder, *place.folder.parents) if place.top in path.parents]
    is_blocked = any(path.exists() and not path.is_dir() for path in folders)
    return not is_blocked and not place.folder.resolve().is_relative_to(dataset.path.resolve())


def _signature(dataset: Dataset) -> str:
    if dataset.files:
        return digest([_size_and_time(path) for path in dataset.files])
    return Fingerprint(dataset).digest(dataset.step_count - 1)


def _size_and_time(path: Path) -> list[int]:
    """Empty if there is no such file. Unlike its full stamp, they survive a rename."""
    return next(iter(stamps([path]).values()), [])[:2]
