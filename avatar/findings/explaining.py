"""Why a site scored as it did: the rules that hold there, and its values for them."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import numpy as np

from avatar.features import Term, describe
from avatar.rules import Condition, Model
from avatar.rules.search import Searcher
from avatar.rules.text import condition_text


class MetCondition(TypedDict):
    """`value` is the site's own: a number, a word (see `words_at`), or `None` if missing."""

    feature: str
    description: str
    test: str
    value: float | str | None


class HeldRule(TypedDict):
    """`rule` counts from 1, and with classes, `level` names the one that gets its points."""

    rule: int
    points: int
    level: NotRequired[str]
    conditions: list[MetCondition]


class Why(TypedDict):
    """The rules that hold, weightiest first, and their `points`; with classes, the winner's."""

    points: int
    rules: list[HeldRule]


def explain(searcher: Searcher, sites: Mapping[int, np.ndarray]) -> dict[int, list[Why]]:
    """For each step, the reasons at each of its `sites`."""
    reasons = {}
    for step, matrix in searcher.evaluator.at(sites):
        readings = [list(map(_reading, values)) for values in matrix]
        for feature, words in words_at(searcher, step, sites[step], matrix).items():
            readings[feature] = words.tolist()
        reasons[step] = [
            _why(searcher.model, values, [row[place] for row in readings])
            for place, values in enumerate(matrix.T)
        ]
    return reasons


def words_at(
    searcher: Searcher, step: int, sites: np.ndarray, matrix: np.ndarray
) -> dict[int, np.ndarray]:
    """For each feature that is a test, a word per site in place of the 0 or 1 in `matrix`.

    For `purpose == 'car'` it is the site's own category, and for other tests `true` or `false`.
    It is `None` where the value is missing.
    """
    dataset = searcher.dataset
    words = {}
    for feature, term in enumerate(searcher.model.recipe.terms):
        if term.is_category_test:
            field = dataset.field(searcher.evaluator.field_name(term.inputs[0]))
            words[feature] = _spelt(dataset.read(step, field.name)[sites], field.categories)
        elif term.is_test:
            words[feature] = _spelt(matrix[feature], ("false", "true"))
    return words


def tested_text(term: Term) -> str:
    """In plain words, what a condition on this term looks at."""
    return describe(term.inputs[0] if term.is_category_test else term)


def _spelt(codes: np.ndarray, categories: tuple[str, ...]) -> np.ndarray:
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array([_category(code, categories) for code in distinct], object)[places]


def _category(code: float, categories: tuple[str, ...]) -> str | None:
    if np.isnan(code):
        return None
    return categories[int(code)] if categories else f"{code:g}"  # in this file, they are numbers


def _reading(value: np.floating) -> float | str | None:
    """With just the digits that tell the value from its neighbours, and so from a threshold."""
    if np.isnan(value):
        return None
    return str(value) if np.isinf(value) else float(str(value))


def _why(model: Model, values: np.ndarray, readings: list[float | str | None]) -> Why:
    def met(condition: Condition) -> MetCondition:
        term = model.recipe.terms[condition.feature]
        return MetCondition(
            feature=str(term),
            description=tested_text(term),
            test=condition_text(condition, term),
            value=readings[condition.feature],
        )

    held = []
    points_for = np.zeros(len(model.levels), int)
    for number, rule in enumerate(model.rules, 1):
        if rule.holds(values):
            points_for[rule.level] += rule.points
            conditions = list(map(met, rule.conditions))
            held.append(HeldRule(rule=number, points=rule.points, conditions=conditions))
            if not model.levels.ordered:
                held[-1]["level"] = model.levels[rule.level]
    held.sort(key=lambda rule: -abs(rule["points"]))
    if model.levels.ordered:
        return Why(points=int(points_for.sum()), rules=held)
    winner = np.argmax(points_for - model.ruleset.cuts)
    return Why(points=int(points_for[winner]), rules=held)
