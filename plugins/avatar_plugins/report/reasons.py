"""Why each site scored as it did: the rules that hold there, and the values that they test.

Which rules hold is kept exactly, a bit each. Values are rounded, and kept only for those rules.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from avatar.plugin.results import Region, StoredResult, words_at
from avatar_plugins.report.columns import Columns, encode, fit

#: With more sites × steps than these, computing every feature again would double the job.
MAX_EXPLAINED = {"mesh": 3_000_000, "table": 3_000_000, "image": 600_000, "volume": 600_000}
_MAX_VALUES = 50_000_000
_DIGITS = 3
_DECADES = 91
# Codes beyond that of any number.
_MISSING = 99_999
_INFINITE = 99_998
_AROUND_PEAK = 1000  # sites
_NEAR_IN_FILE = 2**18  # how far from a peak, in the order of sites, they are looked for
_RULES_PER_REGION = 2
_SLIGHT = 1 / 3  # of the weightiest rule's points; slighter rules would distract
_NARROW = 0.1  # values that span less than this share of their size are kept as offsets


class Reasons:
    """The features of all sites; or on large data, of those around the peaks of `regions`."""

    def __init__(self, result: StoredResult, regions: list[Region]) -> None:
        self._result = result
        self._model = result.model
        self._searcher = result.searcher()
        feature_count = len(self._model.recipe.terms)
        sizes = {
            step: result.dataset.geometry(step).size
            for step, counts in zip(result.steps, result.counts, strict=True)
            if counts.any()
        }
        most = min(
            MAX_EXPLAINED[result.dataset.geometry().kind], _MAX_VALUES / (feature_count or 1)
        )
        self._is_whole = sum(sizes.values()) <= most
        if self._is_whole:
            self._sites = {step: np.arange(size) for step, size in sizes.items()}
        else:
            self._sites = self._around(regions)
        self._values = dict(self._searcher.evaluator.at(self._sites))
        self._scales = [self._scale(feature) for feature in range(feature_count)]
        #: Per feature that is a test, a code for each word that has come up.
        self._word_codes: dict[int, dict[str | None, int]] = {}

    def behind(self, region: Region) -> list[int]:
        """The weightiest rules for the region's peak, each on other features, by their indices.

        Where no rule speaks for it, these are the rules against it that fail to hold.
        """
        best = region.best
        rules = self._model.rules
        values = self._values[best.step][:, np.searchsorted(self._sites[best.step], best.peak)]
        relevant = [
            index
            for index, rule in enumerate(rules)
            if self._model.levels.ordered or rule.level == best.level
        ]
        relevant.sort(key=lambda index: -abs(rules[index].points))
        held = {index for index in relevant if rules[index].holds(values)}
        deciding = [index for index in relevant if rules[index].points > 0 and index in held]
        if not deciding:
            deciding = [
                index for index in relevant if rules[index].points < 0 and index not in held
            ]
        by_features: dict[frozenset[int], int] = {}
        for index in deciding:
            if abs(rules[index].points) >= _SLIGHT * abs(rules[deciding[0]].points):
                features = frozenset(condition.feature for condition in rules[index].conditions)
                by_features.setdefault(features, index)
        return list(by_features.values())[:_RULES_PER_REGION]

    def pack(self, room: float) -> tuple[dict[str, Any], Columns]:
        """As much as fits: first the digits of low sites give way, and then those sites."""
        choices = [_DIGITS, _DIGITS - 1, 0] if self._is_whole else [_DIGITS]
        encoders = [partial(self._encode, digits) for digits in choices]
        chosen, columns = fit(encoders, sorted(self._sites), room)
        if not columns:
            return {"scope": "none"}, columns
        low_digits = choices[chosen]
        scope = "all" if low_digits else "salient"
        features = [
            {
                "origin": origin,
                "exponent": exponent,
                "words": list(self._word_codes.get(feature, ())),
            }
            for feature, (origin, exponent) in enumerate(self._scales)
        ]
        return {
            "scope": scope if self._is_whole else "peaks",
            "digits": {"low": low_digits, "salient": _DIGITS},
            "features": features,
            "missing": _MISSING,
            "infinite": _INFINITE,
        }, columns

    def _encode(self, low_digits: int, step: int) -> Columns:
        """With `low_digits` for the values of level 0, whose sites are left out if that is 0."""
        digits = np.where(self._result.levels_at(step)[self._sites[step]] > 0, _DIGITS, low_digits)
        kept = slice(None) if low_digits else digits > 0
        sites = self._sites[step][kept]
        values = self._values[step][:, kept]
        digits = digits[kept]
        held = np.zeros((len(self._model.rules), len(sites)), bool)
        tested = np.zeros(values.shape, bool)
        for holds, rule in zip(held, self._model.rules, strict=True):
            holds[:] = rule.holds(values)
            for condition in rule.conditions:
                tested[condition.feature] |= holds
        words = words_at(self._searcher, step, sites, values)
        codes = [np.empty(0, np.int64)]
        for feature, (origin, exponent) in enumerate(self._scales):
            places = np.flatnonzero(tested[feature])
            if feature in words:
                known = self._word_codes.setdefault(feature, {})
                numbers = [known.setdefault(name, len(known)) for name in words[feature][places]]
                codes.append(np.array(numbers, np.int64))
            else:
                scaled = (values[feature, places].astype(float) - origin) * 10.0**-exponent
                codes.append(_decimal_codes(scaled, digits[places]))
        return {
            f"why/{step}/sites": encode(sites),
            f"why/{step}/held": encode(np.packbits(held, axis=1, bitorder="little")),
            f"why/{step}/values": encode(np.concatenate(codes)),
        }

    def _around(self, regions: list[Region]) -> dict[int, np.ndarray]:
        """Per step, the salient sites nearest to the peaks that lie in it."""
        found: dict[int, np.ndarray] = {}
        for best in (region.best for region in regions):
            geometry = self._result.dataset.geometry(best.step)
            first = max(0, best.peak - _NEAR_IN_FILE)
            levels = self._result.levels_at(best.step)[first : best.peak + _NEAR_IN_FILE]
            near = first + np.flatnonzero(levels > 0)
            offsets = geometry.positions(near) - geometry.positions(np.array([best.peak]))
            near = near[np.argsort((offsets**2).sum(axis=1))[: min(best.size, _AROUND_PEAK)]]
            found[best.step] = np.union1d(near, [best.peak, *found.get(best.step, ())])
        return found

    def _scale(self, feature: int) -> tuple[float, int]:
        """The origin from which a feature's values are kept, and the power of ten of their unit.

        The unit is that of its smallest threshold, since finer detail decides nothing. A small
        signal on a large level, such as a pressure near 101325, is kept as its offset.
        """
        thresholds = [
            bound
            for rule in self._model.rules
            for condition in rule.conditions
            for bound in (condition.above, condition.at_most)
            if condition.feature == feature and math.isfinite(bound)
        ]
        extremes = list(thresholds)
        for matrix in self._values.values():
            finite = matrix[feature][np.isfinite(matrix[feature])]
            if len(finite):
                extremes += [float(finite.min()), float(finite.max())]
        span = max(extremes, default=0) - min(extremes, default=0)
        if 0 < span < _NARROW * abs(extremes[0]):
            exponent = math.floor(math.log10(span)) - 1
            return round(extremes[0], -exponent), exponent
        unit = min((abs(bound) for bound in thresholds if bound), default=span / 1000 or 1)
        return 0.0, math.floor(math.log10(unit))


def _decimal_codes(values: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """Number the values of so many significant digits in order; below 1, of so many less one
    decimal places. Near values get near codes, which compress well."""
    first = (10.0 ** np.arange(-1, _DIGITS))[digits]
    size = np.fmin(np.abs(values), 10.0 ** (_DECADES - 1))
    decade = np.log10(np.maximum(size, 1)).astype(np.int32)
    codes = np.rint(size * first * (10.0 ** -np.arange(_DECADES))[decade]) + 9 * first * decade
    codes[np.isinf(values)] = _INFINITE
    return np.where(np.isnan(values), _MISSING, np.copysign(codes, values)).astype(np.int64)
