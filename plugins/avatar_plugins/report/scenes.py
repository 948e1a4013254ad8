"""The scenes of a result's meshes: each as a whole, and close-ups of its regions."""

import math

import numpy as np

from avatar.plugin import Dataset, Geometry
from avatar.plugin.results import Region, StoredResult
from avatar_plugins.report.budget import Budget
from avatar_plugins.report.columns import weight
from avatar_plugins.report.scene import Entry, Scene
from avatar_plugins.report.split_scenes import split_scenes

_MIN_VERTICES = 200
_MAX_VERTICES = 60_000
_BYTES_PER_VERTEX = 16  # with its triangles, deflated and as text
_SHAPE_SHARE = 1 / 3  # of the room; the rest is for motion


def add_scenes(
    result: StoredResult,
    steps_of: dict[Geometry, list[int]],
    pictured: list[Region],
    budget: Budget,
    room: float,
) -> tuple[dict[Geometry, Entry], dict[int, Entry]]:
    """Add every mesh. Gives an entry for each, and one for each region's close-up, by rank."""
    affordable = _SHAPE_SHARE * room / _BYTES_PER_VERTEX / len(steps_of)
    most = int(np.clip(affordable, _MIN_VERTICES, _MAX_VERTICES))
    sites_with_data = dict(zip(result.steps, result.counts.sum(axis=1), strict=True))
    entries = {}
    close_ups = {}
    lacks_frames = False
    for index, (mesh, steps) in enumerate(steps_of.items()):
        regions = [region for region in pictured if region.best.step in steps]
        scene, details = _scenes(result.dataset, steps, most, regions if mesh.size > most else [])
        fullest = max(steps, key=lambda step: (sites_with_data[step], step))
        cost = weight(scene.frames("", [fullest])) * len(result.steps)
        stride = max(1, math.ceil(cost / ((1 - _SHAPE_SHARE) * room)))
        frames = sorted({*steps[::stride], steps[-1], *(region.best.step for region in regions)})
        lacks_frames |= len(frames) < len(steps)
        entries[mesh] = {
            "scene": scene.add_to(budget, f"scene/{index}", frames),
            "quietBlocks": _quiet_blocks(result, mesh, steps),
        }
        for region in regions:
            if close_up := details.get(region.rank):
                name = f"closeUp/{region.rank}"
                close_ups[region.rank] = close_up.add_to(budget, name, [region.best.step])
    if any(mesh.size > most for mesh in steps_of):
        budget.left_out.append("The view merges neighbouring nodes, and salient ones prevail.")
    if lacks_frames:
        budget.left_out.append(
            "The view has the deformed shape of only some steps, and shows the nearest."
        )
    return entries, close_ups


def _scenes(
    dataset: Dataset, steps: list[int], most: int, regions: list[Region]
) -> tuple[Scene, dict[int, Scene]]:
    """The whole mesh with at most about `most` vertices, and close-ups by rank."""
    foci = {region.rank: (region.best.peak, region.size_at(region.best.step)) for region in regions}
    if (mesh := dataset.split_mesh) and mesh.is_piecewise:
        return split_scenes(dataset, mesh, steps, most, foci)
    whole = Scene.of(dataset, steps)
    close_ups = {rank: whole.close_up(*focus) for rank, focus in foci.items()}
    return whole.simplified(most), {rank: scene for rank, scene in close_ups.items() if scene}


def _quiet_blocks(result: StoredResult, mesh: Geometry, steps: list[int]) -> list[int]:
    """Those in which nothing is ever salient, or is a nearest miss, if there are others."""
    ever = np.zeros(mesh.size, bool)
    for step in steps:
        ever |= result.levels_at(step) > 0
    misses = [miss["node"] for miss in result.nearest_misses if miss["step"] - 1 in steps]
    ever[mesh.sites_of(np.array(misses, np.int64))] = True
    quiet = sorted(set(range(len(mesh.block_sizes))) - mesh.blocks_touching(ever))
    return quiet if ever.any() else []
