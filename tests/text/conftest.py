import numpy as np
import pytest

from avatar.data import Mesh
from avatar.data.memory import ArrayDataset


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
