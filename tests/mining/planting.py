"""Data with known relations and precursors, and data with none."""

import numpy as np
from scipy import ndimage

from avatar.data import Geometry
from avatar.data.memory import ArrayDataset
from tests.events import plate

#: Each is (rows, factor of x, factor of y, constant).
PLANES = [(480, 0.5, -0.3, 0.4), (350, -0.6, -0.2, 0.9), (224, 0.1, 0.8, 0.05)]


def table(**columns):
    return ArrayDataset(Geometry(len(next(iter(columns.values())))), columns)


def three_planes(seed=0, noise=0.005, spare=0):
    """1,054 points on planes among 2,000 in the unit cube, with `spare` columns of noise."""
    rng = np.random.default_rng(seed)
    parts = [rng.random((2000, 3))]
    for rows, along_x, along_y, constant in PLANES:
        x, y = rng.random((2, rows))
        parts.append(np.c_[x, y, along_x * x + along_y * y + constant + rng.normal(0, noise, rows)])
    points = rng.permutation(np.concatenate(parts))
    extras = {f"spare{index}": rng.normal(size=len(points)) for index in range(spare)}
    return dict(zip("xyz", points.T, strict=True)) | extras


def smooth(rng, steps=30, side=48, length=3.0, memory=1.0):
    """A random field of unit variance, in which neighbours in space and time are near copies."""
    white = rng.normal(size=(steps, side, side))
    field = ndimage.gaussian_filter(white, (memory, length, length), mode="wrap")
    return (field / field.std()).reshape(steps, -1)


def run(**fields):
    return ArrayDataset(plate(round(next(iter(fields.values())).shape[1] ** 0.5)), fields)


def episodes(seed=0, lags=(3,), chance=0.8, steps=44, side=48, count=70, shift=0):
    """Spots of `swirl`, most of which bring a spot of `damage` later; and two unrelated fields.

    With two lags, a spot of `heat` comes between. Each spot lasts for two steps.
    """
    rng = np.random.default_rng(seed)
    names = ["swirl", "heat", "damage"] if len(lags) > 1 else ["swirl", "damage"]
    fields = {name: rng.normal(0, 0.05, (steps, side, side)) for name in names}
    for _ in range(count):
        row, column = rng.integers(side - 3 - shift, size=2)
        starts = rng.integers(1, steps) + np.cumsum([0, *lags])
        happens = [True] * len(lags) + [rng.random() < chance]
        for name, start in zip(np.array(names)[happens], starts, strict=False):
            left = column + (shift if name == "damage" else 0)
            fields[name][start : start + 2, row : row + 3, left : left + 3] += 1
    others = {name: smooth(rng, steps, side) for name in ("p", "rho")}
    return {name: values.reshape(steps, -1) for name, values in fields.items()} | others


def baskets(seed=0, rows=5000, items=24):
    """Columns of 0 and 1, each set in a tenth of the rows; and the sets that also go together."""
    rng = np.random.default_rng(seed)
    names = [f"item{index:02}" for index in range(items)]
    bought = rng.random((items, rows)) < 0.1
    planted = []
    for first, count, share in (
        (0, 2, 0.1),
        (2, 2, 0.06),
        (4, 3, 0.05),
        (7, 3, 0.03),
        (10, 3, 0.02),
    ):
        bought[first : first + count, rng.random(rows) < share] = True
        planted.append(names[first : first + count])
    return dict(zip(names, bought.astype(np.float32), strict=True)), planted
