"""A comma-separated row per site: its step and id, its fields, and last its level."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avatar.plugin import Annotation, AvatarError, Field
from avatar.plugin.kernels import in_order
from avatar.plugin.text import levels_of_field
from avatar_plugins.flat.spelling import Spelling, spell_apart

_BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class Column:
    """As it is spelt in the file. A column without `values` holds numbers."""

    name: str
    values: list[str]
    ignored: bool


class Rows:
    """The sites that have a level. `columns` ends with the class."""

    def __init__(self, annotation: Annotation, spell: Spelling, with_fields: bool = True) -> None:
        self._annotation, levels = annotation, annotation.level_names
        self._fields = _fields(annotation) if with_fields else []
        geometry = annotation.dataset.geometry()
        self._places = ["step", "node" if geometry.kind == "mesh" else f"{geometry.site_name}_id"]
        if geometry.kind == "table":
            self._places = [] if any(f.name == "row_id" for f in self._fields) else ["row_id"]
        if levels.ordered:
            target = Field("saliency", categories=tuple(n.replace(" ", "_") for n in levels.names))
        else:
            target = Field("class", categories=levels.names)
        # The class is spelt first, so that it keeps its name if a field has the same.
        fields = [target, *(Field(name) for name in self._places), *self._fields]
        first, *rest = (
            Column(name, spell_apart(field.categories, spell), not field.is_feature)
            for name, field in zip(
                spell_apart((f.name for f in fields), spell), fields, strict=True
            )
        )
        self.columns = [*rest, first]

    def write(self, file: BinaryIO) -> None:
        # The newline comes with the class, so that the joined rows lie in memory as the file does.
        values = [column.values for column in self.columns[:-1]]
        words = [_strings(v) for v in (*values, [f"{v}\n" for v in self.columns[-1].values])]

        def text(block: list[np.ndarray]) -> pa.Buffer:
            cells = map(_cells, block, words)
            rows = pc.binary_join_element_wise(
                *cells, _strings([","])[0], null_handling="replace", null_replacement="?"
            )
            _, offsets, characters = rows.buffers()
            return characters[: int(np.frombuffer(offsets, np.int32)[len(rows)])]

        file.writelines(in_order(text, self._blocks()))

    def _blocks(self) -> Iterator[list[np.ndarray]]:
        dataset, size = self._annotation.dataset, max(256, _BLOCK_CELLS // len(self.columns))
        for step in self._annotation.steps:
            levels, geometry = self._annotation.levels_at(step), dataset.geometry(step)
            fields = [dataset.read(step, field.name) for field in self._fields]
            for start in range(0, len(levels), size):
                if len(sites := start + np.flatnonzero(levels[start : start + size] >= 0)):
                    places = [np.full(len(sites), step + 1), geometry.ids_of(sites)]
                    yield places[2 - len(self._places) :] + [v[sites] for v in (*fields, levels)]


def _fields(annotation: Annotation) -> list[Field]:
    """All but earlier answers, which the new class replaces and would give away."""
    dataset = annotation.dataset
    answers = {name for name in dataset.fields if name.lower().startswith("saliency")}
    with suppress(AvatarError):
        own = dataset.class_field
        if own and set(levels_of_field(dataset, own).names) <= set(annotation.level_names.names):
            answers.add(own)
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
