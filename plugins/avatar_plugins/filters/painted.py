"""Samples of the painted data, for the families that learn their parameters."""

import numpy as np

from avatar.plugin import Evaluator, Survey, Term

_MAX_IMAGES = 6
_PATCHES_PER_LEVEL = 32  # in each image


def painted_patches(survey: Survey, terms: list[Term], side: int) -> tuple[np.ndarray, np.ndarray]:
    """Patches shaped (terms, patches, side, side), and the level of each.

    Where no low was painted, patches from anywhere stand in for it.
    """
    examples = [example for example in survey.examples() if len(example.sites)] if terms else []
    random = np.random.default_rng(0)
    patches = [np.empty((len(terms), 0, side, side), np.float32)]
    levels = []
    for example in examples[:: (len(examples) - 1) // _MAX_IMAGES + 1 or 1]:
        grid = example.dataset.geometry(example.step)
        centres = []
        for level in sorted({0, *example.levels[example.levels > 0].tolist()}):
            sites = example.sites[example.levels == level]
            centres.append(random.choice(sites if len(sites) else grid.size, _PATCHES_PER_LEVEL))
            levels += [level] * _PATCHES_PER_LEVEL
        y, x = np.unravel_index(np.concatenate(centres), grid.shape)
        dy, dx = np.indices((side, side)) - side // 2
        around = y[:, None, None] + dy, x[:, None, None] + dx
        sites = np.ravel_multi_index(around, grid.shape, mode="clip").ravel()
        for _, values in Evaluator(example.dataset, terms).at({example.step: sites}):
            patches.append(values.reshape(len(terms), -1, side, side))
    return np.concatenate(patches, axis=1), np.array(levels, int)


def rounded_quantiles(values: np.ndarray, shares: np.ndarray) -> list[float]:
    """With few digits, since they appear in rules: about a hundredth of the values' spread."""
    spread = np.ptp(np.quantile(values, [0.02, 0.98])) or np.ptp(values) or 1
    digits = 1 - int(np.floor(np.log10(spread)))
    return [round(cut, digits) for cut in np.quantile(values, shares).tolist()]
