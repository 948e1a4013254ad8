"""Smoothing, derivatives and roughness at several scales. A scale is a Gaussian's sigma."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Operator, Survey, Term, operator
from avatar_plugins.filters import pyramid
from avatar_plugins.filters.channels import channels, image, raised, rgb, spaced
from avatar_plugins.filters.stencils import correlate


def _filter(words: str, cost: float, stencil: int = 0, source: int = 0) -> Callable[..., Operator]:
    """`cost` is at full size. `source` and `stencil` are its reach before and after smoothing."""
    return operator(
        words,
        takes=("scalar", "number"),
        halo=lambda _, sigma: source + pyramid.reach(sigma, stencil),
        cost=lambda _, sigma: 1.5 + cost / pyramid.shrinkage(sigma),
    )


def _blurred(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    return pyramid.blurred(frame, term, lambda: image(frame, term), sigma)


def _derivative(frame: Frame, term: Term, sigma: float, *axes: int) -> np.ndarray:
    """A first or second central difference of the shrunken copy, per pixel of the frame."""
    values = _blurred(frame, term, sigma)
    cell = pyramid.factor_on(frame, sigma)
    if len(axes) == 2 and axes[0] == axes[1]:
        return correlate(values, np.array([1, -2, 1]) / cell**2, axes[0])
    for axis in axes:
        values = correlate(values, np.array([-0.5, 0, 0.5]) / cell, axis)
    return values


def _curvatures(frame: Frame, term: Term, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest eigenvalue of the Hessian, on the shrunken copy."""

    def second(*axes: int) -> np.ndarray:
        return _derivative(frame, term, sigma, *axes)

    def flat() -> tuple[np.ndarray, np.ndarray]:
        yy, xx = second(0, 0), second(1, 1)
        middle = (yy + xx) / 2
        radius = np.sqrt(((yy - xx) / 2) ** 2 + second(0, 1) ** 2)
        return middle - radius, middle + radius

    def solid() -> tuple[np.ndarray, np.ndarray]:
        parts = [second(axis, axis) for axis in range(3)]
        parts += [second(axis, (axis + 1) % 3) for axis in range(3)]
        least, most = np.empty((2, *parts[0].shape), np.float32)
        for z in range(len(least)):  # a slice at a time stays in the processor's cache
            least[z], most[z] = _outer_eigenvalues(*(part[z] for part in parts))
        return least, most

    return frame.shared(
        ("curvatures", term, sigma), flat if frame.geometry.dimension < 3 else solid
    )


def _outer_eigenvalues(*entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of xx, yy, zz, xy, yz and zx, by the trigonometric solution of the cubic."""
    a, b, c, d, e, f = entries
    middle = (a + b + c) / 3
    a, b, c = a - middle, b - middle, c - middle
    radius = np.sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6)
    unit = np.where(radius > 0, radius, 1)
    a, b, c, d, e, f = (part / unit for part in (a, b, c, d, e, f))
    determinant = a * b * c + 2 * d * e * f - a * e * e - b * f * f - c * d * d
    angle = np.arccos(np.clip(determinant / 2, -1, 1)) / 3
    least, most = (middle + 2 * radius * np.cos(angle + turn) for turn in (2 * np.pi / 3, 0))
    return least, most


@_filter("{0}, smoothed over {1} px", cost=1.5)
def smooth(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    return pyramid.enlarged(frame, _blurred(frame, term, sigma), sigma)


@_filter("{0} above its surroundings within {1} px", cost=3)
def relief(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    return frame[term] - frame[Term("smooth", (term, sigma))]


@_filter("edge strength of {0} at {1} px", cost=4, stencil=1)
def edges(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    squares = (_derivative(frame, term, sigma, n) ** 2 for n in range(frame.geometry.dimension))
    return pyramid.enlarged(frame, np.sqrt(reduce(np.add, squares)), sigma)


@_filter("Laplacian of {0} at {1} px", cost=4, stencil=1)
def laplacian(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    parts = (_derivative(frame, term, sigma, n, n) for n in range(frame.geometry.dimension))
    return pyramid.enlarged(frame, reduce(np.add, parts), sigma)


@_filter("ridge strength of {0} at {1} px", cost=9, stencil=1)
def ridge(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    return pyramid.enlarged(frame, -_curvatures(frame, term, sigma)[0], sigma)


@_filter("valley strength of {0} at {1} px", cost=9, stencil=1)
def valley(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    return pyramid.enlarged(frame, _curvatures(frame, term, sigma)[1], sigma)


@_filter("standard deviation of {0} within {1} px", cost=16)
def deviation(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    def moment(power: int) -> np.ndarray:
        return pyramid.blurred(frame, (term, power), lambda: raised(frame, term, power), sigma)

    variance = np.maximum(moment(2) - moment(1) ** 2, 0)
    return pyramid.enlarged(frame, np.sqrt(variance).astype(np.float32), sigma)


@_filter("roughness of {0} within {1} px", cost=4, source=1)
def roughness(frame: Frame, term: Term, sigma: float) -> np.ndarray:
    """The mean step from one pixel to the next: a density of fine edges."""

    def steps() -> np.ndarray:
        values = image(frame, term)
        parts = (abs(correlate(values, [-1, 1], axis)) for axis in range(values.ndim))
        return np.asarray(reduce(np.add, parts) / values.ndim)

    return pyramid.enlarged(frame, pyramid.blurred(frame, (term, "steps"), steps, sigma), sigma)


# The scales proposed for an image's chief quantity, its others and its bands, and for a volume.
_Plan = dict[str, tuple[float, ...]]
_CHIEF: _Plan = {
    "smooth": (1, 2, 4, 8, 16, 32),
    "relief": (8, 32),
    "edges": (1, 2, 4, 8, 16),
    "laplacian": (2, 4, 8),
    "ridge": (1, 4, 8, 16),
    "valley": (1, 4, 8, 16),
    "deviation": (2, 4, 8, 16, 32),
    "roughness": (1, 2, 4, 8, 16, 32),
}
_OTHER: _Plan = {
    "smooth": (1, 2, 4, 8, 16, 32),
    "relief": (32,),
    "edges": (4,),
    "deviation": (4, 16),
    "roughness": (4, 16),
}
_BAND: _Plan = {"smooth": (2, 8)}
_VOLUME: _Plan = {
    "smooth": (1, 2, 4),
    "edges": (1,),
    "laplacian": (2,),
    "ridge": (2,),
    "valley": (2,),
    "deviation": (2,),
}


class Scales(FeatureFamily):
    """Smoothing, edges, Laplacian, ridges, valleys and roughness, from 1 to 32 pixels."""

    operators = (smooth, relief, edges, laplacian, ridge, valley, deviation, roughness)
    builds_on = "derivatives"

    def propose(self, survey: Survey) -> list[Term]:
        chosen = channels(survey, 5)
        flat = survey.geometry.dimension == 2
        plans = [(channel, _CHIEF if flat else _VOLUME) for channel in chosen[:1]]
        plans += [(channel, _OTHER if flat else _VOLUME) for channel in chosen[1:]]
        if chosen and flat:
            bands = rgb(survey) or spaced(survey.scalars, 8)
            tints = [Term("balance", pair) for pair in zip(rgb(survey)[1:], bands, strict=False)]
            plans += [(band, _BAND) for band in (*bands, *tints)]
        terms = (
            Term(name, (channel, float(sigma)))
            for channel, plan in plans
            for name, sigmas in plan.items()
            for sigma in sigmas
        )
        return list(dict.fromkeys(terms))
