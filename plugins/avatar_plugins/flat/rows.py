"""A comma-separated row per site: its step and id, its fields, and last its level."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avatar.plugin import Annotation, AvatarError, Field, Geometry, Levels
from avatar.plugin.kernels import in_order
from avatar.plugin.text import levels_of_field
from avatar_plugins.flat.spelling import Spelling, spell_apart

#: Rows are turned into text in blocks of about this many cells, one block on each thread.
_BLOCK_CELLS = 2**19
_FEWEST_ROWS = 256


@dataclass(frozen=True)
class Column:
    """As it is spelt in the file. A column without `values` holds numbers."""

    name: str
    values: list[str]
    ignored: bool


class SiteRows:
    """The sites that have a level. `columns` ends with the class."""

    def __init__(self, annotation: Annotation, spell: Spelling, with_fields: bool = True) -> None:
        self._annotation = annotation
        self._fields = _fields(annotation) if with_fields else []
        self._places = _place_columns(annotation.dataset.geometry(), self._fields)
        # The class is spelt first, so that it keeps its name if a field has the same.
        fields = [_class_field(annotation.level_names), *map(Field, self._places), *self._fields]
        names = spell_apart((field.name for field in fields), spell)
        target, *others = (
            Column(name, spell_apart(field.categories, spell), not field.is_feature)
            for name, field in zip(names, fields, strict=True)
        )
        self.columns = [*others, target]

    def write(self, file: BinaryIO) -> None:
        # The newline comes with the class, so that the joined rows lie in memory as the file does.
        *others, target = self.columns
        words = [_strings(column.values) for column in others]
        words.append(_strings([f"{name}\n" for name in target.values]))

        def text(block: list[np.ndarray]) -> pa.Buffer:
            cells = map(_cells, block, words, strict=True)
            rows = pc.binary_join_element_wise(
                *cells, _strings([","])[0], null_handling="replace", null_replacement="?"
            )
            _, offsets, characters = rows.buffers()
            return characters[: int(np.frombuffer(offsets, np.int32)[len(rows)])]

        file.writelines(in_order(text, self._blocks()))

    def _blocks(self) -> Iterator[list[np.ndarray]]:
        dataset = self._annotation.dataset
        size = max(_FEWEST_ROWS, _BLOCK_CELLS // len(self.columns))
        for step in self._annotation.steps:
            levels = self._annotation.levels_at(step)
            geometry = dataset.geometry(step)
            columns = [*(dataset.read(step, field.name) for field in self._fields), levels]
            for start in range(0, len(levels), size):
                sites = start + np.flatnonzero(levels[start : start + size] >= 0)
                if len(sites):
                    places = [
                        np.full(len(sites), step + 1) if name == "step" else geometry.ids_of(sites)
                        for name in self._places
                    ]
                    yield places + [values[sites] for values in columns]


def _place_columns(geometry: Geometry, fields: list[Field]) -> list[str]:
    """The names of the columns that say which site a row is."""
    if geometry.kind == "table":
        return [] if any(field.name == "row_id" for field in fields) else ["row_id"]
    return ["step", "node" if geometry.kind == "mesh" else f"{geometry.site_name}_id"]


def _class_field(levels: Levels) -> Field:
    if levels.ordered:
        return Field("saliency", categories=tuple(name.replace(" ", "_") for name in levels.names))
    return Field("class", categories=levels.names)


def _fields(annotation: Annotation) -> list[Field]:
    """All but earlier answers, which the new class replaces and would give away."""
    dataset = annotation.dataset
    answers = {name for name in dataset.fields if name.lower().startswith("saliency")}
    with suppress(AvatarError):
        if column := dataset.class_field:
            classes = levels_of_field(dataset, column).names
            if set(classes) <= set(annotation.level_names.names):
                answers.add(column)
    return [field for name, field in dataset.fields.items() if name not in answers]


def _cells(values: np.ndarray, words: pa.Array) -> pa.Array:
    """Numbers in the fewest digits that read back the same, or words; null where missing."""
    present = np.isfinite(values)
    if len(words):
        values = np.where(present, values, 0).astype(np.int32)
    elif values.dtype in (bool, np.float16):
        values = values.astype(np.float32)
    buffers = [pa.py_buffer(np.packbits(present, bitorder="little")), pa.py_buffer(values)]
    array = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
    return words.take(array) if len(words) else array.cast(pa.string())


def _strings(words: list[str]) -> pa.Array:
    """`pa.array` would import pandas."""
    encoded = [word.encode() for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(words), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )
