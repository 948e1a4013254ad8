"""Questions to a result: which sites, at which steps, and why."""

from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from avatar.errors import AvatarError, advice, listing
from avatar.findings import overview
from avatar.findings.explaining import Why, explain
from avatar.findings.filters import NO_DATA, Filters, NotHereError
from avatar.findings.matching import Matcher
from avatar.findings.misses import NearestMiss
from avatar.findings.overview import RegionSummary
from avatar.findings.stored import StoredResult, stored_results
from avatar.labels.opening import labels_to_compare
from avatar.rules.provenance import trust_text

MAX_ROWS = 1_000_000
#: Up to this many rows of a node or pixel query come with their reasons unasked.
EXPLAINED_ROWS = 2000
_SUMMARY_REGIONS = 10
#: A match, before it is spelt out as a row.
_MATCH = np.dtype([("step", np.int64), ("site", np.int64), ("grade", np.int16)])


class Row(TypedDict):
    """One site at one step. A site with no data has the level -1, and no score and no reasons."""

    step: int
    node: int
    level: int
    level_name: str
    score: float | None
    step_name: NotRequired[str]
    labelled: NotRequired[str | None]
    pixel: NotRequired[list[int]]
    blocks: NotRequired[list[str]]
    position: NotRequired[list[float]]
    why: NotRequired[Why | None]


class Matches(TypedDict):
    """The answer to a query with filters.

    `total` counts all matches, of which `rows` may hold only the best. It is `None` if the data
    has gone or changed. `notes` are about the question, and `warnings` about the run.
    """

    name: str
    total: int | None
    notes: list[str]
    warnings: list[str]
    rows: list[Row]


class Summary(TypedDict):
    """The answer to a query without filters.

    Per searched step, `counts` has the sites at each level, and `missing` those with no data.
    `fired` has the sites at which each rule held. `warnings` say why a run is not `vouched` for.
    """

    name: str
    data: str
    user: str
    category: str
    searched: str
    found: str
    trust: str
    vouched: bool
    warnings: list[str]
    notes: list[str]
    levels: list[str]
    ordered: bool
    steps: list[int]
    counts: list[list[int]]
    missing: list[int]
    fired: list[int]
    regions: list[RegionSummary]
    nearest_misses: list[NearestMiss]


def ask(
    result: StoredResult, filters: Filters, top: int | None = None, why: bool | None = None
) -> Matches | Summary:
    """The sites that pass every filter; or, with no filter, a summary and the `top` regions."""
    if top is not None and top < 1:
        raise AvatarError(f"the top {top} is nothing; ask for 1 or more")
    wants_top_rows = top is not None and not result.record.dimension
    if filters.is_empty and not wants_top_rows:
        return _summary(result, top or _SUMMARY_REGIONS)
    matcher = Matcher(result, filters)
    total, matches = _best_matches(result, matcher, top)
    if top is None and (filters.names_sites or not overview.has_background(result)):
        matches.sort(order=["step", "site"])
    if why is None:
        why = filters.names_sites and len(matches) <= EXPLAINED_ROWS
    return Matches(
        name=result.name,
        total=total,
        notes=matcher.notes,
        warnings=result.warnings,
        rows=_rows(result, matcher, matches, why),
    )


def ask_folder(
    folder: Path,
    filters: Filters,
    top: int | None = None,
    why: bool | None = None,
    name: str | None = None,
    labels: Path | None = None,
) -> list[Matches | Summary]:
    """An answer from each result in an output folder. It is enough that one can answer."""
    results = stored_results(folder)
    chosen = [result for result in results if name in (None, result.title)]
    chosen = chosen or [result for result in results if name == result.name]
    if not chosen:
        titles = listing(result.title for result in results)
        raise AvatarError(f"{folder} has no result {name!r}; it has {titles}")
    answers: list[Matches | Summary] = []
    refusals = []
    for result in chosen:
        try:
            if labels or filters.outcome:
                result.labels = labels_to_compare(result.dataset, labels, result.level_names)
            answer = ask(result, filters, top, why)
        except AvatarError as error:
            refusals.append(str(error))
            total = 0 if isinstance(error, NotHereError) else None
            answer = Matches(name="", total=total, notes=[f"{error}."], warnings=[], rows=[])
        answer["name"] = result.title
        answers.append(answer)
    if len(refusals) == len(chosen):
        raise AvatarError("; ".join(list(dict.fromkeys(refusals))[:3]))
    return answers


def _best_matches(
    result: StoredResult, matcher: Matcher, top: int | None
) -> tuple[int, np.ndarray]:
    """How many sites match, and the `top` of them, highest score first."""
    found = [np.empty(0, _MATCH)]
    total = 0
    for step in matcher.steps:
        sites = matcher.sites_at(step)
        total += len(sites)
        if min(total, top or total) > MAX_ROWS:
            option = advice(python="top=", command="--top")
            raise AvatarError(
                f"{result.name}: more than {MAX_ROWS:,} rows match; "
                f"narrow the question, or ask for the best with {option}"
            )
        grades = result.grades_at(step)[sites].astype(np.int16)
        grades[result.levels_at(step)[sites] < 0] = -1
        best = np.argsort(-grades, kind="stable")[:top]
        matches = np.empty(len(best), _MATCH)
        matches["step"] = step
        matches["site"] = sites[best]
        matches["grade"] = grades[best]
        found.append(matches)
    matches = np.concatenate(found)
    return total, matches[np.argsort(-matches["grade"], kind="stable")[:top]]


def _rows(result: StoredResult, matcher: Matcher, matches: np.ndarray, why: bool) -> list[Row]:
    steps = matches["step"].tolist()
    sites = {step: matches["site"][matches["step"] == step] for step in set(steps)}
    rows = {step: _rows_at(result, matcher, step, sites[step]) for step in sites}
    if why:
        for step, reasons in explain(result.searcher(), sites).items():
            for row, reason in zip(rows[step], reasons, strict=True):
                row["why"] = reason if row["level"] >= 0 else None
    remaining = {step: iter(rows[step]) for step in rows}
    return [next(remaining[step]) for step in steps]


def _rows_at(result: StoredResult, matcher: Matcher, step: int, sites: np.ndarray) -> list[Row]:
    names = result.level_names.names
    geometry = result.dataset.geometry(step)
    ids = geometry.ids_of(sites).tolist()
    levels = result.levels_at(step)[sites].tolist()
    grades = result.grades_at(step)[sites].tolist()
    rows = [
        Row(
            step=step + 1,
            node=node,
            level=level,
            level_name=names[level] if level >= 0 else NO_DATA,
            score=round(grade / 255, 3) if level >= 0 else None,
        )
        for node, level, grade in zip(ids, levels, grades, strict=True)
    ]
    if result.dataset.step_names:
        for row in rows:
            row["step_name"] = result.dataset.step_names[step]
    if result.labels:
        for row, level in zip(rows, overview.labelled_at(result, step)[sites], strict=True):
            row["labelled"] = names[level] if level >= 0 else None
    if geometry.shape:
        for row, pixel in zip(rows, geometry.indices_of(sites).tolist(), strict=True):
            row["pixel"] = pixel
    elif geometry.dimension:
        set_of, sets = matcher.block_sets(geometry)
        for row, index in zip(rows, set_of[sites], strict=True):
            row["blocks"] = sets[index]
    if geometry.dimension:
        for row, position in zip(rows, geometry.positions(sites).tolist(), strict=True):
            row["position"] = position
    return rows


def _summary(result: StoredResult, top: int) -> Summary:
    model = result.model
    return Summary(
        name=result.name,
        data=str(result.dataset.path),
        user=model.user,
        category=model.category,
        searched=overview.searched(result),
        found=overview.headline(result),
        trust=trust_text(model),
        vouched=result.vouched,
        warnings=result.warnings,
        notes=result.notes,
        levels=list(result.level_names.names),
        ordered=result.level_names.ordered,
        steps=[step + 1 for step in result.steps],
        counts=result.counts.tolist(),
        missing=result.missing.tolist(),
        fired=result.fired.sum(axis=0).tolist(),
        regions=_explained_regions(result, top),
        nearest_misses=result.nearest_misses,
    )


def _explained_regions(result: StoredResult, top: int) -> list[RegionSummary]:
    regions = overview.top_regions(result, top)
    peaks: dict[int, list[int]] = {}
    for region in regions:
        peaks.setdefault(region.best.step, []).append(region.best.peak)
    reasons = explain(result.searcher(), {step: np.array(peaks[step]) for step in peaks})
    summaries = [overview.region_summary(result, region) for region in regions]
    for region, summary in zip(regions, summaries, strict=True):
        summary["why"] = reasons[region.best.step].pop(0)
    return summaries
