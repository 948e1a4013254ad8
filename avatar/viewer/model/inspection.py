"""Questions about one site or rule: its values, its history, and why it scored as it did."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from avatar.data import Dataset, Geometry
from avatar.errors import AvatarError
from avatar.features import Evaluator, Term, parse
from avatar.findings.explaining import explain
from avatar.labels import UNPAINTED
from avatar.viewer.model.display import feature_fields
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.overlays import Focus
from avatar.viewer.model.painting import nearest_sites
from avatar.viewer.model.prediction import LivePrediction
from avatar.viewer.model.revealing import Revealer
from avatar.viewer.model.session import Session
from avatar.viewer.model.tasks import BackgroundTask
from avatar.workflow.avatar import Avatar

#: A tip shows so many fields besides the coloured one, where a step is small enough to read them.
_HOVER_FIELDS = 9
_HOVER_SITES = 2**21
#: A plot has no room for more.
_HISTORY_STEPS = 1000


class Inspector:
    def __init__(self, session: Session, revealer: Revealer) -> None:
        self.details: BackgroundTask[dict[str, Any]] = BackgroundTask(session.changed)
        self.history: BackgroundTask[list[list[float]]] = BackgroundTask(session.changed)
        self._session = session
        self._revealer = revealer
        self._memo = Memo()
        self._picked: tuple[Hashable, int] | None = None
        self._rule: tuple[Avatar, int] | None = None

    @property
    def picked(self) -> int | None:
        """The picked site, which stays picked on the steps that share it."""
        return self._picked[1] if self._picked and self._picked[0] == self._sites_key() else None

    @property
    def rule(self) -> int | None:
        """The index of the chosen rule, for as long as its avatar lasts."""
        return self._rule[1] if self._rule and self._rule[0] is self._session.live.avatar else None

    def hover(self, x: float, y: float) -> dict[str, Any] | None:
        sites = self._session.view.at(np.array([x, y]))
        return self.summary(int(sites[0])) if len(sites) else None

    def pick(self, x: float, y: float) -> None:
        """Pick the site at a pixel, and focus on the predicted region round it, if there is one."""
        session = self._session
        document = session.document
        sites = session.view.at(np.array([x, y]))
        self.clear()
        if not len(sites):
            return
        site = int(sites[0])
        self._picked = self._sites_key(), site
        prediction = session.prediction
        predicted = session.overlays().predicted
        if prediction and predicted is not None and predicted[site] > 0:
            alike = (
                predicted > 0 if prediction.avatar.levels.ordered else predicted == predicted[site]
            )
            parts, _ = document.geometry.components(alike)
            region = np.flatnonzero(parts == parts[site])
            session.focus = Focus(document, document.step, region, site, prediction)

    def find(self, node: int | str) -> str:
        """Pick a site by its id, and bring it into view."""
        return self.show(self.site_of(int(node)))

    def show(self, site: int) -> str:
        self.clear()
        self._picked = self._sites_key(), site
        return self._revealer.show(np.array([site]), site)

    def site_of(self, node: int) -> int:
        document = self._session.document
        geometry = document.geometry
        site = int(geometry.sites_of(np.array([node]))[0]) if abs(node) < 2**63 else -1
        if site < 0:
            raise AvatarError(
                f"{document.dataset.path} has no {geometry.site_name} {node} "
                f"at step {document.step + 1}"
            )
        return site

    def clear(self) -> None:
        self._session.focus = None
        self._picked = None
        self._rule = None

    def choose_rule(self, index: int) -> None:
        """Light up the sites at which a rule holds; choosing it again puts them out."""
        avatar = self._session.live.avatar
        self._session.focus = None
        self._rule = (avatar, index) if avatar and index != self.rule else None

    def summary(self, site: int) -> dict[str, Any]:
        """What is at hand at once: quick enough to follow the mouse."""
        document = self._session.document
        geometry = document.geometry
        step = document.step
        texts = list(document.display.channels)
        if geometry.size <= _HOVER_SITES:
            texts += [str(Term(name)) for name in feature_fields(document.dataset)[:_HOVER_FIELDS]]
        painted = int(document.painted()[site])
        position = geometry.positions(np.array([site]))[0]
        about: dict[str, Any] = {
            "id": int(geometry.ids_of(np.array([site]))[0]),
            "position": position[: 3 if position[2] else geometry.dimension].tolist(),
            "painted": None if painted == UNPAINTED else painted,
            "values": [
                [text, float(document.values(step, text)[site])] for text in dict.fromkeys(texts)
            ],
        }
        prediction = self._session.prediction
        if prediction and (level := int(prediction.searched.levels_at(step)[site])) >= 0:
            about["predicted"] = level
            about["score"] = int(prediction.searched.grades_at(step)[site]) / 255
        return about

    def catch_up(self) -> None:
        """Start the tasks whose questions have changed."""
        session = self._session
        document = session.document
        dataset = document.dataset
        prediction = session.prediction
        channel = next(iter(document.display.channels), None)
        has_history = dataset.temporal and dataset.step_count > 1 and channel
        is_current = prediction and prediction.avatar is session.live.avatar
        plotted = self.picked if has_history else None
        rule = self.rule if is_current else None
        self._ask(self.details, _details, self.picked, dataset, document.step, prediction)
        self._ask(self.history, _history, plotted, dataset, document.geometry, channel)
        self._ask(session.rule_sites, _rule_sites, rule, document.step, prediction)

    def close(self) -> None:
        self.details.close()
        self.history.close()

    def _ask(
        self, task: BackgroundTask, work: Callable[..., Any], subject: int | None, *context: Any
    ) -> None:
        """Run `work` if its arguments are new, and there is a subject."""

        def restart() -> None:
            task.cancel()
            if subject is not None:
                task.start(lambda _: work(subject, *context))

        self._memo(work.__name__, (subject, context), restart)

    def _sites_key(self) -> Hashable:
        document = self._session.document
        return document, document.geometry if document.dataset.temporal else document.step


def _details(
    site: int, dataset: Dataset, step: int, prediction: LivePrediction | None
) -> dict[str, Any]:
    """Every field's value, and the rules that hold."""
    sites = {step: np.array([site])}
    matrix = dict(Evaluator(dataset, map(Term, dataset.fields), dtype=np.float64).at(sites))[step]
    return {
        "values": list(zip(dataset.fields, matrix[:, 0].tolist(), strict=True)),
        "why": explain(prediction.searched.searcher(), sites)[step][0] if prediction else None,
    }


def _history(site: int, dataset: Dataset, geometry: Geometry, text: str) -> list[list[float]]:
    """Pairs of a step and a feature's value there; after remeshing, at the nearest site."""
    steps = range(0, dataset.step_count, -(-dataset.step_count // _HISTORY_STEPS))
    meshes = dict.fromkeys(map(dataset.geometry, steps))
    nearest = {mesh: nearest_sites(mesh, geometry, np.array([site])) for mesh in meshes}
    sites = {step: nearest[dataset.geometry(step)] for step in steps}
    values = Evaluator(dataset, [parse(text)], dtype=np.float64).at(sites)
    return [[step, float(matrix[0, 0])] for step, matrix in values]


def _rule_sites(rule: int, step: int, prediction: LivePrediction) -> np.ndarray:
    return prediction.searched.searcher().rule_sites(step, rule)
