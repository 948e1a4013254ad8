"""Pages that can be shared, in the report's style. Plots are drawn into them as pictures."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from avatar.data import Dataset
from avatar.errors import AvatarError
from avatar.mining.panel import Panel
from avatar.mining.patterns.search import Patterns
from avatar.mining.patterns.sequences import Succession
from avatar.mining.relations.describing import Relations, shares_by_step
from avatar.mining.relations.equations import Equation
from avatar.registry import plugins

_ACCENT = "#0b62a4"
_OTHERS = "#c9cfd7"
_QUIET = "#5d6878"
_PLOTTED = 6000
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names come from files
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], _QUIET),
}


def relations_page(
    found: Relations, panel: Panel, equations: Sequence[Equation], datasets: Sequence[Dataset]
) -> str:
    plots = [_relation_plots(equation, panel) for equation in equations]
    return _page("relations.html", datasets, {**found, "plots": plots})


def patterns_page(found: Patterns, datasets: Sequence[Dataset]) -> str:
    plots = list(map(_lag_plot, found["sequences"]))
    return _page("patterns.html", datasets, {**found, "plots": plots})


def _page(template: str, datasets: Sequence[Dataset], context: dict[str, Any]) -> str:
    if "html" not in plugins("writers"):
        raise AvatarError("pages need the writer `html`, which is not installed or is broken")
    folder = Path(__file__).parent / "templates"
    about = {
        "names": [dataset.path.name for dataset in datasets],
        "site": datasets[0].geometry().site_name,
        "has_steps": any(dataset.step_count > 1 for dataset in datasets),
    }
    text = "".join((folder / name).read_text("utf-8") for name in ("frame.html", template))
    return str(plugins("writers")["html"].page(text, context | about))


@contextmanager
def _plot(plots: dict[str, str], title: str) -> Iterator[Axes]:
    """Adds what is drawn to `plots`, as the address of a picture."""
    with rc_context(_STYLE):
        figure = Figure((3.9, 2.7), dpi=160)
        figure.subplots_adjust(left=0.17, right=0.96, bottom=0.17, top=0.93)
        yield figure.subplots()
        picture = BytesIO()
        figure.savefig(picture, format="png")
    plots[title] = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"


def _relation_plots(equation: Equation, panel: Panel) -> dict[str, str]:
    plots: dict[str, str] = {}
    holds = equation.holds
    cells = equation.some_cells(_PLOTTED)
    with _plot(plots, "The fit: blue where it holds") as axes:
        for shown, colour in ((~holds, _OTHERS), (holds, _ACCENT)):
            sides = (side[cells][shown[cells]] for side in (equation.predicted, equation.observed))
            axes.plot(*sides, ".", color=colour, markersize=2)
        axes.set(xlabel="by the equation", ylabel=str(equation.target))
    if panel.geometry.dimension:
        with _plot(plots, "Where: darker if it holds for longer") as axes:
            _draw_places(axes, holds, panel)
    if len(shares := shares_by_step(holds, panel)) > 1:
        with _plot(plots, "When: the share in which it holds") as axes:
            axes.plot(np.array(list(shares)) + 1, list(shares.values()), ".-", color=_ACCENT)
            _label_shares(axes, "step")
    return plots


def _draw_places(axes: Axes, holds: np.ndarray, panel: Panel) -> None:
    """The first series, seen along its thinnest side, with what holds in front."""
    columns = np.flatnonzero(panel.owners == 0)
    shares = holds[:, columns].sum(axis=0) / np.maximum(panel.valid[:, columns].sum(axis=0), 1)
    order = np.argsort(shares)[:: len(columns) // _PLOTTED + 1]
    positions = panel.positions[columns[order]]
    across, up = np.sort(np.argsort(-np.ptp(positions, axis=0), kind="stable")[:2])
    colours = LinearSegmentedColormap.from_list("holds", [_OTHERS, _ACCENT])(shares[order])
    area = np.clip(15_000 / len(order), 4, 30)
    axes.scatter(positions[:, across], positions[:, up], area, colours, linewidths=0)
    axes.set(xlabel="xyz"[across], ylabel="xyz"[up])
    axes.set_aspect("equal", "datalim")
    if panel.geometry.kind == "image":
        axes.invert_yaxis()


def _lag_plot(sequence: Succession) -> dict[str, str]:
    plots: dict[str, str] = {}
    lags, shares = np.array(sequence["by_lag"]).T
    with _plot(plots, "How often it follows, by lag; dashed, the usual") as axes:
        colours = np.where(lags == sequence["lag"], _ACCENT, _OTHERS)
        axes.bar(lags, shares, 0.8 * (lags[1] - lags[0]), color=colours)
        axes.axhline(sequence["confidence"] / sequence["lift"], color=_QUIET, linestyle="--")
        _label_shares(axes, "steps later")
    return plots


def _label_shares(axes: Axes, name: str) -> None:
    axes.set(xlabel=name, ylim=(0, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
