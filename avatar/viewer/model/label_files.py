"""Finding the label file that the viewer paints into."""

import hashlib
import logging
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from avatar.data import Dataset
from avatar.errors import AvatarError, blaming, listing
from avatar.files import Outputs, home
from avatar.labels import Labels, Levels, Stroke, read_header
from avatar.labels.importing import from_file
from avatar.labels.opening import LabelSource

log = logging.getLogger("avatar")
# A missing file with such a name is a slip of the hand, not a label file to be made.
_IMPORTED = {".csv", ".tsv", ".txt", ".png", ".tif", ".tiff", ".jpg", ".jpeg"}


def paintable(
    dataset: Dataset, source: LabelSource, mapping: Mapping[str, str], levels: Levels | None = None
) -> Labels:
    """Labels that keep each stroke, with these levels unless they have named their own."""
    labels = _writable(dataset, source, mapping, levels)
    if levels is None:
        return labels
    known = labels.levels
    if known == Levels() or known.names == levels.names[: len(known)]:
        adopt_levels(labels, replace(levels, colours=known.colours))
    elif levels.names != known.names[: len(levels)]:
        log.warning(
            "%s keeps its %s, %s; change them in the viewer",
            labels.path,
            known.noun,
            listing(known.names),
        )
    return labels


def adopt_levels(labels: Labels, levels: Levels) -> None:
    """A label file that does not exist yet takes them with its first stroke."""
    if labels.path is None or labels.path.exists():
        if (levels, levels.colours) != (labels.levels, labels.levels.colours):
            labels.set_levels(levels)
    else:
        labels.levels = levels


def _writable(
    dataset: Dataset, source: LabelSource, mapping: Mapping[str, str], levels: Levels | None
) -> Labels:
    """A source that cannot take strokes is carried into a file that can."""
    if isinstance(source, Labels):
        source.require_data(dataset)
        return source
    if source is None:
        return Labels.own(dataset)
    path = Path(source).expanduser()
    if not path.exists() and path.suffix.lower() in _IMPORTED:
        raise AvatarError(f"{path}: no such file; the name of a new label file ends in .jsonl")
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return Labels(dataset, path)
    if not (path.is_file() and read_header(path)):
        return _imported(dataset, path, mapping, levels)
    labels = Labels(dataset, path)
    if os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK):
        return labels
    if not (copy := _carrier(dataset, path)).exists():
        with blaming(path), Outputs(copy.parent) as outputs:
            shutil.copyfile(path, outputs.stage(copy.name))
    return Labels(dataset, copy)


def _imported(
    dataset: Dataset, path: Path, mapping: Mapping[str, str], levels: Levels | None
) -> Labels:
    """The same content is imported once, so opening it again does not cover later strokes."""
    labels = Labels(dataset, _carrier(dataset, path), levels)
    stroke, reviewed = from_file(dataset, [path], labels.levels, mapping=mapping or None)
    stroke = replace(stroke, id=_digest(stroke))
    if all(known.id != stroke.id for known in labels.strokes):
        labels.add(stroke, reviewed)
    return labels


def _carrier(dataset: Dataset, source: Path) -> Path:
    """Apart from the user's own labels, which a look at other labels must not change."""
    pair = hashlib.sha256(bytes(dataset.path.resolve()) + b"\0" + bytes(source.resolve()))
    return home() / "labels" / "carried" / f"{source.stem[:80]}-{pair.hexdigest()[:8]}.labels.jsonl"


def _digest(stroke: Stroke) -> str:
    digest = hashlib.sha256()
    for mark in stroke.marks:
        digest.update(repr((mark.steps, mark.level)).encode() + mark.runs.tobytes())
    return digest.hexdigest()[:12]
