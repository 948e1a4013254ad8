"""Small data and avatars whose right answers are plain to see."""

from itertools import product

import numpy as np

import avatar
from avatar.data import Block, Field, Mesh
from avatar.data.elements import ElementDataset
from avatar.features import Recipe
from avatar.features.terms import parse
from avatar.labels import Levels
from avatar.rules import Condition, Rule, RuleSet

NAMES = ["low", "interesting", "very interesting"]
CLASSES = Levels(("land", "water", "road"), ordered=False)
HEXAHEDRON = 12


def hexahedra(side):
    """The nodes of each cell of a cube with `side` nodes each way."""
    grid = np.arange(side**3).reshape(side, side, side)
    square = [(0, 0), (0, 1), (1, 1), (1, 0)]
    corners = [
        grid[a:, b:, c:][: side - 1, : side - 1, : side - 1]
        for a, (b, c) in product((0, 1), square)
    ]
    return np.stack([corner.ravel() for corner in corners], axis=1)


def cube(side, ids=None, names=("solid",)):
    """Its cells are shared out among blocks of these names."""
    points = np.argwhere(np.ones((side,) * 3)).astype(float)
    parts = np.array_split(hexahedra(side), len(names))
    blocks = [
        Block.uniform(name, HEXAHEDRON, 3, cells) for name, cells in zip(names, parts, strict=True)
    ]
    return Mesh(points, blocks, ids)


def blob(points, centre, width=2.0):
    return np.exp(-((points - centre) ** 2).sum(axis=1) / width**2).astype(np.float32)


def avatar_with(dataset, term, rules, cuts, levels=None, user="ann"):
    levels = levels or Levels()
    recipe = Recipe.of([parse(term)], dataset)
    ruleset = RuleSet(tuple(rules), cuts, levels.ordered)
    return avatar.Avatar(user, "tests", levels, recipe, ruleset, [(0, 1)])


def avatar_for(dataset, term="heat", thresholds=(0.4, 0.8), levels=None, user="ann"):
    """The level, or the class, is the number of thresholds that the term passes."""
    levels = levels or Levels()
    if levels.ordered:
        rules = [Rule((Condition(0, above),), 20) for above in thresholds]
        cuts = tuple(20 * level - 10 for level in range(1, len(levels)))
    else:
        numbered = enumerate(thresholds, 1)
        rules = [Rule((Condition(0, above),), 20 * level, level) for level, above in numbered]
        cuts = (0, *[10] * (len(levels) - 1))
    return avatar_with(dataset, term, rules, cuts, levels, user)


class Eroding(ElementDataset):
    """A mesh with a constant field `heat`, and a row of `alive` flags per step."""

    def __init__(self, path, mesh, heat, alive):
        super().__init__(path, [Field("heat"), Field("status", "element")], range(len(alive)))
        self.files = []
        self._mesh = mesh
        self._heat = heat
        self._flags = np.array(alive, np.float32)

    def geometry(self, step=0):
        return self._mesh

    def read_sites(self, step, field):
        return self._heat

    def read_elements(self, step, field):
        return self._flags[step]
