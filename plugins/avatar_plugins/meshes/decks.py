"""What the input decks of Abaqus and Nastran share: included files, and local coordinates."""

import re
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError
from avatar_plugins.meshes.loading import present

_DEEPEST_INCLUDE = 16


def expanded(path: Path, include: re.Pattern[str], files: list[Path], depth: int = 0) -> str:
    """The text after a line break, with the files that it includes, which `files` gains."""
    if depth > _DEEPEST_INCLUDE:
        raise AvatarError(f"{path} includes itself")
    files.append(path)

    def included(match: re.Match[str]) -> str:
        name = re.sub(r"\s*\n\s*", "", match[1]).strip().strip('"').replace("\\", "/")
        beside_deck = files[0].parent / name
        (file,) = present(path, [beside_deck if beside_deck.exists() else path.parent / name])
        return expanded(file, include, files, depth + 1)

    return include.sub(included, "\n" + path.read_text("utf-8-sig", "replace"))


def from_cylindrical(radius: np.ndarray, degrees: np.ndarray, height: np.ndarray) -> np.ndarray:
    angle = np.radians(degrees)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def from_spherical(radius: np.ndarray, degrees: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    angle = np.radians(elevation)
    return from_cylindrical(radius * np.cos(angle), degrees, radius * np.sin(angle))


def axes_through(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Right-handed unit vectors as rows: along `first`, towards `second`, and across both."""
    across = np.cross(first, second)
    axes = np.array([first, np.cross(across, first), across])
    if not across.any():
        raise ValueError("the points that define a coordinate system lie on one line")
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))
