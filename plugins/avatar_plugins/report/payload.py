"""Everything that the page's scripts know, within a budget of bytes.

Levels always go in. The rest goes in as far as it fits, and `left_out` says what did not.
"""

import math
from functools import reduce
from typing import Any

import numpy as np

from avatar.plugin import Geometry, Grid, Mesh, describe
from avatar.plugin.kernels import in_order
from avatar.plugin.results import (
    Model,
    Painting,
    Region,
    Result,
    block_sets,
    condition_text,
    decision_text,
    ranks_at,
    region_summary,
    step_noun,
)
from avatar_plugins.report.backdrops import backdrop
from avatar_plugins.report.columns import (
    CHUNK,
    Column,
    Columns,
    encode,
    encode_parts,
    fit,
    in_units,
    unit_for,
    weight,
)
from avatar_plugins.report.reasons import Reasons
from avatar_plugins.report.scenes import MAX_VERTICES, Scene

SMALL_DATA = 600_000  # sites × steps
SMALL_BUDGET, LARGE_BUDGET = 4_700_000, 28_000_000
_BYTES_PER_VERTEX = 16  # with its triangles, deflated and as text


class Payload:
    """`listed` regions can be asked for on the page, and the `pictured` ones are drawn."""

    def __init__(
        self, result: Result, listed: list[Region], pictured: list[Region], reasons: Reasons
    ) -> None:
        self._result, self._dataset = result, result.dataset
        self._noun = self._dataset.geometry().site_name
        self._steps_of: dict[Geometry, list[int]] = {}
        for step in result.steps:
            self._steps_of.setdefault(self._dataset.geometry(step), []).append(step)
        small = sum(g.size * len(steps) for g, steps in self._steps_of.items()) <= SMALL_DATA
        self._room: float = SMALL_BUDGET if small else LARGE_BUDGET
        self._columns: Columns = {}
        #: Where each region ever lies, so that a query for it inflates no other chunks.
        self._chunks_of: dict[int, set[int]] = {region.rank: set() for region in listed}
        self._painting = result.labels and Painting(result.labels)
        self._geometries = [self._geometry(*entry) for entry in enumerate(self._steps_of)]
        findings = in_order(lambda step: self._findings(step, listed), result.steps)
        self._add({f"findings/{s}": own for s, own in zip(result.steps, findings, strict=True)})
        self._steps = {
            step: self._step(step, index)
            for index, steps in enumerate(self._steps_of.values())
            for step in steps
        }
        self._close_ups: dict[int, dict[str, Any]] = {}
        self.left_out: list[str] = []
        if isinstance(self._dataset.geometry(), Mesh):
            self._add_scenes(pictured, self._share(0.4))
            self._add_positions(self._share(0.5))
        elif isinstance(self._dataset.geometry(), Grid):
            self._add_backdrops(self._share(0.4))
        scores = self._add_scores(self._share(0.9))
        why = self._add_reasons(reasons)
        levels = result.level_names
        self.data = {
            "name": result.name,
            "kind": self._dataset.geometry().kind,
            "site": self._noun,
            "step": step_noun(result),
            "levels": [{"name": n, "colour": levels.colour(k)} for k, n in enumerate(levels.names)],
            "ordered": levels.ordered,
            "stepCount": self._dataset.step_count,
            "steps": [self._steps[step] for step in result.steps],
            "geometries": self._geometries,
            "regions": [self._region(region) for region in listed],
            "rules": _rules(result.model),
            "decision": decision_text(result.model),
            "scores": scores,
            "why": why,
            "columns": self._columns,
        }

    def _add(self, columns: Columns) -> None:
        self._columns |= columns
        self._room -= weight(columns)

    def _share(self, fraction: float) -> float:
        """Of the room that is left; with a little for a picture, even if levels have taken all."""
        return fraction * max(self._room, 500_000)

    def _geometry(self, index: int, geometry: Geometry) -> dict[str, Any]:
        entry: dict[str, Any] = {"index": index, "size": geometry.size}
        if isinstance(geometry, Grid):
            return entry | {
                "shape": geometry.shape[::-1],
                "spacing": np.abs(geometry.spacing).tolist(),
            }
        if isinstance(geometry, Mesh):
            sets, entry["blockSets"] = block_sets(geometry)
            entry["dimension"] = geometry.dimension
            self._add({f"blocks/{index}": encode(sets)})
            ids = geometry.ids_of(np.arange(geometry.size))
            if not np.array_equal(ids, np.arange(1, geometry.size + 1)):
                self._add({f"ids/{index}": encode(ids)})
        return entry

    def _step(self, step: int, geometry: int) -> dict[str, Any]:
        dataset = self._dataset
        if self._painting and step in self._painting.steps:
            self._add({f"labels/{step}": encode(self._painting.levels_at(step))})
        entry: dict[str, Any] = {"index": step, "geometry": geometry}
        if dataset.step_names:
            entry["name"] = dataset.step_names[step]
        elif dataset.temporal and dataset.step_count > 1 and math.isfinite(dataset.times[step]):
            entry["time"] = float(f"{dataset.times[step]:.6g}")
        self._room -= 100
        return entry

    def _findings(self, step: int, listed: list[Region]) -> Column:
        """Each site's level and region as one number, since either mostly foretells the other."""
        levels, span = self._result.levels_at(step), len(self._result.level_names) + 1
        present = [region for region in listed if step in region.parts_at]
        ranks = ranks_at(present, step, self._dataset.geometry(step), levels)
        kind = np.min_scalar_type(span * (len(listed) + 1))

        def findings(part: slice) -> np.ndarray:
            text = ranks[part].tobytes()
            for region in (region for region in present if region.rank in text):
                self._chunks_of[region.rank].add(part.start // CHUNK)
            return ranks[part].astype(kind) * span + (levels[part] + 1).astype(kind)

        return encode_parts(len(levels), findings)

    def _region(self, region: Region) -> dict[str, Any]:
        best = region.best
        return {
            "rank": region.rank,
            "step": best.step,
            "site": best.peak,
            "chunks": sorted(self._chunks_of[region.rank]),
            "command": region_summary(self._result, region)["command"],
            "closeUp": self._close_ups.get(region.rank),
        }

    def _add_scenes(self, pictured: list[Region], room: float) -> None:
        """A third of the room goes to shapes, and the rest to their motion."""
        most = int(np.clip(room / 3 / _BYTES_PER_VERTEX / len(self._steps_of), 200, MAX_VERTICES))
        merged = skipped = False
        mesh: Any
        for entry, (mesh, steps) in zip(self._geometries, self._steps_of.items(), strict=True):
            whole = Scene.of(mesh)
            scene, name = whole.simplified(most), f"scene/{entry['index']}"
            regions = [region for region in pictured if region.best.step in steps]
            cost = weight(scene.frame(name, self._dataset, steps[-1])) * len(self._steps)
            stride = max(1, math.ceil(cost / (room * 2 / 3)))
            frames = sorted({*steps[::stride], steps[-1], *(r.best.step for r in regions)})
            entry["scene"] = self._add_scene(scene, name, frames)
            entry["quietBlocks"] = self._quiet_blocks(mesh, steps)
            merged |= scene is not whole
            skipped |= len(frames) < len(steps)
            for region in regions if scene is not whole else ():
                best, name = region.best, f"closeUp/{region.rank}"
                if close := whole.close_up(best.peak, region.size_at(best.step)):
                    self._close_ups[region.rank] = self._add_scene(close, name, [best.step])
        if merged:
            self.left_out.append(
                "The view merges neighbouring nodes, and shows the highest level among them."
            )
        if skipped:
            self.left_out.append(
                "The view has the deformed shape of only some steps, and shows the nearest."
            )

    def _add_scene(self, scene: Scene, name: str, frames: list[int]) -> dict[str, Any]:
        entry, columns = scene.pack(name)
        for step in frames:
            columns |= scene.frame(name, self._dataset, step)
        self._add(columns)
        return entry | {"frames": frames}

    def _quiet_blocks(self, mesh: Mesh, steps: list[int]) -> list[int]:
        """Those in which nothing is ever salient, if there are others."""
        ever = reduce(np.maximum, map(self._result.levels_at, steps)) > 0
        quiet = [i for i, block in enumerate(mesh.blocks) if not ever[block.nodes].any()]
        return quiet if ever.any() else []

    def _add_positions(self, room: float) -> None:
        meshes: list[Any] = list(self._steps_of)
        precisions = [6, 4, 3]

        def encoder(digits: int) -> Any:
            def columns(index: int) -> Columns:
                points = np.nan_to_num(meshes[index].points.T, posinf=0, neginf=0)
                unit = self._geometries[index]["unit"] = unit_for(points.T, digits)
                return {
                    f"{axis}/{index}": encode(in_units(values, unit))
                    for axis, values in zip("xyz", points, strict=True)
                }

            return columns

        if sum(mesh.size for mesh in meshes) * 8 > room:
            del precisions[0]
        chosen, columns = fit(list(map(encoder, precisions)), range(len(meshes)), room)
        self._add(columns)
        if not columns:
            self.left_out.append("Positions are left out.")
        elif precisions[chosen] < 6:
            self.left_out.append(
                f"Positions are rounded to multiples of {self._geometries[0]['unit']:g}."
            )

    def _add_backdrops(self, room: float) -> None:
        for step, entry in self._steps.items():
            entry["backdrop"], columns = backdrop(self._result, step, room / len(self._steps))
            self._add(columns)
            self._room -= len(entry["backdrop"].get("picture", ""))
        if any(entry["backdrop"]["stride"] > 1 for entry in self._steps.values()):
            self.left_out.append(f"Pictures are shrunken; a query still sees every {self._noun}.")

    def _add_scores(self, room: float) -> str:
        def every(step: int) -> Columns:
            return {f"grades/{step}": encode(self._result.grades_at(step))}

        def salient(step: int) -> Columns:
            grades, levels = self._result.grades_at(step), self._result.levels_at(step)
            kept = encode_parts(len(grades), lambda part: grades[part] * (levels[part] > 0))
            return {f"grades/{step}": kept}

        chosen, columns = fit([every, salient], self._result.steps, room)
        self._add(columns)
        if chosen:
            which = f"The scores of {self._result.level_names[0]} {self._noun}s"
            self.left_out.append(f"{which if columns else 'Scores'} are left out.")
        return ("all", "salient", "none")[chosen]

    def _add_reasons(self, reasons: Reasons) -> dict[str, Any]:
        why, columns = reasons.pack(self._share(1))
        self._add(columns)
        if kept := {
            "salient": f"kept only for salient {self._noun}s",
            "peaks": "kept only around the peaks of the pictured regions",
            "none": "left out",
        }.get(why["scope"]):
            self.left_out.append(f"The deciding rules and their values are {kept}.")
        return why


def _rules(model: Model) -> list[dict[str, Any]]:
    terms = model.recipe.terms
    return [
        {
            "points": rule.points,
            "level": rule.level,
            "conditions": [
                {
                    "feature": c.feature,
                    "description": describe(terms[c.feature]),
                    "test": condition_text(c, terms[c.feature]),
                    "above": c.above if math.isfinite(c.above) else None,
                    "atMost": c.at_most if math.isfinite(c.at_most) else None,
                    "nominal": terms[c.feature].name == "==",
                }
                for c in rule.conditions
            ],
        }
        for rule in model.rules
    ]
