"""Labels that were made elsewhere: in a file, in a variable of the data, or by a condition."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from avatar.data import Dataset, Field, describe_steps
from avatar.errors import AvatarError, blaming, listing
from avatar.features import Evaluator, Frame, Term, parse
from avatar.labels.labels import Labels, read_header
from avatar.labels.levels import DONT_KNOW, MAX_LEVELS, Levels
from avatar.labels.strokes import CONDITION, Mark, Stroke

_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"GIF8")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
_TESTS = frozenset({">", ">=", "<", "<=", "==", "!=", "and", "or", "not", "missing"})


def from_file(
    dataset: Dataset,
    paths: Sequence[Path],
    levels: Levels,
    mapping: Mapping[str, str] | None = None,
    steps: Sequence[int] | None = None,
) -> tuple[Stroke, list[int]]:
    """The stroke, and the steps that count as reviewed, in a CSV, a label file or masks.

    Several masks are several people's opinions. Of several other files, the later wins.
    """
    masks = [_is_mask(path) for path in paths]
    if all(masks):
        from avatar.labels.from_masks import from_masks

        return from_masks(dataset, list(paths), levels, mapping, steps), []
    if any(masks):
        raise AvatarError(f"{listing(paths)}: import masks and other files one after the other")
    marks: list[Mark] = []
    reviewed: set[int] = set()
    variable = None
    for path in paths:
        if read_header(path):
            other = Labels(dataset, path)
            kept = [step for step in other.steps if steps is None or step in steps]
            marks += _copied(other, kept, levels, mapping)
            reviewed |= other.reviewed.intersection(kept)
            variable = next((s.variable for s in other.strokes if s.variable), variable)
        else:
            from avatar.labels.from_csv import from_csv

            marks += from_csv(dataset, path, levels, mapping, steps)
    if not marks and not reviewed:
        where = "" if steps is None else f" on the steps {describe_steps(steps)}"
        raise AvatarError(f"{listing(paths)}: no labels{where}")
    return Stroke(tuple(marks), "import", variable), sorted(reviewed)


def from_variable(
    dataset: Dataset,
    name: str,
    levels: Levels,
    steps: Iterable[int],
    mapping: Mapping[str, str] | None = None,
) -> Stroke:
    """Paint every site with a field's value. Steps that hold only "don't know" are left out."""
    field, marks = dataset.field(name), []
    for step in steps:
        words, codes = _words(dataset, step, field)
        parsed, wrong = np.full(len(words) + 1, DONT_KNOW, np.int8), []
        for code, word in enumerate(words):
            try:
                parsed[code] = levels.parse(word, mapping)
            except AvatarError:
                wrong.append(word)
        if wrong:
            raise AvatarError(
                f"{dataset.path}: at step {step + 1}, {field.name} holds values that are not "
                f"levels: {listing(wrong)}. The levels are {listing(levels.names)}; use "
                "--map VALUE=LEVEL, or label by a condition with --where"
            )
        if (parsed != DONT_KNOW).any():
            ids = dataset.geometry(step).ids_of(np.arange(len(codes)))
            marks += Mark.per_level(step, parsed[codes], ids)
    return Stroke(tuple(marks), "variable", field.name)


def levels_of_field(dataset: Dataset, name: str) -> Levels:
    """The usual levels if a class column speaks of those; otherwise its classes, unordered."""
    field, usual = dataset.field(name), Levels()
    is_saliency = field.name.lower() == "saliency"
    if not (names := list(field.categories)):
        found = {w for step in range(dataset.step_count) for w in _words(dataset, step, field)[0]}
        names = sorted(found, key=float)
        if not all(float(value).is_integer() for value in names):
            raise AvatarError(
                f"{dataset.path}: {field.name} holds measurements ({listing(names, 4)}), "
                "not classes; name the class column with --class"
            )
    with suppress(AvatarError):
        meant = {usual.parse(name) for name in names} - {DONT_KNOW}
        in_words = any(name.lower().endswith("interesting") for name in names)
        if is_saliency or in_words or len(meant) == len(usual) == len(names):
            return usual
    if not 2 <= len(names) <= MAX_LEVELS:
        raise AvatarError(
            f"{dataset.path}: a class column needs 2 to {MAX_LEVELS} classes, but {field.name} "
            f"has {listing(names, 4)}; name another with --class"
        )
    return Levels(tuple(names), ordered=False)


def from_condition(
    dataset: Dataset, condition: str, level: int, steps: Sequence[int]
) -> tuple[Stroke, list[int]]:
    """Paint where a condition holds. All of `steps` count as reviewed, with a match or without."""
    term = parse(condition)
    _check_condition(dataset, term)

    def matches(frame: Frame) -> np.ndarray:
        window, holds = frame.window, frame[term] > 0
        local = window.crop(np.arange(len(holds)))
        return window.sites(local[holds[local]])

    found: dict[int, list[np.ndarray]] = {}
    for step, _, sites in Evaluator(dataset, [term], dtype=None).map(matches, steps):
        found.setdefault(step, []).append(Mark.of([], 0, dataset.geometry(step).ids_of(sites)).runs)
    marks = (Mark((step,), level, np.concatenate(runs)) for step, runs in found.items())
    return Stroke(tuple(marks), CONDITION), list(steps)


def _check_condition(dataset: Dataset, term: Term) -> None:
    for part in term.walk():
        if not part.args and dataset.find(part.name) is None:
            raise AvatarError(
                f"{dataset.path} has no field {part.name!r}; it has {listing(dataset.fields, 30)}"
            )
    if not term.args or term.name not in _TESTS:
        raise AvatarError(f"{term} is not a condition; compare it with something, as in {term} > 0")


def _is_mask(path: Path) -> bool:
    if path.is_dir():
        return True
    with blaming(path), path.open("rb") as file:
        return file.read(4).startswith(_IMAGE_STARTS) or path.suffix.lower() in _IMAGE_SUFFIXES


def _copied(
    other: Labels, steps: list[int], levels: Levels, mapping: Mapping[str, str] | None
) -> list[Mark]:
    """What shows in another label file, with its levels matched by name."""
    marks = []
    for step in steps:
        painted = other.painted(step)
        sites = np.flatnonzero(painted >= DONT_KNOW)
        ids = other.dataset.geometry(step).ids_of(sites)
        for mark in Mark.per_level(step, painted[sites], ids):
            try:
                level = levels.parse(other.levels[mark.level], mapping)
            except AvatarError as error:
                raise AvatarError(f"{other.path}: {error}") from None
            marks.append(Mark(mark.steps, level, mark.runs))
    return marks


def _words(dataset: Dataset, step: int, field: Field) -> tuple[list[str], np.ndarray]:
    """A field's distinct values as text, and each site's index into them; past them for NaN."""
    values = dataset.read(step, field.name)
    distinct = np.unique(values)
    distinct = distinct[~np.isnan(distinct)]
    shown = distinct if field.categories else distinct[: 10 * MAX_LEVELS]  # the rest are no levels
    if field.categories:
        words = [field.categories[int(code)] for code in shown]
    else:
        words = [str(value + 0).removesuffix(".0") for value in shown]
    return words, np.searchsorted(shown, values)
