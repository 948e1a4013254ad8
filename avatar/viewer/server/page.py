"""What the page may ask for, and all that it shows, as plain data. Its steps count from 0."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from avatar.data import Grid, Mesh
from avatar.errors import AvatarError
from avatar.features import Term, describe
from avatar.labels import DONT_KNOW, UNPAINTED
from avatar.registry import plugins
from avatar.rules.text import condition_text, decision_text, trust_text
from avatar.viewer.model import inspection
from avatar.viewer.model.display import COLOUR_MAPS, colour_table, magnitudes
from avatar.viewer.model.document import Document
from avatar.viewer.model.finishing import Finishing
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.prediction import Place
from avatar.viewer.model.review import Review
from avatar.viewer.model.session import Session, defaults
from avatar.workflow.avatar import Avatar

_COMMANDS = {
    "document": "go adjust hold_range resize orbit pan zoom face fit "
    "copy undo redo toggle_reviewed",
    "session": "switch open stroke scan_range",
    "review": "hover pick find clear choose_rule visit next_region next_doubt suggest judge",
    "finishing": "choices save load learn apply cancel",
}
_OWNERS = {name: owner for owner, names in _COMMANDS.items() for name in names.split()}


class Page:
    def __init__(self, session: Session) -> None:
        self.session, self.review, self.finishing = session, Review(session), Finishing(session)
        self._memo = Memo()

    @property
    def document(self) -> Document:
        return self.session.document

    def command(self, name: str) -> Callable[..., Any]:
        if name not in _OWNERS:
            raise AvatarError(f"the viewer has no command {name!r}")
        return getattr(getattr(self, _OWNERS[name]), name)

    def picture(self) -> np.ndarray:
        self.session.catch_up()
        self.review.catch_up()
        return self.session.scene.picture(self.document, self.review.overlays())

    def state(self) -> dict[str, Any]:
        session, document, memo = self.session, self.document, self._memo
        features, avatar = session.features.answer, session.live.avatar
        return {
            "tools": memo("tools", None, _tools),
            "data": memo("data", (document, len(session.documents), features), self._data),
            "labels": memo("labels", (document, document.labels.revision), self._labels),
            "avatar": memo("avatar", avatar, lambda: avatar and _avatar(avatar)),
            "view": self._view(),
            "live": self._live(),
            "places": {kind: self._places(kind) for kind in ("region", "doubt", "start")},
            "pick": self._pick(),
            "job": self._job(),
        }

    def close(self) -> None:
        for part in (self.finishing.job, self.review, self.session):
            part.close()

    def _data(self) -> dict[str, Any]:
        dataset, geometry = self.document.dataset, self.document.geometry
        families = dict.fromkeys([*map(Term, dataset.fields), *magnitudes(dataset)], "variables")
        families |= {
            t: f for t, f in (self.session.features.answer or {}).items() if t not in families
        }
        menu: dict[str, list[list[str]]] = {}
        for term, family in families.items():
            menu.setdefault(family, []).append([str(term), describe(term)])
        return {
            "names": [own.dataset.path.name for own in self.session.documents],
            "index": self.session.documents.index(self.document),
            "kind": geometry.kind,
            "site": geometry.site_name,
            "dimension": geometry.dimension,
            "times": dataset.times.tolist(),
            "stepNames": dataset.step_names,
            "temporal": dataset.temporal,
            "deforms": bool(dataset.displacement) and geometry.kind == "mesh",
            "notes": dataset.notes,
            "menu": menu,
            "colourMaps": list(COLOUR_MAPS),
        }

    def _labels(self) -> dict[str, Any]:
        labels, names = self.document.labels, self.document.labels.levels
        return {
            "path": labels.path and str(labels.path),
            "levels": [
                {"level": level, "name": names[level], "colour": names.colour(level)}
                for level in (*range(len(names)), DONT_KNOW, UNPAINTED)
            ],
            "steps": labels.steps,
            "reviewed": sorted(labels.reviewed),
            "strokes": len(labels.strokes),
            "canRedo": labels.can_redo,
        }

    def _view(self) -> dict[str, Any]:
        document, focus = self.document, self.review.focus
        geometry, display = document.geometry, document.display
        blocks = geometry.blocks if isinstance(geometry, Mesh) else []
        stops = colour_table(display)[::17].astype(int).tolist()
        return {
            "step": document.step,
            "size": geometry.size,
            "shape": geometry.shape[::-1] if isinstance(geometry, Grid) else None,
            "blocks": list(dict.fromkeys(block.name for block in blocks if len(block))),
            "display": asdict(display),
            "limits": document.limits(),
            "legend": [f"#{bytes(stop).hex()}" for stop in stops],
            "axes": document.camera.axes.tolist(),
            "scanning": self.session.range_scan.done,
            "focus": focus and len(focus.sites),
            "rule": self.review.rule,
        }

    def _live(self) -> dict[str, Any]:
        live, saved = self.session.live, self.finishing.saved
        complete, newest = live.complete.get(self.document), live.newest.get(self.document)
        counts = (complete.counts if complete else {}) | (newest.counts if newest else {})
        errands = self.review.starts, self.review.rule_sites, self.session.range_scan
        problem = live.problem or next(filter(None, (errand.error for errand in errands)), "")
        return {
            "activity": live.activity,
            "settled": live.is_settled,
            "problem": problem.removeprefix(f"{self.document.dataset.path}: "),
            "loaded": live.loaded is not None,
            "saved": bool(saved and saved[0] is live.avatar),
            "predicted": self.session.forecast is not None,
            "suggesting": self.review.starts.done is not None,
            "counts": [[step, *own[1:]] for step, own in sorted(counts.items())],
            "stride": complete.stride if complete else 1,
            "warnings": complete.warnings if complete and live.loaded else [],
        }

    def _places(self, kind: str) -> list[dict[str, Any]]:
        focus = self.review.focus

        def about(place: Place) -> dict[str, Any]:
            steps = place.region.steps if place.region else [place.step]
            return {
                "step": place.step,
                "span": [steps[0], steps[-1]],
                "size": place.size,
                "score": place.score,
                "level": place.region.level if place.region else None,
                "reason": place.reason,
                "current": bool(focus and focus.place is place),
            }

        return list(map(about, self.review.places(kind)))

    def _pick(self) -> dict[str, Any] | None:
        review, document = self.review, self.document
        if (site := review.picked) is None:
            return None
        about = inspection.summary(document, self.session.forecast, site)
        spot = document.camera.project(document.positions(np.array([site])))[0, :2]
        return about | {
            "spot": (spot / document.camera.size).tolist(),
            "details": review.details.answer,
            "history": review.history.answer,
            "error": review.details.error or review.history.error,
        }

    def _job(self) -> dict[str, Any]:
        job = self.finishing.job
        return {
            "done": job.done,
            "error": job.error,
            "files": list(map(str, job.answer or [])),
            "report": self.finishing.report is not None,
        }


def _tools() -> list[dict[str, Any]]:
    return [
        {
            "name": tool.name,
            "help": (tool.__doc__ or "").strip().partition("\n")[0],
            "gesture": tool.gesture,
            "key": tool.key,
            "icon": tool.icon,
            "options": tool.options,
            "defaults": defaults(tool),
        }
        for tool in sorted(plugins("tools").values(), key=lambda tool: (tool.order, tool.name))
    ]


def _avatar(avatar: Avatar) -> dict[str, Any]:
    terms, levels = avatar.recipe.terms, avatar.levels
    return {
        "user": avatar.user,
        "category": avatar.category,
        "levels": [{"name": levels[k], "colour": levels.colour(k)} for k in range(len(levels))],
        "heldOut": avatar.held_out and asdict(avatar.held_out),
        "trust": trust_text(avatar),
        "decision": decision_text(avatar),
        "rules": [
            {
                "conditions": [condition_text(c, terms[c.feature]) for c in rule.conditions],
                "words": avatar.rule_text(rule, words=True),
                "points": rule.points,
                "target": None if levels.ordered else levels[rule.level],
                "support": rule.support,
                "precision": rule.precision,
            }
            for rule in avatar.rules
        ],
    }
