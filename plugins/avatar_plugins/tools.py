"""The viewer's built-in selection tools."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from avatar.plugin import AvatarError, SelectionTool
from avatar.plugin.tools import Gesture, View


class Brush(SelectionTool):
    """Drag over the visible surface."""

    key = "b"
    order = 1
    icon = "M20 4l-9.5 8 2.5 2.5zM9 14c-4 0-2 5-6 6 5 1 8.5-.5 8-4z"

    def select(self, gesture: Gesture, view: View) -> np.ndarray:
        # The sites under the path itself count, so a brush finer than the mesh still paints.
        return np.union1d(view.under(gesture.swept(view.camera.size)), view.at(gesture.trace(1)))


class Sphere(SelectionTool):
    """Drag a ball along the surface; it reaches the inside too."""

    key = "s"
    order = 2
    icon = "M3 12a9 9 0 1018 0 9 9 0 10-18 0c2 5 16 5 18 0"
    options: ClassVar[dict[str, Any]] = {"depth in radii": (0, 0, 5)}

    def select(self, gesture: Gesture, view: View) -> np.ndarray:
        from scipy.spatial import KDTree

        touched = np.unique(view.at(gesture.trace(max(1, gesture.radius / 6))))
        if not len(touched):
            return touched
        radius = gesture.radius * view.camera.pixel
        inwards = -gesture.options["depth in radii"] * radius * view.camera.axes[2]
        centres = view.positions(touched) + inwards
        near = view.between(centres.min(axis=0) - radius, centres.max(axis=0) + radius)
        distances, _ = KDTree(centres).query(view.positions(near), distance_upper_bound=radius)
        return near[np.isfinite(distances)]


class Lasso(SelectionTool):
    """Draw a loop round what you want."""

    gesture = "loop"
    key = "l"
    order = 4
    icon = "M7 15c-6-3-5-11 5-11s12 8 6 11c-3 1.5-8 1.5-11 0 3-2 4 4-2 6"
    options: ClassVar[dict[str, Any]] = {"through": False}

    def select(self, gesture: Gesture, view: View) -> np.ndarray:
        return view.under(gesture.enclosed(view.camera.size), gesture.options["through"])


class Box(Lasso):
    """Drag a rectangle."""

    gesture = "box"
    key = "x"
    order = 3
    icon = "M4 8V5h3m3 0h4m3 0h3v3m0 2.5v3M20 16v3h-3m-3 0h-4m-3 0H4v-3m0-2.5v-3"

    def select(self, gesture: Gesture, view: View) -> np.ndarray:
        (left, top), (right, bottom) = gesture.path[[0, -1]]
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        return super().select(replace(gesture, path=corners), view)


class Grow(SelectionTool):
    """Click, to take all that is connected and has a similar value."""

    gesture = "click"
    key = "g"
    order = 5
    icon = "M10 12a2 2 0 104 0 2 2 0 10-4 0M12 6V2m0 16v4M6 12H2m16 0h4M7 7L5 5m12 12l2 2M7 17l-2 2M17 7l2-2"  # noqa: E501
    options: ClassVar[dict[str, Any]] = {"tolerance, % of legend": (10, 0, 50)}

    def select(self, gesture: Gesture, view: View) -> np.ndarray:
        seed = view.at(gesture.path[-1])
        if not len(seed):
            return seed
        share = gesture.options["tolerance, % of legend"] / 100
        alike = np.ones(view.geometry.size, bool)
        for values, (low, high) in zip(_channels(view), view.ranges, strict=True):
            clicked = float(values[seed[0]])
            tolerance = share * (high - low)
            alike &= (values >= clicked - tolerance) & (values <= clicked + tolerance)
        parts, _ = view.geometry.components(view.shown(alike))
        return np.flatnonzero((parts == parts[seed[0]]) & (parts > 0))


class Threshold(SelectionTool):
    """Take all whose coloured value lies in a range, inside the model too."""

    gesture = "form"
    key = "t"
    order = 6
    icon = "M2 19c5 0 6-14 10-14s5 14 10 14M2 11h20"
    options: ClassVar[dict[str, Any]] = {"at least": None, "at most": None}

    def select(self, gesture: Gesture, view: View) -> np.ndarray:
        low = gesture.options["at least"]
        high = gesture.options["at most"]
        if low is None and high is None:
            raise AvatarError("give the threshold a least value, a greatest, or both")
        low = -np.inf if low is None else low
        high = np.inf if high is None else high
        inside = [(values >= low) & (values <= high) for values in _channels(view)]
        return np.flatnonzero(view.shown(np.logical_and.reduce(inside)))


def _channels(view: View) -> list[np.ndarray]:
    if not view.channels:
        raise AvatarError("this tool works on the coloured values; colour by a variable first")
    return view.channels
