"""What the user painted: levels, strokes, and the file that keeps them."""

from avatar.labels.labels import Labels
from avatar.labels.levels import DONT_KNOW, UNPAINTED, Levels
from avatar.labels.storage.outline import read_header
from avatar.labels.strokes import Mark, Stroke

__all__ = ["DONT_KNOW", "UNPAINTED", "Labels", "Levels", "Mark", "Stroke", "read_header"]
