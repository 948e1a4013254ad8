"""Where nothing is found: the sites that came nearest, and what they lacked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from avatar.features import Frame
from avatar.rules import Condition, Model, Rule
from avatar.rules.text import condition_text, number_text


class NearestMiss(TypedDict):
    """A site that was nearly found. `step` and `rule` count from 1.

    `nearness` is 1 at the thresholds, and 0 a feature's whole range away. `unmet` names the
    condition of `rule` that stood most in the way.
    """

    step: int
    time: float
    node: int
    position: list[float]
    score: float
    nearness: float
    points_short: int
    rule: int
    unmet: str


@dataclass(frozen=True)
class _Shortfall:
    """How far a site is from meeting a rule, as a share of the range of the furthest feature."""

    distance: float
    number: int
    rule: Rule
    condition: Condition


def nearest_miss(
    model: Model,
    frame: Frame,
    columns: Sequence[np.ndarray],
    levels: np.ndarray,
    grades: np.ndarray,
) -> NearestMiss | None:
    """The best of a frame's sites. The arrays cover its core, and none of them is salient."""
    misses = []
    for site in _candidates(model, columns, levels, grades):
        values = np.array([column[site] for column in columns])
        if shortfall := _shortfall(model, values):
            misses.append((shortfall, site, values))
    if not misses:
        return None
    shortfall, site, values = min(misses, key=lambda miss: miss[0].distance)
    window = frame.window
    local = window.crop(np.arange(window.geometry.size, dtype=np.int32))[[site]]
    place = window.sites(local)
    geometry = frame.dataset.geometry(frame.step)
    feature = shortfall.condition.feature
    term = model.recipe.terms[feature]
    unmet = f"{condition_text(shortfall.condition, term)} is not met"
    if not term.is_test:
        unmet += f": it is {number_text(values[feature])}"
    return NearestMiss(
        step=frame.step + 1,
        time=float(frame.dataset.times[frame.step]),
        node=int(geometry.ids_of(place)[0]),
        position=[float(f"{x:.6g}") for x in geometry.positions(place)[0]],
        score=round(int(grades[site]) / 255, 3),
        nearness=round(max(0.0, 1 - shortfall.distance), 4),
        points_short=_points_short(model, values, shortfall.rule.level),
        rule=shortfall.number,
        unmet=unmet,
    )


def _candidates(
    model: Model, columns: Sequence[np.ndarray], levels: np.ndarray, grades: np.ndarray
) -> list[int]:
    """The top-scoring site, and those at which a feature goes furthest in a rule's direction."""
    judged = levels >= 0
    if not judged.any():
        return []
    directions = {
        (condition.feature, math.isfinite(condition.above))
        for rule in model.rules
        if _speaks_for_salience(model, rule)
        for condition in rule.conditions
    }
    has_gaps = not judged.all()
    sites = {int(grades.argmax())}
    for feature, upwards in sorted(directions):
        values = columns[feature]
        extreme = np.argmax if upwards else np.argmin
        site = extreme(values)
        if has_gaps or np.isnan(values[site]):
            worst = -np.inf if upwards else np.inf
            site = extreme(np.where(judged & ~np.isnan(values), values, worst))
        sites.add(int(site))
    return sorted(site for site in sites if judged[site])


def _speaks_for_salience(model: Model, rule: Rule) -> bool:
    return rule.points > 0 and (model.levels.ordered or rule.level > 0)


def _shortfall(model: Model, values: np.ndarray) -> _Shortfall | None:
    """Meet the unmet rules one by one, nearest first; the last that is needed decides."""
    unmet = []
    for number, rule in enumerate(model.rules, 1):
        if _speaks_for_salience(model, rule):
            distances = [_distance(model, test, values[test.feature]) for test in rule.conditions]
            if furthest := max(distances):
                condition = rule.conditions[distances.index(furthest)]
                unmet.append(_Shortfall(furthest, number, rule, condition))
    unmet.sort(key=lambda shortfall: shortfall.distance)
    if not unmet:
        return None
    lacking = _points_short(model, values, unmet[0].rule.level)
    for shortfall in unmet:
        lacking -= shortfall.rule.points
        if lacking <= 0:
            return shortfall
    return unmet[-1]


def _distance(model: Model, condition: Condition, value: np.floating) -> float:
    """0 if the condition holds."""
    if _holds(condition, value):
        return 0.0
    threshold = condition.above if value <= np.float32(condition.above) else condition.at_most
    least, greatest = model.ranges[condition.feature]
    scale = greatest - least if 0 < greatest - least < math.inf else abs(threshold) or 1.0
    distance = abs(float(value) - threshold) / scale
    return max(distance, math.ulp(1)) if math.isfinite(distance) else math.inf


def _holds(condition: Condition, value: np.floating) -> bool:
    """As `Condition.holds`, which is too slow for one value at a time."""
    if math.isnan(value):
        return condition.missing
    is_above = value > condition.above or condition.above == -math.inf
    return bool(is_above and value <= condition.at_most)


def _points_short(model: Model, values: np.ndarray, level: int) -> int:
    """How many more points would make the site salient or, among classes, one of class `level`."""
    cuts = model.ruleset.cuts
    points = [0] * len(model.levels)
    for rule in model.rules:
        if all(_holds(test, values[test.feature]) for test in rule.conditions):
            points[rule.level] += rule.points
    if model.levels.ordered:
        return cuts[0] - sum(points)
    return (points[0] - cuts[0]) - (points[level] - cuts[level]) + 1
