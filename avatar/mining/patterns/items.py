"""Items: things that either hold at a site and step, or do not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from avatar.data import Dataset
from avatar.features import Evaluator, Term, parse
from avatar.findings.regions import ranks_at
from avatar.findings.stored import StoredResult
from avatar.learning.induction.thresholds import roundest
from avatar.mining.kinds import kinds_among, profiles_of
from avatar.mining.panel import Panel, Series
from avatar.mining.relations.equations import Equation
from avatar.mining.short_rules import best_cut, threshold_text
from avatar.mining.variables import Variable, fields_of
from avatar.rules.text import condition_text

#: "High" is tried as each of these top shares, above the widest gap, and above half the peaks.
_TAILS = (0.25, 0.08, 0.025, 0.008)
#: Thresholds whose shares differ by less than this factor are as good as one.
_DISTINCT_SHARES = 1.4
#: What holds more often than this is the background, and less often cannot be confirmed.
_MOST_SHARE = 0.65
_LEAST_CELLS = 10
#: So many values place a threshold well enough.
_SORTED = 2**17
#: A threshold as it is written may gain or lose this share of an item's sites.
_ROUNDING = 0.01


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    #: What it stands for, in the feature language where that can say it.
    meaning: str
    #: (steps, columns) of a panel.
    mask: np.ndarray
    #: The fields that decide it.
    fields: frozenset[str]
    #: The number of the avatar that it comes from, if one does.
    avatar: int | None = None
    #: Whether it is a level or a kind, whose precursors are wanted.
    is_event: bool = False
    #: Where it begins within about two elements, if the sample is too sparse to tell.
    begins_near: np.ndarray | None = None

    @property
    def sources(self) -> frozenset[str | int]:
        return self.fields if self.avatar is None else frozenset([self.avatar])

    def restates(self, other: Item) -> bool:
        """Whether the two would go together, or exclude each other, by definition."""
        if self.avatar is not None and other.avatar is not None:
            return self.avatar == other.avatar
        return bool(self.fields & other.fields)


def usable(items: Iterable[Item], panel: Panel) -> list[Item]:
    most = _MOST_SHARE * np.count_nonzero(panel.valid)
    return [
        item
        for item in items
        if (count := np.count_nonzero(item.mask)) >= _LEAST_CELLS
        and (count <= most or item.is_event)
    ]


def variable_items(variable: Variable, values: np.ndarray) -> Iterator[Item]:
    """High and low, each at a few thresholds; or, for a test, whether it holds."""
    term = variable.term
    if term.is_test:
        yield Item(str(term), str(term), values > 0, variable.fields)
        if not term.is_category_test:
            yield Item(f"not ({term})", f"not ({term})", values == 0, variable.fields)
        return
    some = values.ravel()[:: values.size // _SORTED | 1]
    ascending = np.sort(some[~np.isnan(some)]).astype(float)
    for word, sign in (("high", 1), ("low", -1)):
        ordered = (sign * ascending)[::sign]
        for count in _tail_sizes(ordered):
            mask = sign * values > (ordered[-count - 1] + ordered[-count]) / 2
            # Only the text is rounded, so that the item is the same in any units.
            slack = int(_ROUNDING * min(count, len(ordered) - count))
            threshold = roundest(*sorted(sign * ordered[[-count - 1 - slack, slack - count]]))
            meaning = threshold_text(term, sign > 0, threshold)
            yield Item(f"{word} {variable.name}", meaning, mask, variable.fields)


def relation_item(equation: Equation, dataset: Dataset) -> Item:
    fields = frozenset().union(*(variable.fields for variable in equation.variables))
    return Item(str(equation), equation.condition(dataset), equation.holds, fields)


class AvatarItems:
    """An avatar's levels, kinds of region and rules. `results` has one for each of the series."""

    def __init__(
        self, number: int, label: str, results: Sequence[StoredResult], panel: Panel
    ) -> None:
        self._label = label
        self._panel = panel
        self._model = results[0].model
        self._results = results
        self._searched = list(zip(panel.series, results, strict=True))
        sampled = (series.sampled(result.levels_at) for series, result in self._searched)
        self._levels = panel.joined(sampled, -1)
        fields = self._fields(range(len(self._model.recipe.terms)))
        self._event = Item("", "", panel.valid, fields, number, is_event=True)

    def __iter__(self) -> Iterator[Item]:
        for item in (*self._level_items(), *self._kind_items(), *self._rule_items()):
            yield replace(item, name=self._label + item.name)

    def _level_items(self) -> Iterator[Item]:
        """An ordered level takes in those above it."""
        levels = self._model.levels
        has_background = levels.ordered or self._panel.geometry.dimension
        for level in range(1 if has_background else 0, len(levels)):
            meaning = f"{self._model.category} finds {levels[level]}"
            test: np.ufunc = np.equal
            if levels.ordered and (self._levels == level).any() and (self._levels > level).any():
                test = np.greater_equal
                meaning += " or higher"
            mask = test(self._levels, level)
            near = self._begins_near(test, level) if mask.any() else None
            yield replace(
                self._event, name=levels[level], meaning=meaning, mask=mask, begins_near=near
            )

    def _begins_near(self, test: np.ufunc, level: int) -> np.ndarray | None:
        """From whole steps, where the panel is a sample of runs that each keep their mesh."""
        panel = self._panel
        is_whole = all(len(one.positions) == one.size for one in panel.series)
        keep_meshes = all(
            len({one.dataset.geometry(step) for step in one.sites}) == 1 for one in panel.series
        )
        if is_whole or panel.shape[0] == 1 or not keep_meshes:
            return None
        return panel.joined((_grown_onsets(*pair, test, level) for pair in self._searched), False)

    def _kind_items(self) -> Iterator[Item]:
        results = dict.fromkeys(self._results)
        kinds = kinds_among([profile for result in results for profile in profiles_of(result)])
        if len(kinds) < 2:
            return
        kind_of = {id(region): kind.number for kind in kinds for region in kind.members}
        numbers = self._panel.joined((_kinds_at(*pair, kind_of) for pair in self._searched), 0)
        for kind in kinds:
            name = f"kind {kind.number} ({kind.name})"
            meaning = f"a region with {kind.rule}"
            yield replace(self._event, name=name, meaning=meaning, mask=numbers == kind.number)

    def _rule_items(self) -> Iterator[Item]:
        """An only rule is the same as its level."""
        if len(self._model.rules) < 2:
            return
        terms = self._model.recipe.terms
        features = [_features(*pair) for pair in self._searched]
        for number, rule in enumerate(self._model.rules, 1):
            if rule.points > 0:
                tests = (condition_text(test, terms[test.feature]) for test in rule.conditions)
                mask = self._panel.joined(map(rule.holds, features), False) & (self._levels >= 0)
                fields = self._fields(test.feature for test in rule.conditions)
                yield Item(f"rule {number}", " and ".join(tests), mask, fields, self._event.avatar)

    def _fields(self, features: Iterable[int]) -> frozenset[str]:
        """Those that some features read, under the avatar's names and the data's."""
        result = self._results[0]
        terms = [self._model.recipe.terms[feature] for feature in features]
        names = {name.lower() for name in fields_of(terms, result.dataset)}
        for name, text in result.record.rename.items():
            if name.lower() in names:
                terms.append(Term(text) if result.dataset.find(text) else parse(text))
        return fields_of(terms, result.dataset)


def _tail_sizes(ascending: np.ndarray) -> list[int]:
    """For each threshold of "high": how many values lie above it."""
    if len(ascending) < 2 * _LEAST_CELLS:
        return []
    peak = ascending[-_LEAST_CELLS]
    median = ascending[len(ascending) // 2]
    foot = median if median < peak else ascending[_LEAST_CELLS - 1]
    half_height = foot + 0.499 * (peak - foot)  # not a value that round-off could tip
    tails = (ascending[int((1 - share) * len(ascending))] for share in _TAILS)
    _, cut = best_cut(ascending, len(ascending) // 2, len(ascending) - _LEAST_CELLS // 2)
    counts: list[int] = []
    for threshold in (ascending[cut - 1], half_height, *tails):
        count = len(ascending) - int(np.searchsorted(ascending, threshold, "right"))
        if count and all(max(count / n, n / count) > _DISTINCT_SHARES for n in counts):
            counts.append(count)
    return counts


def _grown_onsets(series: Series, result: StoredResult, test: np.ufunc, level: int) -> np.ndarray:
    steps = list(series.sites)
    previous = dict(zip(steps, [steps[0], *steps], strict=False))
    geometry = series.dataset.geometry(steps[0])
    rings = 1 if geometry.dimension == 3 else 2  # some two dozen sites

    def grown(step: int) -> np.ndarray:
        begins = test(result.levels_at(step), level) > test(result.levels_at(previous[step]), level)
        return geometry.grow(begins, rings)

    return series.sampled(grown)


def _kinds_at(series: Series, result: StoredResult, kind_of: dict[int, int]) -> np.ndarray:
    """The number of the kind in each cell of a series, or 0."""
    by_rank = np.array([0, *(kind_of[id(region)] for region in result.regions)], np.int16)

    def ranks(step: int) -> np.ndarray:
        present = [region for region in result.regions if step in region.parts_at]
        return ranks_at(present, step, series.dataset.geometry(step), result.levels_at(step))

    return by_rank[series.sampled(ranks)]


def _features(series: Series, result: StoredResult) -> np.ndarray:
    """(features, steps, columns)."""
    evaluator = Evaluator(series.dataset, result.model.recipe, result.record.rename)
    return np.stack([matrix for _, matrix in evaluator.at(series.sites)], axis=1)
