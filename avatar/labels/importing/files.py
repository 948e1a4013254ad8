"""Labels from files: CSVs, masks and other label files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from avatar.data import Dataset, describe_steps
from avatar.errors import AvatarError, blaming, listing
from avatar.labels.importing.masks import from_masks
from avatar.labels.labels import Labels
from avatar.labels.levels import DONT_KNOW, Levels
from avatar.labels.storage.outline import read_header
from avatar.labels.strokes import IMPORT, SELECTION, Mark, Stroke

_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"GIF8")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")


def from_file(
    dataset: Dataset,
    paths: Sequence[Path],
    levels: Levels,
    mapping: Mapping[str, str] | None = None,
    steps: Sequence[int] | None = None,
    level: int | None = None,
) -> tuple[Stroke, list[int]]:
    """Several masks are several people's opinions. Of several other files, the later wins.

    `level` is for all the rows of a CSV.
    """
    masks = [path for path in paths if _is_mask(path)]
    label_files = [path for path in paths if path not in masks and read_header(path)]
    if level is not None and (others := masks + label_files):
        raise AvatarError(f"{others[0]} has levels of its own; only a CSV takes one for all sites")
    if len(masks) == len(paths):
        stroke = from_masks(dataset, paths, levels, mapping, steps)
        return stroke, _covered_steps(dataset, stroke.marks)
    if masks:
        raise AvatarError(f"{listing(paths)}: import masks and other files one after the other")
    strokes = []
    for path in paths:
        if path in label_files:
            strokes.append(_flattened(Labels(dataset, path), levels, mapping, steps))
        else:
            from avatar.labels.importing.csv_labels import from_csv  # loads Arrow

            strokes.append(from_csv(dataset, path, levels, mapping, steps, level))
    if not any(stroke.steps for stroke in strokes):
        where = "" if steps is None else f" on the steps {describe_steps(steps)}"
        raise AvatarError(f"{listing(paths)}: no labels{where}")
    marks = tuple(mark for stroke in strokes for mark in stroke.marks)
    tool = SELECTION if any(stroke.tool == SELECTION for stroke in strokes) else IMPORT
    variable = next((stroke.variable for stroke in strokes if stroke.variable), None)
    reviewed = {step for stroke in strokes for step in stroke.reviewed}
    return Stroke(marks, tool, variable), sorted(reviewed)


def _is_mask(path: Path) -> bool:
    if path.is_dir():
        return True
    with blaming(path), path.open("rb") as file:
        return file.read(4).startswith(_IMAGE_STARTS) or path.suffix.lower() in _IMAGE_SUFFIXES


def _covered_steps(dataset: Dataset, marks: Iterable[Mark]) -> list[int]:
    """The steps on which marks that do not overlap leave no site unpainted."""
    counts: Counter[int] = Counter()
    for mark in marks:
        counts.update(dict.fromkeys(mark.steps, mark.count))
    return [step for step, count in counts.items() if count == dataset.geometry(step).size]


def _flattened(
    other: Labels, levels: Levels, mapping: Mapping[str, str] | None, steps: Sequence[int] | None
) -> Stroke:
    """What shows in another label file, with its levels matched by name."""
    kept = [step for step in other.log_warnings().steps if steps is None or step in steps]
    marks = []
    for step in kept:
        painted = other.painted(step)
        sites = np.flatnonzero(painted >= DONT_KNOW)
        ids = other.dataset.geometry(step).ids_of(sites)
        for mark in Mark.per_level(step, painted[sites], ids):
            try:
                level = levels.parse(other.levels[mark.level], mapping)
            except AvatarError as error:
                raise AvatarError(f"{other.path}: {error}") from None
            marks.append(Mark(mark.steps, level, mark.runs))
    variable = next((stroke.variable for stroke in other.strokes if stroke.variable), None)
    return Stroke(tuple(marks), IMPORT, variable, reviewed=tuple(other.reviewed.intersection(kept)))
