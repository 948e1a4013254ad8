"""What a selection tool is given: the user's gesture, and the view on which it was made."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from avatar.data import Geometry
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.display import Range


@dataclass(frozen=True, eq=False)
class Gesture:
    """`path` has a row (x, y) per point, in pixels from the top left, as is `radius`."""

    path: np.ndarray
    radius: float = 10.0
    #: The value of each of the tool's `options`, by name.
    options: Mapping[str, Any] = field(default_factory=dict)

    def trace(self, spacing: float) -> np.ndarray:
        """The path as points at most `spacing` apart, however fast the hand moved."""
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(self.path, axis=0), axis=1))]
        places = np.linspace(0, along[-1], int(np.ceil(along[-1] / spacing)) + 1)
        return np.stack([np.interp(places, along, axis) for axis in self.path.T], axis=1)

    def swept(self, size: tuple[int, int]) -> np.ndarray:
        """A mask of the pixels within `radius` of the path."""
        mask, draw = _canvas(size)
        for centre in (self.trace(max(1, self.radius / 6)) - 0.5).tolist():
            draw.circle(centre, self.radius, fill=1)
        return np.asarray(mask, bool)

    def enclosed(self, size: tuple[int, int]) -> np.ndarray:
        """A mask of the pixels inside the closed path."""
        mask, draw = _canvas(size)
        if len(self.path) > 2:
            draw.polygon(self.path.ravel().tolist(), fill=1)
        return np.asarray(mask, bool)


def _canvas(size: tuple[int, int]) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    mask = Image.new("L", size)
    return mask, ImageDraw.Draw(mask)


class View(ABC):
    """One step as the user sees it. Meshes, images and volumes answer alike."""

    geometry: Geometry
    camera: Camera
    #: The site that each pixel shows, by row and column; -1 on the background.
    sites: np.ndarray
    #: How brightly each pixel is lit, from 0 to 1.
    light: np.ndarray
    #: The values by which the picture is coloured: one array per channel, one value per site.
    channels: list[np.ndarray]
    #: Per channel, the values that get its darkest and its brightest colour.
    ranges: tuple[Range, ...]

    @property
    def limits(self) -> Range:
        """The ends of the legend: the range of the first channel."""
        return self.ranges[0] if self.ranges else (0.0, 0.0)

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The sites shown at the pixels (x, y), leaving out those on the background."""
        cells = np.floor(np.reshape(pixels, (-1, 2))).astype(int)
        x, y = cells[self.camera.covers(cells)].T
        sites = self.sites[y, x]
        return sites[sites >= 0]

    def fall_on(self, mask: np.ndarray, screen: np.ndarray) -> np.ndarray:
        """Which of some points, as `camera.project` gives them, lie on a mask of pixels."""
        covered = self.camera.covers(screen)
        x, y = screen[covered, :2].astype(np.int32).T
        covered[covered] = mask[y, x]
        return covered

    @abstractmethod
    def under(self, mask: np.ndarray, through: bool = False) -> np.ndarray:
        """The visible sites under a mask of pixels; with `through`, those behind them too."""

    @abstractmethod
    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The sites, visible or not, whose `positions` lie in a box."""

    @abstractmethod
    def positions(self, sites: np.ndarray) -> np.ndarray:
        """Where sites are drawn, in the camera's space: a row of x, y, z each."""

    @abstractmethod
    def sample(self, values: np.ndarray) -> np.ndarray:
        """The value of a field at each pixel."""

    def shown(self, mask: np.ndarray) -> np.ndarray:
        """A mask of sites, less those that are dead, in hidden blocks or clipped away."""
        return mask

    def concealed(self, sites: np.ndarray) -> np.ndarray:
        """Those of the sites that lie behind something else."""
        return sites[:0]

    def count_seen(self, sites: np.ndarray) -> int:
        """How many of the sites the user can see."""
        framed = sites[self.camera.covers(self.camera.project(self.positions(sites)))]
        return len(framed) - len(self.concealed(framed))
