"""Finding planes one by one: the simplest and most dominant first, and the next among the rest."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import combinations

import numpy as np

from avatar.mining.relations.fitting import Plane, refine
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
_LEAST_VOTERS = 512
_MOST_VOTERS = 4096
#: Voters are given up for trials until a set has so many.
_WANTED_TRIALS = 600
#: Rows with a value in a pile narrower than this, in spreads, would outvote the others.
_SHARP_PILE = 0.01
#: Each set's trials make so many proposals, lest a curved surface hide a plane.
_PROPOSALS = 3
#: A weaker peak of votes is usual in noise.
_LEAST_STRENGTH = 2.5
#: So many proposals are refitted and compared at a time, and so many may fail in a row.
_BATCH = 6
_PATIENCE = 18
#: A power law must beat a linear relation by this factor in evidence.
_LOG_HANDICAP = 1.15

Axes = tuple[int, ...]


def find_planes(space: Space, is_definition: Callable[[Plane], bool], quick: bool) -> list[Plane]:
    """`is_definition` tells whether a plane holds whatever the data. `quick` is the first stage."""
    search = _Search(space, is_definition)
    families = [
        [index for index, axis in enumerate(space.axes) if axis.is_log == is_log]
        for is_log in (False, True)
    ]
    for sizes in _STAGES:
        search.run([axes for n in sizes for family in families for axes in _sets(family, n, space)])
        if quick:
            return search.found
    for family in families:
        chosen: list[int] = []
        for axis in family:
            chosen += [axis] if space.compatible[axis, chosen].all() else []
        if max(_EFFORT) < len(chosen) <= _MOST_AT_ONCE:
            search.run([tuple(chosen)])
    return search.found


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
    trials = int(np.clip(votes / voters, _PROPOSALS, most_trials))
    return voters, np.random.default_rng(0).random((trials, size))


class _Search:
    def __init__(self, space: Space, is_definition: Callable[[Plane], bool]) -> None:
        self.found: list[Plane] = []
        self._space = space
        self._is_definition = is_definition
        self._definitions: list[set[int]] = []
        self._voters = np.where(space.piling > _SHARP_PILE, space.points, np.nan).astype(np.float32)

    def run(self, sets: list[Axes]) -> None:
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
            refined += [plane for plane in batch if plane]
            refined = [plane for plane in refined if not self._is_defined(plane.axes)]
            stale = []
            if not refined:
                failures += _BATCH
                continue
            best = max(refined, key=self._merit)
            if self._is_definition(best):
                self._definitions.append(set(best.axes))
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
        for part in np.array_split(draws, _PROPOSALS):
            normal = np.empty(len(axes))
            strength, offset = best_plane(points, shuffled, part, normal)
            if strength > _LEAST_STRENGTH:
                proposals.append((strength, Plane(axes, normal, offset)))
        return proposals

    def _is_defined(self, axes: Axes) -> bool:
        return any(definition.issubset(axes) for definition in self._definitions)

    def _merit(self, plane: Plane) -> float:
        handicap = _LOG_HANDICAP if self._space.axes[plane.target].is_log else 1
        return round(plane.evidence / handicap, 3)

    def _take(self, plane: Plane) -> None:
        self.found.append(plane)
        self._space.explain(plane.target, np.flatnonzero(plane.holds(self._space.unexplained)))
        self._voters[np.isnan(self._space.unexplained)] = np.nan
