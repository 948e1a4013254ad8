"""Questions to a result: which sites, at which steps, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Geometry, Grid, Steps, describe_steps, select_steps
from avatar.errors import AvatarError, counted, listing
from avatar.findings import overview
from avatar.findings.filters import (
    Numbers,
    Span,
    parse_boxes,
    parse_levels,
    parse_spans,
    spans_text,
)
from avatar.findings.metrics import OUTCOMES
from avatar.findings.regions import Region, ranks_at
from avatar.findings.result import Result, results
from avatar.labels.opening import labels_to_compare
from avatar.labels.painting import Painting
from avatar.rules.text import trust_text

MAX_ROWS = 1_000_000
#: Up to this many rows of a node or pixel query come with their reasons unasked.
EXPLAINED_ROWS = 2000


def answer(
    result: Result,
    node: Numbers | None = None,
    step: Steps = None,
    level: Numbers | None = None,
    block: str | None = None,
    region: Numbers | None = None,
    pixel: str | Iterable[int] | None = None,
    top: int | None = None,
    outcome: str | None = None,
    why: bool | None = None,
) -> dict[str, Any]:
    """The sites that pass every filter; or, with no filter, a summary and the `top` regions.

    Named nodes and pixels come at any level and in order of time. Otherwise the salient sites
    come, highest score first. `outcome` is `missed`, `false` or `wrong`, against `result.labels`.
    """
    if top is not None and top < 1:
        raise AvatarError(f"the top {top} is nothing; ask for 1 or more")
    unfiltered = all(given is None for given in (node, step, level, block, region, pixel, outcome))
    if unfiltered and (top is None or result.dataset.geometry().dimension):  # a table has top rows
        return _summary(result, top or 10)
    named = node is not None or pixel is not None
    if level is None:
        level = "all" if named or outcome or not result.level_names.ordered else "salient"
    search = _Search(
        result,
        parse_levels(level, result.level_names),
        None if node is None else parse_spans(node),
        None if pixel is None else parse_boxes(pixel),
        block,
        None if region is None else _regions(result, region),
        outcome,
    )
    try:
        asked = select_steps(step, result.dataset.step_count, result.name)
    except AvatarError as error:
        raise NotHereError(error) from None
    steps = sorted(set(asked) & set(result.steps))
    total, found = search.run(steps, top)
    if named and top is None:
        found = found[np.lexsort([found[:, 1], found[:, 0]])]
    if why is None:
        why = named and len(found) <= EXPLAINED_ROWS
    notes = search.unmatched() if steps else []
    if step is not None and len(steps) < len(asked):
        notes.append(f"Not searched: step {describe_steps(set(asked) - set(steps))}.")
    return {"name": result.name, "total": total, "notes": notes, "rows": search.rows(found, why)}


def answer_all(
    folder: Path, name: str | None = None, labels: Path | None = None, **question: Any
) -> list[dict[str, Any]]:
    """An answer from each result in an output folder. It is enough that one knows the node."""
    found = results(folder)
    if not (chosen := [result for result in found if name in (None, result.name)]):
        raise AvatarError(
            f"{folder} has no result {name!r}; it has {listing(r.name for r in found)}"
        )
    answers, lacking = [], []
    for result in chosen:
        if labels or question.get("outcome"):
            result.labels = labels_to_compare(result.dataset, labels, result.level_names)
        try:
            given = answer(result, **question)
        except NotHereError as error:
            lacking.append(str(error))
            given = {"name": result.name, "total": 0, "notes": [f"{error}."], "rows": []}
        place = result.store.folder.parent.parent.relative_to(folder.expanduser().absolute())
        answers.append(given | {"name": (place / result.name).as_posix()})
    if len(lacking) == len(chosen):
        raise AvatarError("; ".join(lacking[:3]))
    return answers


class NotHereError(AvatarError):
    """The question names something that this result lacks, though another might have it."""


@dataclass
class _Search:
    result: Result
    levels: list[int]
    ids: list[Span] | None
    boxes: list[list[Span]] | None
    block: str | None
    regions: list[Region] | None
    outcome: str | None
    #: What the question names and the data has, as `spans_text` writes it.
    _known: set[str] = field(default_factory=set)
    _blocks: dict[Geometry, tuple[np.ndarray, list[list[str]]]] = field(default_factory=dict)

    def run(self, steps: list[int], top: int | None) -> tuple[int, np.ndarray]:
        """How many match, and a row of step, site and grade for the best of them."""
        found, total, geometry, placed = [np.empty((0, 3), np.int64)], 0, None, None
        for step in steps:
            if self.result.dataset.geometry(step) is not geometry:
                placed = self._placed(geometry := self.result.dataset.geometry(step))
            sites = self._passing(step, placed)
            total += len(sites)
            if min(total, top or total) > MAX_ROWS:
                raise AvatarError(
                    f"{self.result.name}: more than {MAX_ROWS:,} rows match; "
                    "narrow the question, or ask for the best with --top"
                )
            grades = self.result.grades_at(step)[sites]
            best = np.argsort(~grades, kind="stable")[:top]
            found.append(np.column_stack([np.full(len(best), step), sites[best], grades[best]]))
        rows = np.concatenate(found)
        return total, rows[np.argsort(-rows[:, 2], kind="stable")[:top]]

    def unmatched(self) -> list[str]:
        """A note of the ids and pixels that no searched step has; an error if that is all."""
        name, noun = self.result.name, self.result.dataset.geometry().site_name
        blocks = {block: 0 for _, sets in self._blocks.values() for s in sets for block in s}
        if self.block is not None and self.block.lower() not in map(str.lower, blocks):
            raise NotHereError(f"{name} has no block {self.block!r}; it has {listing(blocks)}")
        asked = [[span] for span in self.ids or ()] + (self.boxes or [])
        unknown = [text for text in map(spans_text, asked) if text not in self._known]
        if unknown and not self._known:
            raise NotHereError(f"{name} has no {noun} {listing(unknown)}")
        return [f"{name} has no {noun} {listing(unknown)}."] if unknown else []

    def rows(self, found: np.ndarray, why: bool) -> list[dict[str, Any]]:
        rows: dict[int, dict[str, Any]] = {}
        places = {step: np.flatnonzero(found[:, 0] == step) for step in set(found[:, 0].tolist())}
        sites = {step: found[where, 1] for step, where in places.items()}
        reasons = self.result.searcher().explain(sites) if why else {}
        for step, where in places.items():
            columns = self._columns(step, sites[step]) | ({"why": reasons[step]} if why else {})
            for place, *values in zip(where.tolist(), *columns.values(), strict=True):
                rows[place] = dict(zip(columns, values, strict=True))
        return [rows[place] for place in range(len(found))]

    def _columns(self, step: int, sites: np.ndarray) -> dict[str, list[Any]]:
        result, geometry = self.result, self.result.dataset.geometry(step)
        levels = result.levels_at(step)[sites].tolist()
        columns = {
            "step": [step + 1] * len(sites),
            "node": geometry.ids_of(sites).tolist(),
            "level": levels,
            "level_name": [result.level_names[k] if k >= 0 else "no data" for k in levels],
            "score": np.round(result.grades_at(step)[sites] / 255, 3).tolist(),
        }
        if result.dataset.step_names:
            columns["step_name"] = [result.dataset.step_names[step]] * len(sites)
        if result.labels:
            labelled = Painting(result.labels).levels_at(step)[sites].tolist()
            columns["labelled"] = [result.level_names[k] if k >= 0 else None for k in labelled]
        if isinstance(geometry, Grid):
            columns["pixel"] = overview.pixels_of(geometry, sites).tolist()
        if geometry.kind == "mesh":
            index, sets = self._block_sets(geometry)
            columns["blocks"] = [sets[i] for i in index[sites]]
        if geometry.dimension:
            columns["position"] = geometry.positions(sites).tolist()
        return columns

    def _placed(self, geometry: Geometry) -> np.ndarray | None:
        """The sites that pass the filters that do not change with time; `None` without any."""
        masks = []
        if self.ids is not None:
            masks.append(self._with_ids(geometry, self.ids))
        if self.boxes is not None:
            masks.append(self._within(geometry, self.boxes))
        if self.block is not None:
            index, sets = self._block_sets(geometry)
            masks.append(np.array([self.block.lower() in map(str.lower, s) for s in sets])[index])
        return np.flatnonzero(reduce(np.logical_and, masks)) if masks else None

    def _passing(self, step: int, placed: np.ndarray | None) -> np.ndarray:
        result, among = self.result, slice(None) if placed is None else placed
        levels = result.levels_at(step)
        found = levels[among]
        passing = np.zeros(len(found), bool)
        for level in self.levels:
            passing |= found == level
        if self.regions is not None:
            passing &= (
                ranks_at(self.regions, step, result.dataset.geometry(step), levels)[among] > 0
            )
        if self.outcome is not None:
            if self.outcome not in OUTCOMES:
                raise AvatarError(f"unknown outcome {self.outcome!r}; ask for {listing(OUTCOMES)}")
            if not result.labels:
                raise NotHereError(f"{result.name} has no labels to compare with; give --labels")
            truth = Painting(result.labels).levels_at(step)[among]
            passing &= (truth >= 0) & (found >= 0) & OUTCOMES[self.outcome](truth, found)
        return np.flatnonzero(passing) if placed is None else placed[passing]

    def _with_ids(self, geometry: Geometry, spans: list[Span]) -> np.ndarray:
        chosen = np.zeros(geometry.size, bool)
        ids = geometry.ids_of(np.arange(geometry.size if geometry.kind == "mesh" else 0))
        order = np.argsort(ids, kind="stable")
        ascending = ids[order]
        for low, high in spans:
            sites: Any = slice(max(low - 1, 0), high)  # ids count from 1, unless a mesh has its own
            if len(ids):
                sites = order[slice(*np.searchsorted(ascending, [low, high + 1]))]
            chosen[sites] = True
            if chosen[sites].size:
                self._known.add(spans_text([(low, high)]))
        return chosen

    def _within(self, geometry: Geometry, boxes: list[list[Span]]) -> np.ndarray:
        if not isinstance(geometry, Grid):
            raise NotHereError(f"{self.result.name} is a {geometry.kind}, so ask by --node")
        chosen = np.zeros(geometry.shape, bool)
        for box in boxes:
            if len(box) != geometry.dimension:
                axes = ",".join("XYZ"[: geometry.dimension])
                raise AvatarError(f"{spans_text(box)} is not a {geometry.site_name}; write {axes}")
            inside = chosen[tuple(slice(low, high + 1) for low, high in reversed(box))]
            inside[...] = True
            if inside.size:
                self._known.add(spans_text(box))
        return chosen.ravel()

    def _block_sets(self, geometry: Geometry) -> tuple[np.ndarray, list[list[str]]]:
        if geometry not in self._blocks:
            self._blocks[geometry] = overview.block_sets(geometry)
        return self._blocks[geometry]


def _summary(result: Result, top: int) -> dict[str, Any]:
    model, regions = result.model, overview.top_regions(result, top)
    peaks: dict[int, list[int]] = {}
    for region in regions:
        peaks.setdefault(region.best.step, []).append(region.best.peak)
    reasons = result.searcher().explain({step: np.array(peaks[step]) for step in peaks})
    return {
        "name": result.name,
        "data": str(result.dataset.path),
        "user": model.user,
        "category": model.category,
        "searched": overview.searched(result),
        "found": overview.headline(result),
        "trust": trust_text(model),
        "warnings": [*result.warnings, *result.dataset.notes],
        "levels": list(result.level_names.names),
        "steps": [step + 1 for step in result.steps],
        "counts": result.counts.tolist(),
        "fired": result.fired.sum(axis=0).tolist(),
        "regions": [
            overview.region_summary(result, region) | {"why": reasons[region.best.step].pop(0)}
            for region in regions
        ],
    }


def _regions(result: Result, given: Numbers) -> list[Region]:
    spans, regions = parse_spans(given), overview.top_regions(result, len(result.regions))
    for low, high in spans:
        if high < 1 or low > len(regions):
            raise NotHereError(
                f"{result.name} has no region {spans_text([(low, high)])}; "
                f"it has {counted(len(regions), 'ranked region')}"
            )
    return [r for r in regions if any(low <= r.rank <= high for low, high in spans)]
