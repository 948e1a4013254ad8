"""What an avatar found in one dataset. It lives on disk, a file per step, and is read lazily."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from avatar.data import Dataset
from avatar.data.copies import EVERYWHERE, Sites
from avatar.errors import AvatarError, advice
from avatar.files import write_text
from avatar.findings.figures import Figures, count_result, measure_result
from avatar.findings.folder import HIDDEN, Place
from avatar.findings.misses import NearestMiss
from avatar.findings.regions import Part, Region, find_regions
from avatar.findings.reopening import reopen, source_has_changed
from avatar.findings.store import GRADES, LEVELS, Record, Store, diverged_from, read_sealed, sealed
from avatar.labels import Labels
from avatar.rules import Model
from avatar.rules.search import Searcher

log = logging.getLogger("avatar")
REPORT_ENDING = ".report.html"
_NEAREST_MISSES = 5


class StoredResult:
    """A result as writers and queries see it: an annotation, whose steps are indices from 0."""

    kind = "saliency"

    def __init__(
        self,
        store: Store,
        record: Record,
        *,
        place: Place | None = None,
        dataset: Dataset | None = None,
        labels: Labels | None = None,
        with_features: bool = False,
    ) -> None:
        self.store = store
        self.record = record
        #: Where its outputs are, unless it has not been saved.
        self.place = place
        #: Labels on this data, if there are any to compare with.
        self.labels = labels
        self.name = record.name
        self.model = Model.from_json(record.avatar)
        self.level_names = self.model.levels
        self.steps = sorted(record.steps)
        summaries = [record.steps[step] for step in self.steps]
        #: For each searched step: its time, its sites at each level, its sites with no level, and
        #: the sites at which each rule held.
        self.times = np.array([summary.time for summary in summaries])
        self.counts = np.array([summary.counts for summary in summaries], np.int64)
        self.missing = np.array([summary.size for summary in summaries]) - self.counts.sum(axis=1)
        self.fired = np.array([summary.fired for summary in summaries], np.int64)
        #: Why the result cannot be vouched for, and what the data's reader had to say.
        self.warnings = record.warnings
        self.notes = record.notes
        self._dataset = dataset
        self._with_features = with_features
        self._feature_lock = threading.Lock()

    @property
    def avatar_path(self) -> Path:
        """A copy of the avatar, kept with the result."""
        return self.store.avatar_path

    @property
    def vouched(self) -> bool:
        """Whether the run is like those that the avatar learned from, and whole."""
        return not self.warnings

    @property
    def diverged_from(self) -> int | None:
        """The step from which the run holds NaN to its end, if it does."""
        return diverged_from(self.record.steps) if self.record.temporal else None

    @property
    def nearest_misses(self) -> list[NearestMiss]:
        """If nothing was found: the sites that came nearest, each at its nearest step."""
        if self.counts[:, 1:].any():
            return []
        misses = [summary.miss for summary in self.record.steps.values() if summary.miss]
        nearest: dict[object, NearestMiss] = {}
        for miss in sorted(misses, key=lambda miss: (-miss["nearness"], miss["step"])):
            nearest.setdefault(miss["node"] if self.record.temporal else miss["step"], miss)
        return list(nearest.values())[:_NEAREST_MISSES]

    @property
    def folder(self) -> Path | None:
        """Where its outputs are."""
        return self.place.folder if self.place else None

    @property
    def title(self) -> str:
        """Its name within the results folder, such as `run2/out`."""
        return self._subfolder() + self.name

    @property
    def index_link(self) -> str | None:
        """The URL of the folder's index, from this result's report."""
        return "../" * self._subfolder().count("/") + "index.html" if self.place else None

    @property
    def report_link(self) -> str | None:
        """The URL of its report, if it has one, from the folder's index."""
        if self.place and self.place.folder / f"{self.name}{REPORT_ENDING}" in self._files():
            return quote(os.fsencode(self.title + REPORT_ENDING))
        return None

    @property
    def regions(self) -> list[Region]:
        """The top regions, best first."""
        return self._regions[0]

    @property
    def region_count(self) -> int:
        return self._regions[1]

    @cached_property
    def known_region_count(self) -> int | None:
        """`None` for a table, or if the data had gone before the regions were asked for."""
        with suppress(AvatarError):
            return self.region_count if self.record.dimension else None
        return None

    @cached_property
    def figures(self) -> Figures:
        """Sizes and severity. If the data had gone before they were asked for, they count sites."""

        def measure() -> Figures:
            ordered = self.level_names.ordered
            time_factor = self.model.recipe.bind(self.dataset, self.record.rename).time_factor
            return measure_result(
                self.dataset, self.steps, self.counts, self.levels_at, ordered, time_factor
            )

        try:
            figures: Figures = self._cached("figures", measure)
        except AvatarError as error:
            log.warning("%s is ranked only by its share of salient sites: %s", self.title, error)
            return count_result(self.counts)
        return figures

    @property
    def shares(self) -> np.ndarray:
        """For each searched step, the share of the model's length, area or volume at each level."""
        return np.array(self.figures["shares"])

    @property
    def dataset(self) -> Dataset:
        """The searched data; or its annotated copy, if the data has gone or changed."""
        if self._dataset is None:
            self._dataset = reopen(self.record, self.store, self.place)
        return self._dataset

    def refresh(self) -> None:
        """Let go of data whose files have been written to, so that it is checked before use."""
        if self._dataset is not None and self._dataset.is_outdated:
            self._dataset = None
            self.labels = None

    def release(self) -> None:
        """Close the data, which is opened again if it is needed."""
        if self._dataset is not None:
            self._dataset.close()
            self._dataset = None
            self.labels = None

    def prepare_for_index(self) -> None:
        """Work out and keep what the folder's index shows, which then needs no data."""
        _ = self.figures
        _ = self.known_region_count

    def source_has_changed(self) -> bool:
        """Whether the input now holds something else than what was searched."""
        return source_has_changed(self.record, self.store)

    def distrust(self, reason: str) -> None:
        """Add a warning that has come up since the search."""
        self.warnings = [reason, *self.record.warnings]

    def searcher(self) -> Searcher:
        """The avatar on this data, to recompute feature values and reasons."""
        return Searcher(self.model, self.dataset, self.record.rename)

    def levels_at(self, step: int) -> np.ndarray:
        if step not in self.record.steps:
            return np.full(self.dataset.geometry(step).size, -1, np.int8)
        return self.store.load(self.record.steps[step], LEVELS)

    def grades_at(self, step: int) -> np.ndarray:
        """Scores in 255ths, as they are stored."""
        if step not in self.record.steps:
            return np.zeros(self.dataset.geometry(step).size, np.uint8)
        return self.store.load(self.record.steps[step], GRADES)

    def scores_at(self, step: int, sites: Sites = EVERYWHERE) -> np.ndarray:
        return as_scores(self.grades_at(step)[sites])

    def features_at(self, step: int) -> dict[str, np.ndarray]:
        """The features that the rules use, by their text, other than plain fields of the data."""
        with self._feature_lock:
            if self._feature_source.dataset is not self.dataset:
                del self._feature_source
            columns = self._feature_source.evaluator.columns(step)
        return {name: columns[index] for name, index in self._derived().items()}

    @property
    def extra_fields(self) -> list[str]:
        """What an annotated copy is to hold beside the levels and the scores."""
        return list(self._derived()) if self._with_features else []

    def extras_at(self, step: int) -> list[np.ndarray]:
        if step in self.record.steps:
            return list(self.features_at(step).values()) if self._with_features else []
        size = self.dataset.geometry(step).size
        return [np.full(size, np.nan, np.float32) for _ in self.extra_fields]

    @cached_property
    def _feature_source(self) -> Searcher:
        """Kept, so that a history is carried on from one step to the next."""
        return self.searcher()

    def _derived(self) -> dict[str, int]:
        """The index of each feature by its text, unless the data has it as a field."""
        return {
            str(term): index
            for index, term in enumerate(self.model.recipe.terms)
            if term.args or not self.dataset.find(term.name)
        }

    @cached_property
    def _regions(self) -> tuple[list[Region], int]:
        ordered = self.level_names.ordered

        def fetch(step: int) -> tuple[np.ndarray, np.ndarray]:
            return self.levels_at(step), self.grades_at(step)

        def find() -> list[Any]:
            if not self.counts[:, 1:].any():
                return [[], 0]
            regions, count = find_regions(self.dataset, self.steps, fetch, ordered=ordered)
            return [[list(map(astuple, region.parts)) for region in regions], count]

        tracks, count = self._cached("regions", find)
        parts = [tuple(Part(*part) for part in track) for track in tracks]
        return [Region(rank, track, ordered) for rank, track in enumerate(parts, 1)], count

    def _cached(self, subject: str, work_out: Callable[[], Any]) -> Any:
        path = self.store.cache_path(self.record, subject)
        if (content := read_sealed(path)) is None:
            content = work_out()
            with suppress(AvatarError):  # a read-only folder still answers
                write_text(path, sealed(content))
        return content

    def _subfolder(self) -> str:
        parts = self.place.folder.relative_to(self.place.top).parts if self.place else ()
        return "".join(f"{part}/" for part in parts)

    def _files(self) -> list[Path]:
        return self.place.files(self.kind) if self.place else []

    def __repr__(self) -> str:
        salient = int(self.counts[:, 1:].sum())
        return f"<result for {self.name}: {salient:,} salient sites in {len(self.steps)} steps>"


def as_scores(grades: np.ndarray) -> np.ndarray:
    return np.divide(grades, 255, dtype=np.float32)


def stored_results(folder: str | os.PathLike[str]) -> list[StoredResult]:
    """The results that `apply` left in an output folder. A damaged one is left out."""
    top = Path(folder).expanduser()
    found, damaged = survey_folder(top)
    if not found and damaged:
        raise damaged[0]
    if not found:
        remedy = advice(
            python=f"mine.apply(data).save({str(top)!r})",
            command=f"avatar apply AVATAR DATA -o {top}",
        )
        raise AvatarError(f"{top} holds no results; write some with: {remedy}")
    for error in damaged:
        log.warning("%s", error)
    return found


def survey_folder(top: Path) -> tuple[list[StoredResult], list[AvatarError]]:
    """The results under a folder, and an error for each one that is damaged."""
    found = []
    damaged = []
    for path in sorted(top.glob(f"**/{HIDDEN}/*/")):
        place = Place(top, path.parent.parent, path.name)
        place.settle()
        if record := place.store.record():
            found.append(StoredResult(place.store, record, place=place))
        elif place.store.record_path.exists():
            damaged.append(place.store.damaged("is damaged, or from another version"))
    return found, damaged
