"""Labels from mask images and mask volumes."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError, advice, listing
from avatar.labels.importing.mask_values import Runs, read_levels
from avatar.labels.levels import DONT_KNOW, UNPAINTED, Levels
from avatar.labels.strokes import Mark, Stroke
from avatar.registry import open_dataset

log = logging.getLogger("avatar")
# Words by which the name of a mask differs from that of its image.
_ROLE = re.compile(
    r"masks?|labell?ed|labels?|saliency|gt|truth|seg(mentation)?|annotations?"
    r"|images?|img|photo|picture|rgb|raw"
)


def from_masks(
    dataset: Dataset,
    paths: Sequence[Path],
    levels: Levels,
    mapping: Mapping[str, str] | None = None,
    steps: Sequence[int] | None = None,
) -> Stroke:
    """Each path is one person's mask, or folder of masks. Where they disagree is don't know."""
    opinions: dict[int, list[Runs]] = defaultdict(list)
    for path in paths:
        with open_dataset(path) as opened:
            if not opened.geometry().shape or not dataset.geometry().shape:
                raise AvatarError(
                    f"{path} cannot label {dataset.path}: masks are for images and volumes"
                )
            mask = opened.as_mask_for(dataset.geometry())
            pages_by_step = _pages(mask, dataset, steps)
            for step, pages in pages_by_step.items():
                _check_size(mask, pages, dataset, step)
            needed = sorted({page for pages in pages_by_step.values() for page in pages})
            found = read_levels(mask, needed, levels, mapping or {})
            for step, pages in pages_by_step.items():
                size = mask.geometry(pages[0]).size
                starts = [found[page].starts + n * size for n, page in enumerate(pages)]
                values = [found[page].values for page in pages]
                opinions[step].append(Runs(np.concatenate(starts), np.concatenate(values)))
    marks = [
        mark
        for step in sorted(opinions)
        for mark in _marks(step, _merge(opinions[step]), dataset.geometry(step).size)
    ]
    return Stroke(tuple(marks), "mask")


def _pages(mask: Dataset, dataset: Dataset, steps: Sequence[int] | None) -> dict[int, list[int]]:
    """The page of the mask that labels each step; or for a volume, a page per slice."""
    wanted = list(range(dataset.step_count) if steps is None else steps)
    pages = list(range(mask.step_count))
    if mask.geometry().dimension < dataset.geometry().dimension:
        if steps is not None or len(wanted) == 1:
            return dict.fromkeys(wanted, pages)
    elif (mask.step_names and (dataset.step_names or dataset.step_count == 1)) or (
        dataset.step_names and steps is None
    ):
        return _by_name(mask, dataset, wanted)
    elif len(pages) == dataset.step_count:
        return {step: [step] for step in wanted}
    elif len(pages) == len(wanted):
        return {step: [page] for step, page in zip(wanted, pages, strict=True)}
    elif len(pages) == 1 and steps is not None:
        return dict.fromkeys(wanted, pages)
    option = advice(python="steps=", command="--steps")
    raise AvatarError(
        f"{mask.path} has {len(pages)} page(s) and {dataset.path} has {dataset.step_count} steps; "
        f"say with {option} which of them it labels"
    )


def _by_name(mask: Dataset, dataset: Dataset, wanted: list[int]) -> dict[int, list[int]]:
    masks = _page_names(mask)
    images = _page_names(dataset)
    steps_of = defaultdict(list)
    for step, name in enumerate(images):
        for key in _spellings(name):
            steps_of[key].append(step)
    pages: dict[int, list[int]] = {}
    strays = []
    for page, name in enumerate(masks):
        matches = next((steps_of[key] for key in _spellings(name) if key in steps_of), [])
        if not matches:
            strays.append(name)
        elif len(matches) > 1 or matches[0] in pages:
            rivals = [name, *(masks[pages[step][0]] for step in matches if step in pages)]
            raise AvatarError(
                f"{mask.path}: cannot pair {listing(rivals)} with "
                f"{listing(images[step] for step in matches)}; give each mask its image's name"
            )
        else:
            pages[matches[0]] = [page]
    if not (pages := {step: pages[step] for step in wanted if step in pages}):
        raise AvatarError(
            f"{mask.path}: no mask ({listing(masks, 3)}) is named like an image of "
            f"{dataset.path} ({listing([images[step] for step in wanted], 3)})"
        )
    if strays and dataset.step_names:
        log.warning("%s: no image is named like %s", mask.path, listing(strays))
    return pages


def _page_names(data: Dataset) -> list[str]:
    if data.step_names or data.step_count == 1:
        return data.step_names or [data.path.name]
    return [f"{data.path.name}#{step + 1}" for step in range(data.step_count)]


def _spellings(name: str) -> list[tuple[object, ...]]:
    """What a name may be matched by, the strictest first."""
    stem = re.sub(r"(\.(labeled|saliency))?\.[^.#]+(?=(#\d+)?$)", "", name.lower())
    words = [word for word in re.findall(r"[^\W\d_]+|\d+", stem) if not _ROLE.fullmatch(word)]
    return [(name.lower(),), (stem,), ("words", *(word.lstrip("0") for word in words))]


def _check_size(mask: Dataset, pages: list[int], dataset: Dataset, step: int) -> None:
    def name(data: Dataset, step: int) -> Path:
        return data.path / data.step_names[step] if data.step_names else data.path

    def size(shape: tuple[int, ...]) -> str:
        return " × ".join(map(str, shape[::-1]))

    wanted = dataset.geometry(step).shape
    for page in pages:
        shape = mask.geometry(page).shape
        if len(shape) < len(wanted):
            shape = (len(pages), *shape)
        if shape != wanted:
            raise AvatarError(
                f"the mask {name(mask, page)} measures {size(shape)}, "
                f"but {name(dataset, step)} measures {size(wanted)}"
            )


def _merge(opinions: list[Runs]) -> Runs:
    """Whoever left a site unpainted or did not know has no say on it."""
    starts = np.unique(np.concatenate([runs.starts for runs in opinions]))
    votes = np.array([runs.at(starts) for runs in opinions])
    highest = votes.max(axis=0)
    merged = Runs.of(np.where(((votes >= 0) & (votes != highest)).any(axis=0), DONT_KNOW, highest))
    return Runs(starts[merged.starts], merged.values)


def _marks(step: int, runs: Runs, size: int) -> list[Mark]:
    """None for a step on which the mask knows nothing, so that it does not count as browsed."""
    if runs.values.max() < 0:
        return []
    ids = np.stack([runs.starts + 1, np.diff(runs.starts, append=size)], axis=1)
    painted = [level for level in np.unique(runs.values).tolist() if level != UNPAINTED]
    return [Mark((step,), level, ids[runs.values == level]) for level in painted]
