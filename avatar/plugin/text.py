"""For readers of text and tables."""

from avatar.data.text.columns import Records, TextColumns
from avatar.data.text.delimited import after_line, read_csv, read_utf8
from avatar.data.text.numerals import MISSING
from avatar.data.text.words import folded
from avatar.labels.importing import levels_of_field
from avatar.labels.levels import MAX_LEVELS

__all__ = [
    "MAX_LEVELS",
    "MISSING",
    "Records",
    "TextColumns",
    "after_line",
    "folded",
    "levels_of_field",
    "read_csv",
    "read_utf8",
]
