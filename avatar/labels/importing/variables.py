"""Labels that a variable of the data holds, such as a table's class column."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from avatar.data import Dataset, Field
from avatar.errors import AvatarError, advice, listing
from avatar.labels.levels import DONT_KNOW, MAX_LEVELS, Levels, mapped
from avatar.labels.strokes import Mark, Stroke

_MOST_VALUES = 10 * MAX_LEVELS  # enough to find those that are no levels, and to show some


def from_variable(
    dataset: Dataset,
    name: str,
    levels: Levels,
    steps: Iterable[int],
    mapping: Mapping[str, str] | None = None,
) -> tuple[Stroke, list[int]]:
    """Paint every site with a field's value. Steps that hold only "don't know" are left out."""
    field = dataset.field(name)
    marks = []
    for step in steps:
        geometry = dataset.geometry(step)
        values = _values(dataset, step, field)
        words, codes = _words(values, field)
        table = _parse(words, levels, mapping, f"{dataset.path}: at step {step + 1}, {field.name}")
        if (table == DONT_KNOW).all():
            continue
        painted = table[codes]
        if field.name in dataset.element_fields:
            painted = np.nan_to_num(geometry.to_sites(painted, "max"), nan=DONT_KNOW)
        marks += Mark.per_level(step, painted, geometry.ids_of(np.arange(geometry.size)))
    stroke = Stroke(tuple(marks), "variable", field.name)
    return stroke, stroke.steps


def levels_of_field(
    dataset: Dataset, name: str, mapping: Mapping[str, str] | None = None
) -> Levels:
    """The usual levels if a class column speaks of those; otherwise its classes, unordered."""
    field = dataset.field(name)
    usual = Levels()
    name_another = advice(python="pass class_field=", command="give --class")
    if not (names := list(field.categories)):
        found: set[str] = set()
        for step in range(dataset.step_count):
            found.update(_words(_values(dataset, step, field), field)[0])
        names = sorted(found, key=float)
        if not all(float(value).is_integer() for value in names):
            raise AvatarError(
                f"{dataset.path}: {field.name} holds measurements ({listing(names, 4)}), "
                f"not classes; {name_another} to name the class column"
            )
    names = list(dict.fromkeys(mapped(name, mapping) for name in names))
    with suppress(AvatarError):
        meant = {usual.parse(name) for name in names} - {DONT_KNOW}
        in_words = any(name.lower().endswith("interesting") for name in names)
        if field.name.lower() == "saliency" or in_words or len(meant) == len(usual) == len(names):
            return usual
    if not 2 <= len(names) <= MAX_LEVELS:
        raise AvatarError(
            f"{dataset.path}: a class column needs 2 to {MAX_LEVELS} classes, but {field.name} "
            f"has {listing(names, 4)}; {name_another} to name another"
        )
    return Levels(tuple(names), ordered=False)


def _values(dataset: Dataset, step: int, field: Field) -> np.ndarray:
    """As stored: the mean of the elements at a node would be no level."""
    read = dataset.read_elements if field.name in dataset.element_fields else dataset.read
    return read(step, field.name)


def _words(values: np.ndarray, field: Field) -> tuple[list[str], np.ndarray]:
    """The distinct values as text, and each value's index into them; past them for NaN."""
    distinct = np.unique(values)
    distinct = distinct[~np.isnan(distinct)]
    if field.categories:
        words = [field.categories[int(code)] for code in distinct]
    else:
        distinct = distinct[:_MOST_VALUES]
        words = [str(value + 0).removesuffix(".0") for value in distinct]
    return words, np.searchsorted(distinct, values)


def _parse(
    words: list[str], levels: Levels, mapping: Mapping[str, str] | None, source: str
) -> np.ndarray:
    """The level of each word, and then that of NaN."""
    table = np.full(len(words) + 1, DONT_KNOW, np.int8)
    wrong = []
    for code, word in enumerate(words):
        try:
            table[code] = levels.parse(word, mapping)
        except AvatarError:
            wrong.append(word)
    if wrong:
        remedy = advice(
            python="pass mapping={VALUE: LEVEL} or classes=, or label by a condition with where=",
            command="give --map VALUE=LEVEL or --classes, or label by a condition with --where",
        )
        raise AvatarError(
            f"{source} holds values that are not {levels.noun}: {listing(wrong)}. "
            f"The {levels.noun} are {listing(levels.names)}; {remedy}"
        )
    return table
