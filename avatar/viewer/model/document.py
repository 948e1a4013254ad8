"""One open dataset: its labels, and how and from where it is being looked at."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from avatar.data import Geometry, Grid, Mesh, select_steps
from avatar.errors import AvatarError
from avatar.features import parse
from avatar.labels import UNPAINTED, Labels, Mark, Stroke
from avatar.viewer.model.camera import VIEWS, Camera
from avatar.viewer.model.display import first_display, value_range
from avatar.viewer.model.memory import Memo, Values
from avatar.viewer.render.grid_view import grid_positions

MAX_SITES = 2**28
_SLICE_VIEWS = ("+x", "-y", "+z")


class Document:
    """Steps are indices from 0."""

    def __init__(self, labels: Labels) -> None:
        self.labels, self.dataset = labels, labels.dataset
        self.values, self._memo = Values(self.dataset), Memo()
        self.step = _last_painted(labels)
        self._check(self.step)
        self.display = first_display(self.dataset)
        self.camera = Camera()
        self._is_fitted = True
        self.face()

    @property
    def geometry(self) -> Geometry:
        return self.dataset.geometry(self.step)

    @property
    def pose(self) -> Hashable:
        """What the positions of the sites depend on."""
        moves = self.dataset.displacement and self.display.deformation
        return (self.step, self.display.deformation) if moves else self.geometry

    def points(self) -> np.ndarray:
        """Where each node of a mesh is drawn."""

        def deformed() -> np.ndarray:
            mesh, scale = self.geometry, self.display.deformation
            assert isinstance(mesh, Mesh)
            moved = self.dataset.displacements(self.step) if scale else None
            return mesh.points if moved is None else mesh.points + np.float32(scale) * moved

        return self._memo("points", self.pose, deformed)

    def positions(self, sites: np.ndarray) -> np.ndarray:
        geometry = self.geometry
        return (
            grid_positions(geometry, sites) if isinstance(geometry, Grid) else self.points()[sites]
        )

    def channels(self) -> list[np.ndarray]:
        return [self.values(self.step, text) for text in self.display.channels]

    def limits(self) -> tuple[float, float]:
        display = self.display
        inputs = self.step, display.channels, display.contrast
        return display.limits or self._memo(
            "limits", inputs, lambda: value_range(self.channels(), display.contrast)
        )

    def painted(self) -> np.ndarray:
        inputs = self.step, self.labels.revision
        return self._memo("painted", inputs, lambda: self.labels.painted(self.step))

    # Browsing

    def go(self, step: int) -> None:
        step = min(max(step, 0), self.dataset.step_count - 1)
        self._check(step)
        for text in self.display.channels:  # a step that cannot be read is not gone to
            self.values(step, text)
        before, self.step = self.geometry, step
        if isinstance(before, Grid) and before.shape != getattr(self.geometry, "shape", None):
            self.fit()

    def adjust(self, changes: dict[str, Any]) -> None:
        """Change some members of the `Display`; a bad expression changes none."""
        changes = {name: tuple(v) if isinstance(v, list) else v for name, v in changes.items()}
        if "channels" in changes:
            changes["channels"] = tuple(str(parse(text)) for text in changes["channels"])
            for text in changes["channels"]:
                self.values(self.step, text)
        if changes.keys() & {"channels", "contrast"}:
            changes.setdefault("limits", None)
        geometry, axis = self.geometry, changes.get("axis", self.display.axis)
        turned = isinstance(geometry, Grid) and axis != self.display.axis
        if isinstance(geometry, Grid) and axis is not None:
            count = geometry.shape[::-1][axis]
            layer = changes.get("slice", count // 2 if turned else self.display.slice)
            changes["slice"] = min(max(layer, 0), count - 1)
        self.display = replace(self.display, **changes)
        if turned:
            self.face()

    def hold_range(self, held: bool) -> None:
        self.adjust({"limits": self.limits() if held else None})

    def resize(self, width: int, height: int) -> None:
        if (size := (max(width, 16), max(height, 16))) != self.camera.size:
            self.camera = replace(self.camera, size=size)
            if self._is_fitted:
                self.fit()

    def orbit(self, dx: float, dy: float) -> None:
        """What is flat pans instead."""
        solid = self.geometry.kind == "mesh" and self.geometry.dimension == 3
        self._move((self.camera.orbited if solid else self.camera.panned)(dx, dy))

    def pan(self, dx: float, dy: float) -> None:
        self._move(self.camera.panned(dx, dy))

    def zoom(self, factor: float, x: float, y: float) -> None:
        span = np.clip(self.camera.span / factor, 1e-5 * self._whole_span, 20 * self._whole_span)
        self._move(self.camera.zoomed(self.camera.span / span, x, y))

    def face(self, view: str | None = None) -> None:
        """Take one of the standard `VIEWS`, or that which suits the data."""
        geometry = self.geometry
        if isinstance(geometry, Mesh):
            flat = np.flatnonzero(np.ptp(geometry.points, axis=0) == 0)
            view = view or (_SLICE_VIEWS[flat[-1]] if len(flat) else "oblique")
        else:
            view = "image" if self.display.axis is None else _SLICE_VIEWS[self.display.axis]
        self.camera = self.camera.facing(*VIEWS[view])
        self.fit()

    def fit(self) -> None:
        geometry, hidden = self.geometry, self.display.hidden
        if not isinstance(geometry, Mesh):
            outline = self.positions(np.array([0, geometry.size - 1]))
        elif hidden:
            shown = np.zeros(geometry.size, bool)
            for block in geometry.blocks:
                shown[block.nodes] |= block.name not in hidden
            outline = self.points()[shown]
        else:
            outline = self.points()
        self.camera = self.camera.framing(outline)
        self._whole_span, self._is_fitted = self.camera.span, True

    def look_at(self, sites: np.ndarray, site: int) -> None:
        """Centre the sites with room around them; in a volume, on the slice that holds `site`."""
        geometry, axis = self.geometry, self.display.axis
        if isinstance(geometry, Grid) and axis is not None:
            self.adjust({"slice": int(np.unravel_index(site, geometry.shape)[::-1][axis])})
        close = self.camera.framing(self.positions(sites[:: len(sites) // 100_000 + 1]))
        nearest = self._whole_span * min(1, 80 / geometry.size**0.5, 0.8)
        span = 2 * close.span if len(sites) > 1 else 0
        if span < self._whole_span:
            self._move(replace(close, span=float(max(span, nearest))))
        else:
            self.fit()

    # Labelling

    def paint(self, sites: np.ndarray, level: int, tool: str) -> int:
        """Return, once the stroke is on disk, how many sites it covers."""
        if level == UNPAINTED:
            sites = sites[self.painted()[sites] != UNPAINTED]
        self.labels.paint(self.step, sites, level, tool)
        return len(sites)

    def copy(self, steps: str, everything: bool = False) -> str:
        """Repeat this step's last stroke, or all its paint, on other steps, as one stroke."""
        dataset, source = self.dataset, self.geometry
        targets: dict[Geometry, list[int]] = {}
        for step in select_steps(steps, dataset.step_count, dataset.path):
            if step != self.step:
                targets.setdefault(dataset.geometry(step), []).append(step)
        if not targets:
            raise AvatarError("name steps other than this one")
        levels, marks = self._to_copy(everything), []
        for geometry, own in targets.items():
            there = levels[nearest_sites(source, geometry, np.arange(geometry.size))]
            for level in np.unique(there[there >= UNPAINTED]):
                marks.append(Mark.of(own, level, geometry.ids_of(np.flatnonzero(there == level))))
        self.labels.add(Stroke(tuple(marks), "copy"))
        return f"Copied to {sum(map(len, targets.values()))} more steps."

    def undo(self) -> None:
        self._show(self.labels.undo())

    def redo(self) -> None:
        self._show(self.labels.redo())

    def toggle_reviewed(self) -> None:
        self.labels.review(self.step, self.step not in self.labels.reviewed)

    def _to_copy(self, everything: bool) -> np.ndarray:
        """A level per site, and less than `UNPAINTED` where nothing is to be copied."""
        levels = np.full(self.geometry.size, UNPAINTED - 1, np.int8)
        if everything:
            np.copyto(levels, self.painted(), where=self.painted() != UNPAINTED)
        else:
            here = ([m for m in s.marks if self.step in m.steps] for s in self.labels.strokes[::-1])
            for mark in next(filter(None, here), []):
                levels[self.geometry.sites_of(mark.ids)] = mark.level
        if (levels < UNPAINTED).all():
            raise AvatarError("nothing is painted on this step, so there is nothing to copy")
        return levels

    def _show(self, stroke: Stroke | None) -> None:
        """Go to where a stroke that lay on one step was undone or redone."""
        steps = {step for mark in stroke.marks for step in mark.steps} if stroke else set()
        if len(steps) == 1:
            self.go(steps.pop())

    def _move(self, camera: Camera) -> None:
        self.camera, self._is_fitted = camera, False

    def _check(self, step: int) -> None:
        geometry, path = self.dataset.geometry(step), self.dataset.path
        if not isinstance(geometry, Mesh | Grid):
            raise AvatarError(f"{path} is a table and has no shape to draw; use `avatar label`")
        if not 0 < geometry.size <= MAX_SITES:
            raise AvatarError(
                f"{path} has {geometry.size:,} {geometry.site_name}s in a step, and the viewer "
                f"takes 1 to {MAX_SITES:,}; paint on a part, and apply the avatar to the whole"
            )


def nearest_sites(among: Geometry, of: Geometry, sites: np.ndarray) -> np.ndarray:
    """For sites of one geometry, those that lie nearest in another, as after remeshing."""
    if among is of:
        return sites
    from scipy.spatial import KDTree

    return KDTree(among.positions(np.arange(among.size))).query(of.positions(sites))[1]


def _last_painted(labels: Labels) -> int:
    """Where the user left off: the middle one of the last stroke's steps."""
    steps = sorted({step for s in labels.strokes[-1:] for mark in s.marks for step in mark.steps})
    return steps[len(steps) // 2] if steps else 0
