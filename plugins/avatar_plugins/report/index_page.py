"""index.html, which ranks every run in an output folder. It needs none of their data."""

from typing import Any

from avatar.plugin import Outputs
from avatar.plugin.results import StoredResult, has_background, run_row, trust_text
from avatar_plugins.report.chart import chart
from avatar_plugins.report.templating import render


def write_index(results: list[StoredResult], outputs: Outputs, errors: list[str]) -> None:
    highest = max((result.shares[:, 1:].sum(axis=1).max() for result in results), default=0)
    runs = [_run(result, results, highest or 1) for result in results]
    runs.sort(key=lambda run: (-run["severity"], -(run["nearest_miss"] or 0), run["run"]))
    # Avatars that share a name may still differ, so they are told apart by their rules.
    avatars = list({str(result.model): result.model for result in results}.values())
    context = {
        "runs": runs,
        "errors": errors,
        "legends": dict.fromkeys(
            (result.level_names, has_background(result)) for result in results
        ),
        "avatars": [(model, trust_text(model)) for model in avatars],
    }
    render("index.html", outputs.stage("index.html"), context)


def _run(result: StoredResult, among: list[StoredResult], highest_share: float) -> dict[str, Any]:
    row = run_row(result, among)
    top = highest_share if has_background(result) else 1
    onset = row["onset_step"] or 1
    return {
        **row,
        "link": result.report_link,
        "remarks": [*result.warnings, *result.notes],
        "chart": chart(result, result.shares, top),
        "may_begin_earlier": onset > 1 and onset - 2 not in result.steps,
    }
