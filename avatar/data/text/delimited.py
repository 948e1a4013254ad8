"""Delimited text as people save it."""

import csv
import io
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from avatar.data.text.columns import Records, TextColumns
from avatar.data.text.layout import HeaderTest, Layout
from avatar.data.text.words import as_typed
from avatar.errors import AvatarError, blaming

_SEPARATORS = "\t;,| "  # a tie goes to the earlier, since commas and spaces also occur within cells
_SAMPLE_ROWS = 200


def read_utf8(path: Path, tidy: Callable[[str], str] = as_typed) -> bytes:
    """A text file without its byte-order mark, tidied, and with every line ending in \\n."""
    with blaming(path):
        data = path.read_bytes()
    try:
        data = data if data.isascii() else tidy(data.decode("utf-8-sig")).encode()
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


def read_csv(
    path: Path, is_header: HeaderTest | None = None, tidy: Callable[[str], str] = as_typed
) -> TextColumns:
    """The table below the first row that passes `is_header`, or else that looks like a header.

    Without a header, the columns' names are all empty.
    """
    data = read_utf8(path, tidy)
    layouts = []
    for separator in _SEPARATORS:
        with suppress(AvatarError):
            if sample := list(islice(_records(path, data, separator), _SAMPLE_ROWS)):
                layouts.append(Layout.find(separator, sample, is_header))
    layout = max(layouts, key=lambda layout: layout.merit, default=None)
    if layout is None:
        raise AvatarError(f"{path} holds no table")
    # Only a lone quote makes reading strict: left open, it would swallow the rows after it.
    lone_quote = data.count(b'"') % 2 == 1

    def records() -> Records:
        for line, cells in _records(path, data, layout.separator, lone_quote):
            is_comment = cells[0].startswith("#") and len(cells) != len(layout.names)
            if line > layout.line and not is_comment:
                yield line, cells

    # Arrow takes a quote after a space for text.
    is_plain = not lone_quote and b' "' not in data
    plain = after_line(data, layout.line) if is_plain else None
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
