"""Colour spaces and band ratios. All but brightness are the same at any exposure or bit depth."""

from itertools import combinations

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.filters.channels import rgb, spaced

_COLOUR = ("scalar",) * 3
_MAX_BANDS = 6


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Zero where both are, as in a black pixel."""
    return np.asarray(part / np.maximum(whole, np.finfo(np.float32).tiny))


def _extremes(frame: Frame, *bands: Term) -> tuple[np.ndarray, np.ndarray]:
    a, b, c = (frame[band] for band in bands)
    return frame.shared(
        ("extremes", bands),
        lambda: (np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)),
    )


@operator("brightness", takes=_COLOUR, cost=1.5)
def brightness(frame: Frame, red: Term, green: Term, blue: Term) -> np.ndarray:
    return (frame[red] + frame[green] + frame[blue]) / 3


@operator("saturation", takes=_COLOUR, cost=4)
def saturation(frame: Frame, red: Term, green: Term, blue: Term) -> np.ndarray:
    least, most = _extremes(frame, red, green, blue)
    return _ratio(most - least, np.maximum(most, -least))


@operator("hue in degrees", takes=_COLOUR, cost=12)
def hue(frame: Frame, red: Term, green: Term, blue: Term) -> np.ndarray:
    """As in HSV: red is 0, green 120 and blue 240."""
    least, most = _extremes(frame, red, green, blue)
    r = frame[red]
    g = frame[green]
    b = frame[blue]
    chroma = most - least
    turn = np.where(r == most, g - b, np.where(g == most, b - r + 2 * chroma, r - g + 4 * chroma))
    return 60 * _ratio(np.where(turn < 0, turn + 6 * chroma, turn), chroma)


@operator("excess of green", takes=_COLOUR, cost=4)
def greenness(frame: Frame, red: Term, green: Term, blue: Term) -> np.ndarray:
    r, g, b = frame[red], frame[green], frame[blue]
    return _ratio(2 * g - r - b, abs(r) + abs(g) + abs(b))


@operator("balance of {0} against {1}", takes=("scalar", "scalar"), cost=3)
def balance(frame: Frame, first: Term, second: Term) -> np.ndarray:
    """The normalised difference, from -1 to 1. Of near infrared against red, it is NDVI."""
    return _ratio(frame[first] - frame[second], abs(frame[first]) + abs(frame[second]))


class Colour(FeatureFamily):
    """Brightness, hue, saturation and greenness, and the balance between bands."""

    operators = (brightness, saturation, hue, greenness, balance)

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind != "image":
            return []
        colours = rgb(survey)
        others = [term for term in survey.scalars if term.leaves()[0].name.startswith("band")]
        bands = [*colours, *spaced(others, _MAX_BANDS - len(colours))]
        terms = [Term("balance", (second, first)) for first, second in combinations(bands, 2)]
        if not colours:
            return terms
        return list(dict.fromkeys([*_chief(colours), Term("hue", colours), *terms]))

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        colours = rgb(survey)
        return _chief(colours) if colours and proposed else proposed


def _chief(colours: tuple[Term, ...]) -> list[Term]:
    """The channels that tell the most about a photograph, best first."""
    red, _, blue = colours
    return [
        Term("brightness", colours),
        Term("balance", (blue, red)),
        Term("greenness", colours),
        Term("saturation", colours),
    ]
