"""Step selections and expressions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.data import Geometry, describe_steps, select_steps
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.features import Evaluator, Term, parse


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("odd", [1, 3, 5, 7]),
        (" EVEN ", [2, 4, 6]),
        ("1 - 2, 7;", [1, 2, 7]),
        ("2-7:3", [2, 5]),
        (3, [3]),
    ],
)
def test_steps_count_from_one(text, numbers):
    assert select_steps(text, 7, "run") == [number - 1 for number in numbers]


@pytest.mark.parametrize("text", ["0", "8", "5-2", "1-99999999999999", "first", "", "1-3:0", [1.5]])
def test_bad_steps_are_refused(text):
    with pytest.raises(AvatarError):
        select_steps(text, 7, "run")


@given(st.sets(st.integers(0, 40), min_size=1))
def test_described_steps_select_themselves(indices):
    assert select_steps(describe_steps(indices), 41, "run") == sorted(indices)


fields = st.text(min_size=1, max_size=8).map(Term)
terms = st.recursive(
    fields,
    lambda inner: st.builds(
        Term,
        st.sampled_from(["+", "-", "**", "<", "==", "and", "or", "mean"]),
        st.tuples(
            inner, inner | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5)
        ),
    ),
    max_leaves=6,
)


@given(terms)
def test_any_term_survives_its_text(term):
    assert parse(str(term)) == term


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('x')",
        "a.b",
        "a[0]",
        "lambda: a",
        "a if b else c",
        "3 > 2",
        "a >",
        "-" * 500 + "a",
        "a+" * 3000,
    ],
)
def test_only_arithmetic_is_read(text):
    with pytest.raises(AvatarError):
        parse(text)


def test_expressions_agree_with_numpy():
    a, b = np.random.default_rng(0).normal(size=(2, 50)).astype(np.float32)
    data = ArrayDataset(Geometry(50), {"A": a, "odd name": b})
    texts = ["-a ** 2 + max(a, `odd name`) / 2", "0 < A < 1 AND not `odd name` > 0"]
    arithmetic, logic = Evaluator(data, map(parse, texts)).columns(0)
    assert arithmetic == pytest.approx(-(a**2) + np.maximum(a, b) / 2)
    assert np.array_equal(logic, (a > 0) & (a < 1) & (b <= 0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("VEL", "is a vector"),
        ("magnitude(VELX)", "not a vector"),
        ("mean(VELX)", "takes 2"),
        ("frob(VELX)", "frob"),
        ("mean(VELX, 1e9)", "1 to 64"),
    ],
)
def test_misused_functions_say_how(crush, text, message):
    with pytest.raises(AvatarError, match=message):
        Evaluator(crush, [parse(text)]).columns(0)
