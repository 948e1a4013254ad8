"""Relations and patterns beside their peers: python -m tests.benchmarks.mining [--small]

The peers are told what Avatar has to find out: the target, the tolerance, the number of planes and
a support just below that of the rarest planted set. `--small` leaves out the million nodes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from sklearn.linear_model import RANSACRegressor

import avatar
from tests.benchmarks import timing
from tests.mining.planting import PLANES, baskets, table, three_planes

SEEDS = range(3)
NOISE = 0.01


def planes_by_avatar(columns):
    planes = []
    for law in avatar.relations(table(**columns))["relations"]:
        factors = {law["target"]: -1, **law["coefficients"], 1: law["constant"]}
        planes.append([-factors.get(key, 0) / factors.get("z", np.nan) for key in ("x", "y", 1)])
    return planes


def planes_by_ransac(columns):
    """It stops by its own rule, once it is 99% sure to have drawn three rows of one plane."""
    inputs = np.column_stack([columns["x"], columns["y"]])
    target = columns["z"]
    planes = []
    for _ in PLANES:
        ransac = RANSACRegressor(residual_threshold=2.5 * NOISE, max_trials=10**5, random_state=0)
        ransac.fit(inputs, target)
        planes.append([*ransac.estimator_.coef_, ransac.estimator_.intercept_])
        inputs = inputs[~ransac.inlier_mask_]
        target = target[~ransac.inlier_mask_]
    return planes


def sets_by_avatar(columns):
    rules = avatar.patterns(table(**columns))["associations"]
    return [sorted(name.removeprefix("high ") for name in rule["items"]) for rule in rules]


def sets_by_fp_growth(columns):
    frequent = fpgrowth(pd.DataFrame(columns) > 0, min_support=0.015, use_colnames=True)
    rules = association_rules(frequent, metric="confidence", min_threshold=0.3)
    return [
        sorted(given | then)
        for given, then in zip(rules.antecedents, rules.consequents, strict=True)
    ]


def compare(job, cases, finders, is_same):
    """A row for each finder. A case is some columns, and what was planted in them."""
    for name, find in finders.items():
        answers = [find(columns) for columns, _ in cases]
        recovered = sum(
            any(is_same(one, truth) for one in answer)
            for answer, (_, planted) in zip(answers, cases, strict=True)
            for truth in planted
        )
        total = sum(len(planted) for _, planted in cases)
        seconds = timing.seconds(lambda find=find: find(cases[0][0]), repeats=2)
        yield job, name, f"{recovered} of {total}", sum(map(len, answers)), seconds


def beside_peers():
    planes = [(three_planes(seed, NOISE), [plane[1:] for plane in PLANES]) for seed in SEEDS]
    sets = [baskets(seed, 100_000, 40) for seed in SEEDS]
    rows = [
        *compare(
            "3 planes through 1,054 of 3,054 points",
            planes,
            {"Avatar": planes_by_avatar, "scikit-learn's RANSAC, repeated": planes_by_ransac},
            lambda found, truth: np.allclose(found, truth, atol=3 * NOISE),
        ),
        *compare(
            "5 sets among 40 items in 100,000 rows",
            sets,
            {"Avatar": sets_by_avatar, "mlxtend's FP-growth": sets_by_fp_growth},
            lambda found, truth: found == truth,
        ),
    ]
    timing.table(["Job", "Method", "Found in 3 trials", "Listed in all", "Seconds"], rows)


def at_scale(folder):
    large, _ = timing.tiled(folder, 100)
    rules = avatar.train(timing.SAMPLE, timing.SAMPLE_LABELS).save(Path(folder, "folds.json"))
    commands = {
        "`avatar relations`": ["relations"],
        "`avatar patterns`": ["patterns"],
        "`avatar patterns --avatar`": ["patterns", "--avatar", rules],
    }
    rows = []
    for name, words in commands.items():
        timing.process(*timing.AVATAR, *words, timing.SAMPLE, repeats=1)  # compiles the kernels
        rows.append((name, *timing.process(*timing.AVATAR, *words, large, repeats=1)))
    timing.table(["A million nodes × 44 steps, whole process", "Seconds", "GB"], rows)


if __name__ == "__main__":
    beside_peers()
    if "--small" not in sys.argv:
        with tempfile.TemporaryDirectory() as scratch:
            at_scale(scratch)
