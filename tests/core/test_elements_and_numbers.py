"""Expressions on elements, places and times; and numbers that single precision cannot hold."""

from pathlib import Path

import numpy as np
import pytest

import avatar
from avatar.data import Block, Field, Geometry, Mesh
from avatar.data.elements import ElementDataset
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.features import Evaluator, Recipe, parse, propose

NAN = np.nan


class Bar(ElementDataset):
    """Four elements in a row, in two blocks. At the second step the last dies and is flung off."""

    def __init__(self):
        cells = np.arange(4)[:, None] + [0, 1]
        blocks = [Block.uniform("Lid", 3, 1, cells[:1]), Block.uniform("block_7", 3, 1, cells[1:])]
        self.mesh = Mesh(np.arange(5.0)[:, None], blocks)
        self.elements = {
            "status": [[1, 1, 1, 1], [1, 1, 1, 0]],
            "load": [[0, 0, 0, 0], [1, 9, 3, 50]],
            "wear": [[NAN, 0, 0, 0], [NAN, 0, 1, 0]],
        }
        self.nodes = {"disp_x": [[0, 0, 0, 0, 0], [0, 0.01, 0.02, 0.03, 99]]}
        fields = [Field(name, "element") for name in self.elements] + [Field("disp_x")]
        super().__init__(Path("bar"), fields, [0, 0.5])

    def geometry(self, step=0):
        return self.mesh

    def read_sites(self, step, field):
        return np.array(self.nodes[field][step], float)

    def read_elements(self, step, field):
        return np.array(self.elements[field][step], float)


def value(data, text, step=0):
    return Evaluator(data, [parse(text)]).columns(step)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("status == 0", [0, 0, 0, 1, 1]),
        ("8 < load < 10", [0, 1, 1, 0, 0]),
        ("nodal(load) > 5.5", [0, 0, 1, 0, 0]),
        ("load > 8 and wear > 0", [0, 0, 0, 0, 0]),
        ("load > 8 and x > 0 and wear > 0", [0, 0, 0, 0, 0]),
        ("load > 8 and x < 1.5", [0, 1, 0, 0, 0]),
        ("load > 2 * x", [0, 1, 1, 1, 1]),
        ("wear != 0", [0, 0, 1, 1, 0]),
        ("not wear < 1", [0, 0, 1, 1, 0]),
        ("missing(wear)", [1, 1, 0, 0, 0]),
        ("block == 'lid'", [1, 1, 0, 0, 0]),
        ("BLOCK != 7", [1, 1, 0, 0, 0]),
        ("X + 10 * time", [5, 6, 7, 8, 9]),
        ("load", [1, 5, 6, 3, NAN]),
        ("greatest(load)", [1, 9, 9, 3, NAN]),
        ("least(0 - load)", [-1, -9, -9, -3, NAN]),
        ("normalised(disp_x)", [0, 1 / 3, 2 / 3, 1, NAN]),
    ],
)
def test_expressions_on_elements(text, expected):
    assert value(Bar(), text, 1) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("text", ["strain(disp)", "strain_path(disp)", "mean(dilation(disp), 1)"])
def test_a_dead_element_strains_nothing(text):
    values = value(Bar(), text, 1)
    assert values[:4] == pytest.approx(values[0], rel=1e-3) and 0 < values[0] < 0.011


def test_the_extremes_of_elements_are_proposed():
    assert {"greatest(load)", "least(load)"} <= set(map(str, propose([Bar()])))


@pytest.mark.parametrize(("text", "message"), [("block == 'can'", "Lid"), ("block > 1", "name")])
def test_a_block_is_named(text, message):
    with pytest.raises(AvatarError, match=message):
        value(Bar(), text)


def test_a_coordinate_never_stands_in_for_a_field():
    mesh = Bar().mesh
    flame = ArrayDataset(mesh, {"X": np.ones(5)})
    assert value(flame, "X + x") == pytest.approx([1, 2, 3, 4, 5])
    with pytest.raises(AvatarError, match="no field X"):
        Recipe.of([parse("X")], flame).bind(Bar())
    with pytest.raises(AvatarError, match="no field time"):
        value(ArrayDataset(Geometry(5), {"a": np.ones(5)}), "time")


@pytest.mark.parametrize(
    ("level", "unit"), [(101325, 1e-3), (-101325, 1e-3), (0, 1e42), (0, 1e-42), (1.7e9, 60)]
)
def test_any_numbers_are_learned(level, unit):
    seen, unseen = np.random.default_rng(0).random((2, 2000))
    tables = [ArrayDataset(Geometry(2000), {"a": level + unit * share}) for share in (seen, unseen)]
    labels = avatar.Labels(tables[0])
    labels.paint(0, np.flatnonzero(seen > 0.7), 1)
    labels.paint(0, np.flatnonzero(seen <= 0.7), 0)
    found = avatar.train(tables[0], labels).apply(tables[1]).levels(1)
    assert np.mean(found == (unseen > 0.7)) > 0.98


def test_derived_features_keep_a_faint_signal_and_a_vast_vector():
    ramp = np.arange(5.0)
    data = ArrayDataset(
        Mesh(np.c_[ramp, 0 * ramp], Bar().mesh.blocks),
        {"p": 101325 + 1e-3 * ramp, "b_x": 3e42 * ramp, "b_y": 4e42 * ramp},
    )
    found = {str(term) for term in propose([data])}
    assert {"gradient(p - 101325)", "magnitude(b / 1e+42)"} <= found
    assert value(data, "gradient(p - 101325)") == pytest.approx(1e-3)
    assert value(data, "magnitude(b / 1e+42)") == pytest.approx(5 * ramp)


def test_round_off_and_years_are_left_as_they_are():
    noise = np.random.default_rng(0).random(50)
    data = ArrayDataset(
        Geometry(50), {"porosity": 0.6 + 1e-15 * noise, "year": 2020 + noise.round()}
    )
    assert list(map(str, propose([data]))) == ["porosity", "year"]
