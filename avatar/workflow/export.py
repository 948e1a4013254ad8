"""Writing painted labels out, for other tools."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from avatar.errors import AvatarError
from avatar.findings.writing import write_outputs
from avatar.labels.opening import LabelSource
from avatar.labels.painting import Painting
from avatar.workflow.inputs import Data, open_labelled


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
