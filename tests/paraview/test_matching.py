"""Finding ParaView's steps and points, in the cases that its readers seldom produce."""

from pathlib import Path

import numpy as np
import pytest

from avatar.data import Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.paraview.matching import Matcher
from avatar.paraview.timing import steps_shown


def on(geometry, times=(0.0,)):
    values = np.random.default_rng(0).random((len(times), geometry.size))
    return ArrayDataset(geometry, {"heat": values}, times)


def sites_of(dataset, piece):
    return Matcher(dataset).place(0, [piece])[0]["sites"]


@pytest.mark.parametrize(
    ("own", "listed", "time", "steps"),
    [
        ([0.1, 0.2, 0.3], [0, 1, 2], 1, [1]),  # a reader that only counts
        ([0, 0.1, 0.2], [0.1, 0.2], 0.1, [1]),  # one that skips the start
        ([0.3, 0.1, 0.2], [0.1, 0.2, 0.3], 0.3, [0]),  # one that sorts
        ([0, 1, 1, 2], [0, 1, 2], 1, [1, 2]),  # one that drops repeats
        ([0.1, 0.7], np.float32([0.1, 0.7]).tolist(), 0.7, [1]),
    ],
)
def test_the_step_is_found_however_the_reader_lists_the_times(own, listed, time, steps):
    assert steps_shown(on(Grid((2, 2)), own), Path("x"), listed, time) == steps


def test_a_time_that_the_data_lacks_is_refused():
    with pytest.raises(AvatarError, match="no step at the time"):
        steps_shown(on(Grid((2, 2)), [0.1, 0.2]), Path("x"), [0.1, 0.2, 0.25], 0.25)


def test_ids_that_the_positions_belie_are_not_believed():
    points = np.random.default_rng(1).random((20, 3))
    order = np.random.default_rng(2).permutation(20)
    piece = {"points": points[order].astype("f4"), "ids": np.arange(1, 21)}
    np.testing.assert_array_equal(sites_of(on(Mesh(points, [])), piece), order)


def test_nodes_that_cannot_be_told_apart_get_no_site(caplog):
    points = np.array([[0.0, 0, 0], [1, 0, 0], [1, 0, 0], [2, 0, 0]])
    assert sites_of(on(Mesh(points, [])), {"points": points[::-1]}).tolist() == [3, -1, -1, 0]
    assert "lie together" in caplog.text
    with pytest.raises(AvatarError, match="not the nodes"):
        sites_of(on(Mesh(points, [])), {"points": points + 0.5})


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_grid_is_found_whichever_way_it_lies(turns, mirror):
    dataset = on(Grid((6, 6)))
    sites = np.rot90(np.arange(36).reshape(6, 6), turns)[::mirror].ravel()
    piece = {"shape": [1, 6, 6], "array": "Scalars", "values": dataset.read(0, "heat")[sites]}
    np.testing.assert_array_equal(sites_of(dataset, piece), sites)
    with pytest.raises(AvatarError, match="not that of"):
        sites_of(dataset, piece | {"values": np.sort(piece["values"])})
