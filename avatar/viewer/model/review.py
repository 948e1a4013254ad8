"""Looking into what the avatar found: regions to accept or reject, a rule's sites, one site."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from avatar.errors import AvatarError
from avatar.labels import UNPAINTED, Mark, Stroke
from avatar.viewer.model import inspection
from avatar.viewer.model.document import Document
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.prediction import LivePrediction, Place
from avatar.viewer.model.session import Session
from avatar.viewer.model.tasks import BackgroundTask, Progress
from avatar.viewer.render.picture import Overlays
from avatar.workflow.avatar import Avatar

_WELL_SEEN = 0.2  # the share of a region's sites that must show, or else the camera turns


@dataclass(frozen=True, eq=False)
class Focus:
    """The sites that one key accepts or rejects."""

    document: Document
    step: int
    sites: np.ndarray
    place: Place | None = None


class Review:
    def __init__(self, session: Session) -> None:
        self._session, self._memo = session, Memo()
        self._focus: Focus | None = None
        self._picked: tuple[Hashable, int] | None = None
        self._rule: tuple[Avatar, int] | None = None
        self._visited: set[tuple[Document, int, int]] = set()
        self.details: BackgroundTask[dict[str, Any]] = BackgroundTask(session.changed)
        self.history: BackgroundTask[list[list[float]]] = BackgroundTask(session.changed)
        self.rule_sites: BackgroundTask[np.ndarray] = BackgroundTask(session.changed)
        self.starts: BackgroundTask[tuple[Document, list[Place]]] = BackgroundTask(session.changed)

    @property
    def focus(self) -> Focus | None:
        document, focus = self._session.document, self._focus
        return (
            focus if focus and (focus.document, focus.step) == (document, document.step) else None
        )

    @property
    def picked(self) -> int | None:
        """The picked site, which stays picked on the steps that share it."""
        return self._picked[1] if self._picked and self._picked[0] == self._sites_key() else None

    @property
    def rule(self) -> int | None:
        """The index of the chosen rule, for as long as its avatar lasts."""
        return self._rule[1] if self._rule and self._rule[0] is self._session.live.avatar else None

    def places(self, kind: str) -> list[Place]:
        document = self._session.document
        if kind == "start":
            answer = self.starts.answer
            return answer[1] if answer and answer[0] is document else []
        forecast = self._session.live.complete.get(document)
        return [] if forecast is None else forecast.regions if kind == "region" else forecast.doubts

    def overlays(self) -> Overlays:
        """The very same object for as long as nothing in it changes."""
        document, forecast, focus = self._session.document, self._session.forecast, self.focus
        step, shown, lit = document.step, document.display.overlay, self.rule_sites.answer

        def gather() -> Overlays:
            predicted = doubt = None
            if forecast and shown == "prediction":
                predicted = np.array(forecast.load(step, "levels"))
            elif forecast and shown == "doubt":
                doubt = np.array(forecast.load(step, "doubt"))
            highlighted = lit
            if focus:
                highlighted = np.zeros(document.geometry.size, bool)
                highlighted[focus.sites] = True
            return Overlays(document.painted(), predicted, doubt, highlighted)

        inputs = document, step, document.labels.revision, forecast, shown, focus, id(lit)
        return self._memo("overlays", inputs, gather)

    def hover(self, x: float, y: float) -> dict[str, Any] | None:
        session = self._session
        sites = session.view.at(np.array([x, y])).tolist()
        return inspection.summary(session.document, session.forecast, sites[0]) if sites else None

    def pick(self, x: float, y: float) -> None:
        """Pick the site at a pixel, and focus on the predicted region round it, if there is one."""
        document, forecast = self._session.document, self._session.forecast
        self.clear()
        for site in self._session.view.at(np.array([x, y])).tolist():
            self._picked = self._sites_key(), site
            if forecast and document.display.overlay == "prediction":
                salient = forecast.load(document.step, "levels") > 0
                if salient[site]:
                    parts, _ = document.geometry.components(salient)
                    self._focus = Focus(
                        document, document.step, np.flatnonzero(parts == parts[site])
                    )

    def site_of(self, node: int) -> int:
        document = self._session.document
        geometry = document.geometry
        if abs(node) >= 2**63 or (site := int(geometry.sites_of(np.array([node]))[0])) < 0:
            raise AvatarError(
                f"{document.dataset.path} has no {geometry.site_name} {node} "
                f"at step {document.step + 1}"
            )
        return site

    def find(self, node: int | str) -> None:
        """Pick a site by its id, and bring it into view."""
        site = self.site_of(int(node))
        self.clear()
        self._picked = self._sites_key(), site
        self._show(np.array([site]), site)

    def clear(self) -> None:
        self._focus = self._picked = self._rule = None

    def choose_rule(self, index: int) -> None:
        """Light up the sites at which a rule holds; choosing it again puts them out."""
        avatar = self._session.live.avatar
        self._focus, self._rule = None, (avatar, index) if avatar and index != self.rule else None

    def visit(self, kind: str, index: int) -> None:
        """Take the time and the camera to one of the `places`."""
        document, places = self._session.document, self.places(kind)
        if index >= len(places):
            return  # the list changed under the mouse
        place, sites = places[index], np.array([places[index].site])
        document.go(place.step)
        self.clear()
        if kind == "start":
            self._picked = self._sites_key(), place.site
        else:
            sites = self._session.live.complete[document].sites(place)
            self._focus = Focus(document, place.step, sites, place)
            document.adjust({"overlay": "doubt" if kind == "doubt" else "prediction"})
        self._visited.add((document, place.step, place.site))
        self._show(sites, place.site)

    def next_region(self, stride: int = 1) -> str:
        places, here = self.places("region"), self.focus and self.focus.place
        if not places:
            return "There are no predicted regions yet."
        self.visit("region", (places.index(here) + stride) % len(places) if here in places else 0)
        return ""

    def next_doubt(self) -> str:
        """Go to the most doubtful place not yet seen; with no avatar, to a place to start."""
        document, kind = self._session.document, "doubt" if self._session.live.avatar else "start"
        keys = [(document, place.step, place.site) for place in self.places(kind)]
        if not keys and kind == "start":
            self.suggest()
            return "Looking for places that stand out."
        if not keys:
            settled = self._session.live.is_settled
            return "The avatar has no doubts." if settled else "The avatar is still searching."
        if self._visited.issuperset(keys):
            self._visited.clear()
        self.visit(kind, next(i for i, key in enumerate(keys) if key not in self._visited))
        return ""

    def suggest(self) -> None:
        document = self._session.document

        def work(_: Progress) -> tuple[Document, list[Place]]:
            from avatar.workflow.suggest import suggest

            places = []
            for found in suggest(document.dataset, labels=document.labels):
                step, node = found["step"] - 1, np.array([found["node"]])
                site = int(document.dataset.geometry(step).sites_of(node)[0])
                size, score, reason = found["size"], found["score"], found["reason"]
                places.append(Place("start", step, site, size, score, reason=reason))
            return document, places

        if self.starts.done is None:
            self.starts.start(work)

    def judge(self, accepted: bool) -> str:
        """Label the focused region as predicted, or as low. What the user painted stays."""
        document, forecast, focus = self._session.document, self._session.forecast, self.focus
        if focus is None:
            raise AvatarError("choose a region first: click one in the picture or in the list")
        sites = focus.sites[document.painted()[focus.sites] == UNPAINTED]
        levels = np.zeros(len(sites), np.int8)
        if accepted:
            predicted = forecast.load(focus.step, "levels")[sites] if forecast else levels
            levels = np.clip(predicted, 1, len(document.labels.levels) - 1)
        ids = document.geometry.ids_of(sites)
        marks = (Mark.of([focus.step], level, ids[levels == level]) for level in np.unique(levels))
        document.labels.add(Stroke(tuple(marks), "accept" if accepted else "reject"))
        self._focus = None
        if not len(sites):
            return "All of that region is painted already."
        verb = "Accepted" if accepted else "Rejected"
        return f"{verb} {len(sites):,} {document.geometry.site_name}s."

    def catch_up(self) -> None:
        """Start the errands whose questions have changed."""
        document, forecast = self._session.document, self._session.forecast
        dataset, geometry, step = document.dataset, document.geometry, document.step
        site, rule, channels = self.picked, self.rule, document.display.channels
        has_history = dataset.temporal and dataset.step_count > 1 and channels

        def details(site: int, step: int, forecast: LivePrediction | None, _: Document) -> Any:
            return inspection.details(dataset, step, site, forecast)

        def history(site: int, text: str, _: Hashable) -> Any:
            return inspection.history(dataset, geometry, site, text)

        def rule_sites(rule: int, step: int, forecast: LivePrediction) -> Any:
            return forecast.searcher().rule_sites(step, rule)

        is_current = forecast and forecast.avatar is self._session.live.avatar
        self._ask(self.details, details, site, step, forecast, document)
        self._ask(self.history, history, site if has_history else None, *channels[:1], geometry)
        self._ask(self.rule_sites, rule_sites, rule if is_current else None, step, forecast)

    def close(self) -> None:
        for errand in (self.details, self.history, self.rule_sites, self.starts):
            errand.close()

    def _ask(self, errand: BackgroundTask, work: Callable[..., Any], *question: Any) -> None:
        """Run `work` on a new question; one that starts with `None` is no question."""

        def restart() -> None:
            errand.cancel()
            if question[0] is not None:
                errand.start(lambda _: work(*question))

        self._memo(work.__name__, question, restart)

    def _sites_key(self) -> Hashable:
        document = self._session.document
        return document, document.geometry if document.dataset.temporal else document.step

    def _show(self, sites: np.ndarray, site: int) -> None:
        """Close in on the sites, and turn the model if they would be out of sight."""
        session, document = self._session, self._session.document
        document.look_at(sites, site)
        if document.geometry.dimension < 3:
            return

        def seen(camera: Any) -> float:
            document.camera = camera
            return 1 - len(session.view.concealed(sites)) / len(sites)

        if seen(start := document.camera) < _WELL_SEEN:
            corners = product((0.6, -0.6), (-1, 1), (0.6, -0.6))
            document.camera = max([start, *(start.facing(c, (0, 0, 1)) for c in corners)], key=seen)
