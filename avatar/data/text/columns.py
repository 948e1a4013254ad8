"""Columns of text from a file, turned into numbers or words, with errors that name the line."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from avatar.data.text.numerals import (
    MISSING,
    NO_NUMBER,
    NUMBER,
    decimal_mark,
    is_ledger_negative,
    is_number,
    to_number,
)
from avatar.errors import AvatarError

#: The cells of each row that is not blank, with its line number.
Records = Iterator[tuple[int, list[str]]]
_GLANCE = 200  # rows that show what a column is like
_GLANCE_CELLS = 20_000  # but fewer rows of a wide table
#: Up to so many distinct texts may be a scale of levels, or slips among numbers.
_FEW = 10


class TextColumns:
    """Rows are indices from 0, and columns are indices into `names`.

    `records` defines the content, and is slow. `plain` is the same rows as ordinary CSV, if the
    file has them so; Arrow then reads those, and `records` serves only to find lines for errors.
    """

    def __init__(
        self,
        path: Path,
        names: list[str],
        records: Callable[[], Records],
        plain: bytes | None = None,
        separator: str = ",",
    ) -> None:
        self.path = path
        self.names = names
        self._records = records
        self._separator = separator
        self._numbers: dict[int, np.ndarray | None] = {}
        table = None
        if plain is not None:
            with suppress(pa.ArrowInvalid):
                table = _parse(plain, len(names), separator)
        if table is None:
            table = _parse(self._tidied(), len(names), ",")
        self._columns = _without_blank_rows(table).columns

    def __len__(self) -> int:
        return len(self._columns[0])

    def line(self, row: int) -> int:
        return next(islice(self._records(), int(row), None))[0]

    def error(self, row: int, problem: str) -> AvatarError:
        return AvatarError(f"{self.path}, line {self.line(row)}: {problem}")

    def cell(self, row: int, column: int) -> str:
        return str(self._columns[column][int(row)].as_py()).strip()

    def words(self, column: int) -> tuple[list[str], np.ndarray]:
        """The distinct texts of a column in order of appearance, and each row's index into them."""
        coded = pc.dictionary_encode(self._columns[column]).combine_chunks()
        found: dict[str, int] = {}
        codes = [
            found.setdefault(text.strip(), len(found)) for text in coded.dictionary.to_pylist()
        ]
        return list(found), np.array(codes, np.int32)[_to_numpy(coded.indices, np.int32)]

    def holds_numbers(self, column: int, strictly: bool = False) -> bool:
        """Whether a column is meant as numbers: most of its cells are or, `strictly`, all."""
        if self._plain_numbers(column) is not None:
            return True
        words, codes = self.words(column)
        numeric = np.array([is_number(word) or is_ledger_negative(word) for word in words])
        text = ~numeric & [word not in NO_NUMBER for word in words]
        if not numeric.any():
            return MISSING.issuperset(words)
        if strictly or not text.any():
            return not text.any()
        rows = np.bincount(codes)
        # A few levels such as 2, 3, 4 and 5more, each of them common, are categories.
        if numeric.sum() <= _FEW and rows[text].min() > max(2, rows[numeric].mean() / _FEW):
            return False
        # Many different texts among numbers are codes, such as 4711 and A/17, and no slips.
        margin = 1 if text.sum() <= _FEW else _FEW
        return bool(rows[numeric].sum() > margin * rows[text].sum())

    def numbers(self, column: int) -> np.ndarray:
        """A float64 per row, NaN where it is missing."""
        if (values := self._plain_numbers(column)) is not None:
            return values
        words, codes = self.words(column)
        present = [word for word in words if word not in NO_NUMBER]
        mark = decimal_mark(present) or self._decimal_mark
        name = self.names[column] or f"column {column + 1}"
        for word in present:
            if not NUMBER[mark or "."].fullmatch(word):
                problem = "is not a number"
                if is_number(word):
                    problem = "has another decimal mark than the other numbers"
                elif is_ledger_negative(word):
                    problem += "; put the minus sign in front"
            elif mark is None and self._may_group(word):
                problem = "is ambiguous; write thousands ungrouped, or show one more decimal"
            else:
                continue
            row = int(np.argmax(codes == words.index(word)))
            raise self.error(row, f"{word[:60]!r} in {name} {problem}")
        parsed = [np.nan if word in NO_NUMBER else to_number(word, mark or ".") for word in words]
        return np.array(parsed)[codes]

    def integers(self, column: int) -> np.ndarray:
        """An int64 per row. None may be missing."""
        if (exact := _cast(self._columns[column], np.int64)) is not None:
            return exact
        values = self.numbers(column)
        if (wrong := ~(np.abs(values) < 2**53) | (values != np.rint(values))).any():
            row = int(wrong.argmax())
            text = self.cell(row, column)[:60]
            raise self.error(row, f"{text!r} in {self.names[column]} is not a whole number")
        return values.astype(np.int64)

    def _may_group(self, number: str) -> bool:
        """Between semicolons, even a point may group thousands."""
        has_mark = "," in number or ("." in number and self._separator == ";")
        return has_mark and decimal_mark([number]) is None

    def _plain_numbers(self, column: int) -> np.ndarray | None:
        """The quick way, for numbers as programs write them: with one mark and no grouping."""
        if column not in self._numbers:
            cells = self._columns[column]
            mark = self._decimal_mark
            point_may_group = mark == "," or (mark is None and self._separator == ";")
            if point_may_group and pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
            self._numbers[column] = _cast(cells, np.float64)
        return self._numbers[column]

    @cached_property
    def _decimal_mark(self) -> str | None:
        """That of the file, for columns such as 1,250 and 2,500 that fit either."""
        rows = min(_GLANCE, 2 + _GLANCE_CELLS // len(self._columns))
        cells = {cell for column in self._columns for cell in column[:rows].to_pylist()}
        return decimal_mark(cell.strip() for cell in cells if "," in cell or "." in cell)

    def _tidied(self) -> bytes:
        """The records as ordinary CSV. Rows may differ only in empty cells at their end."""
        text = io.StringIO()
        width = len(self.names)
        needed = max((n for n, name in enumerate(self.names, 1) if name), default=width)
        writer = csv.writer(text)
        for line, cells in self._records():
            if len(cells) < needed or "".join(cells[width:]).strip():
                raise AvatarError(
                    f"{self.path}, line {line}: expected {needed} values, but found {len(cells)}"
                )
            writer.writerow(cells[:width] + [""] * (width - len(cells)))
        if not text.tell():
            raise AvatarError(f"{self.path} has no rows of data")
        return text.getvalue().encode()


def _parse(data: bytes, width: int, separator: str) -> pa.Table:
    names = [str(n) for n in range(width)]
    # Arrow's threads may release their input late, which aborts a closing Python if it owns that.
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    table = pyarrow.csv.read_csv(
        pa.BufferReader(copy),
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**20, width * 2**10)),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    if not len(_without_blank_rows(table[:_GLANCE])):
        raise pa.ArrowInvalid("no rows")
    return table


def _without_blank_rows(table: pa.Table) -> pa.Table:
    filled = None
    for column in table.columns:
        here = pc.binary_length(pc.utf8_trim_whitespace(column)).cast(pa.bool_())
        filled = here if filled is None else pc.or_(filled, here)
        if pc.all(filled).as_py():
            return table
    return table.filter(filled)


def _cast(cells: pa.ChunkedArray, dtype: type) -> np.ndarray | None:
    if len(cells) > _GLANCE and _cast(cells[:_GLANCE], dtype) is None:
        return None  # a cast that fails is slow
    for tidy in (
        lambda cells: cells,
        pc.ascii_trim_whitespace,
        lambda cells: pc.replace_substring_regex(cells, r"^(\?|NA|)$", "nan"),
    ):
        with suppress(pa.ArrowInvalid):
            cells = tidy(cells)
            return _to_numpy(cells.cast(pa.from_numpy_dtype(dtype)).combine_chunks(), dtype)
    return None


def _to_numpy(array: pa.Array, dtype: type) -> np.ndarray:
    """Arrow's own conversion would import pandas."""
    return np.frombuffer(array.buffers()[1], dtype, len(array) + array.offset)[array.offset :]
