"""The levels of saliency, or the classes of a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from avatar.errors import AvatarError, listing

DONT_KNOW = -1
UNPAINTED = -2  # painting with it erases
MAX_LEVELS = 100
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#d5005e", "#009e73", "#f0e442", "#56b4e9", "#cc79a7", "#d55e00")
_WHOLE = re.compile(r"([-+]?\d{1,18})([.,]0*)?")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Levels:
    """Level 0 is low and the others are salient, rising; unless they are unordered classes."""

    names: tuple[str, ...] = ("low", "interesting", "very interesting")
    ordered: bool = True

    def __post_init__(self) -> None:
        if not 2 <= len(self.names) <= MAX_LEVELS or len(set(self.names) - {""}) < len(self.names):
            raise AvatarError(
                f"there must be 2 to {MAX_LEVELS} levels with distinct names, "
                f"not: {listing(self.names)}"
            )

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, level: int) -> str:
        return (
            {DONT_KNOW: "don't know", UNPAINTED: "unpainted"}[level]
            if level < 0
            else self.names[level]
        )

    def colour(self, level: int) -> str:
        return "#999999" if level < 0 else _COLOURS[level % len(_COLOURS)]

    def parse(self, level: str | float, mapping: Mapping[str, str] | None = None) -> int:
        """A level by name, however it is cased or spaced, or by number.

        `mapping` takes a file's own words and values to levels.
        """
        text = str(level).strip()
        renamed = {_plain(str(old)): str(new).strip() for old, new in (mapping or {}).items()}
        text = renamed.get(_plain(text), text)
        if text in self.names:
            return self.names.index(text)
        if (plain := _plain(text)) in self._spellings:
            return self._spellings[plain]
        choices = listing(f"{number} {name}" for number, name in enumerate(self.names))
        raise AvatarError(f"unknown level {text[:60]!r}; the levels are {choices}, and don't know")

    @cached_property
    def _spellings(self) -> dict[str, int]:
        known = dict.fromkeys(["dontknow", "unknown", "?", "-1", "255"], DONT_KNOW)
        names = {_plain(name): number for number, name in enumerate(self.names)}
        # Where classes are called 2 and 4, a 0 is a third class and not the first.
        if not all(_WHOLE.fullmatch(name) for name in self.names):
            known |= {str(number): number for number in range(len(self))}
        return known | names


def _plain(name: str) -> str:
    if whole := _WHOLE.fullmatch(name.strip().replace("−", "-")):
        return str(int(whole[1]))
    if _NUMBER.fullmatch(name):
        return f"{float(name):.9g}"
    return re.sub(r"[\s_'’-]", "", name).lower()
