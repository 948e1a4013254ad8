"""How numbers and missing values are spelt in text files."""

import re
from collections.abc import Iterable

#: The texts that stand for a missing value in any column.
MISSING = frozenset(
    spelling
    for word in ("", "?", "NA", "N/A", "NaN", "-NaN", "Null", "<NA>", "#N/A")
    for spelling in (word, word.lower(), word.upper())
)
#: Missing among numbers, but ordinary words among words.
NO_NUMBER = MISSING | {"None", "none", "NONE", "missing", "-", "--", "–", "—", ".", "n.a.", "\\N"}
_MONEY = "$€£¥"
#: These group thousands, whatever the decimal mark.
_GAPS = " '’\u00a0\u2009\u202f"
#: For each decimal mark, the other mark that groups thousands.
_GROUPING = {".": ",", ",": "."}


def _pattern(mark: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{_GROUPING[mark]}{_GAPS}]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][-+−]?\d+)?"
    amount = rf"[{_MONEY}]?{digits}(?:[{_GAPS}]?[%{_MONEY}])?"
    return re.compile(rf"[-+−]?(?:{amount}|inf|infinity)", re.IGNORECASE | re.ASCII)


#: For each decimal mark, what a number looks like.
NUMBER = {mark: _pattern(mark) for mark in _GROUPING}
_AS_PYTHON = {
    mark: str.maketrans(f"{mark}−dD", ".-ee", f"{grouping}{_GAPS}%{_MONEY}")
    for mark, grouping in _GROUPING.items()
}


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in NUMBER.values())


def is_ledger_negative(text: str) -> bool:
    """Such as `(0.5)` or `0.5-`, which is meant as a number but is not read as one."""
    return text.endswith((")", "-")) and is_number(text.strip("()-"))


def to_number(text: str, mark: str) -> float:
    """The value of text that matches `NUMBER[mark]`."""
    return float(text.translate(_AS_PYTHON[mark])) / (100 if text.endswith("%") else 1)


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that some of these numbers need, unless others need the other."""
    fits = {tuple(mark for mark in NUMBER if NUMBER[mark].fullmatch(text)) for text in texts}
    needed = [marks[0] for marks in fits if len(marks) == 1]
    return needed[0] if len(needed) == 1 else None
