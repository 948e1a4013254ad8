"""Which sites of a result pass a query's filters. The report's query.js says the same things."""

from collections.abc import Callable
from functools import cache, reduce

import numpy as np

from avatar.data import Geometry, describe_steps
from avatar.data.steps import step_ranges
from avatar.errors import AvatarError, advice, counted, listing
from avatar.findings import overview
from avatar.findings.filters import (
    Filters,
    NotHereError,
    Span,
    parse_boxes,
    parse_levels,
    parse_spans,
    spans_text,
)
from avatar.findings.metrics import OUTCOMES
from avatar.findings.regions import Region, ranks_at
from avatar.findings.stored import StoredResult


class Matcher:
    """Filters bound to a result.

    Ranges may run past the end. Part of a filter that names nothing gets a note, and a whole
    filter that names nothing is refused.
    """

    def __init__(self, result: StoredResult, filters: Filters) -> None:
        self._result = result
        self._filters = filters
        self.notes: list[str] = []
        self.block_sets = cache(Geometry.block_sets)
        ids = [] if filters.node is None else parse_spans(filters.node)
        boxes = [] if filters.pixel is None else parse_boxes(filters.pixel)
        #: The searched steps that were asked for.
        self.steps = self._chosen_steps()
        self._levels = self._chosen_levels()
        self._regions = self._chosen_regions()
        self._outcome = self._chosen_outcome()
        self._geometries = list(dict.fromkeys(map(result.dataset.geometry, self.steps)))
        self._placed = self._placed_sites(ids, boxes)

    def sites_at(self, step: int) -> np.ndarray:
        """The ascending sites that pass at one of `steps`."""
        geometry = self._result.dataset.geometry(step)
        placed = self._placed.get(geometry)
        among = slice(None) if placed is None else placed
        levels = self._result.levels_at(step)
        found = levels[among]
        passing = np.zeros(len(found), bool)
        for level in self._levels:
            passing |= found == level
        if self._regions is not None:
            passing &= ranks_at(self._regions, step, geometry, levels)[among] > 0
        if self._outcome is not None:
            truth = overview.labelled_at(self._result, step)[among]
            passing &= (truth >= 0) & (found >= 0) & self._outcome(truth, found)
        return np.flatnonzero(passing) if placed is None else placed[passing]

    def _check(self, noun: str, exists: dict[str, bool], hint: str = "") -> None:
        """`exists` says of each part of a filter whether it names anything."""
        lacking = [part for part in exists if not exists[part]]
        problem = f"{self._result.name} has no {noun} {listing(lacking)}{hint}"
        if len(lacking) == len(exists):
            raise NotHereError(problem)
        if lacking:
            self.notes.append(f"{problem}.")

    def _chosen_steps(self) -> list[int]:
        searched = self._result.steps
        if self._filters.step is None:
            return searched
        count = self._result.dataset.step_count
        asked: set[int] = set()
        exists: dict[str, bool] = {}
        for span in step_ranges(self._filters.step, count):
            clipped = range(span.start, min(span.stop, count + 1), span.step)
            indices = [number - 1 for number in clipped if number >= 1]
            part = spans_text([(span.start, span.stop - 1)])
            exists[part] = exists.get(part, False) or bool(indices)
            asked.update(indices)
        self._check("step", exists, f"; its steps are 1 to {count}")
        if unsearched := asked.difference(searched):
            noun = "step" if len(unsearched) == 1 else "steps"
            self.notes.append(f"Not searched: {noun} {describe_steps(unsearched)}.")
        return sorted(asked - unsearched)

    def _chosen_levels(self) -> set[int]:
        filters = self._filters
        level = filters.level
        if level is None:
            is_open = not (filters.names_sites or filters.outcome)
            level = "salient" if is_open and overview.has_background(self._result) else "all"
        return parse_levels(level, self._result.level_names)

    def _chosen_regions(self) -> list[Region] | None:
        if self._filters.region is None:
            return None
        spans = parse_spans(self._filters.region)
        regions = overview.top_regions(self._result)
        exists = {
            spans_text([span]): max(span[0], 1) <= min(span[1], len(regions)) for span in spans
        }
        self._check("region", exists, f"; it has {counted(len(regions), 'ranked region')}")
        return [
            region for region in regions if any(low <= region.rank <= high for low, high in spans)
        ]

    def _chosen_outcome(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        word = self._filters.outcome
        if word is None:
            return None
        if word.lower() not in OUTCOMES:
            raise AvatarError(f"unknown outcome {word!r}; ask for {listing(OUTCOMES)}")
        if not self._result.labels:
            remedy = advice(python="pass labels= to apply", command="give --labels")
            raise NotHereError(f"{self._result.name} has no labels to compare with; {remedy}")
        if self.steps and set(self.steps).isdisjoint(self._result.labels.steps):
            self.notes.append("Nothing is labelled in these steps.")
        return OUTCOMES[word.lower()]

    def _placed_sites(self, ids: list[Span], boxes: list[list[Span]]) -> dict[Geometry, np.ndarray]:
        """Per geometry, the sites that pass the filters that do not change with time, if any."""
        if not self._geometries:
            return {}
        found = []
        if ids:
            found.append(self._named([[span] for span in ids], _sites_with_ids))
        if boxes:
            found.append(self._named(boxes, self._sites_within))
        if self._filters.block is not None:
            found.append(self._in_block(self._filters.block))
        by_geometry = zip(*found, strict=True)
        return {
            geometry: reduce(np.intersect1d, sites)
            for geometry, sites in zip(self._geometries, by_geometry, strict=False)
        }

    def _named(
        self, parts: list[list[Span]], find: Callable[[Geometry, list[Span]], np.ndarray]
    ) -> list[np.ndarray]:
        """Per geometry, the sites that any of the parts names."""
        exists = dict.fromkeys(map(spans_text, parts), False)
        named = []
        for geometry in self._geometries:
            chosen = np.zeros(geometry.size, bool)
            for part in parts:
                sites = find(geometry, part)
                chosen[sites] = True
                exists[spans_text(part)] |= len(sites) > 0
            named.append(np.flatnonzero(chosen))
        self._check(self._geometries[0].site_name, exists)
        return named

    def _sites_within(self, geometry: Geometry, box: list[Span]) -> np.ndarray:
        lengths = geometry.shape[::-1]
        if not lengths:
            raise NotHereError(f"{self._result.name} is a {geometry.kind}, which has no pixels")
        if len(box) != len(lengths):
            axes = ",".join("xyz"[: len(lengths)])
            raise NotHereError(f"{spans_text(box)} is not a {geometry.site_name}; write {axes}")
        cells = [
            np.arange(length)[low : high + 1]
            for (low, high), length in zip(box, lengths, strict=True)
        ]
        return np.ravel(np.ravel_multi_index(np.ix_(*cells), lengths, order="F"))

    def _in_block(self, typed: str) -> list[np.ndarray]:
        """Per geometry, the block's nodes. Case matters only if it tells two blocks apart."""
        memberships = [self.block_sets(geometry) for geometry in self._geometries]
        known = dict.fromkeys(name for _, sets in memberships for names in sets for name in names)
        meant = {typed} & set(known) or {name for name in known if name.lower() == typed.lower()}
        if not meant:
            raise NotHereError(
                f"{self._result.name} has no block {typed!r}; it has {listing(known)}"
            )
        return [
            np.flatnonzero(np.array([not meant.isdisjoint(names) for names in sets])[set_of])
            for set_of, sets in memberships
        ]


def _sites_with_ids(geometry: Geometry, spans: list[Span]) -> np.ndarray:
    return geometry.sites_between(*spans[0])
