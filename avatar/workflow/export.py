"""Writing painted labels out, for other tools."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from avatar.data import describe_steps
from avatar.errors import AvatarError, advice
from avatar.findings.folder import export_into
from avatar.labels.opening import LabelSource
from avatar.labels.painting import Painting, partly_painted
from avatar.workflow.inputs import Data, open_labelled


def export(
    data: Data,
    folder: str | os.PathLike[str],
    labels: LabelSource = None,
    write: str | Iterable[str] | None = None,
    mapping: Mapping[str, str] | None = None,
    complete: bool = False,
) -> list[Path]:
    """Write the data with its painted levels, for other tools, and return the files.

    Parameters
    ----------
    data
        A path, an open dataset or a PyVista mesh.
    folder
        Where to write. It is made if need be.
    labels
        A label file, a CSV, a mask or `Labels`. By default, your own for this data.
    write
        Writers, such as ``"exodus,flat"``. By default, those that suit the data.
    mapping
        From words, numbers or colours in a CSV or mask to levels.
    complete
        Whether you have painted all that is salient on every step that has paint. Otherwise what
        is unpainted is written as unknown on the steps painted by hand and not marked as reviewed.

    Examples
    --------
    >>> files = avatar.export("crush.ex2", "painted", "crush.labels.jsonl", write="exodus")
    >>> [file.name for file in files]
    ['crush.labeled.ex2']
    """
    opened = open_labelled(data, labels, mapping=mapping)[0]
    partial = [] if complete else partly_painted(opened)
    painting = Painting(opened, partial)
    if not painting.steps:
        remedy = advice(python="pass labels=", command="give --labels")
        raise AvatarError(f"{painting.dataset.path} has no labels; paint some, or {remedy}")
    inputs = [Path(labels)] if isinstance(labels, str | os.PathLike) else []
    files = export_into(Path(folder).expanduser(), painting, write, inputs)
    if partial:
        logging.getLogger("avatar").warning(
            "%s: step %s is painted in part, so the rest is written as unknown. If the rest is %s, "
            "mark the step as reviewed, or %s.",
            opened.dataset.path,
            describe_steps(partial),
            opened.levels[0],
            advice(python="pass complete=True", command="give --complete"),
        )
    return files
