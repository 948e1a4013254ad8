"""Writing painted labels out, for other tools."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from avatar.errors import AvatarError
from avatar.labels import UNPAINTED, Labels
from avatar.workflow.inputs import Data, LabelSource, open_labelled
from avatar.workflow.writing import write_outputs


class Painting:
    """Labels as an annotation: unpainted sites of a browsed step count as low."""

    kind = "labeled"

    def __init__(self, labels: Labels) -> None:
        self.labels, self.dataset, self.level_names = labels, labels.dataset, labels.levels
        self.steps = labels.steps

    def levels_at(self, step: int) -> np.ndarray:
        levels = self.labels.painted(step)
        levels[levels == UNPAINTED] = 0 if step in self.steps else -1
        return levels

    def scores_at(self, step: int) -> None:
        return None


def export(
    data: Data,
    folder: str | os.PathLike[str],
    labels: LabelSource = None,
    write: str | Iterable[str] | None = None,
    mapping: Mapping[str, str] | None = None,
) -> list[Path]:
    """Write the data with its painted levels, and return the files."""
    painting = Painting(open_labelled(data, labels, mapping=mapping)[0])
    if not painting.steps:
        raise AvatarError(f"{painting.dataset.path} has no labels; paint some, or give --labels")
    inputs = [Path(labels)] if isinstance(labels, str | os.PathLike) else []
    return write_outputs(painting, Path(folder).expanduser(), write, inputs)
