"""The levels of saliency, or unordered classes."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from avatar.errors import AvatarError, listing

DONT_KNOW = -1
UNPAINTED = -2  # painting with it erases
MAX_LEVELS = 100
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#d5005e", "#009e73", "#f0e442", "#56b4e9", "#cc79a7", "#d55e00")
_GREY = "#999999"
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_WHOLE = re.compile(r"([-+]?\d{1,18})([.,]0*)?")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_STATES = {DONT_KNOW: "don't know", UNPAINTED: "unpainted"}

#: Several names, or one text with commas between them.
Names = str | Iterable[str]


@dataclass(frozen=True)
class Levels:
    """Level 0 is low and the others are salient, rising; unless they are unordered classes.

    `colours` holds those that the user chose, as `#rrggbb`, with "" for the usual one. They play
    no part in equality.
    """

    names: tuple[str, ...] = ("low", "interesting", "very interesting")
    ordered: bool = True
    colours: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not 2 <= len(self.names) <= MAX_LEVELS or len(set(self.names) - {""}) < len(self.names):
            raise AvatarError(
                f"there must be 2 to {MAX_LEVELS} {self.noun} with distinct names, "
                f"not: {listing(self.names)}"
            )
        for colour in self.colours:
            if colour and not _COLOUR.fullmatch(colour):
                raise AvatarError(f"{colour[:60]!r} is not a colour such as #e69f00")

    @classmethod
    def of(cls, levels: Levels | Names | None, classes: Names | None = None) -> Levels | None:
        """What a user means by the options `levels` and `classes`; `None` if given neither."""
        if levels and classes:
            raise AvatarError("give either levels, which rise, or classes, which have no order")
        given = levels or classes
        if isinstance(given, Levels):
            return given
        if not given:
            return None
        names = given.split(",") if isinstance(given, str) else given
        return cls(tuple(str(name).strip() for name in names), ordered=not classes)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, level: int) -> str:
        return _STATES[level] if level < 0 else self.names[level]

    @property
    def noun(self) -> str:
        """What to call them in a message."""
        return "levels" if self.ordered else "classes"

    def colour(self, level: int) -> str:
        if level < 0:
            return _GREY
        chosen = self.colours[level] if level < len(self.colours) else ""
        return chosen or _COLOURS[level % len(_COLOURS)]

    def match(self, other: Levels) -> tuple[Levels, np.ndarray]:
        """Join `other` to these by name: the joint levels, and a table to index with its levels.

        The joint levels are these, followed by any that only `other` has. The table leaves
        `DONT_KNOW` and `UNPAINTED` as they are. Where no name says otherwise, the usual names
        stand for whatever rising levels have those numbers.
        """
        spelt = {_plain(name): level for level, name in enumerate(self.names)}
        spelt |= {name: level for level, name in enumerate(self.names)}
        found = [spelt.get(name, spelt.get(_plain(name))) for name in other.names]
        both_rise = self.ordered and other.ordered
        none_moved = all(ours in (None, theirs) for theirs, ours in enumerate(found))
        if both_rise and none_moved and Levels() in (self, other):
            found = [level if level < len(self) else None for level in range(len(other))]
        elif all(level is None for level in found):
            raise AvatarError(
                f"the {other.noun} {listing(other.names)} share no name with {listing(self.names)}"
            )
        names = list(self.names)
        table = []
        for name, level in zip(other.names, found, strict=True):
            if level is None:
                names.append(name)
            table.append(len(names) - 1 if level is None else level)
        return replace(self, names=tuple(names)), np.array([*table, UNPAINTED, DONT_KNOW], np.int8)

    def parse(self, level: str | float, mapping: Mapping[str, str] | None = None) -> int:
        """A level by name, however it is cased or spaced, or by number.

        `mapping` takes a file's own words and values to levels.
        """
        text = mapped(str(level).strip(), mapping)
        if text in self.names:
            return self.names.index(text)
        if (plain := _plain(text)) in self._spellings:
            return self._spellings[plain]
        choices = listing(f"{number} {name}" for number, name in enumerate(self.names))
        raise AvatarError(
            f"unknown level {text[:60]!r}; the {self.noun} are {choices}, and don't know"
        )

    @cached_property
    def _spellings(self) -> dict[str, int]:
        known = dict.fromkeys(["dontknow", "unknown", "?", "-1", "255"], DONT_KNOW)
        names = {_plain(name): number for number, name in enumerate(self.names)}
        # Where classes are called 2 and 4, a 0 is a third class and not the first.
        if not all(_WHOLE.fullmatch(name) for name in self.names):
            known |= {str(number): number for number in range(len(self))}
        return known | names


def mapped(word: str, mapping: Mapping[str, str] | None) -> str:
    """What a user's `mapping` makes of a word or a value in their labels."""
    renamed = {_plain(str(old)): str(new).strip() for old, new in (mapping or {}).items()}
    return renamed.get(_plain(word), word)


def _plain(name: str) -> str:
    """One spelling for all that differ in case, spacing, or the way of writing a number."""
    name = unicodedata.normalize("NFKC", name)
    if whole := _WHOLE.fullmatch(name.strip().replace("−", "-")):
        return str(int(whole[1]))
    if _NUMBER.fullmatch(name):
        return f"{float(name):.9g}"
    return re.sub(r"[\s_'’-]", "", name).casefold().removesuffix(".")
