"""Results as rows for an engineer: one for each run, region or step.

Rows are flat, steps count from 1, and positions are undeformed and in the data's own units.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from avatar.data import describe_steps
from avatar.errors import AvatarError, listing
from avatar.features import Evaluator, Term, parse
from avatar.features.bindings import find
from avatar.findings.figures import severity_over
from avatar.findings.footprints import Footprint, centroid_cells, duration_of, speed_of
from avatar.findings.regions import Region, ranks_at
from avatar.findings.stored import StoredResult
from avatar.threads import in_order

#: Which columns a row has depends on the data and on the peaks that were asked for.
Row = dict[str, str | int | float | bool | None]


class Standing(TypedDict):
    """A run beside others. `time_covered` is the time searched, as a share of the longest run."""

    severity: float
    time_covered: float | None


class RunRow(Standing):
    """One run. What does not apply, such as the onset where nothing was found, is `None`."""

    run: str
    avatar: str
    vouched: bool
    steps_searched: int
    steps: str
    regions: int | None
    onset_step: int | None
    onset_time: float | None
    end_step: int | None
    end_time: float | None
    duration: float | None
    #: When most was found, and how much: in sites, as a share, and as the measure named `extent`.
    peak_step: int | None
    peak_time: float | None
    peak_sites: int
    peak_share: float
    peak_extent: float
    extent: str
    diverged_step: int | None
    #: Where nothing was found, the nearness of the nearest miss, from 0 to 1.
    nearest_miss: float | None
    f1: float | None
    data: str
    warnings: str


def run_row(result: StoredResult, among: Sequence[StoredResult] = ()) -> RunRow:
    """Needs no data, once the results have been prepared for an index.

    Its severity is over the time of the longest run that it is ranked `among`.
    """
    figures = result.figures
    salient = result.counts[:, 1:].sum(axis=1)
    found = np.flatnonzero(salient).tolist()
    peak = int(np.argmax(figures["extents"]))
    onset_step, onset_time = _when(result, found[0] if found else None)
    end_step, end_time = _when(result, found[-1] if found else None)
    peak_step, peak_time = _when(result, peak if found else None)
    misses = result.nearest_misses
    return RunRow(
        run=result.title,
        avatar=result.model.category,
        **standing(result, among),
        vouched=result.vouched,
        steps_searched=len(result.steps),
        steps=describe_steps(result.steps),
        regions=result.known_region_count,
        onset_step=onset_step,
        onset_time=onset_time,
        end_step=end_step,
        end_time=end_time,
        duration=duration_of(onset_time, end_time),
        peak_step=peak_step,
        peak_time=peak_time,
        peak_sites=int(salient[peak]),
        peak_share=sum(figures["shares"][peak][1:]),
        peak_extent=figures["extents"][peak],
        extent=figures["measure"],
        diverged_step=None if result.diverged_from is None else result.diverged_from + 1,
        nearest_miss=misses[0]["nearness"] if misses else None,
        f1=result.record.f1,
        data=result.record.source,
        warnings=" ".join([*result.warnings, *(f"Note: {note}." for note in result.notes)]),
    )


def standing(result: StoredResult, among: Sequence[StoredResult]) -> Standing:
    alike = [other for other in among if other.model.category == result.model.category]
    longest = max(each.figures["duration"] for each in [result, *alike])
    return Standing(
        severity=severity_over(result.figures, longest),
        time_covered=result.figures["time_searched"] / longest if longest else None,
    )


def run_rows(result: StoredResult, peaks: Sequence[str]) -> list[Row]:
    """The `run_row`, with its extent under that measure's name, and the peaks over the model."""
    summary = run_row(result)
    row: Row = {}
    for key, value in summary.items():
        if key == "peak_extent":
            row |= _extent(result, summary["peak_extent"], "peak_")
        elif key == "data":
            row |= _class_shares(result, result.shares.mean(axis=0))
            steps = [_greatest(columns) for _, columns in _peak_values(result, peaks)]
            row |= _peak_cells(peaks, steps)
        if key not in ("peak_extent", "extent"):
            row[key] = value  # type: ignore[assignment]
    return [row]


def step_rows(result: StoredResult, peaks: Sequence[str]) -> list[Row]:
    """For each searched step: all that is salient, taken together, and the peaks over the model."""
    dataset = result.dataset
    rows = []
    before = None
    for index, (step, columns) in enumerate(_peak_values(result, peaks)):
        sites = np.flatnonzero(result.levels_at(step) > 0)
        time = _when(result, index)[1]
        row: Row = {"run": result.title, "step": step + 1, "time": time}
        if dataset.step_names:
            row["file"] = dataset.step_names[step]
        row |= {"sites": len(sites), "no_data": int(result.missing[index])}
        row["share"] = sum(result.figures["shares"][index][1:])
        row |= _extent(result, result.figures["extents"][index])
        row |= _class_shares(result, result.figures["shares"][index])
        if result.record.dimension:
            now = Footprint.of(dataset.geometry(step), sites, time) if len(sites) else None
            row |= centroid_cells(now, result.record.dimension)
            row["speed"] = speed_of(before, now)
            before = now
        row |= _peak_cells(peaks, [_greatest(columns)])
        rows.append(row | {"vouched": result.vouched})
    return rows


def region_rows(result: StoredResult, peaks: Sequence[str]) -> list[Row]:
    """For each ranked region: its life, its size and place when largest, and the peaks within."""
    regions = result.regions if result.record.dimension else []
    present = defaultdict(list)
    for region in regions:
        for step in region.steps:
            present[step].append(region)
    largest: dict[int, _Patch] = {}
    first: dict[int, _Patch] = {}
    last: dict[int, _Patch] = {}
    highs = defaultdict(list)

    def patches_at(peak_values: tuple[int, list[np.ndarray]]) -> dict[int, _Patch]:
        step, columns = peak_values
        geometry = result.dataset.geometry(step)
        ranks = ranks_at(present[step], step, geometry, result.levels_at(step))
        return {
            rank: _Patch(
                step,
                sites,
                float(geometry.measures_of(sites).sum()),
                _greatest([values[sites] for values in columns]),
            )
            for rank, sites in _members(ranks)
        }

    for patches in in_order(patches_at, _peak_values(result, peaks, sorted(present))):
        for rank, patch in patches.items():
            first.setdefault(rank, patch)
            last[rank] = patch
            largest[rank] = max(largest.get(rank, patch), patch, key=lambda each: each.extent)
            highs[rank].append(patch.peaks)
    return [
        _region_row(result, region, [kept[region.rank] for kept in (first, largest, last)])
        | _peak_cells(peaks, highs[region.rank])
        | {"vouched": result.vouched}
        for region in regions
    ]


class _Patch(NamedTuple):
    """A region at one step."""

    step: int
    sites: np.ndarray
    extent: float
    peaks: list[float]


def _region_row(result: StoredResult, region: Region, patches: list[_Patch]) -> Row:
    """`patches` are its first, its largest and its last."""

    def footprint(patch: _Patch) -> Footprint:
        time = result.record.steps[patch.step].time if result.record.temporal else None
        return Footprint.of(result.dataset.geometry(patch.step), patch.sites, time)

    first, largest, last = map(footprint, patches)
    peak_step = patches[1].step
    row: Row = {"run": result.title, "region": region.rank}
    row["highest_level" if region.ordered else "class"] = result.level_names[region.level]
    if names := result.dataset.step_names:
        row["file"] = names[peak_step]
    row |= {
        "onset_step": region.steps[0] + 1,
        "onset_time": first.time,
        "end_step": region.steps[-1] + 1,
        "end_time": last.time,
        "duration": duration_of(first.time, last.time),
        "peak_step": peak_step + 1,
        "peak_time": largest.time,
        "sites": largest.sites,
        "length": largest.length,
    }
    row |= _extent(result, largest.extent)
    row |= centroid_cells(largest, result.record.dimension)
    row["travel"] = float(np.linalg.norm(last.centroid - first.centroid))
    row["speed"] = speed_of(first, last)
    return row


def _members(ranks: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each rank but 0, with its sites."""
    sites = np.flatnonzero(ranks)
    sites = sites[np.argsort(ranks[sites], kind="stable")]
    for members in np.split(sites, np.flatnonzero(np.diff(ranks[sites])) + 1):
        yield int(ranks[members[0]]), members


def _when(result: StoredResult, index: int | None) -> tuple[int | None, float | None]:
    """The number and the time of one of the searched steps. Unrelated steps have no time."""
    if index is None:
        return None, None
    return result.steps[index] + 1, float(result.times[index]) if result.record.temporal else None


def _extent(result: StoredResult, extent: float, prefix: str = "") -> Row:
    measure = result.figures["measure"]
    return {} if measure == "count" else {prefix + measure: extent}


def _class_shares(result: StoredResult, shares: Iterable[float]) -> Row:
    classes = () if result.level_names.ordered else result.level_names.names
    return {f"share({name})": float(share) for name, share in zip(classes, shares, strict=False)}


def _peak_values(
    result: StoredResult, peaks: Sequence[str], steps: Sequence[int] | None = None
) -> Iterator[tuple[int, list[np.ndarray]]]:
    """For each step, each expression at every site; NaN where the result has no level.

    An element variable gives its greatest adjoining value, since averaging would blunt its peak.
    """
    steps = result.steps if steps is None else steps
    if not peaks:
        yield from ((step, []) for step in steps)
        return
    evaluators = [_peak_evaluator(result, text) for text in peaks]
    for step in steps:
        judged = result.levels_at(step) >= 0
        yield step, [np.where(judged, each.columns(step)[0], np.nan) for each in evaluators]


def _peak_evaluator(result: StoredResult, text: str) -> Evaluator:
    """For a field by its name, however odd, or else an expression.

    The run's mapping covers only what the rules read, so it is used only for such names.
    """
    dataset = result.dataset
    recipe = result.model.recipe
    rename = result.record.rename
    term = Term(name) if (name := dataset.find(text)) else parse(text)
    ours = {name.lower() for name in (*rename, *recipe.fields, *recipe.groups)} if rename else set()
    others = [leaf.name for leaf in term.leaves() if leaf.name.lower() not in ours]
    if unknown := [name for name in others if not find(name, dataset)]:
        raise AvatarError(
            f"{dataset.path} has no field {listing(unknown)}; it has {listing(dataset.fields, 30)}"
        )
    if len(others) == len(term.leaves()):
        evaluator = Evaluator(dataset, [term], dtype=None)
    else:
        evaluator = Evaluator(dataset, recipe.with_terms([*recipe.terms, term]), rename, dtype=None)
    return evaluator.only([Term("greatest", (term,))])


def _greatest(columns: Sequence[np.ndarray]) -> list[float]:
    return [float(values.max(where=np.isfinite(values), initial=-np.inf)) for values in columns]


def _peak_cells(peaks: Sequence[str], steps: Sequence[list[float]]) -> Row:
    """From the `_greatest` values at some steps."""
    overall = np.max(steps, axis=0).tolist() if peaks else []
    return {
        f"peak({text})": value if value > -np.inf else None
        for text, value in zip(peaks, overall, strict=True)
    }
