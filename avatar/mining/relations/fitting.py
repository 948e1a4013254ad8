"""Refitting a proposed plane, finding its tolerance, and judging whether it is real."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import xlogy

from avatar.mining.relations.space import Space

#: A relation must hold in this share of the rows, and in this many beyond those that fix it.
_LEAST_SHARE = 0.02
_LEAST_ROWS = 8
_MOST_GROWN = 6
_ROUNDS = 8
#: In nats: the least evidence for going on with a plane, and for a peak among its residuals.
_PROMISING = 5
_PEAKED = 10
#: A band is compared with one this many times as wide.
_WIDER = 3
#: The tolerance, in standard deviations of the residual.
_DEVIATIONS = 2.5
_LEAST_LIFT = 1.4
#: The residual may be this share of what the second strongest variable contributes.
_LOOSEST = 0.2
#: Residuals are systematic if neighbours differ by less than this share of what others do. A
#: smooth field or a curved surface touches some plane by chance, so more is then asked: a closer
#: fit, and so few rows beside the band that it cannot be a tangent.
_SYSTEMATIC = 0.6
_LOOSEST_SYSTEMATIC = 0.08
_MOST_BESIDE_SYSTEMATIC = 0.15
_LEAST_SHARE_SYSTEMATIC = 0.05
#: Rows of a mesh that agree to this share of each variable's spread are copies, and count once.
_ALIKE = 2e-3
#: A variable earns its place by dividing the residual's variance by so much, and with so many
#: nats. Any smooth field explains some of a systematic residual, so that must all but vanish.
_GAIN = 1.02
_GAIN_SYSTEMATIC = 16
_GAIN_EVIDENCE = 12
#: In spreads: a systematic residual this small is not worth another variable.
_NEGLIGIBLE = 3e-3
#: So many of a plane's rows tell which variables it needs, and whether it is systematic.
_INSPECTED = 1500


@dataclass(frozen=True)
class Plane:
    """`normal @ points[axes] == offset`, within the `tolerance`."""

    axes: tuple[int, ...]
    normal: np.ndarray
    offset: float
    tolerance: float = 0
    #: The axis that it is solved for.
    target: int = -1
    #: In nats, against variables that are independent.
    evidence: float = 0

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.abs(self.normal @ points[list(self.axes)] - self.offset) <= self.tolerance


def refine(plane: Plane, space: Space) -> Plane | None:
    """The relation that a proposal leads to, with the variables that it needs; or `None`."""
    rows = _Rows(space, space.unexplained, plane.axes)
    tried = {plane.axes}
    for _ in range(_ROUNDS + len(plane.axes) - 2):
        band = _Band.best(plane, rows)
        if band is None:
            return None
        fitted = band.refitted()
        if revised := band.revised(fitted, tried):
            plane = revised
            tried.add(plane.axes)
            rows = _Rows(space, space.unexplained, plane.axes)
        elif abs(fitted.tolerance - plane.tolerance) < 0.02 * fitted.tolerance:
            break
        else:
            plane = fitted
    band = _Band.best(plane, rows)
    if band is None or not band.is_real(fitted := band.refitted()):
        return None
    # What is left between two earlier planes looks like a plane, until they are put back.
    whole = _Rows(space, space.points, plane.axes)
    if len(whole.indices) > len(rows.indices):
        among_all = _Band.best(fitted, whole, band.width)
        if among_all is None or not among_all.is_real(fitted):
            return None
        if band.count < among_all.count / 2:
            return None  # it only widens or restates earlier ones
    return replace(fitted, evidence=band.evidence)


def in_other_form(plane: Plane, space: Space) -> Plane | None:
    """The power law through the rows of a linear relation, or the reverse, if that is one too."""
    others = [other for axis in plane.axes for other in space.forms_of(axis) if other != axis]
    if len(others) < len(plane.axes):
        return None
    points = space.points[others][:, plane.holds(space.unexplained)]
    target = plane.axes.index(plane.target)
    normal, offset, _ = _regression(points, np.ones(points.shape[1]), target)
    return refine(Plane(tuple(others), normal, offset), space)


class _Rows:
    """The distinct rows that have all of some axes, among a space's `source` points."""

    def __init__(self, space: Space, source: np.ndarray, axes: tuple[int, ...]) -> None:
        self.space = space
        self.source = source
        points = space.points[list(axes)]
        distinct = np.flatnonzero(~np.isnan(points).any(axis=0))
        if space.places.size:
            keys = np.sqrt(np.arange(len(axes)) + np.pi) @ np.round(points[:, distinct] / _ALIKE)
            distinct = distinct[np.sort(np.unique(keys, return_index=True)[1])]
        self.indices = distinct[~np.isnan(source[np.ix_(axes, distinct)]).any(axis=0)]
        self.points = points[:, self.indices]
        self.piling = space.piling[np.ix_(axes, self.indices)]
        self.least = max(_LEAST_SHARE * len(distinct), _LEAST_ROWS + len(axes))
        self._errors = np.array([space.axes[axis].error for axis in axes])
        self._steps = np.array([space.axes[axis].step for axis in axes])

    def floor(self, normal: np.ndarray) -> float:
        """The finest tolerance that the stored numbers allow."""
        sizes = np.abs(normal)
        return float(max(sizes @ self._errors, (sizes * self._steps).min() / 2))


@dataclass
class _Band:
    """The rows within some width of a plane. Only those count in which two variables vary."""

    plane: Plane
    rows: _Rows
    width: float
    #: Its rows; those that it would hold by chance; and those of a band `_WIDER` times as wide.
    count: float
    chance: float
    wider: float
    #: In nats, for more rows than by chance, and for more than beside it.
    evidence: float
    peakedness: float
    #: Masks: the rows that count, and those of them that are inside.
    telling: np.ndarray
    inside: np.ndarray

    @classmethod
    def best(cls, plane: Plane, rows: _Rows, width: float | None = None) -> "_Band | None":
        """That of a `width`; or the narrowest at which evidence peaks; or the most promising."""
        if len(rows.indices) < rows.least:
            return None
        floor = rows.floor(plane.normal)
        residuals = plane.normal @ rows.points - plane.offset
        limits = np.abs(plane.normal)[:, None] * rows.piling
        reach = _second_greatest(limits)
        widths = floor * 2 ** np.arange(0, np.log2(max(reach.max() / floor, 2)), 0.5)
        widths = widths if width is None else np.array([width])

        def within(distances: np.ndarray, reach: np.ndarray) -> np.ndarray:
            first, last = _rungs(distances, widths), _rungs(reach, widths)
            counted = first < last
            ends = [np.bincount(end[counted], minlength=len(widths) + 1) for end in (first, last)]
            return np.cumsum(ends[0] - ends[1])[:-1].astype(float)

        def by_chance(axis: int) -> np.ndarray:
            """With one variable taken from other rows. Too few to count are scaled down."""
            values = rows.points[axis]
            others = np.random.default_rng(0).permutation(len(values))
            mixed = limits.copy()
            mixed[axis] = limits[axis, others]
            moved = residuals + plane.normal[axis] * (values[others] - values)
            counts = within(moved, _second_greatest(mixed)) + 1
            first = int(np.argmax(counts >= min(counts.max(), _LEAST_ROWS)))
            counts[:first] = counts[first] * widths[:first] / widths[first]
            return counts

        total = within(np.zeros(len(reach)), reach)
        count = within(residuals, reach)
        wider = within(residuals / _WIDER, reach)
        strongest = np.argsort(-np.abs(plane.normal).round(6), kind="stable")[:2]
        chance = np.maximum(*map(by_chance, strongest))
        fitted = len(plane.axes)  # so many rows lie on any plane that was fitted to them
        evidence = _surprise(count - fitted, total, chance) * (count >= rows.least)
        peakedness = _surprise(count - fitted, wider - fitted, (wider - fitted) / _WIDER)
        is_top = evidence >= np.append(evidence[1:], 0)
        peaks = np.flatnonzero(is_top & (np.minimum(evidence, peakedness) > _PEAKED))
        best = peaks[0] if len(peaks) else np.minimum(evidence, peakedness).argmax()
        if min(evidence[best], peakedness[best]) < _PROMISING:
            return None
        telling = reach > widths[best]
        inside = telling & (np.abs(residuals) <= widths[best])
        figures = (array[best] for array in (widths, count, chance, wider, evidence, peakedness))
        return cls(plane, rows, *figures, telling, inside)  # type: ignore[call-arg, arg-type]

    def refitted(self) -> Plane:
        """By expectation-maximisation, with a normal residual amid an even background."""
        plane = self.plane
        window = _WIDER * self.width
        residuals = plane.normal @ self.rows.points - plane.offset
        near = self.telling & (np.abs(residuals) <= window)
        points = self.rows.points[:, near]
        weights = self.inside[near].astype(float)
        spreads = np.abs(plane.normal) * self.rows.points[:, self.inside].std(axis=1)
        # What is computed from other variables varies the most. Of equals, files list it last.
        target = int(np.flatnonzero(spreads >= 0.9 * spreads.max())[-1])
        for _ in range(_ROUNDS):
            normal, offset, variance = _regression(points, weights, target)
            floor = self.rows.floor(normal)
            deviation = max(math.sqrt(variance), floor / _DEVIATIONS)
            share = min(weights.mean(), 1 - 1e-3)
            scores = (normal @ points - offset) / deviation
            density = share * np.exp(-(scores**2) / 2) / (deviation * math.sqrt(2 * math.pi))
            stretch = abs(normal[target] / plane.normal[target])
            weights = density / (density + (1 - share) / (2 * window * stretch))
        tolerance = _DEVIATIONS * deviation
        if self.wider - self.count < _MOST_BESIDE_SYSTEMATIC * self.count:
            tolerance = max(tolerance, self.width * stretch)  # the residuals have long tails
        return Plane(plane.axes, normal, offset, tolerance, plane.axes[target])

    def revised(self, plane: Plane, tried: set[tuple[int, ...]]) -> Plane | None:
        """The plane less a variable that it does not need, or with one that it does."""
        space = self.rows.space
        rows = self.rows.indices[self.inside][:_INSPECTED]
        weights = np.ones(len(rows))

        def fit(axes: tuple[int, ...]) -> tuple[float, Plane]:
            points = self.rows.source[np.ix_(axes, rows)]
            known = ~np.isnan(points).any(axis=0)
            normal, offset, variance = _regression(
                points[:, known], weights[known], axes.index(plane.target)
            )
            return variance + floor**2, Plane(axes, normal, offset, target=plane.target)

        floor = self.rows.floor(plane.normal) / _DEVIATIONS
        if self._is_systematic and not self._is_exact:
            floor = max(floor, _NEGLIGIBLE)
        variance, _ = fit(plane.axes)
        gain = _GAIN_SYSTEMATIC if self._is_systematic else _GAIN
        gain = max(gain, math.exp(2 * _GAIN_EVIDENCE / len(rows)))
        if len(plane.axes) > 2:
            spared = (axis for axis in plane.axes if axis != plane.target)
            fewer = (fit(tuple(a for a in plane.axes if a != axis)) for axis in spared)
            without, smaller = min(fewer, key=lambda fitted: fitted[0])
            if without < gain * variance:
                return smaller
        if len(plane.axes) >= _MOST_GROWN or variance < gain * floor**2:
            return None
        is_known = np.isnan(self.rows.source[:, rows]).mean(axis=1) < 0.5
        extras = np.flatnonzero(space.compatible[list(plane.axes)].all(axis=0) & is_known)
        options = {tuple(sorted([*plane.axes, int(extra)])) for extra in extras} - tried
        more = map(fit, sorted(options))
        with_more, larger = min(more, key=lambda fitted: fitted[0], default=(variance, None))
        return larger if gain * with_more < variance else None

    def is_real(self, fitted: Plane) -> bool:
        """False if chance, a loose trend or a curved surface could have made it."""
        rows = self.rows
        # Any of the planes through some of the rows could have been proposed.
        planes = len(fitted.axes) * math.log(len(rows.indices))
        is_likely = self.evidence > planes + _PROMISING and self.peakedness > _PEAKED
        if not is_likely or self.count < _LEAST_LIFT * self.chance:
            return False
        contributions = np.abs(fitted.normal) * _deviation(rows.points[:, self.inside])
        allowed = _DEVIATIONS * np.sort(contributions)[-2]
        if fitted.tolerance > _LOOSEST * allowed:
            return False
        return not self._is_systematic or (
            fitted.tolerance <= _LOOSEST_SYSTEMATIC * allowed
            and self.wider - self.count <= _MOST_BESIDE_SYSTEMATIC * self.count
            and self.count >= _LEAST_SHARE_SYSTEMATIC / _LEAST_SHARE * rows.least
        )

    @property
    def _is_exact(self) -> bool:
        """Whether nothing but round-off is left."""
        return self.width <= 1.01 * self.rows.floor(self.plane.normal)

    @cached_property
    def _is_systematic(self) -> bool:
        """Whether rows have like residuals if they are near on the plane, or in the model."""
        if self._is_exact:
            return True
        inspected = np.flatnonzero(self.inside)[:_INSPECTED]
        points = self.rows.points[:, inspected]
        strongest = int(np.abs(self.plane.normal).argmax())
        normal, *_ = _regression(points, np.ones(len(inspected)), strongest)
        residuals = normal @ points
        usual = np.median(np.abs(residuals - np.roll(residuals, len(residuals) // 2)))
        usual *= math.exp(-2 / math.sqrt(len(residuals)))  # the medians of a few rows are unsure

        def is_smooth_over(places: np.ndarray) -> bool:
            pairs = residuals[KDTree(places).query(places, 2)[1]]
            return bool(np.median(np.ptp(pairs, axis=1)) < _SYSTEMATIC * usual)

        in_model = self.rows.space.places[self.rows.indices[inspected]]
        on_plane = np.delete(points, strongest, axis=0).T
        return any(is_smooth_over(places) for places in (on_plane, in_model) if places.size)


def _regression(
    points: np.ndarray, weights: np.ndarray, target: int
) -> tuple[np.ndarray, float, float]:
    """Weighted least squares: a normal that is 1 at the target, its offset, and the variance."""
    weights = weights / weights.sum()
    centre = points @ weights
    arms = (points - centre[:, None]) * np.sqrt(weights)
    moments = arms @ arms.T
    others = np.delete(np.arange(len(points)), target)
    normal = np.ones(len(points))
    normal[others] = -np.linalg.lstsq(moments[np.ix_(others, others)], moments[others, target])[0]
    return normal, float(normal @ centre), float(np.sum((normal @ arms) ** 2))


def _surprise(count: np.ndarray, total: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of a binomial count that is above what was expected; else 0."""
    with np.errstate(all="ignore"):
        rest = total - count
        nats = xlogy(count, count / expected) + xlogy(rest, rest / (total - expected))
    return np.where((count > expected) & (expected > 0), nats, 0)


def _rungs(distances: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The index of the first width that reaches each distance. Widths rise by half octaves."""
    ratios = np.clip(np.abs(distances) / widths[0], 1, 1e30).astype(np.float32)
    return np.minimum(np.ceil(2 * np.log2(ratios)).astype(np.intp), len(widths))


def _second_greatest(rows: np.ndarray) -> np.ndarray:
    greatest = rows[0]
    second = np.zeros_like(greatest)
    for row in rows[1:]:
        second = np.maximum(second, np.minimum(greatest, row))
        greatest = np.maximum(greatest, row)
    return second


def _deviation(values: np.ndarray) -> np.ndarray:
    """Each row's standard deviation, estimated so that a long tail does not inflate it."""
    return 1.25 * np.abs(values - np.median(values, axis=1, keepdims=True)).mean(axis=1)
