from pathlib import Path

import numpy as np
import pytest

from avatar.data import Block, Field, Mesh
from avatar.data.elements import ElementDataset
from avatar.data.memory import ArrayDataset


class Strip(ElementDataset):
    """The squares 21 and 22, on the nodes 101 to 106, which move along x by the time."""

    def __init__(self, stress=(1, 2), order=(0, 1)):
        fields = [Field("disp_x"), Field("disp_y"), Field("stress", "element")]
        super().__init__(Path("strip"), fields, [0, 0.25, 1 / 3, 1.5])
        self.files = []
        order = list(order)
        points = np.array([[0.0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]])
        block = Block.uniform("plate", 9, 2, np.array([[0, 1, 4, 3], [1, 2, 5, 4]])[order])
        self.mesh = Mesh(points, [block], np.arange(101, 107), np.array([21, 22])[order])
        self.stress = np.array(stress, float)[order]

    def geometry(self, step=0):
        return self.mesh

    def read_sites(self, step, field):
        return np.full(6, self.times[step] if field == "disp_x" else 0.0)

    def read_elements(self, step, field):
        return self.stress


@pytest.fixture
def make_strip():
    return Strip


@pytest.fixture(scope="session")
def make_run():
    """Six nodes with shuffled ids. Runs of different seeds share the mesh and their first steps."""

    def make(steps=4, seed=0, name="run", alike=1, **fields):
        points = np.arange(18.0).reshape(6, 3)
        strain = np.random.default_rng(seed).random((steps, 6), np.float32)
        strain[:alike] = 0
        mesh = Mesh(points, [], np.array([30, 10, 11, 12, 2**40, 7]))
        return ArrayDataset(mesh, {"EQPS": strain, **fields}, name=name)

    return make


@pytest.fixture
def run(make_run):
    return make_run()


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
