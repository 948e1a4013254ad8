"""How much of a box, some way from a site, holds strong values. Beyond the data nothing does."""

from itertools import product
from typing import cast

import numpy as np

from avatar.plugin import (
    AvatarError,
    Evaluator,
    FeatureFamily,
    Frame,
    Grid,
    Operator,
    Survey,
    Term,
    operator,
)
from avatar_plugins.filters import stencils
from avatar_plugins.filters.arguments import whole
from avatar_plugins.filters.channels import image
from avatar_plugins.filters.painted import rounded_quantiles

_WAYS = ("+x", "-x", "+y", "-y", "+z", "-z")
_SPANS = ((2.0, 3.0), (4.0, 7.0), (8.0, 15.0))
_MAX_OFFSET = 64
_STRONG = 0.9  # strong values are those above this quantile


def _side(near: float, far: float) -> int:
    return whole(far, whole(near, 0, _MAX_OFFSET), _MAX_OFFSET) - int(near) + 1


def _reach(_term: Term, _threshold: float, _way: object, near: float, far: float) -> int:
    return int(near) + _side(near, far)


def _centred(side: int) -> np.ndarray:
    """The weights of a box round a cell. One of an even side takes half of each end cell."""
    return np.ones(side) if side % 2 else np.convolve(np.ones(side), [0.5, 0.5])


def _shares(
    frame: Frame, term: Term, threshold: float, margins: np.ndarray, weights: list[np.ndarray]
) -> np.ndarray:
    """Box means of the strong cells, on the frame with an empty margin added along each axis."""
    is_strong = image(frame, term) > threshold
    values = np.pad(is_strong, np.column_stack([margins, margins])).astype(np.float32)
    for axis, along in enumerate(weights):
        values = stencils.correlate(values, along / along.sum(), axis)
    return values


@operator(
    "share of cells with {0} above {1}, {3} to {4} cells towards {2}",
    takes=("scalar", "number", "text", "number", "number"),
    halo=_reach,
    cost=12,
)
def occupancy(
    frame: Frame, term: Term, threshold: float, way: str, near: float, far: float
) -> np.ndarray:
    """A cube that spans the offsets `near` to `far` along an axis."""
    side = _side(near, far)
    dimension = image(frame, term).ndim
    if way not in _WAYS[: 2 * dimension]:
        raise AvatarError(f"occupancy looks along {', '.join(_WAYS[: 2 * dimension])}, not {way!r}")
    axis = dimension - 1 - "xyz".index(way[1])
    margins = np.where(np.arange(dimension) == axis, int(far) + 1, side // 2)
    weights = [np.ones(side) if n == axis else _centred(side) for n in range(dimension)]
    shares = frame.shared(  # with the opposite way
        ("boxes", term, threshold, axis, near, far),
        lambda: _shares(frame, term, threshold, margins, weights),
    )
    starts = margins.copy()
    starts[axis] += int(near if way[0] == "+" else -far) + side // 2
    return shares[tuple(slice(a, a + n) for a, n in zip(starts, frame.geometry.shape, strict=True))]


def _along_flow(name: str, sign: int) -> Operator:
    def compute(
        frame: Frame, term: Term, threshold: float, flow: Term, near: float, far: float
    ) -> np.ndarray:
        """A cube as far along the site's own direction of flow; on the site where nothing flows."""
        side = _side(near, far)
        shape = image(frame, term).shape
        margin = int(far) + 1
        margins = np.full(len(shape), margin)
        shares = frame.shared(
            ("cubes", term, threshold, near, far),
            lambda: _shares(frame, term, threshold, margins, [_centred(side)] * len(shape)),
        )
        heading = frame.shared(("heading", flow), lambda: _heading(frame, flow))
        distance = np.float32(sign * (near + far) / 2)
        places = np.zeros(shape, np.intp)  # in the flattened shares
        indices: tuple[np.ndarray, ...] = np.indices(shape, np.int32, sparse=True)
        for axis, here in enumerate(indices):
            places *= shares.shape[axis]
            places += np.rint(heading[axis] * distance).astype(np.int32) + (here + margin)
        return shares.take(places)

    return Operator(
        name,
        compute,
        "share of cells with {0} above {1}, {3} to {4} cells " + name,
        ("scalar", "number", "vector", "number", "number"),
        halo=_reach,
        cost=25,
    )


def _heading(frame: Frame, flow: Term) -> np.ndarray:
    """Unit vectors in cells, in the order of the grid's axes."""
    rates = cast(Grid, frame.geometry).in_cells(frame.image(flow))[::-1]
    return np.asarray(np.nan_to_num(rates / np.sqrt((rates**2).sum(axis=0)), posinf=0, neginf=0))


def _strong(survey: Survey, terms: list[Term]) -> list[tuple[Term, float]]:
    """Each term that varies with a rounded high quantile, over a sample of a few labelled steps."""
    places = [(example.dataset, example.step) for example in survey.examples()]
    samples = []
    for dataset, step in places[:: len(places) // 3 + 1] or [(survey.dataset, 0)]:
        size = dataset.geometry(step).size
        sites = np.random.default_rng(0).integers(size, size=min(size, 20_000))
        samples += [values for _, values in Evaluator(dataset, terms).at({step: sites})]
    known = (values[np.isfinite(values)] for values in np.concatenate(samples, axis=1))
    return [
        (term, rounded_quantiles(values, np.array([_STRONG]))[0])
        for term, values in zip(terms, known, strict=True)
        if len(values) and np.ptp(values)
    ]


class Occupancy(FeatureFamily):
    """In volumes, strong values in boxes at growing offsets: along the axes and along the flow."""

    operators = (occupancy, _along_flow("upstream", -1), _along_flow("downstream", +1))
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind != "volume":
            return []
        swirls = [term for term in survey.quantities if term.name == "swirl" and term.args]
        quantities = dict.fromkeys([*swirls[:1], *survey.leading(2)])
        strong = _strong(survey, list(quantities))
        terms = [
            Term("occupancy", (*first, way, *span))
            for first in strong[:1]
            for way in _WAYS
            for span in _SPANS
        ]
        if flow := survey.velocity:
            along = product(strong, ("upstream", "downstream"), _SPANS)
            terms += [Term(name, (*what, flow, *span)) for what, name, span in along]
        return terms
