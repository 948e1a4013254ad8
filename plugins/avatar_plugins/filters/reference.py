"""Subtraction of a reference image, such as the empty scene.

An avatar names its reference by content and never by path. So one from somebody else cannot make
us read a file of their choosing, and ours does not give away where our files lie.
"""

import hashlib
import re
import shutil
from functools import lru_cache
from pathlib import Path

import numpy as np

from avatar.plugin import (
    AvatarError,
    Dataset,
    FeatureFamily,
    Frame,
    Outputs,
    Survey,
    Term,
    blaming,
    home,
    open_dataset,
    operator,
)
from avatar_plugins.filters.channels import spaced

_MAX_FIELDS = 4


def _digest(path: Path) -> str:
    with blaming(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@lru_cache(maxsize=4)
def _find(name: str, digest: str, *folders: Path) -> Dataset:
    if not re.fullmatch(r"[^/\\:]+", name) or not re.fullmatch("[0-9a-f]{32}", digest):
        raise AvatarError(f"{name!r} is not a reference's file name with its digest")
    for path in (folder / name for folder in (home() / "references" / digest, *folders)):
        if path.is_file() and _digest(path) == digest:
            return open_dataset(path)
    raise AvatarError(
        f"the avatar subtracts the reference {name}; put that very file in {folders[0]}"
    )


def _check_size(reference: Dataset, dataset: Dataset, step: int) -> None:
    ours = dataset.geometry(step).shape
    theirs = reference.geometry().shape
    if ours != theirs:
        sizes = [" × ".join(map(str, shape[::-1])) or "no pixels" for shape in (theirs, ours)]
        raise AvatarError(
            f"the reference {reference.path.name} measures {sizes[0]}, "
            f"but step {step + 1} of {dataset.path} measures {sizes[1]}"
        )


@operator("{0} less that of {1}", takes=("scalar", "text", "text"), cost=3)
def minus_reference(frame: Frame, field: Term, name: str, digest: str) -> np.ndarray:
    reference = _find(name, digest, frame.dataset.path.absolute().parent)
    _check_size(reference, frame.dataset, frame.step)
    return frame[field] - reference.read_window(0, reference.field(field.name).name, frame.window)


class Reference(FeatureFamily):
    """The difference from a reference image or volume, given with --set reference=FILE."""

    operators = (minus_reference,)
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        if "reference" not in survey.settings:
            return []
        path = Path(survey.settings["reference"]).expanduser()
        with open_dataset(path) as reference:
            if not survey.geometry.shape or reference.files != [path]:
                raise AvatarError(f"{path}: a reference is one file, for images or volumes")
            _check_size(reference, survey.dataset, 0)
            fields = spaced(
                [field for scalar in survey.scalars for field in scalar.leaves()], _MAX_FIELDS
            )
            for field in fields:
                reference.field(field.name)
        digest = _digest(path)
        if not (kept := home() / "references" / digest / path.name).exists():
            with Outputs(kept.parent) as outputs:
                shutil.copyfile(path, outputs.stage(kept.name))
        terms = []
        for field in fields:
            change = Term("minus_reference", (field, path.name, digest))
            size = Term("abs", (change,))
            terms += [change, size]
            terms += [Term("smooth", (t, sigma)) for t in (change, size) for sigma in (2.0, 8.0)]
        return terms
