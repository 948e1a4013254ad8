"""Statistics of the runs of one level along a direction."""

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Operator, Survey, Term
from avatar_plugins.filters import texture_kernels, windows
from avatar_plugins.filters.arguments import direction
from avatar_plugins.filters.quantisation import quantised_channels

STATISTICS = {
    "short_runs": "emphasis of short runs",
    "long_runs": "emphasis of long runs",
    "run_level_unevenness": "unevenness of the levels of runs",
    "run_length_unevenness": "unevenness of the lengths of runs",
    "runs_per_pixel": "runs per pixel",
}


def _statistics(frame: Frame, term: Term, side: int, angle: float) -> np.ndarray:
    levels = windows.levels(frame, term)
    statistics = np.zeros((len(STATISTICS), *windows.cells(levels)))
    texture_kernels.run_statistics(levels, side, *direction(angle), statistics)
    return statistics


def _operator(index: int, name: str) -> Operator:
    def per_cell(frame: Frame, term: Term, side: int, angle: float) -> np.ndarray:
        key = "runs", term, side, angle
        return frame.shared(key, lambda: _statistics(frame, term, side, angle))[index]

    words = STATISTICS[name] + " at {2}° in the {0}, within {1} px"
    return windows.windowed(words, cost=30, takes=("number",), name=name)(per_cell)


class RunLength(FeatureFamily):
    """Texture as the lengths of runs of one level, across and down."""

    operators = tuple(_operator(index, name) for index, name in enumerate(STATISTICS))
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        return [
            Term(name, (source, windows.SIDE, angle))
            for source in quantised_channels(survey)
            for angle in (0.0, 90.0)
            for name in STATISTICS
        ]
