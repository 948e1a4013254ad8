"""scikit-learn's trees, fitted to bins, and read back as boxes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from avatar.learning import tuning
from avatar.learning.binning import MISSING, TOP, Box, narrowed


class Node(NamedTuple):
    box: Box
    value: float  # the mean target of its rows
    is_leaf: bool


def grow(
    codes: np.ndarray,
    targets: np.ndarray,
    leaves: int,
    seed: int,
    weights: np.ndarray | None = None,
) -> Iterator[Node]:
    """The nodes of a tree that is fitted to `codes` as (features, rows)."""
    tried = max(round(tuning.SPLIT_FEATURE_SHARE * len(codes)), tuning.LEAST_SPLIT_FEATURES)
    model = DecisionTreeRegressor(
        max_leaf_nodes=leaves,
        max_depth=tuning.MAX_CONDITIONS,
        max_features=min(tried, len(codes)),
        random_state=seed,
    )
    with config_context(skip_parameter_validation=True):
        model.fit(codes.astype(np.float32).T, targets.astype(float), weights, check_input=False)
    tree = model.tree_
    pending: list[tuple[int, Box]] = [(0, ())]
    while pending:
        node, box = pending.pop()
        is_leaf = tree.children_left[node] < 0
        yield Node(box, tree.value[node].item(), is_leaf)
        if not is_leaf:
            feature = int(tree.feature[node])
            cut = int(tree.threshold[node])
            pending.append((tree.children_left[node], narrowed(box, feature, MISSING, cut)))
            pending.append((tree.children_right[node], narrowed(box, feature, cut + 1, TOP)))
