"""The filters of a query, as users type them."""

import re
from collections.abc import Iterable

from avatar.errors import AvatarError
from avatar.labels import Levels

Span = tuple[int, int]
#: A number, text such as `7,20-30`, or several of either.
Numbers = int | str | Iterable[int | str]


def parse_spans(given: Numbers) -> list[Span]:
    """The first and last number of each part of `7,20-30`."""
    text = re.sub(r"\s*[-–]\s*", "-", ",".join(_items(given)))
    spans = []
    for part in re.split(r"[,;\s]+", text.strip(",; \t\r\n")):
        match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise AvatarError(f"{part!r} is not a number or a range; write 7, 7,12 or 20-30")
        spans.append((int(match[1]), int(match[2] or match[1])))
    return spans


def parse_boxes(given: str | Iterable[int]) -> list[list[Span]]:
    """A span per axis for each part of `10,20; 0-9,0-9`."""
    text = re.sub(r"[()\[\]]", " ", ",".join(_items(given)))
    return [parse_spans(part) for part in text.strip("; ").split(";")]


def spans_text(spans: list[Span]) -> str:
    return ",".join(f"{low}-{high}" if high > low else str(low) for low, high in spans)


def parse_levels(given: Numbers, levels: Levels) -> list[int]:
    groups = {"all": range(-1, len(levels)), "salient": range(1, len(levels))}
    chosen: list[int] = []
    for item in _items(given):
        for word in [item] if item in levels.names else item.split(","):
            group = None if word in levels.names else groups.get(word.strip().lower())
            chosen += group or [levels.parse(word)]
    return chosen


def _items(given: Numbers) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return list(map(str, given))
