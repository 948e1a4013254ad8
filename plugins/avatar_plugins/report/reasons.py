"""Why each site scored as it did: the rules that hold there, and the values that they test.

Which rules hold is kept exactly, a bit each. Values are rounded, and kept only for those rules.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from avatar.plugin.results import Model, Region, Result
from avatar_plugins.report.columns import Columns, encode, fit

#: With more sites × steps than these, computing every feature again would double the job.
MAX_EXPLAINED = {"mesh": 3_000_000, "table": 3_000_000, "image": 600_000, "volume": 600_000}
_MAX_VALUES = 50_000_000
DIGITS = 3
MISSING = 99_999
_AROUND_PEAK = 1000


class Reasons:
    """The features of all sites; or on large data, of those around the peaks of `regions`."""

    def __init__(self, result: Result, regions: list[Region]) -> None:
        self._result, self._model = result, result.model
        geometry = result.dataset.geometry
        most = min(MAX_EXPLAINED[geometry().kind], _MAX_VALUES / (len(result.model.ranges) or 1))
        self._whole = sum(geometry(step).size for step in result.steps) <= most
        self._sites = (
            {step: np.arange(geometry(step).size) for step in result.steps if geometry(step).size}
            if self._whole
            else self._around(regions)
        )
        self._values = dict(result.searcher().evaluator.at(self._sites))
        self._exponents = _exponents(self._model)

    def behind(self, region: Region, most: int = 2) -> list[int]:
        """The weightiest rules for the region's peak, each on other features, by their indices.

        Where no rule speaks for it, these are the rules against it that fail to hold.
        """
        step, peak = region.best.step, region.best.peak
        values = self._values[step][:, np.searchsorted(self._sites[step], peak)]
        level, ordered = self._result.levels_at(step)[peak], self._model.levels.ordered
        rules = [(i, r) for i, r in enumerate(self._model.rules) if ordered or r.level == level]
        deciding = [(i, r) for i, r in rules if r.points > 0 and r.holds(values)]
        deciding = deciding or [(i, r) for i, r in rules if r.points < 0 and not r.holds(values)]
        distinct: dict[frozenset[int], int] = {}
        deciding.sort(key=lambda item: -abs(item[1].points))
        for index, rule in deciding:
            if 3 * abs(rule.points) >= abs(deciding[0][1].points):  # slight ones would distract
                distinct.setdefault(frozenset(c.feature for c in rule.conditions), index)
        return list(distinct.values())[:most]

    def pack(self, room: float) -> tuple[dict[str, Any], Columns]:
        """As much as fits: first the digits of low sites give way, and then those sites."""
        choices = [DIGITS, DIGITS - 1, 0] if self._model.levels.ordered else [DIGITS]
        choices = choices if self._whole else [DIGITS]
        chosen, columns = fit([self._encoder(d) for d in choices], sorted(self._sites), room)
        low_digits = choices[chosen] if columns else 0
        scope = "peaks" if not self._whole else "all" if low_digits else "salient"
        return {
            "scope": scope if columns else "none",
            "digits": [low_digits, DIGITS],
            "exponents": self._exponents,
            "missing": MISSING,
        }, columns

    def _encoder(self, low_digits: int) -> Callable[[int], Columns]:
        def encoder(step: int) -> Columns:
            sites, values = self._sites[step], self._values[step]
            salient = self._result.levels_at(step)[sites] > 0
            if not low_digits:
                sites, values, salient = sites[salient], values[:, salient], salient[salient]
            held = np.zeros((len(self._model.rules), len(sites)), bool)
            tested = np.zeros((len(self._exponents), len(sites)), bool)
            for holds, rule in zip(held, self._model.rules, strict=True):
                holds[:] = rule.holds(values)
                for condition in rule.conditions:
                    tested[condition.feature] |= holds
            features, places = np.nonzero(tested)
            scaled = values[features, places] * 10.0 ** -np.array(self._exponents)[features]
            codes = decimal_codes(scaled, np.where(salient, DIGITS, low_digits)[places])
            return {
                f"why/{step}/sites": encode(sites),
                f"why/{step}/held": encode(np.packbits(held, axis=1, bitorder="little")),
                f"why/{step}/values": encode(codes),
            }

        return encoder

    def _around(self, regions: list[Region]) -> dict[int, np.ndarray]:
        """Per step, the salient sites nearest to the peaks that lie in it."""
        found: dict[int, np.ndarray] = {}
        for best in (region.best for region in regions):
            geometry, first = self._result.dataset.geometry(best.step), max(0, best.peak - 2**18)
            near = first + np.flatnonzero(self._result.levels_at(best.step)[first:][: 2**19] > 0)
            offsets = geometry.positions(near) - geometry.positions(np.array([best.peak]))
            near = near[np.argsort((offsets**2).sum(axis=1))[: min(best.size, _AROUND_PEAK)]]
            found[best.step] = np.union1d(near, [best.peak, *found.get(best.step, ())])
        return found


def decimal_codes(values: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """Number the values of so many significant digits in order; below 1, of so many less one
    decimal places. Near values get near codes, which compress well."""
    first = np.array([0.0, 1, 10, 100])[digits]
    size = np.fmin(np.abs(values), 1e90)
    decade = np.log10(np.maximum(size, 1)).astype(np.int32)
    codes = np.rint(size * first * (10.0 ** -np.arange(91))[decade]) + 9 * first * decade
    return np.where(np.isnan(values), MISSING, np.copysign(codes, values)).astype(np.int64)


def _exponents(model: Model) -> list[int]:
    """Per feature, the power of ten of its smallest threshold: finer detail decides nothing."""
    sizes: list[list[float]] = [[] for _ in model.recipe.terms]
    for condition in (c for rule in model.rules for c in rule.conditions):
        sizes[condition.feature] += [abs(condition.above), abs(condition.at_most)]
    return [
        math.floor(math.log10(min((x for x in own if 0 < x < math.inf), default=fallback)))
        for own, (low, high) in zip(sizes, model.ranges, strict=True)
        for fallback in [(high - low) / 1000 if 0 < high - low < math.inf else 1]
    ]
