"""Bringing sites into sight: by closing in, uncovering them, turning the model or cutting it."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

from avatar.viewer.model.camera import Camera
from avatar.viewer.model.display import Display, clip_through
from avatar.viewer.model.document import Document
from avatar.viewer.model.session import Session

#: With less than this share of a region in sight, another side of the model may show more.
_WELL_SEEN = 0.2
#: Of a solid region only a face can be seen. This share of a cross-section is enough to judge by.
_SECTION_SEEN = 0.3
_AXES = np.vstack([np.eye(3), -np.eye(3)])
_CORNERS = np.array(list(product((0.6, -0.6), (-1, 1), (0.6, -0.6))))


class Revealer:
    """What it uncovers or cuts for one region, it puts back before the next."""

    def __init__(self, session: Session) -> None:
        self._session = session
        # The document that was last changed, with its display before and after.
        self._changed: tuple[Document, Display, Display] | None = None
        self._outcome: tuple[Camera, Display] | None = None

    def is_in_sight(self, sites: np.ndarray) -> bool:
        """Whether enough shows to judge by, or as much as can be made to."""
        document = self._session.document
        is_best = self._outcome == (document.camera, document.display)
        return is_best or self._count_seen(sites) >= _enough(sites)

    def show(self, sites: np.ndarray, site: int) -> str:
        """`site` is at the heart of `sites`. Return what to tell the user."""
        self.restore()
        document = self._session.document
        before = document.display
        document.look_at(sites)
        if document.is_sliced or self._share_on_stage(sites) < 0.5:
            document.adjust(document.uncover(sites, site))
        if document.can_orbit:
            sides = self._nearest_first([*_CORNERS, *_AXES])
            self._try(sites, ((side, {}) for side in sides), _WELL_SEEN * len(sites))
            point = document.rest_position(site)
            cuts = [document.camera.axes[2], *self._nearest_first(_AXES)]
            attempts = ((cut, clip_through(point, cut, document.bounds)) for cut in cuts)
            self._try(sites, attempts, _enough(sites))
        after = document.display
        self._changed = document, before, after
        self._outcome = document.camera, after
        if _cover(after) == _cover(before):
            return ""
        return f"{'Cut open' if after.clipped else 'Uncovered'} to show it. Esc puts that back."

    def restore(self) -> None:
        """Undo the last uncovering or cut, unless the user has since made their own."""
        if self._changed:
            document, before, after = self._changed
            if _cover(document.display) == _cover(after) != _cover(before):
                document.adjust(_cover(before))
        self._changed = None
        self._outcome = None

    def _try(
        self,
        sites: np.ndarray,
        attempts: Iterable[tuple[np.ndarray, Mapping[str, Any]]],
        goal: float,
    ) -> None:
        """Look from each side, with its changes, until `goal` sites show; or keep the best."""
        document = self._session.document
        most = self._count_seen(sites)
        best = document.camera, document.display
        for side, changes in attempts:
            if most >= goal:
                break
            document.adjust(changes)
            document.camera = document.camera.looking_from(side)
            document.look_at(sites)
            if (count := self._count_seen(sites)) > most:
                most = count
                best = document.camera, document.display
        document.camera, document.display = best

    def _nearest_first(self, sides: Iterable[np.ndarray]) -> list[np.ndarray]:
        """The least turn is the least confusing."""
        towards = self._session.document.camera.axes[2]
        return sorted(sides, key=lambda side: -side @ towards / np.linalg.norm(side))

    def _count_seen(self, sites: np.ndarray) -> int:
        return self._session.view.count_seen(sites)

    def _share_on_stage(self, sites: np.ndarray) -> float:
        view = self._session.view
        return float(view.shown(np.ones(view.geometry.size, bool))[sites].mean())


def _enough(sites: np.ndarray) -> float:
    return _SECTION_SEEN * len(sites) ** (2 / 3)


def _cover(display: Display) -> dict[str, Any]:
    """The members of a display that keep sites out of sight."""
    return {
        "hidden": display.hidden,
        "clipped": display.clipped,
        "clip_turn": display.clip_turn,
        "clip_tilt": display.clip_tilt,
        "clip_at": display.clip_at,
    }
