"""Running an avatar over the steps of one dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from avatar.data import Dataset
from avatar.features import Evaluator, Frame, describe
from avatar.rules import Model
from avatar.rules.text import condition_text

_RANGE_SAMPLE = 4096


@dataclass
class StepResult:
    """`grades` are scores in 255ths, and `doubt` is how far the committee splits, in 255ths."""

    step: int
    levels: np.ndarray
    grades: np.ndarray
    doubt: np.ndarray | None
    counts: np.ndarray  # sites per level
    fired: np.ndarray  # sites per rule
    spans: np.ndarray  # per feature, the least and the greatest value


class Searcher:
    """An avatar bound to a dataset. Use one from one thread at a time."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        rename: Mapping[str, str] | None = None,
        workers: int | None = None,
    ) -> None:
        self.model, self.dataset = model, dataset
        self.evaluator = Evaluator(dataset, model.recipe, rename, workers)

    def search(
        self, steps: Sequence[int], doubt: bool = False, tick: Callable[[float], None] | None = None
    ) -> Iterator[StepResult]:
        """Yield the ascending `steps` in turn. `tick` hears of each fraction of a step done."""
        result, left = None, 0
        for step, window, part in self.evaluator.map(lambda f: self._classify(f, doubt), steps):
            size = self.dataset.geometry(step).size
            if len(part.levels) == size:
                result, left = part, size
            elif result is None:
                result, left = _blank(part, size), size
            if result is not part:
                window.place(result.levels, part.levels)
                window.place(result.grades, part.grades)
                if result.doubt is not None and part.doubt is not None:
                    window.place(result.doubt, part.doubt)
                result.counts += part.counts
                result.fired += part.fired
                result.spans = widest(np.array([result.spans, part.spans]))
            left -= len(part.levels)
            if tick:
                tick(len(part.levels) / size if size else 1)
            if not left:
                yield result
                result = None

    def step(self, step: int, doubt: bool = False) -> StepResult:
        (result,) = self.search([step], doubt)
        return result

    def rule_sites(self, step: int, rule: int) -> np.ndarray:
        """A mask of the sites at which the rule with this index holds."""
        return self.model.rules[rule].holds(self.evaluator.columns(step))

    def explain(self, sites: Mapping[int, np.ndarray]) -> dict[int, list[dict[str, Any]]]:
        """Per step and site, the rules that hold, weightiest first, with the site's values."""
        return {
            step: [self._reasons(values) for values in matrix.T]
            for step, matrix in self.evaluator.at(sites)
        }

    def _reasons(self, values: np.ndarray) -> dict[str, Any]:
        model, terms = self.model, self.model.recipe.terms
        held = [(n, rule) for n, rule in enumerate(model.rules, 1) if rule.holds(values)]
        rules = [
            {
                "rule": number,
                "points": rule.points,
                "conditions": [
                    {
                        "feature": str(terms[c.feature]),
                        "description": describe(terms[c.feature]),
                        "test": condition_text(c, terms[c.feature]),
                        "value": float(f"{values[c.feature]:.7g}")
                        if np.isfinite(values[c.feature])
                        else None,
                    }
                    for c in rule.conditions
                ],
            }
            for number, rule in sorted(held, key=lambda item: -abs(item[1].points))
        ]
        return {"points": sum(rule.points for _, rule in held), "rules": rules}

    def _classify(self, frame: Frame, with_doubt: bool) -> StepResult:
        model, crop = self.model, frame.window.crop
        columns = [crop(values) for values in self.evaluator.values(frame)]
        size = len(columns[0]) if columns else len(crop(np.empty(frame.geometry.size, bool)))
        valid = self.dataset.valid(frame.step, frame.window)
        kept = None if valid is None or valid.all() else np.flatnonzero(crop(valid))
        if kept is not None:
            columns = [column[kept] for column in columns]
        count = size if kept is None else len(kept)

        def spread(values: np.ndarray, fill: int) -> np.ndarray:
            if kept is None:
                return values
            whole = np.full(size, fill, values.dtype)
            whole[kept] = values
            return whole

        levels, grades, fired = model.ruleset.predict(columns, count)
        doubt = spread(self._doubt(columns, levels, grades), 0) if with_doubt else None
        counts = np.array([np.count_nonzero(levels == k) for k in range(len(model.levels))])
        spans = _spans([column[:: count // _RANGE_SAMPLE | 1] for column in columns])
        return StepResult(
            frame.step, spread(levels, -1), spread(grades, 0), doubt, counts, fired, spans
        )

    def _doubt(
        self, columns: list[np.ndarray], levels: np.ndarray, grades: np.ndarray
    ) -> np.ndarray:
        """Mostly how many partition models dissent; partly how near the score is to the cut."""
        committee, dissent = self.model.committee, np.zeros(len(levels), np.float32)
        for member in committee:
            votes = member.predict(columns, len(levels)).levels
            dissent += (votes > 0) != (levels > 0) if member.ordered else votes != levels
        split = np.minimum(2 * dissent / max(len(committee), 1), 1)
        nearness = 1 - np.abs(grades - np.float32(127.5)) / 127.5
        return (255 * (0.7 * split + 0.3 * nearness)).astype(np.uint8)


def widest(spans: np.ndarray) -> np.ndarray:
    """Join several (features, 2) arrays of least and greatest values."""
    return np.stack([spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)], axis=-1)


def _spans(columns: list[np.ndarray]) -> np.ndarray:
    """The extremes of each column, less the outermost thousandth, so one wild site is no alarm."""
    spans = np.tile([np.inf, -np.inf], (len(columns), 1))
    for span, column in zip(spans, columns, strict=True):
        if len(values := np.sort(column[np.isfinite(column)])):
            span[:] = values[len(values) // 1000], values[-1 - len(values) // 1000]
    return spans


def _blank(like: StepResult, size: int) -> StepResult:
    doubt = None if like.doubt is None else np.empty(size, np.uint8)
    levels, grades = np.empty(size, np.int8), np.empty(size, np.uint8)
    return StepResult(like.step, levels, grades, doubt, 0 * like.counts, 0 * like.fired, like.spans)


def novelty(model: Model, spans: np.ndarray) -> list[str]:
    """Warnings for features that lie far outside their range in training, or barely move in it.

    `spans` is (steps, features, 2). A few steps may stray further than many, as at an impact.
    """
    beyond, shrunken = [], []
    for term, (low, high), (least, most), own in zip(
        model.recipe.terms, model.ranges, widest(spans), spans.swapaxes(0, 1), strict=True
    ):
        text = (
            f"{term} spans {least:.3g} to {most:.3g}, against {low:.3g} to {high:.3g} in training"
        )
        excess = np.maximum(low - own[:, 0], own[:, 1] - high)
        if least > most:
            beyond.append(f"{term} is missing everywhere")
        elif excess.max() > 8 * (high - low) or np.mean(excess > 2 * (high - low)) >= 0.25:
            beyond.append(text)
        elif 0 < most - least < (high - low) / 200:
            shrunken.append(text)
    odd = beyond + (shrunken if 3 * len(shrunken) >= len(model.ranges) else [])
    if not odd:
        return []
    more = f"; and {len(odd) - 3} more" if len(odd) > 3 else ""
    return [
        "This data lies far outside what the avatar was trained on, so check its units and "
        f"treat the results with care: {'; '.join(odd[:3])}{more}."
    ]
