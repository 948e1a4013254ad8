"""Finding the data that a stored result was made from, and never other data in its place."""

import logging
from contextlib import suppress
from pathlib import Path

from avatar.data import Dataset
from avatar.errors import AvatarError
from avatar.files import stamps
from avatar.findings.digests import Digester
from avatar.findings.folder import Place
from avatar.findings.store import Record, Store, apply_again
from avatar.registry import open_dataset
from avatar.rules import Model
from avatar.rules.search import Searcher

log = logging.getLogger("avatar")
#: Any piece opens a split copy, so there is no need to try them all.
_COPIES_TRIED = 3


class DataChangedError(AvatarError):
    """The data that was searched is no longer to be had."""


def reopen(record: Record, store: Store, place: Place | None) -> Dataset:
    """The input or, failing that, its annotated copy."""
    for path in _sources(record, store):
        if dataset := _opened_if_same(path, record):
            return dataset
    problem = f"{record.source or record.name} has changed or gone since it was searched"
    for path in _stand_ins(record, place) if place else ():
        if dataset := _opened_if_same(path, record):
            log.warning("%s; using %s", problem, path)
            return dataset
    raise DataChangedError(f"{problem}; {apply_again()}")


def source_has_changed(record: Record, store: Store) -> bool:
    """Whether the input now holds something else than what was searched."""
    present = [path for path in _sources(record, store) if path.exists()]
    if not present or stamps(map(Path, record.stamps)) == record.stamps:
        return False
    return not any(_opened_if_same(path, record) for path in present)


def _sources(record: Record, store: Store) -> list[Path]:
    """Where the input is if it has moved along with the results, and where it was."""
    if not record.source:
        return []
    beside = (store.folder / record.relative_source).resolve()
    return list(dict.fromkeys([beside, Path(record.source)]))


def _stand_ins(record: Record, place: Place) -> list[Path]:
    """The input, if it was moved next to the results; and the annotated copy."""
    name = Path(record.source).name
    moved = [place.folder / name, place.folder.parent / name] if name else []
    outputs = place.files("saliency")
    copies = [path for path in outputs if path.name.startswith(f"{record.name}.saliency.")]
    return moved + copies[:_COPIES_TRIED]


def _opened_if_same(path: Path, record: Record) -> Dataset | None:
    """The data at `path`, if the avatar would find in it just what is stored."""
    with suppress(AvatarError):
        dataset = open_dataset(path)
        if dataset.stamps == record.stamps or holds_the_same(dataset, record):
            return dataset
        dataset.close()
    return None


def holds_the_same(dataset: Dataset, record: Record) -> bool:
    """Whether all that the levels depend on is in this data. It may have further steps."""
    searcher = Searcher(Model.from_json(record.avatar), dataset, record.rename)
    return Digester(searcher).read(record.digests) == record.digests
