"""Three local levels, from which the texture families start: they ignore lighting and contrast."""

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term, operator
from avatar_plugins.filters import stencils, windows
from avatar_plugins.filters.arguments import odd, whole
from avatar_plugins.filters.cells import MAX_LEVELS
from avatar_plugins.filters.channels import raised, texture_channels

_ROUND_OFF = 1e-7  # so that a flat area is all of the middle level


@operator(
    "local level of {0}",
    takes=("scalar", "number", "number"),
    halo=lambda _, side, __: odd(side) // 2,
    cost=35,
)
def quantised(frame: Frame, term: Term, side: float, spreads: float) -> np.ndarray:
    """0, 1 or 2: below, within or above the window's mean ± `spreads` standard deviations."""
    box = np.full(odd(side), 1 / side)
    values = raised(frame, term, 1)
    mean = stencils.average(values, box)
    variance = stencils.average(raised(frame, term, 2), box) - mean**2
    margin = spreads * np.sqrt(np.maximum(variance, 0)) + _ROUND_OFF * abs(mean)
    values -= mean
    return np.where(
        np.isnan(values), np.nan, np.float32(1) + (values > margin) - (values < -margin)
    )


@windows.windowed("share of {1} px in which the {0} is {2}", cost=5, takes=("number",))
def level_share(frame: Frame, term: Term, side: int, level: float) -> np.ndarray:
    shares = frame.shared(
        ("level shares", term, side),
        lambda: windows.histograms(windows.levels(frame, term), MAX_LEVELS, side),
    )
    return shares[whole(level, 0, MAX_LEVELS - 1)]


def quantised_channels(survey: Survey) -> list[Term]:
    """The chief quantity of an image in three levels; nothing for other data."""
    return [Term("quantised", (channel, 31.0, 0.5)) for channel in texture_channels(survey)]


class Quantisation(FeatureFamily):
    """Whether a pixel is darker or brighter than its surroundings, and how many near it are."""

    operators = (quantised, level_share)
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        sources = quantised_channels(survey)
        return sources + [
            Term("level_share", (source, side, level))
            for source in sources
            for side in (windows.SIDE, 56.0)
            for level in (0.0, 1.0, 2.0)
        ]
