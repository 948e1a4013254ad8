"""Finding the header of a CSV file among titles, units and data."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from avatar.data.text.numerals import MISSING, NO_NUMBER, is_number

Row = list[str]
HeaderTest = Callable[[Row], bool]


class Merit(NamedTuple):
    """How well a separator suits a file. Compared in this order, and more is better."""

    has_known_header: bool
    splits_most_rows: bool
    #: Spaces also occur within cells, so they separate only where nothing else does.
    is_not_space: bool
    rows_that_fit: int
    earliness: int


@dataclass(frozen=True)
class Layout:
    """One way to read a file. The table starts after `line`; without a header, names are empty."""

    separator: str
    line: int
    names: Row
    merit: Merit

    @classmethod
    def find(
        cls, separator: str, sample: list[tuple[int, Row]], is_header: HeaderTest | None
    ) -> Self:
        rows = [[cell.strip() for cell in cells] for _, cells in sample]
        known = next((n for n, row in enumerate(rows) if is_header and is_header(row)), None)
        top = _top_row(rows) if known is None else known
        names = _without_comment_mark(rows[top], separator)
        table = rows[top:]
        fitting = sum(any(row[1:]) and not any(row[len(names) :]) for row in table)
        splits = fitting > len(table) / 2
        merit = Merit(known is not None, splits, separator != " " or not splits, fitting, -top)
        if known is None and _is_data(table[0], table[1:]):
            return cls(separator, sample[top][0] - 1, [""] * len(names), merit)
        has_units = len(table) > 2 and _is_units(table[1], table[2:])
        return cls(separator, sample[top + 1 if has_units else top][0], names, merit)


def _without_comment_mark(header: Row, separator: str) -> Row:
    """NumPy writes its header as a comment."""
    first, *others = header
    if first == "#" and separator == " " and others:
        return others
    return [first.removeprefix("# "), *others] if first != "#" else ["", *others]


def _top_row(rows: list[Row]) -> int:
    """The first row that spans the table. Titles above it are narrower, or mostly empty."""

    def filled(row: Row) -> int:
        return sum(map(bool, row))

    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    body = [row for row in rows if len(row) == width]
    used = sum(map(any, zip(*body, strict=True)))
    wide = [n for n, row in enumerate(rows) if filled(row) > used / 2]
    # A header precedes the first row with numbers, and may leave its first cell empty.
    first_numeric = next((n for n in wide if any(map(is_number, rows[n]))), len(rows))
    candidates = [n for n in wide if n < first_numeric] or wide[:1] or [0]
    return min(candidates, key=lambda n: abs(filled(rows[n][1:]) + 1 - used))


def _is_data(first: Row, rest: list[Row]) -> bool:
    """Whether the first row is like the others: numbers above numbers, and words that recur."""
    numbers_its_columns = first == [str(n) for n in range(len(first))]  # as pandas does
    if not rest or numbers_its_columns:
        return False
    if not any(map(is_number, first)):
        others = [row for row in rest if row != first]  # joined files repeat their header
        recurring = [cell in below for cell, below in _columns(first, others)]
        return len(first) > 1 and sum(recurring) > len(first) / 2
    words = [(cell, below) for cell, below in _columns(first, rest) if not _is_numeric([cell])]
    if any(_is_numeric(below) for _, below in words):
        return False
    return not words or any(cell in below for cell, below in words)


def _is_units(first: Row, rest: list[Row]) -> bool:
    """Whether the first row has words above the columns of numbers, and no word above words."""
    if any(map(is_number, first)):
        return False
    columns = [(cell, _is_numeric(below)) for cell, below in _columns(first, rest) if cell]
    units = [cell for cell, is_numeric in columns if is_numeric]
    others = [cell for cell, is_numeric in columns if not is_numeric]
    if not units or any(cell in MISSING for cell in units):
        return False
    return all(cell == "-" or cell.startswith(("(", "[")) for cell in others)


def _columns(first: Row, rest: list[Row]) -> list[tuple[str, Sequence[str]]]:
    """Each cell of the first row, with the cells below it."""
    below = zip(*(row for row in rest if len(row) == len(first)), strict=True)
    return list(zip(first, below, strict=False))


def _is_numeric(cells: Sequence[str]) -> bool:
    return all(is_number(cell) or cell in NO_NUMBER for cell in cells)
