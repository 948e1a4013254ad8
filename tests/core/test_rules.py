"""The kernel against a plain model, and the avatar file."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import avatar
from avatar.errors import AvatarError
from avatar.rules import Condition, Rule, RuleSet

VALUES = [-np.inf, -1.0, 0.0, 0.5, 1.0, np.inf]
conditions = st.builds(
    Condition,
    st.integers(0, 2),
    st.sampled_from(VALUES[:-1]),
    st.sampled_from(VALUES[1:]),
    st.booleans(),
)
rules = st.builds(
    Rule,
    st.lists(conditions, min_size=1, max_size=4).map(tuple),
    st.integers(-150, 150),
    st.integers(0, 2),
)


@given(
    st.lists(rules, max_size=8),
    st.lists(st.integers(-99, 99), min_size=3, max_size=3),
    st.booleans(),
    st.sampled_from([0, 1, 5000]),
)
def test_the_kernel_adds_points_as_the_manual_says(rules, cuts, ordered, size):
    columns = np.random.default_rng(size).choice([*VALUES, np.nan, 0.7], (3, size))

    def passes(c):
        x = columns[c.feature]
        return (((x > c.above) | (c.above == -np.inf)) & (x <= c.at_most)) | (
            c.missing & np.isnan(x)
        )

    held = np.array([np.all(list(map(passes, rule.conditions)), axis=0) for rule in rules]).reshape(
        len(rules), size
    )
    cuts = sorted(cuts)[:2] if ordered else cuts
    found = RuleSet(tuple(rules), tuple(cuts), ordered).predict(list(columns), size)
    if ordered:
        expected = np.digitize(np.array([rule.points for rule in rules]) @ held, cuts)
        assert np.array_equal(found.grades > 127, expected > 0)
    else:
        points = np.array([[rule.points * (rule.level == k) for rule in rules] for k in range(3)])
        expected = (points @ held - np.array(cuts)[:, None]).argmax(axis=0)
    assert np.array_equal(found.levels, expected)
    assert np.array_equal(found.fired, held.sum(axis=1))


def test_threads_split_a_long_column():
    column = np.random.default_rng(0).random(700_000, np.float32)
    found = RuleSet((Rule((Condition(0, 0.25),), 10),), (5,)).predict(
        [column], len(column), workers=3
    )
    assert np.array_equal(found.levels, column > 0.25)


def test_the_file_keeps_everything(trained, avatar_file):
    assert avatar.load(avatar_file).to_json() == trained.to_json()
    assert 0 < len(trained.rules) <= 40
    assert all(len(rule.conditions) <= 4 and rule.support for rule in trained.rules)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "newer Avatar"),
        ({"format": "other"}, "not an avatar"),
        ({"cuts": [1]}, "cuts"),
        ({"version": "1"}, "version"),
        ({"rules": [{"conditions": [], "points": 1, "level": 1}]}, "rule 1"),
        ({"recipe": {"terms": ["open('x').read()"], "groups": {}, "versions": {}}}, "not allowed"),
        ({"recipe": {}}, "lacks"),
    ],
)
def test_a_damaged_file_is_named(trained, tmp_path, change, message):
    (path := tmp_path / "damaged.json").write_text(json.dumps(trained.to_json() | change))
    with pytest.raises(AvatarError, match=f"damaged.json.*{message}"):
        avatar.load(path)


def test_a_feature_that_has_changed_is_not_used_silently(trained, crush):
    stored = trained.to_json()
    stored["recipe"]["versions"] = dict.fromkeys(stored["recipe"]["versions"], 0)
    with pytest.raises(AvatarError, match="train it again"):
        avatar.Avatar.from_json(stored).apply(crush)
