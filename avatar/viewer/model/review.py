"""The review loop: lists of places to look at, and verdicts on the regions there."""

from dataclasses import dataclass, replace

import numpy as np

from avatar.errors import AvatarError, counted
from avatar.labels import UNPAINTED, Levels, Mark, Stroke
from avatar.viewer.model import painting
from avatar.viewer.model.document import Document
from avatar.viewer.model.inspection import Inspector
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.overlays import Focus
from avatar.viewer.model.prediction import ACCEPT, REJECT, Place
from avatar.viewer.model.revealing import Revealer
from avatar.viewer.model.session import Session
from avatar.viewer.model.tasks import BackgroundTask, Progress

#: A list shows so many places that are not yet judged.
LISTED = 30


@dataclass
class _Walk:
    """Where the next and the previous region stand among those not yet judged.

    A count outlasts the list itself, which every verdict changes.
    """

    document: Document | None = None
    next: int = 0
    previous: int = -1


class Review:
    def __init__(self, session: Session, inspector: Inspector, revealer: Revealer) -> None:
        #: With no avatar yet, places that stand out.
        self.starts: BackgroundTask[tuple[Document, list[Place]]] = BackgroundTask(session.changed)
        self._session = session
        self._inspector = inspector
        self._revealer = revealer
        self._memo = Memo()
        self._walk = _Walk()
        self._visited: set[tuple[Document, int, int]] = set()

    # The lists

    def places(self, kind: str) -> list[Place]:
        document = self._session.document
        if kind == "start":
            answer = self.starts.answer
            return answer[1] if answer and answer[0] is document else []
        if kind == "conflict":
            return [place for _, place in self.conflicts()]
        prediction = self._session.live.complete.get(document)
        if prediction is None:
            return []
        if kind == "doubt":
            return prediction.doubts[:LISTED]
        return prediction.regions[: LISTED + len(self.judged())]

    def judged(self) -> set[Place]:
        document = self._session.document
        prediction = self._session.live.complete.get(document)
        if prediction is None:
            return set()
        return self._memo("judged", (prediction, document.labels.revision), prediction.judged)

    def conflicts(self) -> list[tuple[Document, Place]]:
        """The strokes, in any open dataset, that the avatar could not reconcile with the rest."""
        session = self._session
        avatar = session.live.avatar

        def locate() -> list[tuple[Document, Place]]:
            sources = avatar.trained_on if avatar else []
            strokes = {s.id: (d, s) for d in session.documents for s in d.labels.strokes}
            found = []
            for conflict in (conflict for source in sources for conflict in source.conflicts):
                if conflict.stroke not in strokes:
                    continue
                document, stroke = strokes[conflict.stroke]
                step = conflict.step - 1
                if step in stroke.steps and len(sites := painting.sites_of(document, stroke, step)):
                    site = int(sites[len(sites) // 2])
                    place = Place("conflict", step, site, len(sites), conflict.level)
                    place = replace(place, reason=conflict.reason, stroke=stroke.id)
                    found.append((document, place))
            return found

        revisions = [(document, document.labels.revision) for document in session.documents]
        return self._memo("conflicts", (id(avatar), avatar, revisions), locate)

    def suggest(self) -> None:
        document = self._session.document

        def work(_: Progress) -> tuple[Document, list[Place]]:
            from avatar.workflow.suggest import suggest  # it loads scikit-learn

            places = []
            for found in suggest(document.dataset, labels=document.labels):
                step = found["step"] - 1
                site = int(document.dataset.geometry(step).sites_of(np.array([found["node"]]))[0])
                places.append(Place("start", step, site, found["size"], reason=found["reason"]))
            return document, places

        if self.starts.done is None:
            self.starts.start(work)

    # Going there

    def visit(self, kind: str, index: int) -> str:
        """Take the time and the camera to one of the `places`."""
        places = self.places(kind)
        if index >= len(places):
            return ""  # the list changed under the mouse
        place = places[index]
        if kind == "conflict":
            return self._visit_stroke(*self.conflicts()[index])
        if kind == "region":
            judged = self.judged()
            before = len(set(places[:index]) - judged)
            after = before if place in judged else before + 1
            self._walk = _Walk(self._session.document, after, before - 1)
        return self._visit(place)

    def next_region(self, forwards: bool = True) -> str:
        """Go on, or back, among the regions that have no verdict."""
        places = self.places("region")
        waiting = [index for index, place in enumerate(places) if place not in self.judged()]
        if not waiting:
            return "Every region has been judged." if places else "There are no regions yet."
        walk = self._walk if self._walk.document is self._session.document else _Walk()
        if forwards:
            return self.visit("region", waiting[walk.next if walk.next < len(waiting) else 0])
        return self.visit("region", waiting[min(walk.previous, len(waiting) - 1)])

    def next_doubt(self) -> str:
        """Go to the most doubtful place not yet seen; with no avatar, to a place to start."""
        session = self._session
        kind = "doubt" if session.live.avatar else "start"
        keys = [(session.document, place.step, place.site) for place in self.places(kind)]
        if not keys and kind == "start":
            self.suggest()
            return "Looking for places that stand out."
        if not keys:
            is_settled = session.live.is_settled
            return "The avatar has no doubts." if is_settled else "The avatar is still searching."
        if self._visited.issuperset(keys):
            self._visited.clear()
        return self.visit(kind, next(i for i, key in enumerate(keys) if key not in self._visited))

    def let_go(self) -> None:
        self._inspector.clear()
        self._revealer.restore()

    def _visit(self, place: Place) -> str:
        document = self._session.document
        prediction = self._session.live.complete.get(document)
        document.enter(place.step)
        self._visited.add((document, place.step, place.site))
        if place.region is None or prediction is None:
            return self._inspector.show(place.site)
        document.adjust({"overlay": "doubt" if place.kind == "doubt" else "prediction"})
        sites = prediction.sites(place)
        return self._focus_on(Focus(document, place.step, sites, place.site, prediction, place))

    def _visit_stroke(self, document: Document, place: Place) -> str:
        if document is not self._session.document:
            self._session.switch(self._session.documents.index(document))
        document.enter(place.step)
        sites = painting.sites_of(document, _stroke_at(document, place), place.step)
        return self._focus_on(Focus(document, place.step, sites, place.site, place=place))

    def _focus_on(self, focus: Focus) -> str:
        self._inspector.clear()
        self._session.focus = focus
        return self._revealer.show(focus.sites, focus.site)

    # Verdicts

    def judge(self, accepted: bool) -> str:
        """Label the focused region as predicted, or as low. What the user painted stays."""
        document = self._session.document
        focus = self._session.focus
        if focus is None or focus.prediction is None:
            raise AvatarError("choose a region first: click one in the picture or in the list")
        if not self._revealer.is_in_sight(focus.sites):
            self._revealer.show(focus.sites, focus.site)
            return "The region was out of sight. Here it is: judge it again."
        sites = focus.sites[document.painted()[focus.sites] == UNPAINTED]
        if not len(sites):
            return "All of that region is painted already."
        levels = np.zeros(len(sites), np.int8)
        if accepted:
            predicted = focus.prediction.searched.levels_at(focus.step)[sites]
            levels = _as_paint(predicted, focus.prediction.avatar.levels, document.labels.levels)
        marks = Mark.per_level(focus.step, levels, document.geometry.ids_of(sites))
        was_waiting = (
            focus.place and focus.place.kind == "region" and focus.place not in self.judged()
        )
        document.labels.add(Stroke(tuple(marks), ACCEPT if accepted else REJECT))
        self._session.focus = None
        if was_waiting:
            self._walk.next = self._walk.previous + 1
        verb = "Accepted" if accepted else "Rejected"
        return f"{verb} {counted(len(sites), document.geometry.site_name)}."

    def erase_conflict(self) -> str:
        """Erase what is left of the focused stroke at this step."""
        document = self._session.document
        focus = self._session.focus
        if focus is None or focus.place is None or focus.place.kind != "conflict":
            raise AvatarError("choose a stroke first, from those that the avatar cannot reconcile")
        remains = np.zeros(document.geometry.size, bool)
        for mark in _stroke_at(document, focus.place).marks:
            if focus.step in mark.steps:
                marked = document.geometry.sites_of(mark.ids)
                remains[marked] = document.painted()[marked] == mark.level
        sites = np.flatnonzero(remains)
        document.labels.paint(focus.step, sites, UNPAINTED, "eraser")
        self._session.focus = None
        return f"Erased {counted(len(sites), document.geometry.site_name)}."


def _stroke_at(document: Document, place: Place) -> Stroke:
    for stroke in document.labels.strokes:
        if stroke.id == place.stroke:
            return stroke
    raise AvatarError("that stroke has been undone")


def _as_paint(predicted: np.ndarray, theirs: Levels, ours: Levels) -> np.ndarray:
    """An avatar's levels as those of the labels, and none of them low."""
    if theirs.ordered:
        predicted = np.maximum(predicted, 1)
    elif (predicted <= 0).any():
        raise AvatarError("the avatar has no class for all of this region; paint it with its own")
    joint, table = ours.match(theirs)
    levels = table[predicted]
    if levels.max() >= len(ours):
        raise AvatarError(
            f"your labels lack {joint[int(levels.max())]!r}; add it under Paint, Edit"
        )
    return levels
