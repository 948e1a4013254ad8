"""After Gaussian Markov random fields: a pixel predicted from sums of its opposite neighbours."""

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term
from avatar_plugins.filters import stencils, texture_kernels, windows
from avatar_plugins.filters.arguments import DIRECTIONS, direction
from avatar_plugins.filters.channels import image, texture_channels

# Flat and striped windows have no single best fit, so the fit is damped.
_RIDGE = 1e-5  # of the variance
_ROUND_OFF = 1e-12  # of the mean square


def _products(frame: Frame, term: Term) -> np.ndarray:
    values = image(frame, term, dimension=2)
    sums = np.empty((len(DIRECTIONS), *values.shape), np.float32)
    for total, (dy, dx) in zip(sums, DIRECTIONS.values(), strict=True):
        np.add(stencils.shifted(values, (dy, dx)), stencils.shifted(values, (-dy, -dx)), out=total)
    products = np.zeros((*windows.cells(values), 6, 6))
    texture_kernels.add_products(values, sums, products)
    return np.moveaxis(products, (0, 1), (2, 3))


def _fit(frame: Frame, term: Term, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Per window, the least-squares weights and the variance that they leave."""

    def solve() -> tuple[np.ndarray, np.ndarray]:
        sums = windows.totals(_products(frame, term), side)
        moments = np.moveaxis(sums / np.maximum(sums[0, 0], 1), (0, 1), (2, 3))
        covariance = moments[..., 1:, 1:] - moments[..., 1:, :1] * moments[..., :1, 1:]
        variance = covariance[..., 0, 0]
        cross = covariance[..., 1:, :1]
        among = covariance[..., 1:, 1:]
        ridge = _RIDGE * abs(variance) + _ROUND_OFF * moments[..., 2:, 2:].max(axis=(2, 3)) + 1e-300
        weights = np.linalg.solve(among + ridge[..., None, None] * np.eye(4), cross)
        residual = np.maximum(variance - (weights * cross).sum(axis=(2, 3)), 0)
        empty = np.where(sums[0, 0] == 0, np.nan, 0)
        return np.moveaxis(weights[..., 0], 2, 0) + empty, residual + empty

    return frame.shared(("markov", term, side), solve)


@windows.windowed(
    "weight of the neighbours at {2}° in predicting {0}, within {1} px",
    cost=45,
    takes=("number",),
    beyond=lambda _: 1,
)
def markov_weight(frame: Frame, term: Term, side: int, angle: float) -> np.ndarray:
    return _fit(frame, term, side)[0][list(DIRECTIONS.values()).index(direction(angle))]


@windows.windowed(
    "variance of {0} that neighbours do not predict, within {1} px", cost=45, beyond=lambda: 1
)
def markov_residual(frame: Frame, term: Term, side: int) -> np.ndarray:
    return _fit(frame, term, side)[1]


class Markov(FeatureFamily):
    """Texture as how a pixel follows from its neighbours, after Markov random fields."""

    operators = (markov_weight, markov_residual)
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        terms = []
        for channel in texture_channels(survey):
            terms += [Term("markov_weight", (channel, windows.SIDE, a)) for a in DIRECTIONS]
            terms.append(Term("markov_residual", (channel, windows.SIDE)))
        return terms
