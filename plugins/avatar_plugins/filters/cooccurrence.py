"""Haralick's statistics of pairs of levels at an offset, with each pair counted both ways."""

from collections.abc import Callable

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Operator, Survey, Term
from avatar_plugins.filters import stencils, windows
from avatar_plugins.filters.arguments import whole
from avatar_plugins.filters.quantisation import quantised_channels


def _total(shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Added one pair of levels at a time, so that levels which a tile lacks change nothing."""
    return np.asarray(sum((shares * weights).reshape(-1, *shares.shape[2:])))


def _correlation(shares: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    mean = _total(shares, i)
    variance = _total(shares, (i - mean) ** 2)
    return np.where(variance < 1e-6, 1, _total(shares, (i - mean) * (j - mean)) / variance)


# Each is given the share of every pair (i, j), shaped (levels, levels, rows, columns).
_STATISTICS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "contrast": lambda p, i, j: _total(p, (i - j) ** 2),
    "homogeneity": lambda p, i, j: _total(p, 1 / (1 + (i - j) ** 2)),
    "energy": lambda p, i, j: np.sqrt(_total(p, p)),
    "entropy": lambda p, i, j: -_total(p, np.log(np.where(p == 0, 1, p))),
    "correlation": _correlation,
}


def _pair_shares(frame: Frame, term: Term, side: int, across: float, down: float) -> np.ndarray:
    first = windows.levels(frame, term)
    second = stencils.shifted(first, (whole(down), whole(across)), outside=-1)
    count = max(int(first.max()), 0) + 1
    codes = np.where((first < 0) | (second < 0), -1, first * count + second)
    shares = windows.histograms(codes, count**2, side).reshape(count, count, *windows.cells(first))
    return np.asarray(shares + shares.swapaxes(0, 1)) / 2


def _operator(name: str) -> Operator:
    def per_cell(frame: Frame, term: Term, side: int, across: float, down: float) -> np.ndarray:
        arguments = term, side, across, down
        shares = frame.shared(("pairs", arguments), lambda: _pair_shares(frame, *arguments))
        levels = np.arange(len(shares), dtype=np.float32)
        return _STATISTICS[name](shares, levels[:, None, None, None], levels[:, None, None])

    return windows.windowed(
        name + " of the {0} between pixels {2} across and {3} down, within {1} px",
        cost=7,
        takes=("number", "number"),
        beyond=lambda *offset: max(abs(whole(step)) for step in offset),
        name=f"pair_{name}",
    )(per_cell)


class Cooccurrence(FeatureFamily):
    """Texture as the contrast, homogeneity, energy, entropy and correlation of pairs of pixels."""

    operators = tuple(map(_operator, _STATISTICS))
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        near = [(op.name, offset) for offset in ((1.0, 0.0), (0.0, 1.0)) for op in self.operators]
        far = [("pair_correlation", offset) for offset in ((3.0, 0.0), (0.0, 3.0))]
        return [
            Term(name, (source, windows.SIDE, *offset))
            for source in quantised_channels(survey)
            for name, offset in near + far
        ]
