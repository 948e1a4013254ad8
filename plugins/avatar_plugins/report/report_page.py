"""NAME.report.html."""

import operator
import shlex
from typing import Any

import numpy as np

from avatar.plugin import Outputs
from avatar.plugin.kernels import in_order
from avatar.plugin.results import (
    Region,
    StoredResult,
    condition_text,
    event_kinds,
    headline,
    precision_text,
    region_summary,
    rounded_position,
    searched,
    top_regions,
    trust_text,
)
from avatar_plugins.report.agreement import agreement
from avatar_plugins.report.chart import chart
from avatar_plugins.report.payload import Payload
from avatar_plugins.report.reasons import Reasons
from avatar_plugins.report.templating import render

_LISTED_REGIONS = 30
_PICTURED_REGIONS = 6
_CARDS_IN_A_ROW = 3


def write_report(result: StoredResult, outputs: Outputs) -> None:
    """Much of this keeps one core busy, so another prepares the figures for the index."""
    jobs = [lambda: _write_page(result, outputs), lambda: result.figures]
    workers = 1 if result.dataset.split_mesh else None  # each job would hold a section
    list(in_order(operator.call, jobs, workers))


def _write_page(result: StoredResult, outputs: Outputs) -> None:
    model = result.model
    terms = model.recipe.terms
    listed = top_regions(result, _LISTED_REGIONS)
    pictured = listed[:_PICTURED_REGIONS]
    reasons = Reasons(result, pictured)
    kinds = event_kinds(result)
    if len(kinds) == 1:  # the regions are all alike
        kinds = []
    drawn = {region.rank: region for region in [*pictured, *(kind.typical for kind in kinds)]}
    payload = Payload(result, listed, list(drawn.values()), reasons)
    folder = str(outputs.folder.absolute())
    command = shlex.join(["avatar", "query", folder, f"--name={result.name}"])
    context = {
        "result": result,
        "model": model,
        "dataset": result.dataset,
        "geometry": result.dataset.geometry(result.steps[0]),
        "searched": searched(result),
        "headline": headline(result),
        "trust": trust_text(model),
        "chart": chart(result, result.counts),
        "regions": [region_summary(result, region) for region in listed],
        "behind": [reasons.behind(region) for region in pictured],
        "moments": [_moments(region, len(listed) < _CARDS_IN_A_ROW) for region in pictured],
        "kinds": [(kind, region_summary(result, kind.typical)) for kind in kinds],
        "misses": _nearest_misses(result),
        "wordings": [
            [condition_text(test, terms[test.feature], words=True) for test in rule.conditions]
            for rule in model.rules
        ],
        "precisions": list(map(precision_text, model.rules)),
        "agreement": agreement(result),
        "left_out": payload.left_out,
        "command": command,
        "data": payload.data | {"command": command},
    }
    render("report.html", outputs.stage(f"{result.name}.report.html"), context)


def _moments(region: Region, has_whole_row: bool) -> list[int]:
    """The steps to picture, from 1. A region with a row to itself is shown as it grows, too."""
    chosen = {region.best.step}
    if has_whole_row:
        growth = [step for step in region.steps if step <= region.best.step]
        chosen |= {growth[len(growth) // 8], growth[len(growth) // 2]}
    return [step + 1 for step in sorted(chosen)]


def _nearest_misses(result: StoredResult) -> list[dict[str, Any]]:
    """Each with its `pixel`, which is empty off a grid."""
    misses = []
    for miss in result.nearest_misses:
        geometry = result.dataset.geometry(miss["step"] - 1)
        sites = geometry.sites_of(np.array([miss["node"]]))
        place = {
            "pixel": geometry.indices_of(sites)[0].tolist(),
            "position": rounded_position(geometry, sites[0]),
        }
        misses.append({**miss, **place})
    return misses
