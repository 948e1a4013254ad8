"""Filling the templates."""

import os
import shlex
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from avatar.plugin import Outputs, counted
from avatar.plugin.results import (
    Region,
    Result,
    condition_text,
    headline,
    region_summary,
    searched,
    top_regions,
    trust_text,
)
from avatar_plugins.report.agreement import agreement
from avatar_plugins.report.chart import chart
from avatar_plugins.report.payload import Payload
from avatar_plugins.report.reasons import Reasons

LISTED, PICTURED = 30, 6
_FOLDER = Path(__file__).parent


def write_report(result: Result, outputs: Outputs) -> None:
    model, listed = result.model, top_regions(result, LISTED)
    reasons = Reasons(result, listed[:PICTURED])
    payload = Payload(result, listed, listed[:PICTURED], reasons)
    command = shlex.join(
        ["avatar", "query", str(outputs.folder.absolute()), f"--name={result.name}"]
    )
    terms = model.recipe.terms
    _render(
        "report.html",
        outputs.stage(f"{result.name}.report.html"),
        result=result,
        model=model,
        dataset=result.dataset,
        geometry=result.dataset.geometry(result.steps[0]),
        searched=searched(result),
        headline=headline(result),
        trust=trust_text(model),
        chart=chart(result, result.counts),
        regions=[region_summary(result, region) for region in listed],
        behind=[reasons.behind(region) for region in listed[:PICTURED]],
        moments=[_moments(region, alone=len(listed) < 3) for region in listed[:PICTURED]],
        wordings=[
            [condition_text(c, terms[c.feature], words=True) for c in rule.conditions]
            for rule in model.rules
        ],
        agreement=agreement(result),
        left_out=payload.left_out,
        command=command,
        data=payload.data | {"command": command},
    )


def write_index(results: list[Result], outputs: Outputs, errors: list[str]) -> None:
    """Runs are ranked by their mean level, which weighs how high, how wide and how long."""
    shares = [r.counts / np.maximum(r.counts.sum(axis=1, keepdims=True), 1) for r in results]
    top = max((share[:, 1:].sum(axis=1).max() for share in shares), default=0) or 1
    runs = [
        _run(result, own, top, outputs.folder) for result, own in zip(results, shares, strict=True)
    ]
    runs.sort(key=lambda run: (-run["severity"], run["title"]))
    model = results[0].model
    _render(
        "index.html",
        outputs.stage("index.html"),
        runs=runs,
        errors=errors,
        model=model,
        trust=trust_text(model),
    )


def _moments(region: Region, alone: bool) -> list[int]:
    """The steps to picture, from 1. A region with a row to itself is shown as it grows, too."""
    growth = [step for step in region.steps if step <= region.best.step]
    chosen = {growth[len(growth) // 8], growth[len(growth) // 2]} if alone else set()
    return [step + 1 for step in sorted({*chosen, region.best.step})]


def _run(result: Result, shares: np.ndarray, top: float, folder: Path) -> dict[str, Any]:
    place = Path(os.path.relpath(result.store.folder.parent.parent / result.name, folder))
    salient = shares[:, 1:].sum(axis=1)
    weights = np.arange(shares.shape[1])
    return {
        "title": place.as_posix(),
        "link": quote(os.fsencode(f"{place.as_posix()}.report.html")),
        "severity": float(
            (shares @ (weights if result.level_names.ordered else weights > 0)).mean()
        ),
        "chart": chart(result, shares, top if result.level_names.ordered else 1),
        "peak": float(salient.max()),
        "peak_step": result.steps[int(salient.argmax())] + 1,
        "first_step": result.steps[int((salient > 0).argmax())] + 1,
        "regions": result.region_count if top_regions(result, 1) else None,
        "warnings": [*result.warnings, *result.dataset.notes],
    }


def _render(template: str, path: Path, **context: Any) -> None:
    _environment().get_template(template).stream(context).dump(str(path), "utf-8", "replace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals["source"] = lambda name: Markup(
        (_FOLDER / "static" / name).read_text("utf-8")
    )
    environment.filters |= {
        "counted": counted,
        "commas": "{:,}".format,
        "percent": _percent,
    }
    return environment


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{int(0 < share < 0.1)}%}"
