"""Weka's attribute-relation file format."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from avatar.plugin import AvatarError, blaming
from avatar.plugin.text import Records, TextColumns, after_line, read_utf8
from avatar_plugins.tables.table import Column, Table

MAX_SPARSE_CELLS = 10**8
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+""")
_VALUE = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+|[^,]*+),""")
_BLANK_SEPARATED = re.compile(rf"{_QUOTED}|[^\s,]+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_WEIGHT = re.compile(r",\s*+\{[\d.\s]++\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# Java's date patterns, longest first.
_DATE_PARTS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "EEEE": "%A", "EEE": "%a", "a": "%p", "XXX": "%z", "X": "%z", "Z": "%z", "z": "%Z",
}  # fmt: skip


def read_arff(path: Path) -> Table:
    data = read_utf8(path)
    title = ""
    columns: list[Column] = []
    for start, text in _lines(data):
        keyword = text.split()[0].lower()
        if keyword == "@data" and columns:
            break
        if keyword == "@relation":
            title = _unquote(text[len(keyword) :])
        elif declared := _ATTRIBUTE.fullmatch(text):
            with blaming(f"{path}, line {start}", "cannot read the attribute"):
                columns.append(_column(_unquote(declared[1]), declared[2]))
        else:
            raise AvatarError(f"{path}, line {start}: expected @attribute, not {text[:40]!r}")
    else:
        raise AvatarError(f"{path} has no @data section")
    body = after_line(data, start)
    if b"{" in body and body.count(b"{") * len(columns) > MAX_SPARSE_CELLS:
        raise AvatarError(f"{path}: a sparse table may have {MAX_SPARSE_CELLS:,} cells, with zeros")
    zeros = [_zero(column) for column in columns]

    def records() -> Records:
        for line, text in _lines(body, start + 1):
            row = _WEIGHT.sub("", text) if text.endswith("}") else text
            if row.startswith("{"):
                with blaming(f"{path}, line {line}", "cannot read the sparse row"):
                    cells = _sparse(row, zeros)
            else:
                cells = _values(row, len(columns))
            yield line, cells

    plain = None if any(mark in body for mark in b"'\"{%") else body
    names = [column.name for column in columns]
    table = Table(TextColumns(path, names, records, plain), columns, "ARFF")
    table.title = title
    if plain is None and any(_WEIGHT.search(row) for _, row in _lines(body) if row.endswith("}")):
        table.notes.append("its rows have weights, but each counts as one")
    return table


def _lines(data: bytes, first: int = 1) -> Iterator[tuple[int, str]]:
    """Numbered lines without their comments, and none that is blank."""
    for number, text in enumerate(map(bytes.decode, io.BytesIO(data)), first):
        if "%" in text and (kept := _BEFORE_COMMENT.match(text)):
            text = kept[0]
        if text.replace(",", "").strip():
            yield number, text.strip()


def _column(name: str, declared: str) -> Column:
    if declared.startswith("{") and declared.endswith("}"):
        return Column(name, tuple(dict.fromkeys(filter(None, _values(declared[1:-1], expected=2)))))
    kind = re.split(r"[\s\[(]", declared)[0].lower()
    if kind in ("numeric", "real", "integer"):
        return Column(name, numeric=True)
    if kind == "string":
        return Column(name)
    if kind == "date":
        pattern = re.sub(
            "'([^']*)'|" + "|".join(_DATE_PARTS),
            lambda part: _DATE_PARTS.get(part[0], part[1]),
            _unquote(declared[len(kind) :]),
        )
        return Column(name, convert=partial(_seconds, pattern), ignored=True)
    raise ValueError(f"its type, {declared[:40]!r}, is not numeric, string, date or {{a, list}}")


def _zero(column: Column) -> str:
    """What a sparse row means by leaving the column out."""
    if column.categories:
        return column.categories[0]
    return "0" if column.numeric else "?"


def _seconds(pattern: str, text: str) -> float:
    """Since 1970, in UTC unless the text says otherwise."""
    moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _values(text: str, expected: int) -> list[str]:
    """Weka also takes blanks between values. They are tried where commas give too few."""
    values = _VALUE.findall(text + ",")
    if len(values) < expected:
        values = _BLANK_SEPARATED.findall(text)
    return [_unquote(value) for value in values]


def _sparse(row: str, zeros: list[str]) -> list[str]:
    if not row.endswith("}"):
        raise ValueError("it does not end with }")
    cells = zeros.copy()
    for entry in filter(None, _VALUE.findall(row[1:-1] + ",")):
        index, value = entry.split(None, 1)
        if not 0 <= int(index) < len(cells):
            raise ValueError(f"there is no attribute {index}")
        cells[int(index)] = _unquote(value)
    return cells


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    if "\\" not in text:
        return text[1:-1].strip()
    return re.sub(r"\\([0-7]{3}|.)", _unescape, text[1:-1]).strip()


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if len(code) > 1 else _ESCAPES.get(code, code)
