"""The band of rows about a plane: how wide it is, and whether it is real."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import xlogy

from avatar.mining.relations.space import Space

#: A relation must hold in this share of the rows, and in this many beyond those that fix it.
_LEAST_SHARE = 0.02
_LEAST_ROWS = 8
#: In nats: the least evidence for going on with a plane, and for a peak among its residuals.
_PROMISING = 5
_PEAKED = 10
#: A band is compared with one this many times as wide.
WIDER = 3
#: The tolerance, in standard deviations of the residual.
DEVIATIONS = 2.5
_LEAST_LIFT = 1.4
#: A band with so many times the density of the rows beside it is a peak, whatever lies beyond.
_CLEAR_CONTRAST = 4
#: The residual may be this share of what the second strongest variable contributes.
_LOOSEST = 0.2
#: Residuals are systematic if neighbours differ by less than this share of what others do. A
#: smooth field or a curved surface touches some plane by chance, so more is then asked: a closer
#: fit, and so few rows beside the band that it cannot be a tangent.
_SYSTEMATIC = 0.6
_LOOSEST_SYSTEMATIC = 0.08
_LEAST_SHARE_SYSTEMATIC = 0.05
#: Against the rows inside: for a band that holds in few rows, and for one that holds in all.
_MOST_BESIDE_SYSTEMATIC = (0.08, 0.25)
#: Rows of a mesh that agree to this share of each variable's spread are copies, and count once.
_ALIKE = 2e-3
#: So many of a plane's rows tell which variables it needs, and whether it is systematic.
INSPECTED = 1500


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


class Rows:
    """The distinct rows that have all of some axes, among a space's `source` points."""

    def __init__(self, space: Space, source: np.ndarray, axes: tuple[int, ...]) -> None:
        self.space = space
        self.source = source
        points = space.points[list(axes)]
        distinct = np.flatnonzero(~np.isnan(points).any(axis=0))
        if space.places.size:
            keys = np.sqrt(np.arange(len(axes)) + np.pi) @ np.round(points[:, distinct] / _ALIKE)
            distinct = distinct[np.sort(np.unique(keys, return_index=True)[1])]
        self.indices = distinct[~np.isnan(source[list(axes)][:, distinct]).any(axis=0)]
        self.points = points[:, self.indices]
        self.piling = space.piling[list(axes)][:, self.indices]
        self.distinct = len(distinct)
        self.least = max(_LEAST_SHARE * self.distinct, _LEAST_ROWS + len(axes))
        self._errors = np.array([space.axes[axis].error for axis in axes])
        self._steps = np.array([space.axes[axis].step for axis in axes])

    def floor(self, normal: np.ndarray) -> float:
        """The finest tolerance that the stored numbers allow."""
        sizes = np.abs(normal)
        return float(max(sizes @ self._errors, (sizes * self._steps).min() / 2))


@dataclass
class Band:
    """The rows within some width of a plane. Only those count in which two variables vary."""

    plane: Plane
    rows: Rows
    width: float
    #: Its rows; those that it would hold by chance; and those of a band `WIDER` times as wide.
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
    def best(cls, plane: Plane, rows: Rows, width: float | None = None) -> Band | None:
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
            first = _rungs(distances, widths)
            last = _rungs(reach, widths)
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
        wider = within(residuals / WIDER, reach)
        strongest = np.argsort(-np.abs(plane.normal).round(6), kind="stable")[:2]
        chance = np.maximum(*map(by_chance, strongest))
        fitted = len(plane.axes)  # so many rows lie on any plane that was fitted to them
        evidence = _surprise(count - fitted, total, chance) * (count >= rows.least)
        peakedness = _surprise(count - fitted, wider - fitted, (wider - fitted) / WIDER)
        is_top = evidence >= np.append(evidence[1:], 0)
        peaks = np.flatnonzero(is_top & (np.minimum(evidence, peakedness) > _PEAKED))
        best = peaks[0] if len(peaks) else np.minimum(evidence, peakedness).argmax()
        if min(evidence[best], peakedness[best]) < _PROMISING:
            return None
        telling = reach > widths[best]
        inside = telling & (np.abs(residuals) <= widths[best])
        return cls(
            plane=plane,
            rows=rows,
            width=widths[best],
            count=count[best],
            chance=chance[best],
            wider=wider[best],
            evidence=evidence[best],
            peakedness=peakedness[best],
            telling=telling,
            inside=inside,
        )

    def is_real(self, fitted: Plane) -> bool:
        """False if chance, a loose trend or a curved surface could have made it."""
        rows = self.rows
        # Any of the planes through some of the rows could have been proposed.
        planes = len(fitted.axes) * math.log(len(rows.indices))
        is_likely = self.evidence > planes + _PROMISING and self.peakedness > _PEAKED
        if not is_likely or self.count < _LEAST_LIFT * self.chance:
            return False
        contributions = np.abs(fitted.normal) * _deviation(rows.points[:, self.inside])
        allowed = DEVIATIONS * np.sort(contributions)[-2]
        if fitted.tolerance > _LOOSEST * allowed:
            return False
        if not self.is_systematic:
            return not (rows.space.places.size and self._is_cusp)
        share = self.count / rows.distinct
        beside = np.interp(share, (0, 1), _MOST_BESIDE_SYSTEMATIC)
        return bool(
            fitted.tolerance <= _LOOSEST_SYSTEMATIC * allowed
            and self.wider <= (1 + beside) * self.count
            and (share >= _LEAST_SHARE_SYSTEMATIC or self.is_exact)
        )

    @property
    def stands_alone(self) -> bool:
        """Whether the rows beside it are so few that they may be its own tails."""
        return self.wider < (1 + max(_MOST_BESIDE_SYSTEMATIC)) * self.count

    @property
    def _is_cusp(self) -> bool:
        """Whether rows go on thinning out beyond it, as they do about a body nearly at rest."""
        residuals = self.plane.normal @ self.rows.points[:, self.telling] - self.plane.offset
        widest = np.count_nonzero(np.abs(residuals) <= WIDER**2 * self.width)
        beside = (self.wider - self.count) / (WIDER - 1)
        beyond = (widest - self.wider) / (WIDER**2 - WIDER)
        is_faint = self.count < _CLEAR_CONTRAST * beside
        return bool(is_faint and self.count / beside < (beside / max(beyond, 1)) ** 2)

    @property
    def is_exact(self) -> bool:
        """Whether nothing but round-off is left."""
        return self.width <= 1.01 * self.rows.floor(self.plane.normal)

    @cached_property
    def is_systematic(self) -> bool:
        """Whether rows have like residuals if they are near on the plane, or in the model."""
        if self.is_exact:
            return True
        inspected = np.flatnonzero(self.inside)[:INSPECTED]
        points = self.rows.points[:, inspected]
        strongest = int(np.abs(self.plane.normal).argmax())
        normal, *_ = regression(points, np.ones(len(inspected)), strongest)
        residuals = normal @ points
        usual = np.median(np.abs(residuals - np.roll(residuals, len(residuals) // 2)))
        usual *= math.exp(-2 / math.sqrt(len(residuals)))  # the medians of a few rows are unsure

        def is_smooth_over(places: np.ndarray) -> bool:
            pairs = residuals[KDTree(places).query(places, 2)[1]]
            return bool(np.median(np.ptp(pairs, axis=1)) < _SYSTEMATIC * usual)

        in_model = self.rows.space.places[self.rows.indices[inspected]]
        on_plane = np.delete(points, strongest, axis=0).T
        return any(is_smooth_over(places) for places in (on_plane, in_model) if places.size)


def regression(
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
