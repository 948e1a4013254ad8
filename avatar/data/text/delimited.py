"""Delimited text as people save it: finding the separator and the header of a CSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from avatar.data.text.columns import Records, TextColumns
from avatar.data.text.numerals import MISSING, NO_NUMBER, is_number
from avatar.errors import AvatarError, blaming

_SEPARATORS = "\t;,| "  # a tie goes to the earlier, since commas and spaces also occur within cells
_SAMPLE_ROWS = 200
HeaderTest = Callable[[list[str]], bool]


def read_utf8(path: Path) -> bytes:
    """A text file without its byte-order mark, and with every line ending in a newline."""
    with blaming(path):
        data = path.read_bytes()
    try:
        data = data if data.isascii() else data.decode("utf-8-sig").encode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AvatarError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    if b"\0" in data:
        raise AvatarError(f"{path}: not UTF-8 text; save the file as UTF-8")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def after_line(data: bytes, line: int) -> bytes:
    """All but the first `line` lines."""
    return data[sum(map(len, islice(io.BytesIO(data), line))) :]


def read_csv(path: Path, is_header: HeaderTest | None = None) -> TextColumns:
    """The table below the first row that passes `is_header`, or else that looks like a header.

    Without a header, the sheet's names are all empty.
    """
    data = read_utf8(path)
    layouts = []
    for separator in _SEPARATORS:
        with suppress(AvatarError):
            sample = list(islice(_records(path, data, separator), _SAMPLE_ROWS))
            layouts.append(_Layout.find(separator, sample, is_header) if sample else None)
    layout = max(filter(None, layouts), key=lambda layout: layout.merit, default=None)
    if layout is None:
        raise AvatarError(f"{path} holds no table")
    # Only a lone quote makes reading strict: left open, it would swallow the rows after it.
    lone_quote = b'"' in data and data.count(b'"') % 2 == 1

    def records() -> Records:
        for line, cells in _records(path, data, layout.separator, lone_quote):
            is_comment = cells[0].startswith("#") and len(cells) != len(layout.names)
            if line > layout.line and not is_comment:
                yield line, cells

    plain = None if lone_quote or b' "' in data[: 2**16] else after_line(data, layout.line)
    return TextColumns(path, layout.names, records, plain, layout.separator)


def _records(path: Path, data: bytes, separator: str, strict: bool = False) -> Records:
    lines = map(bytes.decode, io.BytesIO(data))
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
    )
    line = 0
    try:
        for cells in reader:
            line = reader.line_num
            if "".join(cells).strip():
                yield line, cells
    except csv.Error as error:
        raise AvatarError(f"{path}, line {line + 1}: a quote is not closed ({error})") from None


@dataclass(frozen=True)
class _Layout:
    """One way to read the file. The table starts after `line`."""

    separator: str
    line: int
    names: list[str]
    merit: tuple[float, ...]

    @classmethod
    def find(
        cls, separator: str, sample: list[tuple[int, list[str]]], is_header: HeaderTest | None
    ) -> "_Layout":
        rows = [[cell.strip() for cell in cells] for _, cells in sample]
        known = next((i for i, row in enumerate(rows) if is_header and is_header(row)), None)
        top = _top_row(rows) if known is None else known
        line, (first, *others) = sample[top][0], rows[top]
        # NumPy writes its header as a comment.
        names = [re.sub(r"^#(\s+|$)", "", first), *others]
        if separator == " " and first == "#" and others:
            names = others
        fitting = sum(_filled(row[len(names) :]) == 0 < _filled(row[1:]) for row in rows[top:])
        splits = fitting > len(rows[top:]) / 2
        merit = (known is not None, splits, separator != " " or not splits, fitting, -top)
        if known is None and _is_data(rows[top], rows[top + 1 :]):
            line, names = line - 1, [""] * len(names)
        elif len(rows) > top + 2 and _is_units(rows[top + 1], rows[top + 2 :]):
            line = sample[top + 1][0]
        return cls(separator, line, names, merit)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _top_row(rows: list[list[str]]) -> int:
    """The first row that spans the table. Titles above it are narrower, or mostly empty."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    body = [row for row in rows if len(row) == width]
    used = sum(map(any, zip(*body, strict=True)))
    wide = [i for i, row in enumerate(rows) if _filled(row) > used / 2]
    # A header precedes the first row with numbers, and may leave its first cell empty.
    numeric = next((i for i in wide if any(map(is_number, rows[i]))), len(rows))
    candidates = [i for i in wide if i < numeric] or wide[:1] or [0]
    return min(candidates, key=lambda i: abs(_filled(rows[i][1:]) + 1 - used))


def _is_data(first: list[str], rest: list[list[str]]) -> bool:
    """Whether the first row is like the others: numbers above numbers, and words that recur."""
    if not rest or not any(map(is_number, first)) or first == [str(n) for n in range(len(first))]:
        return False
    words = [(cell, below) for cell, below in _columns(first, rest) if not _is_numeric([cell])]
    if any(_is_numeric(below) for _, below in words):
        return False
    return not words or any(cell in below for cell, below in words)


def _is_units(first: list[str], rest: list[list[str]]) -> bool:
    """Whether the first row has words above every column of numbers, and no word above words."""
    if any(map(is_number, first)):
        return False
    columns = [(cell, _is_numeric(below)) for cell, below in _columns(first, rest)]
    units = [cell for cell, is_numeric in columns if is_numeric and cell]
    others = [cell for cell, is_numeric in columns if not is_numeric and cell]
    if not units or any(cell in MISSING for cell in units):
        return False
    return all(cell == "-" or cell.startswith(("(", "[")) for cell in others)


def _columns(first: list[str], rest: list[list[str]]) -> list[tuple[str, Sequence[str]]]:
    """Each cell of the first row, with the cells below it."""
    below = zip(*(row for row in rest if len(row) == len(first)), strict=True)
    return list(zip(first, below, strict=False))


def _is_numeric(cells: Sequence[str]) -> bool:
    return all(is_number(cell) or cell in NO_NUMBER for cell in cells)
