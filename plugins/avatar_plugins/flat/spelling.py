"""Names and categories as each format must have them, and never as a spreadsheet formula."""

import re
from collections.abc import Callable, Iterable

Spelling = Callable[[str], str]
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_FORMULA = r'(?<=[,;"\s])[-=+@]'  # where a spreadsheet may start a cell


def in_c45(text: str) -> str:
    """Backslashes before punctuation, and before whatever would start a comment or a formula."""
    text = " ".join(text.split()) or "_"
    if _NUMBER.fullmatch(text):
        return text
    return re.sub(rf'[,:|\\]|\.(?!\S)|^[-=+@#;"]|{_FORMULA}', r"\\\g<0>", text)


def in_arff(text: str) -> str:
    if _NUMBER.fullmatch(text) or re.fullmatch(r"\w[\w.-]*", text, re.ASCII):
        return text
    text = re.sub(r"['\\]", r"\\\g<0>", text)
    text = re.sub(rf"[\0-\x1f]|{_FORMULA}", lambda found: f"\\{ord(found[0]):03o}", text)
    return f"'{text}'"


def in_sandia(text: str) -> str:
    """Those tools know no quoting."""
    return text if _NUMBER.fullmatch(text) else re.sub(r"\W", "_", text, flags=re.ASCII) or "_"


def spell_apart(texts: Iterable[str], spell: Spelling) -> list[str]:
    """Spell each text, with a number added where two would come out alike."""
    spelt: dict[str, None] = {}
    for text in texts:
        word = spell(text)
        while word in spelt:
            text = f"{text}_{len(spelt) + 1}"
            word = spell(text)
        spelt[word] = None
    return list(spelt)
