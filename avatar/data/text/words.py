"""Texts that look the same to a reader, and so mean the same."""

import re
import unicodedata

_FIXED_SPACE = re.compile("[\u00a0\u2007\u2009\u202f]")
_LONGEST_SYMBOL = 2


def as_typed(text: str) -> str:
    """With ordinary spaces, and accents as part of their letters."""
    if text.isascii():
        return text
    return _FIXED_SPACE.sub(" ", unicodedata.normalize("NFC", text))


def folded(word: str) -> str:
    """One spelling for Steel, STEEL and "steel.". Symbols such as CO and Co stay apart."""
    word = unicodedata.normalize("NFKC", word)
    if len(word) <= _LONGEST_SYMBOL and word.lower() != "no":
        return word
    return word.casefold().removesuffix(".")
