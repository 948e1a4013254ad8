"""Refitting a proposed plane until its coefficients, tolerance and variables settle."""

import math
from dataclasses import replace

import numpy as np

from avatar.mining.relations.bands import (
    DEVIATIONS,
    INSPECTED,
    WIDER,
    Band,
    Plane,
    Rows,
    regression,
)
from avatar.mining.relations.space import Space

_ROUNDS = 8
#: A tolerance that changes by less than this share has settled.
_SETTLED = 0.02
#: No variable is added to so many.
_MOST_GROWN = 6
#: A variable earns its place by dividing the residual's variance by so much, and with so many
#: nats. Any smooth field explains some of a systematic residual, so that must all but vanish.
_GAIN = 1.02
_GAIN_SYSTEMATIC = 16
_GAIN_EVIDENCE = 12
#: In spreads: a systematic residual this small is not worth another variable.
_NEGLIGIBLE = 3e-3


def refine(plane: Plane, space: Space) -> Plane | None:
    """The relation that a proposal leads to, with the variables that it needs; or `None`."""
    rows = Rows(space, space.unexplained, plane.axes)
    tried = {plane.axes}
    for _ in range(_ROUNDS + len(plane.axes) - 2):
        band = Band.best(plane, rows)
        if band is None:
            return None
        fitted = _refitted(band)
        if revised := _revised(band, fitted, tried):
            plane = revised
            tried.add(plane.axes)
            rows = Rows(space, space.unexplained, plane.axes)
        elif abs(fitted.tolerance - plane.tolerance) < _SETTLED * fitted.tolerance:
            break
        else:
            plane = fitted
    band = Band.best(plane, rows)
    if band is None or not band.is_real(fitted := _refitted(band)):
        return None
    # What is left between two earlier planes looks like a plane, until they are put back.
    whole = Rows(space, space.points, plane.axes)
    if len(whole.indices) > len(rows.indices):
        among_all = Band.best(fitted, whole, band.width)
        if among_all is None or not among_all.is_real(fitted):
            return None
        if band.count < among_all.count / 2:
            return None  # it only widens or restates earlier ones
    # Fewer variables have more copies, so planes compete on all their rows.
    copies = np.count_nonzero(fitted.holds(space.unexplained)) / band.count
    return replace(fitted, evidence=band.evidence * (copies if space.places.size else 1))


def in_other_form(plane: Plane, space: Space) -> Plane | None:
    """The power law through the rows of a linear relation, or the reverse, if that is one too."""
    others = [other for axis in plane.axes for other in space.forms_of(axis) if other != axis]
    if len(others) < len(plane.axes):
        return None
    points = space.points[others][:, plane.holds(space.unexplained)]
    target = plane.axes.index(plane.target)
    normal, offset, _ = regression(points, np.ones(points.shape[1]), target)
    return refine(Plane(tuple(others), normal, offset), space)


def _refitted(band: Band) -> Plane:
    """By expectation-maximisation, with a normal residual amid an even background."""
    plane = band.plane
    window = WIDER * band.width
    residuals = plane.normal @ band.rows.points - plane.offset
    near = band.telling & (np.abs(residuals) <= window)
    points = band.rows.points[:, near]
    weights = band.inside[near].astype(float)
    spreads = np.abs(plane.normal) * band.rows.points[:, band.inside].std(axis=1)
    # What is computed from other variables varies the most. Of equals, files list it last.
    target = int(np.flatnonzero(spreads >= 0.9 * spreads.max())[-1])
    for _ in range(_ROUNDS):
        normal, offset, variance = regression(points, weights, target)
        floor = band.rows.floor(normal)
        deviation = max(math.sqrt(variance), floor / DEVIATIONS)
        share = min(weights.mean(), 1 - 1e-3)
        scores = (normal @ points - offset) / deviation
        density = share * np.exp(-(scores**2) / 2) / (deviation * math.sqrt(2 * math.pi))
        stretch = abs(normal[target] / plane.normal[target])
        weights = density / (density + (1 - share) / (2 * window * stretch))
    tolerance = DEVIATIONS * deviation
    if band.stands_alone:
        tolerance = max(tolerance, band.width * stretch)  # the residuals have long tails
    return Plane(plane.axes, normal, offset, tolerance, plane.axes[target])


def _revised(band: Band, plane: Plane, tried: set[tuple[int, ...]]) -> Plane | None:
    """The plane less a variable that it does not need, or with one that it does."""
    space = band.rows.space
    rows = band.rows.indices[band.inside][:INSPECTED]
    inspected = band.rows.source[:, rows]
    missing_shares = np.isnan(inspected).mean(axis=1)

    def fit(axes: tuple[int, ...]) -> tuple[float, Plane]:
        points = inspected[list(axes)]
        if missing_shares[list(axes)].any():
            points = points[:, ~np.isnan(points).any(axis=0)]
        weights = np.ones(points.shape[1])
        normal, offset, variance = regression(points, weights, axes.index(plane.target))
        return variance + floor**2, Plane(axes, normal, offset, target=plane.target)

    floor = band.rows.floor(plane.normal) / DEVIATIONS
    if band.is_systematic and not band.is_exact:
        floor = max(floor, _NEGLIGIBLE)
    variance, _ = fit(plane.axes)
    gain = _GAIN_SYSTEMATIC if band.is_systematic else _GAIN
    gain = max(gain, math.exp(2 * _GAIN_EVIDENCE / len(rows)))
    if len(plane.axes) > 2:
        spared = (axis for axis in plane.axes if axis != plane.target)
        fewer = (fit(tuple(a for a in plane.axes if a != axis)) for axis in spared)
        without, smaller = min(fewer, key=lambda fitted: fitted[0])
        if without < gain * variance:
            return smaller
    if len(plane.axes) >= _MOST_GROWN or variance < gain * floor**2:
        return None
    is_known = missing_shares < 0.5
    extras = np.flatnonzero(space.compatible[list(plane.axes)].all(axis=0) & is_known)
    options = {tuple(sorted([*plane.axes, int(extra)])) for extra in extras} - tried
    more = map(fit, sorted(options))
    with_more, larger = min(more, key=lambda fitted: fitted[0], default=(variance, None))
    return larger if gain * with_more < variance else None
