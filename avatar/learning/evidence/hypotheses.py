"""Bayesian model averaging over hypotheses of one condition, or two joined by "and" or "or".

A condition is an index into (above or below, feature, cut). A missing value passes none.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit, logsumexp, softmax

from avatar.compiled import called_with, kernel
from avatar.learning import tuning
from avatar.learning.binning import MISSING, TOP
from avatar.learning.sample import draw

CUTS = 64
_BINS_PER_CUT = (TOP + 1) // CUTS
#: Thresholds are not told apart beyond this share of the sites.
_RAREST = 1e-4


class Hypothesis(NamedTuple):
    conditions: tuple[int, ...]
    join: np.ufunc = np.logical_and

    def marks(self, codes: np.ndarray) -> np.ndarray:
        sides, features, cuts = np.unravel_index(self.conditions, (2, len(codes), CUTS))
        columns = codes[features]
        passes = (columns >= _BINS_PER_CUT * cuts[:, None]) != sides[:, None].astype(bool)
        return np.asarray(self.join.reduce(passes & (columns != MISSING)))


class RowGroups:
    """Sets of rows, which may overlap. All evidence is the share of each that is marked."""

    def __init__(self, groups: Sequence[np.ndarray], weights: np.ndarray) -> None:
        self._rows = np.concatenate(groups)
        self._owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        #: The sites in each group.
        self.sizes = np.bincount(self._owners, weights[self._rows], len(groups))
        self._masses = weights[self._rows] / self.sizes[self._owners]

    def marked(self, marks: np.ndarray) -> np.ndarray:
        """(groups, hypotheses), from marks as (hypotheses, rows)."""
        masses = np.zeros((len(self.sizes), marks.shape[1]), np.float32)
        np.add.at(masses, (self._owners, self._rows), self._masses)
        return np.asarray(masses @ marks.T.astype(np.float32))

    def passing(self, codes: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
        """(groups, conditions), counting only the rows in the mask `within`."""
        kept = slice(None) if within is None else within[self._rows]
        shares = np.empty((len(self.sizes), 2, len(codes), CUTS), np.float32)
        _tally(codes, self._rows[kept], self._owners[kept], self._masses[kept], shares)
        return shares.reshape(len(shares), -1)


def threshold_prior(codes: np.ndarray, weights: np.ndarray, fragility: np.ndarray) -> np.ndarray:
    """Per condition: even in the log odds of the share that it marks, and lower if fragile."""
    shares = RowGroups([np.arange(len(weights))], weights).passing(codes).reshape(2, -1, CUTS)
    log_odds = logit(np.clip(shares.astype(float), _RAREST, 1 - _RAREST))
    prior = np.abs(np.gradient(log_odds, axis=2)) * np.exp(-fragility)[:, None]
    prior[(shares < _RAREST**2) | (shares > 1 - _RAREST / 100)] = 0
    return prior / max(prior.sum(), 1e-300)


def draw_hypotheses(
    codes: np.ndarray,
    prior: np.ndarray,
    pair_prior: float,
    groups: RowGroups,
    log_likelihood: Callable[[np.ndarray], np.ndarray],
) -> list[Hypothesis]:
    """Draws from the posterior. It tries all single conditions, and importance-samples pairs."""
    rng = np.random.default_rng(0)
    conditions = np.flatnonzero(prior)
    log_prior = np.log(prior.ravel()[conditions])
    alone = groups.passing(codes)[:, conditions]
    fits = log_likelihood(alone)
    stems = [Hypothesis(())]
    scores = [np.log(1 - pair_prior) + log_prior + fits]
    # Half of a good pair fits only loosely, so the proposal is flatter than the posterior.
    proposal = log_prior + fits / 2
    proposal -= logsumexp(proposal)
    bases = draw(np.exp(proposal), tuning.PAIR_BASES, rng)
    # Truncated, or one lucky base would stand for all pairs.
    importance = log_prior[bases] - proposal[bases]
    importance = np.minimum(importance, np.median(importance))
    for base, weight in zip(bases, importance, strict=True) if pair_prior else ():
        first = (int(conditions[base]),)
        both = groups.passing(codes, Hypothesis(first).marks(codes))[:, conditions]
        either = alone[:, [base]] + alone - both
        log_pair_prior = np.log(pair_prior / len(bases) / 2) + weight + log_prior
        for join, shares in ((np.logical_and, both), (np.logical_or, either)):
            stems.append(Hypothesis(first, join))
            scores.append(log_pair_prior + log_likelihood(shares))
    drawn = draw(softmax(np.ravel(scores)), tuning.POSTERIOR_DRAWS, rng)
    return [
        Hypothesis((*stems[stem].conditions, int(conditions[last])), stems[stem].join)
        for stem, last in zip(*np.divmod(drawn, len(conditions)), strict=True)
    ]


@called_with("u1[:, ::1], i8[::1], i8[::1], f8[::1], f4[:, :, :, ::1]")
@kernel
def _tally(
    codes: np.ndarray, rows: np.ndarray, owners: np.ndarray, masses: np.ndarray, shares: np.ndarray
) -> None:
    for feature in range(len(codes)):
        column = codes[feature]
        histograms = np.zeros((len(shares), CUTS))
        for index in range(len(rows)):
            code = column[rows[index]]
            if code != MISSING:
                histograms[owners[index], code // _BINS_PER_CUT] += masses[index]
        for group in range(len(shares)):
            above = below = 0.0
            for cut in range(CUTS):
                above += histograms[group, CUTS - 1 - cut]
                shares[group, 0, feature, CUTS - 1 - cut] = above
                shares[group, 1, feature, cut] = below
                below += histograms[group, cut]
