"""C4.5's pair of files, NAME.names and NAME.data, and Sandia's dialect of it."""

import io
import re
from dataclasses import replace
from pathlib import Path

from avatar.plugin import AvatarError
from avatar.plugin.text import Records, TextColumns, read_utf8
from avatar_plugins.tables.table import Column, Table, read_plain

# While text is split up, escaped punctuation is kept as characters that Unicode leaves unassigned.
_HIDE = {mark: chr(0xFDD0 + n) for n, mark in enumerate(",:.|\\#;")}
_SHOW = str.maketrans({hidden: mark for mark, hidden in _HIDE.items()})


def read_c45(path: Path) -> Table:
    names = _sibling(path, ".names")
    rows = _sibling(path, ".data") if path.suffix.lower() == ".names" else path
    if not rows.is_file():
        raise AvatarError(f"{path} describes the rows in {rows.name}, which is missing")
    if not names.is_file():
        table = read_plain(path)
        table.notes.append(f"there is no {names.name} beside it, so it is read as CSV")
        return table
    columns = _columns(names)
    data = read_utf8(rows)

    def records() -> Records:
        for line, text in enumerate(map(bytes.decode, io.BytesIO(data)), 1):
            if any(cells := _items(_content(text))):
                yield line, cells

    is_plain = not any(mark in data for mark in (b"\\", b"|", b"#", b";", b'"', b".\n", b" \n"))
    plain = data if is_plain else None
    text = TextColumns(rows, [column.name for column in columns], records, plain)
    table = Table(text, columns, "C4.5")
    table.files.append(names)
    return table


def _sibling(path: Path, suffix: str) -> Path:
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def _content(line: str) -> str:
    """A line without its comment, and with escaped punctuation hidden."""
    if "\\" in line:
        line = re.sub(r"\\(.)", lambda escape: _HIDE.get(escape[1], escape[1]), line)
    line = line.partition("|")[0].strip()
    return "" if line.startswith(("#", ";")) else line


def _items(text: str) -> list[str]:
    items = text.strip().removesuffix(".").split(",")
    return [_shown(item) for item in items]


def _shown(text: str) -> str:
    return " ".join((text if text.isascii() else text.translate(_SHOW)).split())


def _columns(path: Path) -> list[Column]:
    """An entry starts on a line with a colon. The classes are the last sentence before those."""
    entries: list[list[str]] = [[]]
    for line in map(_content, read_utf8(path).decode().split("\n")):
        if ":" in line:
            entries.append([])
        entries[-1].append(line)
    preamble, *declarations = ("\n".join(lines).strip() for lines in entries)
    pairs = [declaration.split(":", 1) for declaration in declarations]
    if all(name.split()[:1] == [str(n)] for n, (name, _) in enumerate(pairs, 1)):
        pairs = [[name.lstrip("0123456789"), kind] for name, kind in pairs]  # Sandia numbers them
    columns = [_column(path, _shown(name), kind.strip(), bool(preamble)) for name, kind in pairs]
    if any(column.is_class for column in columns):
        return columns
    classes = _items(re.split(r"\.\s*\n", preamble)[-1])
    names = [column.name for column in columns]
    if len(classes) == 1 and classes[0] in names:  # C5.0 names the column instead
        return [replace(column, is_class=column.name == classes[0]) for column in columns]
    if not columns or not all(classes):
        raise AvatarError(
            f"{path} must list the classes (a, b, c.) and then each column (name: continuous.)"
        )
    name = "class"
    while name in names:
        name += "_"
    return [*columns, Column(name, tuple(dict.fromkeys(classes)), is_class=True)]


def _column(path: Path, name: str, kind: str, is_quinlan: bool) -> Column:
    word, *rest = kind.removesuffix(".").split(None, 1) or [""]
    word = word.lower()
    listed = "".join(rest)
    if word == "continuous" and not listed:
        return Column(name, numeric=True)
    if word in ("ignore", "exclude", "label", "date", "time", "timestamp") and not listed:
        return Column(name, ignored=True)
    if word in ("class", "discrete") and listed and not is_quinlan:
        return Column(name, tuple(dict.fromkeys(_items(listed))), is_class=word == "class")
    if word == "discrete" and listed.isdigit():
        return Column(name)
    if (re.search(r"\.\s+\S", kind) and "," not in kind) or ":" in kind or not word:
        raise AvatarError(
            f"{path}: {name[:40]!r} is not declared as continuous, ignore or a list of values. "
            "If this file is only a description, rename the rows to .csv"
        )
    return Column(name, tuple(dict.fromkeys(_items(kind.removeprefix("[ordered]")))))
