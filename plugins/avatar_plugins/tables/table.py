"""A sheet of text made into a dataset, by what its file declares or by what its columns hold."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError, Dataset, Field, Geometry, listing
from avatar.plugin.text import MAX_LEVELS, MISSING, TextColumns, read_csv

_CLASS_NAMES = ("class", "label", "saliency", "target")


@dataclass(frozen=True)
class Column:
    """What a file declares. With no `categories`, `numeric` or `convert`, the cells decide."""

    name: str
    categories: tuple[str, ...] = ()
    numeric: bool = False
    convert: Callable[[str], float] | None = None
    ignored: bool = False
    is_class: bool = False


class _Measurement(Field):
    """A column that is learned from, whatever its name suggests."""

    @property
    def is_feature(self) -> bool:
        return not self.ignored


class Table(Dataset):
    """Held in memory, with a float64 per cell."""

    temporal = False

    def __init__(self, sheet: TextColumns, columns: list[Column], format: str) -> None:
        super().__init__(sheet.path, [])
        self.format, self._geometry = format, Geometry(len(sheet))
        self._values: dict[str, np.ndarray] = {}
        if twice := [n for n, count in Counter(c.name for c in columns).items() if n and count > 1]:
            raise AvatarError(f"{self.path}: several columns are called {listing(twice)}")
        names = {re.sub(r"[\W_]|id$", "", column.name.lower()) for column in columns}
        for index, column in enumerate(columns):
            # x, y and z are coordinates only in a table that lists the nodes of a mesh.
            is_measured = column.name.lower() in ("x", "y", "z") and not names & {"step", "node"}
            field = (_Measurement if is_measured else Field)(
                column.name, categories=column.categories, ignored=column.ignored
            )
            field, values = self._column(sheet, index, column, field)
            if not column.name:
                if np.isnan(values).all():
                    continue
                # pandas and R write row numbers in a first column without a name.
                is_index = index == 0 and any(other.name for other in columns)
                field = replace(field, name=f"column{index + 1}", ignored=field.ignored or is_index)
            values.flags.writeable = False
            self.fields[field.name], self._values[field.name] = field, values
        if not self.fields:
            raise AvatarError(f"{self.path} holds no table")
        declared = (c.name or f"column{n}" for n, c in enumerate(columns, 1) if c.is_class)
        self.class_field = next(declared, None) or self._likely_class()

    def geometry(self, step: int = 0) -> Geometry:
        return self._geometry

    def read(self, step: int, field: str) -> np.ndarray:
        return self._values[field]

    def _column(
        self, sheet: TextColumns, index: int, column: Column, field: Field
    ) -> tuple[Field, np.ndarray]:
        if column.categories:
            codes = {category: float(code) for code, category in enumerate(column.categories)}
            return field, _converted(sheet, index, codes.__getitem__, listing(column.categories))
        if column.convert:
            return field, _converted(sheet, index, column.convert, "of the declared form")
        if column.numeric or sheet.holds_numbers(index, strictly=not field.is_feature):
            return field, sheet.numbers(index)
        categories, values = _categories(*sheet.words(index))
        filled = np.count_nonzero(~np.isnan(values))
        is_free_text = len(categories) > MAX_LEVELS or len(categories) > max(10, 0.9 * filled)
        if is_free_text and field.is_feature:
            self.notes.append(
                f"{column.name or f'column {index + 1}'} holds {len(categories):,} different "
                f"texts, such as {categories[0][:40]!r}, so it is not learned from"
            )
        return replace(field, categories=categories, ignored=field.ignored or is_free_text), values

    def _likely_class(self) -> str | None:
        names = {name.lower(): name for name in self.fields}
        if named := next((names[name] for name in _CLASS_NAMES if name in names), None):
            return named
        last = self.fields[next(reversed(self.fields))]
        found = np.unique(self._values[last.name])
        found = found[~np.isnan(found)]
        is_class = 0 < len(found) <= MAX_LEVELS and (found == np.rint(found)).all()
        return last.name if is_class and last.is_feature else None


def read_plain(path: Path) -> Table:
    """A CSV or TSV file, which declares nothing."""
    sheet = read_csv(path)
    table = Table(sheet, [Column(" ".join(name.split())) for name in sheet.names], "CSV")
    if not any(sheet.names):
        table.notes.append("it has no header, so its columns are called column1, column2 and so on")
    return table


def _converted(
    sheet: TextColumns, index: int, convert: Callable[[str], float], expected: str
) -> np.ndarray:
    words, codes = sheet.words(index)
    values = np.full(len(words), np.nan)
    for code, word in enumerate(words):
        try:
            values[code] = convert(word)
        except (KeyError, ValueError):
            if word not in MISSING:
                problem = f"{sheet.names[index]} is {word[:60]!r}, but must be {expected}"
                raise sheet.error(int(np.argmax(codes == code)), problem) from None
    return values[codes]


def _categories(words: list[str], codes: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """Sorted, with Yes and YES as one under the commoner spelling; but CO and Co stay apart."""
    keys = [word.casefold() if len(word) > 2 or word.lower() == "no" else word for word in words]
    spellings: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable").tolist():
        if words[code] not in MISSING:
            spellings.setdefault(keys[code], words[code])
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    values = np.array([numbers.get(key, np.nan) for key in keys], float)
    return tuple(spellings[key] for key in numbers), values[codes]
