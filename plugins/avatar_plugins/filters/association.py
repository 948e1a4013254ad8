"""After texture by association rules: how often a small pattern of levels holds."""

import re
from itertools import combinations

import numpy as np

from avatar.plugin import AvatarError, FeatureFamily, Frame, Survey, Term
from avatar_plugins.filters import stencils, windows
from avatar_plugins.filters.painted import painted_patches
from avatar_plugins.filters.quantisation import quantised_channels

_ITEM = re.compile(r"(-?\d),(-?\d)=(\d\d?)")
_OFFSETS = [(1, 0), (0, 1), (1, 1), (-1, 1), (-1, 0), (0, -1), (2, 0), (0, 2)]  # across, down
_MARGIN = 2  # the farthest of those offsets
_LEAST_SUPPORT = 0.02  # a rarer pattern is mostly noise in one window
_PROPOSED_PATTERNS = 8
_MAX_ITEMS = 9


def _items(pattern: str) -> list[tuple[int, ...]]:
    matches = [_ITEM.fullmatch(item) for item in pattern.split()]
    if not (0 < len(matches) <= _MAX_ITEMS and all(matches)):
        raise AvatarError(
            f"{pattern!r} is not a pattern; write up to {_MAX_ITEMS} items of ACROSS,DOWN=LEVEL, "
            "such as '0,0=2 1,0=0'"
        )
    return [tuple(map(int, match.groups())) for match in matches if match]


@windows.windowed(
    "share of {1} px in which the {0} has the pattern {2}",
    cost=6,
    takes=("text",),
    beyond=lambda pattern: max(abs(step) for item in _items(pattern) for step in item[:2]),
)
def pattern_share(frame: Frame, term: Term, side: int, pattern: str) -> np.ndarray:
    levels = windows.levels(frame, term)
    holds = np.ones(levels.shape, bool)
    missing = np.zeros(levels.shape, bool)
    for across, down, level in _items(pattern):
        there = stencils.shifted(levels, (down, across), outside=-1)
        holds &= there == level
        missing |= there < 0
    return windows.histograms(np.where(missing, np.int16(-1), holds), 2, side)[1]


def _supports(patches: np.ndarray, offsets: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Per patch, the share of each of the 27 ways to put three levels at three offsets."""
    side = patches.shape[1] - 2 * _MARGIN
    codes = np.arange(len(patches))[:, None, None]
    for across, down in offsets:
        codes = 3 * codes + patches[:, _MARGIN + down :, _MARGIN + across :][:, :side, :side]
    return np.bincount(codes.ravel(), minlength=27 * len(patches)).reshape(-1, 27) / side**2


def _separation(supports: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Fisher's ratio of each frequent pattern, for the level that it sets apart best."""
    ratios = []
    for level in np.unique(levels):
        inside = supports[levels == level]
        outside = supports[levels != level]
        gap = (inside.mean(axis=0) - outside.mean(axis=0)) ** 2
        frequent = inside.mean(axis=0) >= _LEAST_SUPPORT
        ratio = gap / (inside.var(axis=0) + outside.var(axis=0) + 1e-6)
        ratios.append(np.where(frequent, ratio, 0))
    return np.asarray(np.max(ratios, axis=0))


class Association(FeatureFamily):
    """Texture as the patterns of three pixels that best tell the painted levels apart."""

    operators = (pattern_share,)
    builds_on = "derivatives"
    optional = True

    def propose(self, survey: Survey) -> list[Term]:
        sources = quantised_channels(survey)
        patches, levels = painted_patches(survey, sources, int(windows.SIDE) + 2 * _MARGIN)
        if not levels.any():
            return []
        quantised = np.nan_to_num(patches[0], nan=1).astype(int)
        scores = {}
        for pair in combinations(_OFFSETS, 2):
            offsets = (0, 0), *pair
            ratios = _separation(_supports(quantised, offsets), levels)
            items = zip(offsets, np.unravel_index(ratios.argmax(), (3, 3, 3)), strict=True)
            scores[" ".join(f"{x},{y}={level}" for (x, y), level in items)] = ratios.max()
        best = sorted(scores, key=lambda pattern: -scores[pattern])[:_PROPOSED_PATTERNS]
        return [Term("pattern_share", (sources[0], windows.SIDE, pattern)) for pattern in best]
