"""scikit-learn's trees, fitted to bins, and read back as boxes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from avatar.learning.binning import MISSING, TOP, Box, narrowed

MAX_CONDITIONS = 4


class Node(NamedTuple):
    box: Box
    value: float  # the mean target of its rows
    is_leaf: bool


def grow(
    codes: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    leaves: int,
    seed: int,
    weights: np.ndarray | None = None,
    share: float = 0.3,
    depth: int = MAX_CONDITIONS,
) -> list[Node]:
    """Fit a tree to some rows, trying a random `share` of the features at each split."""
    if not len(rows):
        return []
    tried = min(len(codes), max(round(share * len(codes)), 8))
    tree = DecisionTreeRegressor(
        max_leaf_nodes=leaves, max_depth=depth, max_features=tried, random_state=seed
    )
    with config_context(skip_parameter_validation=True):
        table = codes.take(rows, axis=1).astype(np.float32).T
        tree.fit(table, np.asarray(targets, float), weights, check_input=False)
    return list(_nodes(tree))


def _nodes(model: DecisionTreeRegressor) -> Iterator[Node]:
    tree = model.tree_
    lefts, rights = tree.children_left.tolist(), tree.children_right.tolist()
    features, cuts, values = (
        tree.feature.tolist(),
        tree.threshold.tolist(),
        tree.value.ravel().tolist(),
    )
    pending: list[tuple[int, Box]] = [(0, ())]
    while pending:
        node, box = pending.pop()
        yield Node(box, values[node], lefts[node] < 0)
        if lefts[node] >= 0:
            pending.append((lefts[node], narrowed(box, features[node], MISSING, int(cuts[node]))))
            pending.append((rights[node], narrowed(box, features[node], int(cuts[node]) + 1, TOP)))
