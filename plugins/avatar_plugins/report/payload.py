"""Everything that the page's scripts know (see report.js), within a budget of bytes.

Levels always go in. The rest goes in as far as it fits, and `left_out` says what did not.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from avatar.plugin import Geometry
from avatar.plugin.kernels import in_order
from avatar.plugin.results import (
    Model,
    Region,
    StoredResult,
    condition_text,
    decision_text,
    has_background,
    labelled_at,
    level_words,
    ranks_at,
    region_summary,
    step_noun,
    steps_at_once,
    tested_text,
    top_regions,
)
from avatar_plugins.report.backdrops import add_backdrops
from avatar_plugins.report.budget import Budget
from avatar_plugins.report.columns import (
    CHUNK,
    Column,
    Columns,
    encode,
    encode_parts,
    fit,
    in_units,
    unit_for,
)
from avatar_plugins.report.reasons import Reasons
from avatar_plugins.report.scenes import add_scenes

SMALL_DATA = 600_000  # sites × steps
SMALL_BUDGET = 4_700_000
LARGE_BUDGET = 28_000_000
_BYTES_PER_STEP = 100
_POSITION_DIGITS: tuple[int, ...] = (6, 4, 3)
_BYTES_PER_POSITION = 8  # at the most digits


class Payload:
    """`listed` regions can be asked for on the page, and the `pictured` ones are drawn."""

    def __init__(
        self, result: StoredResult, listed: list[Region], pictured: list[Region], reasons: Reasons
    ) -> None:
        self._result = result
        dataset = result.dataset
        first = dataset.geometry(result.steps[0])
        self._site = first.site_name
        steps_of: dict[Geometry, list[int]] = {}
        for step in result.steps:
            steps_of.setdefault(dataset.geometry(step), []).append(step)
        size = sum(geometry.size * len(steps) for geometry, steps in steps_of.items())
        self._budget = budget = Budget(SMALL_BUDGET if size <= SMALL_DATA else LARGE_BUDGET)
        self.left_out = budget.left_out

        geometries = {
            geometry: self._geometry(index, geometry) for index, geometry in enumerate(steps_of)
        }
        steps = {
            step: self._step(step, geometries[dataset.geometry(step)]["index"])
            for step in result.steps
        }
        regions = {region.rank: self._region(region) for region in listed}
        self._add_findings(listed, regions)
        unlisted = {
            region.rank: self._unlisted_region(region)
            for region in pictured
            if region.rank not in regions
        }
        if first.shape:
            for step, backdrop in add_backdrops(result, budget, budget.share(0.4)).items():
                steps[step]["backdrop"] = backdrop
        elif first.dimension:
            scenes, close_ups = add_scenes(result, steps_of, pictured, budget, budget.share(0.4))
            for geometry, scene in scenes.items():
                geometries[geometry] |= scene
            for rank, close_up in close_ups.items():
                (regions | unlisted)[rank]["closeUp"] = close_up
            self._add_positions(geometries, budget.share(0.5))
        scores = self._add_scores(budget.share(0.9))
        why = self._add_reasons(reasons, budget.share(1))

        levels = result.level_names
        self.data = {
            "name": result.name,
            "kind": first.kind,
            "site": self._site,
            "step": step_noun(result),
            "levels": [
                {"name": name, "colour": levels.colour(level)}
                for level, name in enumerate(levels.names)
            ],
            "levelWords": list(level_words(levels).items()),
            "ordered": levels.ordered,
            "hasBackground": has_background(result),
            "hasLabels": bool(result.labels),
            "stepCount": dataset.step_count,
            "steps": list(steps.values()),
            "geometries": list(geometries.values()),
            "regions": list(regions.values()),
            "unlistedRegions": list(unlisted.values()),
            "rankedRegions": len(top_regions(result)),
            "opening": _opening(result, listed),
            "rules": _rules(result.model),
            "decision": decision_text(result.model),
            "scores": scores,
            "why": why,
            "columns": budget.columns,
        }

    def _geometry(self, index: int, geometry: Geometry) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "index": index,
            "size": geometry.size,
            "dimension": geometry.dimension,
        }
        if geometry.shape:
            return entry | {"shape": geometry.shape[::-1]}

        def ids(part: slice) -> np.ndarray:
            return geometry.ids_of(np.arange(*part.indices(geometry.size)))

        if not geometry.is_numbered_in_order:
            self._budget.add({f"ids/{index}": encode_parts(geometry.size, ids)})
        set_of, sets = geometry.block_sets()
        self._budget.add({f"blocks/{index}": encode(set_of)})
        return entry | {"blockSets": sets}

    def _step(self, step: int, geometry: int) -> dict[str, Any]:
        dataset = self._result.dataset
        labels = self._result.labels
        if labels and step in labels.steps:
            self._budget.add({f"labels/{step}": encode(labelled_at(self._result, step))})
        entry: dict[str, Any] = {"index": step, "geometry": geometry}
        if dataset.step_names:
            entry["name"] = dataset.step_names[step]
        elif dataset.temporal and dataset.step_count > 1 and math.isfinite(dataset.times[step]):
            entry["time"] = _time(dataset.times, step)
        self._budget.spend(_BYTES_PER_STEP)
        return entry

    def _region(self, region: Region) -> dict[str, Any]:
        return {
            "rank": region.rank,
            "step": region.best.step,
            "site": region.best.peak,
            "command": region_summary(self._result, region)["command"],
        }

    def _unlisted_region(self, region: Region) -> dict[str, Any]:
        """The page cannot ask for this one, so its sites at its best step go in for its picture."""
        step = region.best.step
        geometry = self._result.dataset.geometry(step)
        ranks = ranks_at([region], step, geometry, self._result.levels_at(step))
        self._budget.add({f"members/{region.rank}": encode(np.flatnonzero(ranks))})
        return self._region(region)

    def _add_findings(self, listed: list[Region], entries: dict[int, dict[str, Any]]) -> None:
        """Each site's level and region as one number, since either mostly foretells the other.

        A region's entry gets the chunks in which it ever lies, so that a query inflates no others.
        """
        result = self._result
        span = len(result.level_names) + 1
        kind = np.min_scalar_type(span * (len(listed) + 1))
        chunks_of: dict[int, set[int]] = {region.rank: set() for region in listed}

        def findings_at(step: int) -> Column:
            levels = result.levels_at(step)
            present = [region for region in listed if step in region.parts_at]
            ranks = ranks_at(present, step, result.dataset.geometry(step), levels)

            def findings(part: slice) -> np.ndarray:
                rank_bytes = ranks[part].tobytes()  # much quicker to search than an array
                for region in present:
                    if region.rank in rank_bytes:
                        chunks_of[region.rank].add(part.start // CHUNK)
                return ranks[part].astype(kind) * span + (levels[part] + 1).astype(kind)

            return encode_parts(len(levels), findings)

        columns = in_order(findings_at, result.steps, steps_at_once(result.dataset))
        for step, column in zip(result.steps, columns, strict=True):
            self._budget.add({f"findings/{step}": column})
        for rank, chunks in chunks_of.items():
            entries[rank]["chunks"] = sorted(chunks)

    def _add_positions(self, entries: dict[Geometry, dict[str, Any]], room: float) -> None:
        meshes = list(entries)

        def encoder(digits: int, index: int) -> Columns:
            mesh = meshes[index]
            points = np.nan_to_num(mesh.positions(np.arange(mesh.size)), posinf=0, neginf=0)
            unit = unit_for(points, digits)
            entries[mesh]["unit"] = unit
            return {
                f"{axis}/{index}": encode(in_units(values, unit))
                for axis, values in zip("xyz", points.T, strict=True)
            }

        full_size = sum(mesh.size for mesh in meshes) * _BYTES_PER_POSITION
        choices = _POSITION_DIGITS if full_size <= room else _POSITION_DIGITS[1:]
        if self._result.dataset.split_mesh and full_size > 2 * room:
            choices = ()  # they will hardly fit, and only holding them all would tell
        encoders = [partial(encoder, digits) for digits in choices]
        chosen, columns = fit(encoders, range(len(meshes)), room)
        self._budget.add(columns)
        if not columns:
            self.left_out.append("Positions are left out.")
        elif choices[chosen] < _POSITION_DIGITS[0]:
            unit = entries[meshes[0]]["unit"]
            self.left_out.append(f"Positions are rounded to multiples of {unit:g}.")

    def _add_scores(self, room: float) -> str:
        """Gives whose scores went in: `all`, `salient` or `none`."""
        result = self._result

        def every(step: int) -> Columns:
            return {f"grades/{step}": encode(result.grades_at(step))}

        def salient(step: int) -> Columns:
            grades = result.grades_at(step)
            levels = result.levels_at(step)
            kept = encode_parts(len(grades), lambda part: grades[part] * (levels[part] > 0))
            return {f"grades/{step}": kept}

        chosen, columns = fit([every, salient], result.steps, room)
        self._budget.add(columns)
        scope = ("all", "salient", "none")[chosen]
        if scope == "salient":
            self.left_out.append(
                f"The scores of {result.level_names[0]} {self._site}s are left out."
            )
        elif scope == "none":
            self.left_out.append("Scores are left out.")
        return scope

    def _add_reasons(self, reasons: Reasons, room: float) -> dict[str, Any]:
        why, columns = reasons.pack(room)
        self._budget.add(columns)
        fates = {
            "salient": f"left out for {self._result.level_names[0]} {self._site}s",
            "peaks": "kept only around the peaks of the pictured regions",
            "none": "left out",
        }
        if why["scope"] in fates:
            self.left_out.append(f"The deciding rules and their values are {fates[why['scope']]}.")
        return why


def _time(times: np.ndarray, step: int) -> float:
    """With six digits, or as many more as tell it from the times before and after it."""
    nearby = times[max(step - 1, 0) : step + 2]
    for digits in range(6, 18):
        if len({f"{time:.{digits}g}" for time in nearby}) >= len(set(nearby)):
            break
    return float(f"{times[step]:.{digits}g}")


def _opening(result: StoredResult, regions: list[Region]) -> dict[str, int]:
    """The step to open on, and the site: the top peak, the nearest miss, or the last data."""
    if regions:
        return {"step": regions[0].best.step, "site": regions[0].best.peak}
    if result.nearest_misses:
        miss = result.nearest_misses[0]
        step = miss["step"] - 1
        (site,) = result.dataset.geometry(step).sites_of(np.array([miss["node"]]))
        return {"step": step, "site": int(site)}
    with_data = np.array(result.steps)[result.counts.any(axis=1)]
    return {"step": int(with_data.max(initial=result.steps[0]))}


def _rules(model: Model) -> list[dict[str, Any]]:
    terms = model.recipe.terms
    return [
        {
            "points": rule.points,
            "level": rule.level,
            "conditions": [
                {
                    "feature": condition.feature,
                    "description": tested_text(terms[condition.feature]),
                    "test": condition_text(condition, terms[condition.feature]),
                    "above": _finite(condition.above),
                    "atMost": _finite(condition.at_most),
                }
                for condition in rule.conditions
            ],
        }
        for rule in model.rules
    ]


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None
