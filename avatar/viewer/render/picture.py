"""Colouring a view. Paint is solid, the prediction is hatched, and doubt is dotted."""

from dataclasses import dataclass

import numpy as np

from avatar.compiled import kernel
from avatar.labels import DONT_KNOW, UNPAINTED, Levels
from avatar.labels.levels import MAX_LEVELS
from avatar.viewer.model.display import Display, colour_table, rgb
from avatar.viewer.model.selection import View

BACKGROUND, MISSING, DOUBT, HIGHLIGHT = "#14181d", "#3a2f3d", "#b57bff", "#5ff5e0"
_MOST_DOTS = 4000


@dataclass(frozen=True, eq=False)
class Overlays:
    """One value per site in each; `None` where there is nothing to show."""

    painted: np.ndarray
    predicted: np.ndarray | None = None
    doubt: np.ndarray | None = None
    highlighted: np.ndarray | None = None


def draw(
    view: View, samples: np.ndarray, display: Display, levels: Levels, overlays: Overlays
) -> np.ndarray:
    """Rows of RGB pixels. `samples` holds the view's channels at each pixel."""
    low, high = view.limits
    picture = np.empty((*view.sites.shape, 3), np.uint8)
    _compose(
        view.sites,
        view.light,
        samples,
        (low, 255 / (high - low) if high > low else 0.0),
        colour_table(display),
        overlays.painted,
        np.empty(0, np.int8) if overlays.predicted is None else overlays.predicted,
        np.empty(0, np.uint8) if overlays.doubt is None else overlays.doubt,
        np.empty(0, bool) if overlays.highlighted is None else overlays.highlighted,
        rgb([levels.colour(level) for level in (*range(MAX_LEVELS), DONT_KNOW)]),
        rgb([BACKGROUND, MISSING, DOUBT, HIGHLIGHT]),
        float(display.opacity),
        max(1, round(min(view.camera.size) / 700)),
        picture,
    )
    if overlays.highlighted is not None:
        _dot_concealed(picture, view, np.flatnonzero(overlays.highlighted))
    return picture


def _dot_concealed(picture: np.ndarray, view: View, sites: np.ndarray) -> None:
    """Highlighted sites that lie inside or behind the model shine through as dots."""
    sites = view.concealed(sites[:: len(sites) // _MOST_DOTS + 1])
    pixels = view.camera.project(view.positions(sites))[:, :2]
    inside = ((pixels >= 1) & (pixels < view.camera.size)).all(axis=1)
    x, y = pixels[inside].astype(int).T
    for rows, columns in ((y, x), (y - 1, x), (y, x - 1), (y - 1, x - 1)):
        picture[rows, columns] = 0.4 * picture[rows, columns] + 0.6 * rgb([HIGHLIGHT])


@kernel
def _compose(
    sites: np.ndarray,
    light: np.ndarray,
    samples: np.ndarray,
    scale: tuple[float, float],
    table: np.ndarray,
    painted: np.ndarray,
    predicted: np.ndarray,
    doubt: np.ndarray,
    highlighted: np.ndarray,
    palette: np.ndarray,
    inks: np.ndarray,
    opacity: float,
    pen: int,
    picture: np.ndarray,
) -> None:
    """`pen` is the width of a thin line in pixels, and `inks` are the four fixed colours."""
    height, width = sites.shape

    def mixed(colour: tuple, colours: np.ndarray, index: int, share: float) -> tuple:
        return (
            colour[0] + share * (colours[index, 0] - colour[0]),
            colour[1] + share * (colours[index, 1] - colour[1]),
            colour[2] + share * (colours[index, 2] - colour[2]),
        )

    def on_rim(marks: np.ndarray, row: int, column: int, reach: int) -> bool:
        own = marks[sites[row, column]]
        for other in (
            sites[max(row - reach, 0), column],
            sites[min(row + reach, height - 1), column],
            sites[row, max(column - reach, 0)],
            sites[row, min(column + reach, width - 1)],
        ):
            if other < 0 or marks[other] < own:
                return True
        return False

    def entry(channel: int, row: int, column: int) -> int:
        place = (samples[channel, row, column] - scale[0]) * scale[1] if scale[1] else 128.0
        return int(min(255.0, place)) if place > 0 else 0

    for row in range(height):
        for column in range(width):
            site, colour = sites[row, column], (0.0, 0.0, 0.0)
            if site < 0:
                colour, lit = mixed(colour, inks, 0, 1.0), 1.0
            else:
                lit = light[row, column]
                if np.isnan(samples[0, row, column]):
                    colour = mixed(colour, inks, 1, 1.0)
                elif len(samples) == 3:
                    colour = (
                        np.float64(table[entry(0, row, column), 0]),
                        np.float64(table[entry(1, row, column), 1]),
                        np.float64(table[entry(2, row, column), 2]),
                    )
                else:
                    colour = mixed(colour, table, entry(0, row, column), 1.0)
                if painted[site] != UNPAINTED:
                    colour = mixed(colour, palette, painted[site], opacity)
                    lit = 0.3 + 0.7 * lit
                elif len(predicted) and predicted[site] > 0:
                    inked = (row + column) % (8 * pen) < 2 * pen or on_rim(
                        predicted, row, column, pen
                    )
                    colour = mixed(
                        colour, palette, predicted[site], opacity * (1 if inked else 0.22)
                    )
                elif len(doubt) and doubt[site] > 40:
                    inked = row % (5 * pen) < 2 * pen and column % (5 * pen) < 2 * pen
                    share = min(1.0, doubt[site] / 160) * (1 if inked else 0.55)
                    colour = mixed(colour, inks, 2, opacity * share)
                if len(highlighted) and highlighted[site]:
                    rim = on_rim(highlighted, row, column, 2 * pen)
                    colour = mixed(colour, inks, 3, 1.0 if rim else 0.18)
                    lit = 1.0 if rim else lit
            picture[row, column, 0] = min(255.0, colour[0] * lit)
            picture[row, column, 1] = min(255.0, colour[1] * lit)
            picture[row, column, 2] = min(255.0, colour[2] * lit)
