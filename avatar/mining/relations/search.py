"""Finding planes one by one: the simplest and most dominant first, and the next among the rest."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import combinations

import numpy as np

from avatar.mining.relations.bands import Plane
from avatar.mining.relations.fitting import in_other_form, refine
from avatar.mining.relations.space import Space
from avatar.mining.relations.voting import best_plane
from avatar.threads import in_order

_MOST_RELATIONS = 12
#: By the number of variables: the votes to spend on all such sets, and the most trials for one.
#: Pairs and triples are searched for shares of a few percent, and larger sets for larger shares.
_EFFORT = {2: (4e7, 240), 3: (3e8, 1500), 4: (2e8, 9000), 5: (5e7, 9000)}
#: Sets of these sizes compete with each other.
_STAGES = ((2, 3), (4,), (5,))
_MOST_SETS = 1600
#: Up to so many variables are also tried all at once, which finds sums such as mass fractions.
_MOST_AT_ONCE = 16
#: In spreads: a tolerance that round-off explains.
_EXACT = 1e-4
_LEAST_VOTERS = 512
_MOST_VOTERS = 4096
#: Voters are given up for trials until a set has so many.
_WANTED_TRIALS = 600
#: Rows with a value in a pile narrower than this, in spreads, would outvote the others.
_SHARP_PILE = 0.01
#: Each set's trials make several proposals, lest a curved surface hide a plane. These are the
#: widths of their peaks, in bins. One looks only for thin planes, which a thick band may hide.
_PROPOSALS = ((2, 8, 32), (2, 4, 8), (2, 8, 32))
#: A weaker peak of votes is usual in noise.
_LEAST_STRENGTH = 2.5
#: So many proposals are refitted and compared at a time, and so many may fail in a row.
_BATCH = 6
_PATIENCE = 18
#: A power law must beat a linear relation by this factor in evidence; by more if its power is 1.
_LOG_HANDICAP = 1.15
_PROPORTION_HANDICAP = 2
#: A relation of an expression is the form that the user asked for.
_EXPRESSION_FAVOUR = 1.5

Axes = tuple[int, ...]


def find_planes(space: Space, is_definition: Callable[[Plane], bool], quick: bool) -> list[Plane]:
    """`is_definition` tells whether a plane holds whatever the data. If `quick`, sets are small."""
    search = _Search(space, is_definition)
    families = [
        [index for index, axis in enumerate(space.axes) if axis.is_log == is_log]
        for is_log in (False, True)
    ]
    linear, logarithms = (_all_at_once(family, space) for family in families)
    # An exact sum of many goes first, since a few of its terms may nearly hold alone.
    search.run(linear, loosest=_EXACT)
    for sizes in _STAGES[:1] if quick else _STAGES:
        search.run([axes for n in sizes for family in families for axes in _sets(family, n, space)])
    if not quick:
        search.run(linear)
        search.run(logarithms)
    return search.found


def _all_at_once(family: list[int], space: Space) -> list[Axes]:
    """As one set, all the axes that are compatible; unless they are few or very many."""
    chosen: list[int] = []
    for axis in reversed(family):
        if space.compatible[axis, chosen].all():
            chosen.insert(0, axis)
    return [tuple(chosen)] if max(_STAGES[0]) < len(chosen) <= _MOST_AT_ONCE else []


def _sets(family: list[int], size: int, space: Space) -> list[Axes]:
    """All compatible sets of so many axes or, if they are too many, some at random."""
    if math.comb(len(family), size) <= _MOST_SETS:
        sets = list(combinations(family, size))
    else:
        orders = np.random.default_rng(0).permuted(np.tile(family, (_MOST_SETS, 1)), axis=1)
        sets = sorted(set(map(tuple, np.sort(orders[:, :size]).tolist())))
    return [axes for axes in sets if all(space.compatible[a, b] for a, b in combinations(axes, 2))]


def _poll(size: int, set_count: int) -> tuple[int, np.ndarray]:
    """How many rows vote for each of so many sets, and the random numbers of their trials."""
    all_votes, most_trials = _EFFORT[min(size, max(_EFFORT))]
    votes = all_votes / set_count
    voters = int(np.clip(votes / _WANTED_TRIALS, _LEAST_VOTERS, _MOST_VOTERS))
    trials = int(np.clip(votes / voters, len(_PROPOSALS), most_trials))
    return voters, np.random.default_rng(0).random((trials, size))


class _Search:
    def __init__(self, space: Space, is_definition: Callable[[Plane], bool]) -> None:
        self.found: list[Plane] = []
        self._space = space
        self._is_definition = is_definition
        self._definitions: list[set[int]] = []
        self._voters = np.where(space.piling > _SHARP_PILE, space.points, np.nan).astype(np.float32)

    def run(self, sets: list[Axes], loosest: float = math.inf) -> None:
        """Take every plane that is to be found from these sets."""
        polls = {size: _poll(size, count) for size, count in Counter(map(len, sets)).items()}
        proposals: list[tuple[float, Plane]] = []
        refined: list[Plane] = []
        stale = sets
        failures = 0
        while len(self.found) < _MOST_RELATIONS and failures < _PATIENCE:
            for proposed in in_order(lambda axes: self._propose(axes, *polls[len(axes)]), stale):
                proposals += proposed
            proposals = [entry for entry in proposals if not self._is_defined(entry[1].axes)]
            proposals.sort(key=lambda entry: -entry[0])
            if not proposals and not refined:
                return
            batch = [refine(plane, self._space) for _, plane in proposals[:_BATCH]]
            del proposals[:_BATCH]
            refined += [plane for plane in batch if plane and plane.tolerance <= loosest]
            refined = [plane for plane in refined if not self._is_defined(plane.axes)]
            stale = []
            if not refined:
                failures += _BATCH
                continue
            best = self._best(refined)
            if self._is_definition(best):
                self._definitions.append({self._space.axes[axis].variable for axis in best.axes})
                continue
            failures = 0
            self._take(best)
            spent = set(self._space.forms_of(best.target))
            stale = [axes for axes in sets if spent.intersection(axes)]
            proposals = [entry for entry in proposals if spent.isdisjoint(entry[1].axes)]
            refined = [plane for plane in refined if spent.isdisjoint(plane.axes)]

    def _propose(self, axes: Axes, voters: int, draws: np.ndarray) -> list[tuple[float, Plane]]:
        points = self._voters[list(axes)]
        rows = np.flatnonzero(~np.isnan(points.sum(axis=0)))[:voters]
        if len(rows) <= _LEAST_STRENGTH**2:
            return []
        points = points.take(rows, axis=1)
        shuffled = np.array([np.roll(row, 1 + 7 * axis) for axis, row in enumerate(points)])
        proposals = []
        for widths, part in zip(_PROPOSALS, np.array_split(draws, len(_PROPOSALS)), strict=True):
            normal = np.empty(len(axes))
            strength, offset = best_plane(points, shuffled, part, widths, normal)
            if strength > _LEAST_STRENGTH:
                proposals.append((strength, Plane(axes, normal, offset)))
        return proposals

    def _is_defined(self, axes: Axes) -> bool:
        variables = {self._space.axes[axis].variable for axis in axes}
        return any(definition <= variables for definition in self._definitions)

    def _best(self, planes: list[Plane]) -> Plane:
        """That with the most evidence, unless it is a thick band that may hold several planes."""
        best = max(planes, key=self._merit)
        thinner = [
            plane
            for plane in planes
            if plane.axes == best.axes
            and plane.tolerance < best.tolerance / 4
            and plane.evidence > best.evidence / 2
        ]
        best = max(thinner, key=self._merit, default=best)
        return max(best, in_other_form(best, self._space) or best, key=self._merit)

    def _merit(self, plane: Plane) -> float:
        axes = [self._space.axes[axis] for axis in plane.axes]
        if any(axis.is_expression for axis in axes):
            return round(plane.evidence * _EXPRESSION_FAVOUR, 3)
        if not axes[0].is_log:
            return round(plane.evidence, 3)
        powers = plane.normal / [axis.spread for axis in axes]
        is_proportion = len(axes) == 2 and math.isclose(powers[0], -powers[1], rel_tol=0.02)
        return round(plane.evidence / (_PROPORTION_HANDICAP if is_proportion else _LOG_HANDICAP), 3)

    def _take(self, plane: Plane) -> None:
        self.found.append(plane)
        self._space.explain(plane.target, np.flatnonzero(plane.holds(self._space.unexplained)))
        self._voters[np.isnan(self._space.unexplained)] = np.nan
