import numpy as np
import pytest
from scipy import ndimage

from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from avatar.features import Evaluator, parse


@pytest.mark.parametrize(
    ("name", "reference"), [("opening", ndimage.grey_opening), ("closing", ndimage.grey_closing)]
)
def test_against_scipy(name, reference):
    data = ArrayDataset(Grid((40, 50)), {"grey": np.random.default_rng(0).random(2000)})
    blurred, ours = Evaluator(data, map(parse, ["smooth(grey, 2)", f"{name}(grey, 4)"])).columns(0)
    assert np.array_equal(ours, reference(blurred.reshape(40, 50), size=9).ravel())
