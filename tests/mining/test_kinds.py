"""Kinds of event."""

import numpy as np
import pytest

from avatar.mining.kinds import event_kinds
from tests.core.studies import in_memory, typed

SIDE = 100
STEPS = 20


def spots(shapes, seed=0, unit=1):
    """A run with one square spot for each (width, life, height), give or take a tenth."""
    rng = np.random.default_rng(seed)
    heat = np.zeros((STEPS, SIDE, SIDE))
    for place, (width, life, height) in enumerate(shapes):
        row, column = 14 * np.array(divmod(place, 7))
        start = rng.integers(STEPS - life)
        tall = width + rng.integers(2)
        heat[start : start + life, row : row + tall, column : column + width] = height * rng.normal(
            1, 0.1
        )
    return in_memory(T=unit * heat.reshape(STEPS, -1))


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_planted_kinds_are_told_apart_by_their_rules(tmp_path, unit):
    shapes = [(10, 12, 1)] * 6 + [(3, 2, 1)] * 12 + [(3, 2, 6)] * 9
    result = typed(f"T > {unit / 2}", tmp_path).apply(spots(shapes, unit=unit)).annotation
    kinds = event_kinds(result)
    assert sorted(len(kind.members) for kind in kinds) == [6, 9, 12]
    assert kinds[0].name in ("large", "lasting", "large, low T", "lasting, low T")
    (hot,) = (kind for kind in kinds if "high T" in kind.name)
    assert len(hot.members) == 9
    assert 1.3 < float(hot.rule.rpartition("T > ")[2]) / unit < 5
    assert all(kind.typical in kind.members for kind in kinds)


@pytest.mark.parametrize("seed", range(5))
def test_regions_that_vary_without_a_gap_are_one_kind(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shapes = [(rng.integers(3, 9), rng.integers(2, 9), rng.uniform(1, 3)) for _ in range(40)]
    result = typed("T > 0.5", tmp_path).apply(spots(shapes, seed)).annotation
    (kind,) = event_kinds(result)
    assert (kind.rule, len(kind.members)) == ("", 40)
