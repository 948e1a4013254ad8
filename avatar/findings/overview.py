"""What the report and `avatar query` both say about a result."""

import shlex
from typing import Any

import numpy as np

from avatar.data import Geometry, Grid, Mesh, describe_steps
from avatar.errors import counted
from avatar.findings.regions import Region
from avatar.findings.result import Result


def step_noun(result: Result) -> str:
    unrelated_images = result.dataset.geometry().kind == "image" and not result.dataset.temporal
    return "image" if unrelated_images else "step"


def top_regions(result: Result, most: int) -> list[Region]:
    """None in a table, whose rows have no neighbours."""
    return result.regions[:most] if result.dataset.geometry().dimension else []


def headline(result: Result) -> str:
    """What was found, in a sentence."""
    geometry, counts, names = result.dataset.geometry(), result.counts, result.level_names
    site, step, salient = geometry.site_name, step_noun(result), counts[:, 1:].sum(axis=1)
    if not names.ordered:
        totals = counts.sum(axis=0)
        return (
            f"{counted(totals.sum(), site)} classified; the most common class is "
            f"{names[int(totals.argmax())]}, with {totals.max() / max(totals.sum(), 1):.0%}."
        )
    if not salient.any():
        return f"Nothing salient was found: every {site} searched is {names[0]}."
    most = counted(salient.max(), f"salient {site}")
    if not geometry.dimension:
        return f"{counted(salient.sum(), 'salient row')} among {counts.sum():,}."
    regions = counted(result.region_count, "region")
    if len(result.steps) == 1:
        return f"{regions}, holding {most}."
    first, busiest = (result.steps[int(i)] + 1 for i in ((salient > 0).argmax(), salient.argmax()))
    spread = f"in {np.count_nonzero(salient)} of {counted(len(salient), step)}"
    when = f"from step {first} on" if result.dataset.temporal else spread
    return f"{regions} {when}, peaking at {most} in {step} {busiest}."


def searched(result: Result) -> str:
    """Which steps were searched, as a phrase."""
    count, noun = result.dataset.step_count, step_noun(result)
    if len(result.steps) == count:
        return counted(count, noun)
    return f"{len(result.steps)} of {counted(count, noun)} ({describe_steps(result.steps)})"


def region_summary(result: Result, region: Region) -> dict[str, Any]:
    """The region's steps, size and place, with the command that opens the viewer there."""
    summary, geometry = region.summary(result.dataset), result.dataset.geometry(region.best.step)
    if isinstance(geometry, Grid):
        summary["pixel"] = pixels_of(geometry, np.array([region.best.peak]))[0].tolist()
    command = ["avatar", "view", result.dataset.path.absolute(), "--avatar", result.avatar_path]
    command += ["--step", summary["step"], "--node", summary["node"]]
    return summary | {"command": shlex.join(map(str, command)) if result.dataset.files else None}


def pixels_of(grid: Grid, sites: np.ndarray) -> np.ndarray:
    """A row of x, y and perhaps z per site, counted from 0 at the first pixel."""
    return np.stack(np.unravel_index(sites, grid.shape)[::-1], axis=1)


def block_sets(geometry: Geometry) -> tuple[np.ndarray, list[list[str]]]:
    """Per site, an index into the lists of block names: a node on an interface has several."""
    index, sets = np.zeros(geometry.size, np.int32), [list[str]()]
    for block in geometry.blocks if isinstance(geometry, Mesh) else ():
        before = index[block.nodes]
        after = np.arange(len(sets), dtype=np.int32)
        for old in np.flatnonzero(np.bincount(before)):
            if block.name not in sets[old]:
                after[old] = len(sets)
                sets.append([*sets[old], block.name])
        index[block.nodes] = after[before]
    return index, sets
