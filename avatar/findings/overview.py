"""What the report and `avatar query` both say about a result."""

import math
import shlex
from typing import NotRequired, TypedDict

import numpy as np

from avatar.data import Geometry, describe_steps
from avatar.errors import counted, listing
from avatar.findings.explaining import Why
from avatar.findings.regions import Region
from avatar.findings.stored import StoredResult
from avatar.labels.painting import Painting

_CLASSES_IN_HEADLINE = 4
_POSITION_DIGITS = 6  # of the whole part's size


class RegionSummary(TypedDict):
    """A region at its best `step`: its size and level there, and its peak's score and place.

    `highest_level` is the highest that it ever has, first at `highest_step`. `command` opens the
    viewer at the peak, and is `None` for data that is in no file.
    """

    rank: int
    first_step: int
    last_step: int
    step: int
    size: int
    level: int
    highest_level: int
    highest_step: int
    score: float
    node: int
    position: list[float]
    pixel: NotRequired[list[int]]
    command: str | None
    why: NotRequired[Why]


def step_noun(result: StoredResult) -> str:
    """What to call a step: in a folder of unrelated pictures, an image."""
    unrelated_images = result.dataset.geometry().kind == "image" and not result.dataset.temporal
    return "image" if unrelated_images else "step"


def has_background(result: StoredResult) -> bool:
    """Whether level 0 is of no interest. Only among the classes of a table is it like the rest."""
    return result.level_names.ordered or result.record.dimension > 0


def top_regions(result: StoredResult, most: int | None = None) -> list[Region]:
    """The best regions. A table has none, since its rows have no neighbours."""
    return result.regions[:most] if result.record.dimension else []


def labelled_at(result: StoredResult, step: int) -> np.ndarray:
    """Each site's label as the avatar's level of that name; -1 where there is none to compare."""
    if not result.labels:
        return np.full(result.dataset.geometry(step).size, -1, np.int8)
    _, ours = result.level_names.match(result.labels.levels)
    ours[ours >= len(result.level_names)] = -1
    return ours[Painting(result.labels).levels_at(step)]


def searched(result: StoredResult) -> str:
    """Which steps were searched, as a phrase."""
    every = counted(result.dataset.step_count, step_noun(result))
    if _is_whole(result):
        return every
    return f"{len(result.steps)} of {every} ({describe_steps(result.steps)})"


def headline(result: StoredResult) -> str:
    """What was found, in a sentence or two that claim nothing of what was not searched."""
    site = result.dataset.geometry().site_name
    if not result.counts.any():
        return f"No {site} that was searched holds data, so nothing can be said."
    if not has_background(result):
        finding = f"{counted(result.counts.sum(), site)} classified: {_class_shares(result, 0)}."
    elif result.counts[:, 1:].any():
        finding = _something_found(result)
    else:
        finding = _nothing_found(result)
    if result.diverged_from is None:
        return finding
    return f"{finding} The run diverged at step {result.diverged_from + 1}."


def percent(share: float) -> str:
    """A share as text, which reads 0% or 100% only if it is."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    is_near_an_end = 0 < share < 0.1 or 0.99 < share < 1
    return f"{share:.1%}" if is_near_an_end else f"{share:.0%}"


def region_summary(result: StoredResult, region: Region) -> RegionSummary:
    """A region as users see it: steps from 1, and the file's ids."""
    best = region.best
    geometry = result.dataset.geometry(best.step)
    peak = np.array([best.peak])
    node = int(geometry.ids_of(peak)[0])
    highest = max(region.parts, key=lambda part: part.level)
    summary = RegionSummary(
        rank=region.rank,
        first_step=region.steps[0] + 1,
        last_step=region.steps[-1] + 1,
        step=best.step + 1,
        size=region.size_at(best.step),
        level=best.level,
        highest_level=highest.level,
        highest_step=highest.step + 1,
        score=round(best.score, 3),
        node=node,
        position=rounded_position(geometry, best.peak),
        command=_view_command(result, best.step, node),
    )
    if geometry.shape:
        summary["pixel"] = geometry.indices_of(peak)[0].tolist()
    return summary


def rounded_position(geometry: Geometry, site: int) -> list[float]:
    """A site's x, y and z, rounded to suit the part's size, wherever the part lies."""
    size = np.ptp(geometry.bounds, axis=0).max()
    places = _POSITION_DIGITS - math.ceil(math.log10(size if 0 < size < math.inf else 1))
    (position,) = geometry.positions(np.array([site])).tolist()
    return [round(x, places) or 0.0 for x in position]  # never -0.0


def _view_command(result: StoredResult, step: int, node: int) -> str | None:
    if not result.dataset.files:
        return None
    words = ["avatar", "view", result.dataset.path.absolute(), "--avatar", result.avatar_path]
    return shlex.join(map(str, [*words, "--step", step + 1, "--node", node]))


def _is_whole(result: StoredResult) -> bool:
    return len(result.steps) == result.dataset.step_count


def _nothing_found(result: StoredResult) -> str:
    names = result.level_names
    nothing = "Nothing salient" if names.ordered else f"Nothing but {names[0]}"
    where = "" if _is_whole(result) else f" in {searched(result)}"
    if not result.vouched:
        return f"{nothing} was found{where}, but that cannot be relied on."
    if result.missing.any():
        site = result.dataset.geometry().site_name
        return f"{nothing} was found{where}, among the {site}s that hold data."
    return f"{nothing} was found{where}."


def _something_found(result: StoredResult) -> str:
    geometry = result.dataset.geometry()
    salient = result.counts[:, 1:].sum(axis=1)
    if not geometry.dimension:
        return f"{counted(salient.sum(), 'salient row')} among {result.counts.sum():,}."
    found = [step for step, count in zip(result.steps, salient, strict=True) if count]
    regions = counted(result.region_count, "region") + _when(result, found)
    if not result.level_names.ordered:
        return f"{regions}: {_class_shares(result, 1)}."
    most = counted(salient.max(), f"salient {geometry.site_name}")
    if len(found) == 1:
        return f"{regions}, holding {most}."
    busiest = result.steps[int(salient.argmax())] + 1
    return f"{regions}, peaking at {most} in {step_noun(result)} {busiest}."


def _when(result: StoredResult, found: list[int]) -> str:
    """In which steps something was `found`, as the continuation of a sentence."""
    count = result.dataset.step_count
    noun = step_noun(result)
    first = found[0] + 1
    last = found[-1] + 1
    if count == 1:
        return ""
    if len(result.steps) == 1:
        return f" in {noun} {first}, the only one searched"
    share = "all" if found == result.steps else f"{len(found):,} of"
    if not _is_whole(result):
        return f" in {share} {counted(len(result.steps), noun)} searched"
    if len(found) == 1:
        return f" in {noun} {first}"
    if not result.dataset.temporal or len(found) <= last - first:
        return f" in {share} {counted(count, noun)}"
    return f" from step {first} on" if last == count else f" in steps {first} to {last}"


def _class_shares(result: StoredResult, first: int) -> str:
    """The commonest classes from number `first` on, with their shares of all sites."""
    totals = result.counts.sum(axis=0)
    commonest = np.argsort(-totals, kind="stable").tolist()
    shares = [
        f"{result.level_names[level]} {percent(totals[level] / totals.sum())}"
        for level in commonest
        if level >= first and totals[level]
    ]
    return listing(shares, _CLASSES_IN_HEADLINE)
