"""A camera with parallel projection. Pixels count from the picture's top left."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from avatar.compiled import kernel

#: Per standard view, the direction towards the viewer and the one that points up.
VIEWS = {
    "oblique": ((0.45, -1, 0.35), (0, 0, 1)),
    "+x": ((1, 0, 0), (0, 0, 1)),
    "-x": ((-1, 0, 0), (0, 0, 1)),
    "+y": ((0, 1, 0), (0, 0, 1)),
    "-y": ((0, -1, 0), (0, 0, 1)),
    "+z": ((0, 0, 1), (0, 1, 0)),
    "-z": ((0, 0, -1), (0, 1, 0)),
    "image": ((0, 0, -1), (0, -1, 0)),
}
#: A fitted picture is this much wider than what it shows.
_MARGIN = 1.16


@dataclass(frozen=True, eq=False)
class Camera:
    """The rows of `axes` point right, up and at the viewer. `span` fills the shorter side."""

    size: tuple[int, int] = (800, 600)
    focus: np.ndarray = field(default_factory=lambda: np.zeros(3))
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))
    span: float = 1.0

    @property
    def pixel(self) -> float:
        """The width of a pixel, in the data's units."""
        return self.span / min(self.size)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Per point and in pixels: its column, its row, and how near it is to the viewer."""
        screen = np.empty((len(points), 3), np.float32)
        centre = np.array([*self.size, 0]) / 2
        axes = self.axes * [[1], [-1], [1]] / self.pixel
        _transform(np.ascontiguousarray(points, float), self.focus, axes, centre, screen)
        return screen

    def covers(self, screen: np.ndarray) -> np.ndarray:
        """Which of some projected points, or pixels, lie within the picture."""
        x, y = screen[:, :2].T
        return (x >= 0) & (x < self.size[0]) & (y >= 0) & (y < self.size[1])

    def facing(self, towards: tuple[float, ...], up: tuple[float, ...]) -> Self:
        right = np.cross(up, towards)
        axes = np.array([right, np.cross(towards, right), towards], float)
        return replace(self, axes=axes / np.linalg.norm(axes, axis=1, keepdims=True))

    def looking_from(self, towards: np.ndarray) -> Self:
        """With z up, or y where z points at the viewer."""
        is_vertical = np.hypot(*towards[:2]) < 1e-6
        return self.facing(tuple(towards), (0, 1, 0) if is_vertical else (0, 0, 1))

    def orbited(self, dx: float, dy: float) -> Self:
        """A drag across the shorter side is half a turn."""
        right, up, towards = self.axes
        yaw, pitch = np.pi * np.array([dx, dy]) / min(self.size)
        towards = towards * np.cos(yaw) - right * np.sin(yaw)
        cos = np.cos(pitch)
        sin = np.sin(pitch)
        return self.facing(towards * cos + up * sin, up * cos - towards * sin)

    def panned(self, dx: float, dy: float) -> Self:
        shift = self.pixel * (dy * self.axes[1] - dx * self.axes[0])
        return replace(self, focus=self.focus + shift)

    def zoomed(self, factor: float, x: float, y: float) -> Self:
        """Magnify about a pixel, which stays where it is."""
        dx, dy = np.divide(self.size, 2) - (x, y)
        return replace(self.panned(dx, dy), span=self.span / factor).panned(-dx, -dy)

    def framing(self, points: np.ndarray) -> Self:
        """Centred on the points, with all of them in view."""
        if not len(points):
            return self
        along = self.axes @ points.T
        low = along.min(axis=1)
        high = along.max(axis=1)
        span = _MARGIN * max((high - low)[:2] / self.size) * min(self.size)
        return replace(self, focus=(low + high) / 2 @ self.axes, span=float(span) or self.span)


@kernel
def _transform(
    points: np.ndarray, origin: np.ndarray, axes: np.ndarray, shift: np.ndarray, out: np.ndarray
) -> None:
    """The origin goes first, in double precision, so that a far-off model keeps its detail."""
    for row in range(len(points)):
        x = points[row, 0] - origin[0]
        y = points[row, 1] - origin[1]
        z = points[row, 2] - origin[2]
        for axis in range(3):
            out[row, axis] = axes[axis, 0] * x + axes[axis, 1] * y + axes[axis, 2] * z + shift[axis]
