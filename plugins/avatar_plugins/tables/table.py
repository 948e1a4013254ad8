"""Columns of text made into a dataset, by what its file declares or by what its columns hold."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError, Dataset, Field, Geometry, listing
from avatar.plugin.meshes import Former
from avatar.plugin.text import MAX_LEVELS, MISSING, TextColumns, folded, read_csv

_CLASS_NAMES = ("class", "label", "saliency", "target")
_REMARKS = re.compile(r"(?i)remarks?|comments?|notes?")
#: A column is free text if it has more distinct texts than this, and nearly all differ.
_FEW_TEXTS = 10
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Column:
    """What a file declares. With no `categories`, `numeric` or `convert`, the cells decide."""

    name: str
    categories: tuple[str, ...] = ()
    numeric: bool = False
    convert: Callable[[str], float] | None = None
    ignored: bool = False
    is_class: bool = False


class Table(Dataset):
    """Held in memory, with a float64 per cell."""

    temporal = False
    _folded = staticmethod(folded)

    def __init__(self, text: TextColumns, columns: list[Column], format: str) -> None:
        super().__init__(text.path, [])
        self.format = format
        self._geometry = Geometry(len(text))
        self._values: dict[str, np.ndarray] = {}
        names = [column.name for column in columns]
        if twice := [name for name, count in Counter(names).items() if name and count > 1]:
            raise AvatarError(f"{self.path}: several columns are called {listing(twice)}")
        unlearned = _coordinates(names)
        if not names[0] and any(names):
            unlearned.add("column1")  # pandas and R write row numbers there
        for index, column in enumerate(columns):
            name = column.name or f"column{index + 1}"
            ignored = column.ignored or name in unlearned
            field = Field(name, categories=column.categories, ignored=ignored)
            field, values = self._read_column(text, index, column, field)
            if column.name or not np.isnan(values).all():
                values.flags.writeable = False
                self.fields[name] = field
                self._values[name] = values
                self.class_field = self.class_field or (name if column.is_class else None)
        if not self.fields:
            raise AvatarError(f"{self.path} holds no table")
        self.class_field = self.class_field or self._likely_class()

    def geometry(self, step: int = 0) -> Geometry:
        return self._geometry

    def read(self, step: int, field: str) -> np.ndarray:
        return self._values[field]

    def former(self) -> Former | None:
        if self.format != "CSV":
            return None
        # A first row without numbers was always taken for the header.
        is_bare = all(f.categories and f.name.startswith("column") for f in self.fields.values())
        is_header = (lambda row: len(row) >= len(self.fields)) if is_bare else None
        try:
            text = read_csv(self.path, is_header, tidy=str)
            old = _FormerTable(text, _plain_columns(text), self.format)
        except AvatarError:  # version 0.1 could not read it
            return None
        gained = self.geometry().size - old.geometry().size
        return Former(old, lambda step, rows: [(step, rows + gained)]) if gained >= 0 else None

    def _read_column(
        self, text: TextColumns, index: int, column: Column, field: Field
    ) -> tuple[Field, np.ndarray]:
        if column.categories:
            codes = {category: float(code) for code, category in enumerate(column.categories)}
            return field, _converted(text, index, codes.__getitem__, listing(column.categories))
        if column.convert:
            return field, _converted(text, index, column.convert, "of the declared form")
        if column.numeric or text.holds_numbers(index, strictly=not field.is_feature):
            return field, text.numbers(index)
        categories, values = _categories(*text.words(index), self._folded)
        filled = np.count_nonzero(~np.isnan(values))
        is_free_text = len(categories) > MAX_LEVELS or len(categories) > max(
            _FEW_TEXTS, _NEARLY_ALL * filled
        )
        if is_free_text and field.is_feature:
            self.notes.append(
                f"{field.name} holds {len(categories):,} different "
                f"texts, such as {categories[0][:40]!r}, so it is not learned from"
            )
        return replace(field, categories=categories, ignored=field.ignored or is_free_text), values

    def _likely_class(self) -> str | None:
        names = {name.lower(): name for name in self.fields}
        if named := next((names[name] for name in _CLASS_NAMES if name in names), None):
            return named
        others = [name for name in self.fields if not _REMARKS.fullmatch(name)]
        last = self.fields[(others or list(self.fields))[-1]]
        found = np.unique(self._values[last.name])
        found = found[~np.isnan(found)]
        is_class = 0 < len(found) <= MAX_LEVELS and (found == np.rint(found)).all()
        return last.name if is_class and last.is_feature else None


class _FormerTable(Table):
    """As version 0.1 read it, which told more spellings apart, and so numbered them otherwise."""

    @staticmethod
    def _folded(word: str) -> str:
        return word.casefold() if len(word) > 2 or word.lower() == "no" else word


def read_plain(path: Path) -> Table:
    """A CSV or TSV file, which declares nothing."""
    text = read_csv(path)
    table = Table(text, _plain_columns(text), "CSV")
    if not any(text.names):
        table.notes.append("it has no header, so its columns are called column1, column2 and so on")
    return table


def _plain_columns(text: TextColumns) -> list[Column]:
    return [Column(" ".join(name.split())) for name in text.names]


def _coordinates(names: list[str]) -> set[str]:
    """x, y and z say where only in a table that lists the nodes of a mesh."""
    plain = {re.sub(r"[\W_]|id$", "", name.lower()) for name in names}
    lists_nodes = plain & {"step", "node"} and plain >= {"x", "y"}
    return {name for name in names if lists_nodes and name.lower() in ("x", "y", "z")}


def _converted(
    text: TextColumns, index: int, convert: Callable[[str], float], expected: str
) -> np.ndarray:
    words, codes = text.words(index)
    values = np.full(len(words), np.nan)
    for code, word in enumerate(words):
        try:
            values[code] = convert(word)
        except KeyError, ValueError:
            if word not in MISSING:
                problem = f"{text.names[index]} is {word[:60]!r}, but must be {expected}"
                raise text.error(int(np.argmax(codes == code)), problem) from None
    return values[codes]


def _categories(
    words: list[str], codes: np.ndarray, fold: Callable[[str], str]
) -> tuple[tuple[str, ...], np.ndarray]:
    """Sorted, with Yes and YES as one under the commoner or shorter spelling."""
    keys = [fold(word) for word in words]
    spellings: dict[str, str] = {}
    lengths = np.array([len(word.encode()) for word in words])
    for code in np.lexsort([lengths, -np.bincount(codes)]).tolist():
        if words[code] not in MISSING:
            spellings.setdefault(keys[code], words[code])
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    values = np.array([numbers.get(key, np.nan) for key in keys], float)
    return tuple(spellings[key] for key in numbers), values[codes]
