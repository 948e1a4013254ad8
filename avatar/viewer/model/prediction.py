"""What one avatar makes of one dataset, filled in step by step."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from avatar.findings.regions import Region, find_regions
from avatar.findings.store import Store
from avatar.labels import UNPAINTED, Labels
from avatar.rules.search import Searcher, StepResult, novelty
from avatar.viewer.model.tasks import spare_cores
from avatar.workflow.avatar import Avatar

#: The timeline covers evenly spaced steps where all of them would be more than this.
_MOST_STEPS, _MOST_SITES = 400, 2**27
_DOUBTFUL, _LISTED = 64, 30


@dataclass(frozen=True)
class Place:
    """Somewhere to look: a `region` that is predicted or doubtful, or else a suggested site."""

    kind: str  # "region", "doubt" or "start"
    step: int
    site: int
    size: int
    score: float
    region: Region | None = None
    reason: str = ""


class LivePrediction:
    """Steps wait in a temporary folder, so going back in time never replays a history.

    One thread fills it in, and any may read it.
    """

    def __init__(self, avatar: Avatar, labels: Labels, rename: Mapping[str, str]) -> None:
        self.avatar, self.dataset, self._labels = avatar, labels.dataset, labels
        self._rename, self._store = rename, Store.temporary()
        self._searcher = self.searcher()
        #: Per step that is ready, its sites at each level.
        self.counts: dict[int, list[int]] = {}
        self.regions: list[Place] = []
        self.doubts: list[Place] = []
        self.warnings: list[str] = []
        self.is_complete = False
        count, size = self.dataset.step_count, self.dataset.geometry().size
        self.stride = -(-count // min(_MOST_STEPS, max(1, _MOST_SITES // size)))
        self._spans: list[np.ndarray] = []

    def searcher(self) -> Searcher:
        return Searcher(self.avatar, self.dataset, self._rename, spare_cores())

    def load(self, step: int, name: str) -> np.ndarray:
        """The "levels", "grades" or "doubt" of a step that is ready."""
        return self._store.load(step, name)

    def compute(self, step: int, tick: Callable[[float], None]) -> None:
        for found in self._searcher.search([step], doubt=True, tick=tick):
            self._keep(found)

    def sweep(self, tick: Callable[[float], None]) -> Iterator[None]:
        """Search all steps and rank their regions, pausing after each piece of the work."""
        steps = range(0, self.dataset.step_count, self.stride)
        lacking = [step for step in steps if step not in self.counts]
        for found in self.searcher().search(lacking, doubt=True, tick=tick):
            self._keep(found)
            yield
        self.regions = self._rank("region", steps, tick)
        yield
        self.doubts = self._rank("doubt", steps, tick)
        self.warnings = novelty(self.avatar, np.array(self._spans))
        self.is_complete = True

    def sites(self, place: Place) -> np.ndarray:
        assert place.region
        geometry, marked = (
            self.dataset.geometry(place.step),
            self._marked(place.kind, place.step)[0],
        )
        if not marked[place.site]:  # painted since it was ranked
            return np.array([place.site])
        return place.region.sites_at(place.step, geometry, marked)

    def _keep(self, found: StepResult) -> None:
        assert found.doubt is not None
        self._store.save(found.step, levels=found.levels, grades=found.grades, doubt=found.doubt)
        self._spans.append(found.spans)
        self.counts = self.counts | {found.step: found.counts.tolist()}

    def _marked(self, kind: str, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Levels and grades for `find_regions`, less what the user has already ruled on."""
        painted = self._labels.painted(step)
        if kind == "region":
            return self.load(step, "levels") * (painted != 0), self.load(step, "grades")
        doubt = self.load(step, "doubt")
        return ((doubt > _DOUBTFUL) & (painted == UNPAINTED)).view(np.int8), doubt

    def _rank(self, kind: str, steps: range, tick: Callable[[float], None]) -> list[Place]:
        def fetch(step: int) -> tuple[np.ndarray, np.ndarray]:
            tick(0)
            return self._marked(kind, step)

        regions, _ = find_regions(self.dataset, steps, fetch)
        return [
            Place(kind, r.best.step, r.best.peak, r.size_at(r.best.step), r.best.score, r)
            for r in regions[:_LISTED]
        ]
