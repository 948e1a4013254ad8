"""What one avatar makes of one dataset, filled in step by step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from avatar.errors import AvatarError
from avatar.findings.regions import Region, find_regions, ranks_at
from avatar.labels import UNPAINTED, Labels
from avatar.viewer.model.document import Document
from avatar.viewer.model.tasks import spare_cores
from avatar.workflow.applying.searched import SearchedSteps
from avatar.workflow.avatar import Avatar

Tick = Callable[[float], None]
#: The tools of the strokes that accept and reject a region.
ACCEPT = "accept"
REJECT = "reject"
#: Doubt, in 255ths, from which a site is worth the user's time.
DOUBTFUL = 64
#: The timeline covers evenly spaced steps where all of them would be more than this.
_MOST_STEPS = 400
_MOST_SITES = 2**27
#: So many of a region's sites tell whether it is painted.
_SAMPLED_SITES = 200


@dataclass(frozen=True, eq=False)
class Place:
    """Somewhere to look, at one step and round one site."""

    kind: str  # "region", "doubt", "start" or "conflict"
    step: int
    site: int
    size: int
    level: int | None = None
    region: Region | None = None
    reason: str = ""
    #: The id of the stroke that is in conflict.
    stroke: str = ""


class LivePrediction:
    """One thread fills it in, and any may read it.

    `is_stranger` says that this data did not teach the avatar, which may then not suit it.
    """

    def __init__(
        self, avatar: Avatar, document: Document, rename: dict[str, str], is_stranger: bool
    ) -> None:
        dataset = document.dataset
        self.avatar = avatar
        self.rename = rename
        self.searched = SearchedSteps(
            avatar, dataset, rename=rename, workers=spare_cores(), doubt=True
        )
        self.regions: list[Place] = []
        self.doubts: list[Place] = []
        self.warnings: list[str] = []
        self.is_complete = False
        affordable = min(_MOST_STEPS, max(1, _MOST_SITES // dataset.geometry().size))
        self.stride = -(-dataset.step_count // affordable)
        self._dataset = dataset
        self._is_stranger = is_stranger
        self._labels = document.labels
        self._samples: dict[int, dict[int, np.ndarray]] = {}
        self._sweep: Iterator[object] | None = None

    def has(self, step: int) -> bool:
        return step in self.searched.summaries

    def search(self, step: int, tick: Tick) -> None:
        list(self.searched.search([step], tick))
        if not self.has(step):
            raise AvatarError(self.searched.unreadable[step])

    def advance(self, tick: Tick) -> None:
        """Do the next piece of searching all steps and ranking their regions."""
        sweep = self._sweep or self._sweep_steps(tick)
        self._sweep = None  # one that raises is over
        next(sweep, None)
        self._sweep = sweep

    def sites(self, place: Place) -> np.ndarray:
        assert place.region
        marked, _ = self._marked(place.kind, place.step)
        if not marked[place.site]:  # painted since it was ranked
            return np.array([place.site])
        return place.region.sites_at(place.step, self._dataset.geometry(place.step), marked)

    def judged(self) -> set[Place]:
        """The regions that a verdict has covered, whichever avatar it was passed on.

        A rejected region may be gone from the step of its verdict, and linger beside it.
        """
        by_rank = dict(enumerate(self.regions, 1))
        reach = self.stride if self._dataset.temporal else 0
        found = set()
        for step in verdict_steps(self._labels):
            is_painted = self._labels.painted(step) != UNPAINTED
            for near in self._swept_steps():
                if abs(near - step) > reach:
                    continue
                if self._dataset.geometry(near) is self._dataset.geometry(step):
                    samples = self._samples_at(near).items()
                    found |= {
                        by_rank[rank] for rank, sites in samples if is_painted[sites].mean() > 0.5
                    }
        return found

    def _swept_steps(self) -> list[int]:
        return [step for step in range(0, self._dataset.step_count, self.stride) if self.has(step)]

    def _sweep_steps(self, tick: Tick) -> Iterator[object]:
        yield from self.searched.search(range(0, self._dataset.step_count, self.stride), tick)
        self.regions = self._rank("region", tick)
        self.judged()  # so that its samples are at hand when the page asks
        yield None
        self.doubts = self._rank("doubt", tick)
        if self._is_stranger or self.searched.unreadable:
            self.warnings = self.searched.warnings()
        self.is_complete = True

    def _marked(self, kind: str, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Levels and grades for `find_regions`. What the user has painted is not in doubt."""
        if kind == "region":
            return self.searched.levels_at(step), self.searched.grades_at(step)
        doubt = self.searched.doubt_at(step)
        is_open = (doubt > DOUBTFUL) & (self._labels.painted(step) == UNPAINTED)
        return is_open.view(np.int8), doubt

    def _rank(self, kind: str, tick: Tick) -> list[Place]:
        def fetch(step: int) -> tuple[np.ndarray, np.ndarray]:
            tick(0)
            return self._marked(kind, step)

        ordered = self.avatar.levels.ordered
        regions, _ = find_regions(self._dataset, self._swept_steps(), fetch, ordered=ordered)
        places = []
        for region in regions:
            best = region.best
            size = region.size_at(best.step)
            places.append(Place(kind, best.step, best.peak, size, region.level, region))
        return places

    def _samples_at(self, step: int) -> dict[int, np.ndarray]:
        """Some sites of each region at one step, by the region's rank."""
        if step not in self._samples:
            regions = [place.region for place in self.regions if place.region]
            geometry = self._dataset.geometry(step)
            ranks = ranks_at(regions, step, geometry, self.searched.levels_at(step))
            sites = np.flatnonzero(ranks)
            sites = sites[np.argsort(ranks[sites], kind="stable")]
            present, starts = np.unique(ranks[sites], return_index=True)
            self._samples[step] = {
                rank: members[:: len(members) // _SAMPLED_SITES + 1].copy()
                for rank, members in zip(present.tolist(), np.split(sites, starts)[1:], strict=True)
            }
        return self._samples[step]


def verdict_steps(labels: Labels) -> set[int]:
    verdicts = [stroke for stroke in labels.strokes if stroke.tool in (ACCEPT, REJECT)]
    return {step for stroke in verdicts for step in stroke.steps}
