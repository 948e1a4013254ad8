"""All that the page shows beside the picture, as plain data. Its steps count from 0."""

from dataclasses import asdict
from typing import Any

import numpy as np

from avatar.errors import listing
from avatar.features import Term, describe
from avatar.labels import DONT_KNOW, UNPAINTED, Levels
from avatar.registry import plugins
from avatar.rules.provenance import precision_text, trust_text
from avatar.rules.text import condition_text, decision_text
from avatar.viewer.model.display import corners_of, feature_fields, magnitudes
from avatar.viewer.model.kinds import GridDocument
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.painting import defaults
from avatar.viewer.model.prediction import Place
from avatar.viewer.model.workbench import Workbench
from avatar.viewer.render.colours import COLOUR_MAPS, MISSING, colour_table
from avatar.workflow.avatar import Avatar

Json = dict[str, Any]
#: Every so many of the 256 colours is a stop of the legend, which includes the last.
_LEGEND_STRIDE = 17


class PageState:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._session = bench.session
        self._memo = Memo()

    def describe(self) -> Json:
        session = self._session
        document = session.document
        avatar = session.live.avatar
        listed = document, list(session.documents), session.features.answer
        kinds = ("region", "doubt", "start", "conflict")
        return {
            "tools": self._memo("tools", None, _tools),
            "data": self._memo("data", listed, self._data),
            "labels": self._memo("labels", (document, document.labels.revision), self._labels),
            "avatar": avatar and self._memo("avatar", (id(avatar), avatar), lambda: _rules(avatar)),
            "view": self._view(),
            "live": self._live(),
            "places": {kind: self._places(kind) for kind in kinds},
            "pick": self._pick(),
            "job": self._job(),
            "notices": {topic: asdict(notice) for topic, notice in session.notices.items()},
        }

    def _data(self) -> Json:
        session = self._session
        dataset = session.document.dataset
        geometry = session.document.geometry
        families = dict.fromkeys([*map(Term, dataset.fields), *magnitudes(dataset)], "variables")
        for term, family in (session.features.answer or {}).items():
            families.setdefault(term, family)
        menu: dict[str, list[list[str]]] = {}
        for term, family in families.items():
            menu.setdefault(family, []).append([str(term), describe(term)])
        return {
            "names": session.names(),
            "index": session.documents.index(session.document),
            "kind": geometry.kind,
            "site": geometry.site_name,
            "dimension": geometry.dimension,
            "times": dataset.times.tolist(),
            "stepNames": dataset.step_names,
            "temporal": dataset.temporal,
            "deforms": bool(dataset.displacement) and not geometry.shape,
            "notes": dataset.notes,
            "menu": menu,
            "colourMaps": COLOUR_MAPS,
            "missingColour": MISSING,
        }

    def _labels(self) -> Json:
        document = self._session.document
        labels = document.labels
        levels = labels.levels
        return {
            "path": labels.path and str(labels.path),
            "levels": [
                {"level": level, "name": levels[level], "colour": levels.colour(level)}
                for level in (*range(len(levels)), DONT_KNOW, UNPAINTED)
            ],
            "ordered": levels.ordered,
            "spareColours": [Levels().colour(level) for level in range(len(levels) + 8)],
            "steps": document.labelled_steps(),
            "reviewed": sorted(labels.reviewed),
            "strokes": len(labels.strokes),
            "canUndo": labels.can_undo,
            "canRedo": labels.can_redo,
            "warnings": labels.warnings,
        }

    def _view(self) -> Json:
        document = self._session.document
        geometry = document.geometry
        focus = self._session.focus
        complete = self._session.live.complete.get(document)
        stops = colour_table(document.display)[::_LEGEND_STRIDE].astype(int).tolist()
        return {
            "step": document.step,
            "size": geometry.size,
            "blocks": list(dict.fromkeys(block.name for block in geometry.blocks if len(block))),
            "display": asdict(document.display),
            "ranges": document.ranges(),
            "legend": [f"#{bytes(stop).hex()}" for stop in stops],
            "hasMissing": document.has_missing(),
            "axes": document.camera.axes.tolist(),
            "orbits": document.can_orbit,
            "volume": _volume(document) if isinstance(document, GridDocument) else None,
            "unreadable": sorted(
                {*document.unreadable, *(complete.searched.unreadable if complete else ())}
            ),
            "scanning": self._session.range_scan.done,
            "focus": focus and {"size": len(focus.sites), "isStroke": focus.prediction is None},
            "rule": self._bench.inspector.rule,
        }

    def _live(self) -> Json:
        session = self._session
        live = session.live
        document = session.document
        complete = live.complete.get(document)
        counts: dict[int, list[int]] = {}
        for prediction in filter(None, (complete, live.newest.get(document))):
            counts |= prediction.searched.counts
        tasks = self._bench.review.starts, session.rule_sites, session.range_scan
        problems = [live.problem, *(task.error for task in tasks)]
        avatar = live.avatar
        is_stranger = document not in live.teachers
        return {
            "activity": live.activity,
            "settled": live.is_settled,
            "name": live.category,
            "problem": next(filter(None, problems), "").removeprefix(f"{document.dataset.path}: "),
            "searchProblem": live.search_problem(document),
            "canMap": is_stranger,
            "rename": live.rename_for(document),
            "loaded": live.loaded is not None,
            "saved": self._bench.files.is_saved,
            "savedTo": self._bench.files.path,
            "predicted": session.prediction is not None,
            "suggesting": self._bench.review.starts.done is not None,
            "colours": session.colours_of(avatar.levels) if avatar else [],
            "counts": [[step, *per_level[1:]] for step, per_level in sorted(counts.items())],
            "stride": complete.stride if complete else 1,
            "warnings": self._unshared_fields() + (complete.warnings if complete else []),
        }

    def _unshared_fields(self) -> list[str]:
        """Painted datasets with unlike fields teach by those that they share."""
        datasets = [document.dataset for document in self._session.live.teachers]
        fields = dict.fromkeys(name for dataset in datasets for name in feature_fields(dataset))
        lacking = [name for name in fields if not all(dataset.find(name) for dataset in datasets)]
        if not lacking:
            return []
        return [f"The avatar cannot use {listing(lacking)}, which some of the painted data lacks."]

    def _places(self, kind: str) -> list[Json]:
        session = self._session
        review = self._bench.review
        chosen = session.focus and session.focus.place
        judged = review.judged()

        def about(place: Place) -> Json:
            steps = place.region.steps if place.region else [place.step]
            return {
                "step": place.step,
                "span": [steps[0], steps[-1]],
                "size": place.size,
                "level": place.level,
                "reason": place.reason,
                "current": place is chosen,
                "judged": place in judged,
            }

        if kind != "conflict":
            return list(map(about, review.places(kind)))
        names = dict(zip(session.documents, session.names(), strict=True))
        return [
            about(place) | {"elsewhere": None if document is session.document else names[document]}
            for document, place in review.conflicts()
        ]

    def _pick(self) -> Json | None:
        inspector = self._bench.inspector
        document = self._session.document
        site = inspector.picked
        if site is None:
            return None
        spot = document.camera.project(document.positions(np.array([site])))[0, :2]
        return inspector.summary(site) | {
            "spot": (spot / document.camera.size).tolist(),
            "details": inspector.details.answer,
            "history": inspector.history.answer,
            "error": inspector.details.error or inspector.history.error,
        }

    def _job(self) -> Json | None:
        application = self._bench.applying.current
        if application is None:
            return None
        applied = application.task.answer
        return {
            "topic": application.topic,
            "done": application.task.done,
            "error": application.task.error,
            "folder": str(application.folder),
            "files": [path.name for path in applied.outputs] if applied else [],
            "warnings": applied.warnings if applied else [],
            "report": application.report_address,
        }


def _volume(document: GridDocument) -> Json | None:
    if document.geometry.dimension < 3:
        return None
    camera = document.camera
    about: Json = {
        "shape": document.geometry.shape[::-1],
        "paintedSlices": document.painted_slices(),
        "corners": (camera.project(corners_of(document.bounds))[:, :2] / camera.size).tolist(),
    }
    if isosurface := document.isosurface():
        text, level = isosurface
        about["iso"] = {"feature": text, "level": level, "range": document.range_of(text)}
    return about


def _tools() -> list[Json]:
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


def _rules(avatar: Avatar) -> Json:
    terms = avatar.recipe.terms
    levels = avatar.levels
    score = avatar.held_out
    return {
        "user": avatar.user,
        "levels": levels.names,
        "score": score and asdict(score) | {"tooEarly": score.too_early},
        "trust": trust_text(avatar),
        "decision": decision_text(avatar),
        "rules": [
            {
                "conditions": [condition_text(c, terms[c.feature]) for c in rule.conditions],
                "words": avatar.rule_text(rule, words=True),
                "points": rule.points,
                "target": None if levels.ordered else levels[rule.level],
                "precision": precision_text(rule),
            }
            for rule in avatar.rules
        ],
    }
