"""Colouring a view. Paint is solid, the prediction is hatched, and doubt is dotted."""

from typing import NamedTuple

import numpy as np

from avatar.compiled import kernel
from avatar.labels import DONT_KNOW, UNPAINTED
from avatar.viewer.model.display import Display
from avatar.viewer.model.overlays import Overlays
from avatar.viewer.model.selection import View
from avatar.viewer.render import colours

Colour = tuple[float, float, float]
#: More dots than this would hide the model that they shine through.
_MOST_DOTS = 4000
#: A thin line is a pixel wide for each this many of the picture's shorter side.
_PIXELS_PER_PEN = 700
#: The prediction's tint between its hatches: slight on data, and strong on a body of its own.
_TINT = 0.22
_SOLID_TINT = 0.75
#: Doubt, in 255ths, shows from the first and is at full strength from the second.
_FAINTEST_DOUBT = 40
_FULL_DOUBT = 160
_INKS = (colours.BACKGROUND, colours.MISSING, colours.DOUBT, colours.HIGHLIGHT, *colours.UNKNOWN)
_BACKGROUND, _MISSING, _DOUBT, _HIGHLIGHT, _UNKNOWN_LIGHT, _UNKNOWN_DARK = range(len(_INKS))


class _Marks(NamedTuple):
    """A value per site in each, or none at all."""

    painted: np.ndarray
    predicted: np.ndarray
    doubt: np.ndarray
    highlighted: np.ndarray


class _Style(NamedTuple):
    stretches: np.ndarray  # per channel, its low end and the table's entries per unit
    table: np.ndarray
    paint: np.ndarray
    prediction: np.ndarray
    inks: np.ndarray
    opacity: float
    tint: float
    pen: int


def draw(view: View, samples: np.ndarray, display: Display, overlays: Overlays) -> np.ndarray:
    """Rows of RGB pixels. `samples` holds the view's channels at each pixel."""
    marks = _Marks(
        overlays.painted,
        np.empty(0, np.int8) if overlays.predicted is None else overlays.predicted,
        np.empty(0, np.uint8) if overlays.doubt is None else overlays.doubt,
        np.empty(0, bool) if overlays.highlighted is None else overlays.highlighted,
    )
    ranges = view.ranges or (view.limits,)
    style = _Style(
        np.array([(low, 255 / (high - low) if high > low else 0) for low, high in ranges], float),
        colours.colour_table(display),
        colours.rgb(map(overlays.levels.colour, range(len(overlays.levels)))),
        colours.rgb(overlays.predicted_colours),
        colours.rgb(_INKS),
        float(display.opacity),
        _SOLID_TINT if display.solid else _TINT,
        max(1, round(min(view.camera.size) / _PIXELS_PER_PEN)),
    )
    picture = np.empty((*view.sites.shape, 3), np.uint8)
    _compose(view.sites, view.light, samples, marks, style, picture)
    if overlays.highlighted is not None and not display.solid:
        _dot_concealed(picture, view, np.flatnonzero(overlays.highlighted))
    return picture


def _dot_concealed(picture: np.ndarray, view: View, sites: np.ndarray) -> None:
    """Highlighted sites that lie inside or behind the model shine through as dots."""
    sites = view.concealed(sites[:: len(sites) // _MOST_DOTS + 1])
    pixels = view.camera.project(view.positions(sites))[:, :2]
    x, y = pixels[view.camera.covers(pixels) & view.camera.covers(pixels - 1)].astype(int).T
    ink = colours.rgb([colours.HIGHLIGHT])
    for rows, columns in ((y, x), (y - 1, x), (y, x - 1), (y - 1, x - 1)):
        picture[rows, columns] = 0.4 * picture[rows, columns] + 0.6 * ink


@kernel
def _compose(
    sites: np.ndarray,
    light: np.ndarray,
    samples: np.ndarray,
    marks: _Marks,
    style: _Style,
    picture: np.ndarray,
) -> None:
    painted, predicted, doubt, highlighted = marks
    stretches, table, paint, prediction, inks, opacity, tint, pen = style
    height, width = sites.shape

    def mixed(colour: Colour, others: np.ndarray, index: int, share: float) -> Colour:
        return (
            colour[0] + share * (others[index, 0] - colour[0]),
            colour[1] + share * (others[index, 1] - colour[1]),
            colour[2] + share * (others[index, 2] - colour[2]),
        )

    def is_on_rim(values: np.ndarray, row: int, column: int, reach: int) -> bool:
        here = values[sites[row, column]]
        for other in (
            sites[max(row - reach, 0), column],
            sites[min(row + reach, height - 1), column],
            sites[row, max(column - reach, 0)],
            sites[row, min(column + reach, width - 1)],
        ):
            if other < 0 or values[other] < here:
                return True
        return False

    def entry(channel: int, row: int, column: int) -> int:
        if not stretches[channel, 1]:
            return 128
        place = (samples[channel, row, column] - stretches[channel, 0]) * stretches[channel, 1]
        return int(min(255.0, place + 0.5)) if place > 0 else 0

    def data_colour(row: int, column: int) -> Colour:
        for channel in range(len(samples)):
            if np.isnan(samples[channel, row, column]):
                return mixed((0.0, 0.0, 0.0), inks, _MISSING, 1.0)
        if len(samples) == 1:
            return mixed((0.0, 0.0, 0.0), table, entry(0, row, column), 1.0)
        return (
            np.float64(table[entry(0, row, column), 0]),
            np.float64(table[entry(1, row, column), 1]),
            np.float64(table[entry(2, row, column), 2]),
        )

    for row in range(height):
        for column in range(width):
            site = sites[row, column]
            if site < 0:
                for band in range(3):
                    picture[row, column, band] = inks[_BACKGROUND, band]
                continue
            colour = data_colour(row, column)
            lit = float(light[row, column])
            if painted[site] == DONT_KNOW:
                is_light = (row // (4 * pen) + column // (4 * pen)) % 2 == 0
                colour = mixed(colour, inks, _UNKNOWN_LIGHT if is_light else _UNKNOWN_DARK, opacity)
            elif painted[site] != UNPAINTED:
                colour = mixed(colour, paint, painted[site], opacity)
                lit = 0.3 + 0.7 * lit
            elif len(predicted) and predicted[site] > 0:
                is_hatch = (row + column) % (8 * pen) < 2 * pen
                share = 1.0 if is_hatch or is_on_rim(predicted, row, column, pen) else tint
                colour = mixed(colour, prediction, predicted[site], opacity * share)
            elif len(doubt) and doubt[site] > _FAINTEST_DOUBT:
                is_dot = row % (5 * pen) < 2 * pen and column % (5 * pen) < 2 * pen
                share = min(1.0, doubt[site] / _FULL_DOUBT) * (1.0 if is_dot else 0.55)
                colour = mixed(colour, inks, _DOUBT, opacity * share)
            if len(highlighted) and highlighted[site]:
                if is_on_rim(highlighted, row, column, 2 * pen):
                    colour = mixed(colour, inks, _HIGHLIGHT, 1.0)
                    lit = 1.0
                else:
                    colour = mixed(colour, inks, _HIGHLIGHT, 0.18)
            for band in range(3):
                picture[row, column, band] = min(255.0, colour[band] * lit)
