"""One open dataset: its labels, and how and from where it is being looked at."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from avatar.data import Geometry
from avatar.errors import AvatarError, counted
from avatar.features import parse
from avatar.labels import Labels
from avatar.viewer.model.camera import VIEWS, Camera
from avatar.viewer.model.display import Display, Plane, Range, clip_through, value_range
from avatar.viewer.model.memory import Memo, Values

MAX_SITES = 2**28
#: After so many unreadable steps in a row, the fault is unlikely to be the steps' own.
_MOST_SKIPPED = 20
#: How far one may zoom in and out, as multiples of the span that fits everything.
_ZOOM_LIMITS = (1e-5, 20)
#: A close-up still shows about this many sites across, for context.
_CLOSE_UP_SITES = 80
#: So many sites tell well enough where a region lies.
_FRAMED_SITES = 100_000


class Document(ABC):
    """Steps are indices from 0. `is_own` says that the labels are the user's own for this data."""

    def __init__(self, labels: Labels, is_own: bool = False) -> None:
        self.labels = labels
        self.is_own = is_own
        self.dataset = labels.dataset
        self.values = Values(self.dataset)
        #: The names that an avatar's fields have in this data, where they differ.
        self.rename: Mapping[str, str] = {}
        #: The steps that could not be read, each with the cause.
        self.unreadable: dict[int, str] = {}
        self.camera = Camera()
        #: Whether the camera frames everything, and should go on doing so.
        self.is_fitted = True
        self.step = 0
        self.display = self._first_display()
        self._whole_span = 1.0
        self._memo = Memo()
        self.go(_last_painted(labels))
        self.face()

    # What differs between meshes and grids

    @abstractmethod
    def positions(self, sites: np.ndarray) -> np.ndarray:
        """Where sites are drawn."""

    @abstractmethod
    def rest_position(self, site: int) -> np.ndarray:
        """Where a site lies within `bounds`, whatever the deformation."""

    @property
    @abstractmethod
    def bounds(self) -> np.ndarray:
        """The two corners of the box that a clip cuts."""

    @property
    @abstractmethod
    def can_orbit(self) -> bool:
        """What is flat pans instead."""

    @abstractmethod
    def uncover(self, sites: np.ndarray, site: int | None = None) -> dict[str, Any]:
        """The changes to the display that bring some sites, or one of them, onto the stage."""

    @abstractmethod
    def _first_display(self) -> Display: ...

    @abstractmethod
    def _usual_view(self) -> str:
        """The one of `VIEWS` that suits the data."""

    @abstractmethod
    def _outline(self) -> np.ndarray:
        """The points that a fitted camera frames."""

    # The step in view

    @property
    def geometry(self) -> Geometry:
        return self.dataset.geometry(self.step)

    @property
    def is_sliced(self) -> bool:
        return len(self.geometry.shape) == 3 and not self.display.solid

    @property
    def plane(self) -> Plane | None:
        return self.display.plane(self.bounds)

    def channels(self) -> list[np.ndarray]:
        return [self.values(self.step, text) for text in self.display.channels]

    def ranges(self) -> tuple[Range, ...]:
        display = self.display

        def measure() -> tuple[Range, ...]:
            found = (value_range(values, display.contrast) for values in self.channels())
            return tuple(ends or (0.0, 0.0) for ends in found)

        inputs = self.step, display.channels, display.contrast
        return display.ranges or self._memo("ranges", inputs, measure)

    def has_missing(self) -> bool:
        """Whether the coloured values are missing anywhere."""

        def scan() -> bool:
            return any(np.isnan(values.min()) for values in self.channels())

        return self._memo("missing", (self.step, self.display.channels), scan)

    def painted(self) -> np.ndarray:
        inputs = self.step, self.labels.revision
        return self._memo("painted", inputs, lambda: self.labels.painted(self.step))

    def labelled_steps(self) -> list[int]:
        return self._memo("steps", self.labels.revision, lambda: self.labels.steps)

    # Browsing

    def go(self, step: int) -> str:
        """Go to a step, or on past it if it cannot be read. Return what to tell the user."""
        count = self.dataset.step_count
        step = min(max(step, 0), count - 1)
        onwards = range(step, count) if step >= self.step else range(step, -1, -1)
        for skipped, candidate in enumerate(onwards[:_MOST_SKIPPED]):
            try:
                self.enter(candidate)
            except AvatarError as error:
                self.unreadable[candidate] = str(error)
                continue
            return f"Skipped {counted(skipped, 'step')}. {self.unreadable[step]}" if skipped else ""
        raise AvatarError(self.unreadable[step])

    def enter(self, step: int) -> None:
        """Go to just this step. One that cannot be shown is not gone to."""
        geometry = self.dataset.geometry(step)
        if not 0 < geometry.size <= MAX_SITES:
            raise AvatarError(
                f"{self.dataset.path} has {counted(geometry.size, geometry.site_name)} in a step, "
                f"and the viewer takes 1 to {MAX_SITES:,}; "
                "paint on a part, and apply the avatar to the whole"
            )
        for text in self.display.channels:
            self.values(step, text)
        is_resized = geometry.shape != self.geometry.shape
        self.step = step
        self.unreadable.pop(step, None)
        if is_resized:
            self.adjust({})
            self.fit()

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change some members of the `Display`; a bad expression changes none."""
        changes = {name: _frozen(value) for name, value in changes.items()}
        if "channels" in changes:
            changes["channels"] = tuple(map(self._checked, changes["channels"]))
        if changes.get("iso_feature"):
            changes["iso_feature"] = self._checked(changes["iso_feature"])
        if changes.keys() & {"channels", "contrast"}:
            changes.setdefault("ranges", None)
        self.display = replace(self.display, **changes)

    def hold_range(self, held: bool) -> None:
        self.adjust({"ranges": self.ranges() if held else None})

    def clip_facing(self) -> None:
        """Cut square to the line of sight, through the middle."""
        self.adjust(clip_through(self.bounds.mean(axis=0), self.camera.axes[2], self.bounds))

    # The camera

    def resize(self, width: int, height: int) -> None:
        size = (max(width, 16), max(height, 16))
        if size != self.camera.size:
            self.camera = replace(self.camera, size=size)
            if self.is_fitted:
                self.fit()

    def orbit(self, dx: float, dy: float) -> None:
        self.move(self.camera.orbited(dx, dy) if self.can_orbit else self.camera.panned(dx, dy))

    def pan(self, dx: float, dy: float) -> None:
        self.move(self.camera.panned(dx, dy))

    def zoom(self, factor: float, x: float, y: float) -> None:
        span = np.clip(self.camera.span / factor, *np.multiply(_ZOOM_LIMITS, self._whole_span))
        self.move(self.camera.zoomed(self.camera.span / span, x, y))

    def move(self, camera: Camera) -> None:
        self.camera = camera
        self.is_fitted = False

    def face(self, view: str | None = None) -> None:
        """Take one of the standard `VIEWS`, or that which suits the data."""
        self.camera = self.camera.facing(*VIEWS[view or self._usual_view()])
        self.fit()

    def fit(self) -> None:
        self.camera = self.camera.framing(self._outline())
        self._whole_span = self.camera.span
        self.is_fitted = True

    def look_at(self, sites: np.ndarray) -> None:
        """Centre the sites, with as much room again around them."""
        close = self.camera.framing(self.positions(sites[:: len(sites) // _FRAMED_SITES + 1]))
        across = self.geometry.size ** (1 / (len(self.geometry.shape) or 2))
        nearest = self._whole_span * min(_CLOSE_UP_SITES / across, 0.8)
        span = 2 * close.span if len(sites) > 1 else 0
        if span < self._whole_span:
            self.move(replace(close, span=float(max(span, nearest))))
        else:
            self.fit()

    def _checked(self, text: str) -> str:
        """An expression in its usual spelling, once it is known to have values."""
        text = str(parse(text))
        self.values(self.step, text)
        return text


def _frozen(value: Any) -> Any:
    """JSON's lists as tuples, which compare equal to those of a `Display`."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _last_painted(labels: Labels) -> int:
    """Where the user left off: the middle one of the last stroke's steps."""
    steps = labels.strokes[-1].steps if labels.strokes else []
    return steps[len(steps) // 2] if steps else 0
