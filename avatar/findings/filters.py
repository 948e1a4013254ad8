"""The filters of a query, as users type them. The report's filters.js reads the same forms."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from avatar.data import Steps
from avatar.errors import AvatarError, listing
from avatar.labels import Levels

#: The first and the last number of a range.
Span = tuple[int, int]
#: A number, text such as `7,20-30`, or several of either.
Numbers = int | str | Iterable[int | str]
#: `(10, 20)`, several such, or text such as `10,20; 0-9,0-9`.
Pixels = str | Iterable[int] | Iterable[Iterable[int]]
NO_DATA = "no data"


@dataclass(frozen=True, kw_only=True)
class Filters:
    """A site must pass all that are given."""

    node: Numbers | None = None
    pixel: Pixels | None = None
    step: Steps = None
    level: Numbers | None = None
    block: str | None = None
    region: Numbers | None = None
    outcome: str | None = None

    @property
    def is_empty(self) -> bool:
        return all(given is None for given in vars(self).values())

    @property
    def names_sites(self) -> bool:
        return self.node is not None or self.pixel is not None


class NotHereError(AvatarError):
    """A filter names something that this result lacks, though another might have it."""


def parse_spans(given: Numbers) -> list[Span]:
    """The first and last number of each part of `7,20-30`."""
    text = re.sub(r"\s*[-–]\s*", "-", _text(given))
    spans = []
    for part in re.findall(r"[^,;\s]+", text) or [text]:
        match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise AvatarError(f"{part!r} is not a number or a range; write 7, 7,12 or 20-30")
        spans.append((int(match[1]), int(match[2] or match[1])))
    return spans


def parse_boxes(given: Pixels) -> list[list[Span]]:
    """A span per axis for each part of `10,20; 0-9,0-9` or `(10, 20), (11, 20)`."""
    text = _text(given)
    parts = [part for part in re.split(r"[;()\[\]]", text) if re.search(r"[^,\s]", part)]
    return [parse_spans(part) for part in parts or [text]]


def spans_text(spans: list[Span]) -> str:
    return ",".join(f"{low}-{high}" if high > low else str(low) for low, high in spans)


def level_words(levels: Levels) -> dict[str, list[int]]:
    """The levels that each word stands for. The report's page is given this very table."""
    words = {
        "all": list(range(-1, len(levels))),
        "salient": list(range(1, len(levels))),
        _folded(NO_DATA): [-1],
    }
    for number in range(len(levels)):
        with suppress(AvatarError):  # where classes are named by numbers, other numbers are none
            words[str(number)] = [levels.parse(number)]
    words |= {_folded(name): [level] for level, name in enumerate(levels.names)}
    return words | {name: [level] for level, name in enumerate(levels.names)}


def parse_levels(given: Numbers, levels: Levels) -> set[int]:
    """The levels in `2`, `low, Very Interesting`, `salient` or `all`. No data is -1."""
    known = level_words(levels)
    chosen: set[int] = set()
    for item in _items(given):
        for word in [item] if item in known else map(str.strip, item.split(",")):
            meant = known.get(word) or known.get(_folded(word))
            if meant is None:
                choices = listing(levels.names)
                raise NotHereError(f"unknown level {word!r}; ask for {choices}, salient or all")
            chosen.update(meant)
    return chosen


def _folded(word: str) -> str:
    """Without case, blanks or hyphens; but a leading minus is a sign."""
    return re.sub(r"[\s_'’]|(?<=.)-", "", word).lower()


def _text(given: Numbers | Pixels) -> str:
    return ",".join(_items(given))


def _items(given: Numbers | Pixels) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return [
        f"({_text(item)})"
        if isinstance(item, Iterable) and not isinstance(item, str)
        else str(item)
        for item in given
    ]
