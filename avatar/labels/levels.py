"""The levels of saliency, or the classes of a table."""

import re
from dataclasses import dataclass

from avatar.errors import AvatarError, listing

DONT_KNOW = -1
UNPAINTED = -2  # painting with it erases
MAX_LEVELS = 100
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#d5005e", "#009e73", "#f0e442", "#56b4e9", "#cc79a7", "#d55e00")


@dataclass(frozen=True)
class Levels:
    """Level 0 is low and the others are salient, rising; unless they are unordered classes."""

    names: tuple[str, ...] = ("low", "interesting", "very interesting")
    ordered: bool = True

    def __post_init__(self) -> None:
        if not 2 <= len(self.names) <= MAX_LEVELS or len(set(self.names)) < len(self.names):
            raise AvatarError(
                f"there must be 2 to {MAX_LEVELS} levels with distinct names, not: {listing(self.names)}"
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

    def parse(self, level: str | float) -> int:
        """A level by name, however it is cased or spaced, or by number."""
        text = str(level).strip()
        if text in self.names:
            return self.names.index(text)
        known = {"dontknow": DONT_KNOW, "unknown": DONT_KNOW, "?": DONT_KNOW}
        known |= {_plain(name): number for number, name in enumerate(self.names)}
        if re.fullmatch(r"[-+]?\d{1,9}([.,]0*)?", text):
            number = int(re.split("[.,]", text)[0])
            if DONT_KNOW <= number < len(self) or number == 255:
                return DONT_KNOW if number == 255 else number
        elif _plain(text) in known:
            return known[_plain(text)]
        choices = listing(f"{number} {name}" for number, name in enumerate(self.names))
        raise AvatarError(f"unknown level {text!r}; the levels are {choices}, and don't know")


def _plain(name: str) -> str:
    return re.sub(r"[\s_'’-]", "", name).lower()
