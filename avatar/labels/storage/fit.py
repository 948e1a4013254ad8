"""How well a label file fits the data, and what to tell the user where it does not."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from avatar.data import Dataset, describe_steps
from avatar.errors import AvatarError, advice, listing
from avatar.labels.storage.anchors import Anchor, Locator
from avatar.labels.storage.label_file import LabelFile


class OtherDataError(AvatarError):
    """The labels were painted on other data."""


def require_fit(file: LabelFile) -> None:
    """Refuse a file of which nothing is on this data, or less than the data contradicts."""
    anchors = file.painted_anchors or file.anchors
    found = [anchor for anchor in anchors if file.step_of(anchor) is not None]
    expected = anchors.intersection(file.outline.expected)
    changed = [anchor for anchor in expected if file.locator.contradicts(anchor)]
    if anchors and (not found or len(changed) > len(found)):
        dataset = file.locator.dataset
        raise OtherDataError(
            f"{file.path} was painted on other data ({file.outline.data}), and not on "
            f"{dataset.path} as it is now. {_remedy(dataset, file.path, is_own=False)}"
        )


def require_same_data(painted: Locator, steps: list[int], dataset: Dataset) -> None:
    """Refuse labels on these steps for a dataset that is not the painted one, or that grown."""
    if dataset is painted.dataset:
        return
    locator = Locator(dataset)
    anchors = painted.anchors(steps)
    locator.prepare(anchors)
    if [locator.find(a) for a in anchors] != steps or any(
        map(locator.contradicts, painted.probes())
    ):
        raise OtherDataError(
            f"these labels were painted on other data ({painted.dataset.path}), "
            f"and not on {dataset.path} as it is now"
        )


def set_aside_warnings(file: LabelFile, stroke_ids: Iterable[str], is_own: bool) -> list[str]:
    """On the steps of these strokes that have changed or gone since the last edit."""
    anchors = {anchor for stroke_id in stroke_ids for anchor in file.stroke_anchors[stroke_id]}
    lacking = [
        anchor
        for anchor in anchors
        if file.step_of(anchor) is None and anchor.identity not in file.outline.set_aside
    ]
    dataset = file.locator.dataset
    changed = [anchor for anchor in lacking if file.locator.counterpart(anchor) is not None]
    warnings = []
    if changed:
        warnings.append(
            f"{dataset.path} has changed since it was labelled, so the labels on "
            f"{_describe(changed)} are set aside. {_remedy(dataset, file.path, is_own)}"
        )
    if gone := set(lacking).difference(changed):
        warnings.append(f"{dataset.path} lacks {_describe(gone)}, so those labels are set aside.")
    return warnings


def namesake_warning(dataset: Dataset, namesake: Path) -> str:
    return (
        f"{dataset.path} has no labels, but other data of that name has. "
        f"{_remedy(dataset, namesake, is_own=True)}"
    )


def _remedy(dataset: Dataset, source: Path, is_own: bool) -> str:
    words = ["avatar", "label", str(dataset.path), "--carry-over", str(source)]
    arguments = f"{str(dataset.path)!r}, carry_over={str(source)!r}"
    if not is_own:
        words += ["--labels", str(source)]
        arguments += f", labels={str(source)!r}"
    call = advice(python=f"avatar.label({arguments})", command=shlex.join(words))
    return f"If it was only re-saved or converted, carry them over by id with: {call}"


def _describe(anchors: Iterable[Anchor]) -> str:
    keys = sorted({anchor.key for anchor in anchors})
    if not all(key.isdecimal() for key in keys):
        return listing(keys, 5)
    noun = "step" if len(keys) == 1 else "steps"
    return f"{noun} {describe_steps(int(key) - 1 for key in keys)}"
