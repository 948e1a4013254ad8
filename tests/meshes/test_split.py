"""Runs split by processor, and remeshed series."""

import os

import netCDF4
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import avatar
from avatar.data.cells import join_blocks, polyhedra, renumbered
from avatar.errors import AvatarError
from tests.meshes.making import Stripes, annotate, nodal_value, plate, write_exodus, write_pieces
from tests.meshes.peers import ids_in, raw, vtk_nodes

HALVES = [0] * 6 + [1] * 6


@given(owners=st.lists(st.integers(0, 3), min_size=8, max_size=8), order=st.permutations(range(12)))
def test_any_split_equals_the_joined_file(tmp_path_factory, owners, order):
    folder = tmp_path_factory.mktemp("split")
    joined = avatar.open(write_exodus(folder / "x.e"))
    paths = write_pieces(folder / "x.e", plate(), np.array([*owners, 0, 1, 2, 3])[order])
    split = avatar.open(paths[owners[0]])
    assert (split.name, split.files, split.fields) == ("x", paths, joined.fields)
    assert avatar.open(folder / "x.e").files == [folder / "x.e"]
    assert np.array_equal(split.geometry().points, joined.geometry().points)
    assert np.array_equal(split.geometry().blocks[0].nodes, joined.geometry().blocks[0].nodes)
    for name in joined.fields:
        assert np.array_equal(split.read(2, name), joined.read(2, name))


def test_a_split_and_remeshed_run(tmp_path):
    paths = write_pieces(tmp_path / "x.e", plate(), range(12), 2, times=[0, 1], format="NETCDF4")
    paths += write_pieces(tmp_path / "x.e-s002", plate(), HALVES, times=[2])
    paths += write_pieces(tmp_path / "x.e-s003", plate(6, 2), HALVES, times=[3], nodal=("heat",))
    run = avatar.open(tmp_path / "x.e-s002.2.1")
    assert (run.name, run.files, run.times.tolist()) == ("x", paths, [0, 1, 2, 3])
    assert run.geometry(0) is run.geometry(2) is not run.geometry(3)
    assert np.array_equal(run.read(3, "heat"), nodal_value(plate(6, 2)[0], 3, 0))
    assert np.isnan(run.read(3, "damage")).all()
    copies = annotate(run, tmp_path / "out")
    assert sorted((tmp_path / "out").iterdir()) == sorted(copies)
    for name, index, step in ("e.12.03", 1, 1), ("e-s002.2.0", 0, 2), ("e-s003.2.1", 0, 3):
        nodes = vtk_nodes(copy := tmp_path / f"out/x.saliency.{name}", index)
        assert np.array_equal(nodes["saliency"], Stripes.expected(ids_in(copy), step))
    assert avatar.open(copies[-1]).files == copies


def test_what_an_earlier_run_left_behind_is_no_restart(tmp_path):
    first = write_exodus(tmp_path / "x.e", times=[0, 1, 2, 3])

    def times_with(*later):
        for number, (mesh, times) in enumerate(later, 2):
            os.utime(write_exodus(tmp_path / f"x.e-s00{number}", mesh, times=times), (0, number))
        return avatar.open(first).times.tolist()

    assert times_with((plate(), [2, 2.5])) == [0, 1, 2, 2.5]  # it starts from the same values
    assert times_with((plate(6, 2), [3, 4])) == [0, 1, 2, 3, 4]  # it only follows
    assert times_with((plate(6, 2), [2, 2.5]), (plate(), [5])) == [0, 1, 2, 3]
    assert ["left over" in note for note in avatar.open(first).notes] == [True, True]
    os.utime(first, (0, 0))
    assert avatar.open(first).times.tolist() == [0, 1, 2, 2.5, 5]


@pytest.mark.parametrize(
    ("present", "missing"),
    [
        (["x.e.3.0", "x.e.3.2"], "x.e.3.1"),
        ([f"x.e.11.{rank:02}" for rank in range(11) if rank != 3], "x.e.11.03"),
        (["x.e", "x.e-s003"], "x.e-s002"),
        (["x.e-s0002"], "x.e"),
        (["x.e.2.0", "x.e.2.1", "x.e-s002.2.0"], "x.e-s002.2.1"),
    ],
)
def test_a_missing_member_is_named(tmp_path, present, missing):
    for name in present:
        write_exodus(tmp_path / name)
    for name in present:
        with pytest.raises(AvatarError, match=f"missing {missing};"):
            avatar.open(tmp_path / name)


@pytest.mark.parametrize("name", ["case.10.5", "x.e.2.7", "x-s002.e", "x.v1.e", "plain"])
def test_other_numbers_in_names_mean_nothing(tmp_path, name):
    assert avatar.open(write_exodus(tmp_path / name)).files == [tmp_path / name]


def test_a_short_piece_shortens_the_run(tmp_path):
    first, second = write_pieces(tmp_path / "x.e", plate(), HALVES)
    second.write_bytes(second.read_bytes()[:-10])
    run = avatar.open(first)
    assert run.step_count == 2 and "x.e.2.1 is truncated" in run.notes[0]
    assert avatar.open(annotate(run, tmp_path / "out")[0]).notes == []


@pytest.mark.parametrize(("variable", "cause"), [("time_whole", "times"), ("coordx", "nodes lie")])
def test_pieces_of_different_runs_are_refused(tmp_path, variable, cause):
    first, second = write_pieces(tmp_path / "x.e", plate(), HALVES)
    with raw(second, "a") as file:
        file[variable][:] += 1
    with pytest.raises(AvatarError, match=cause):
        avatar.open(first).geometry()


def test_polyhedra_of_pieces_join():
    faces = np.array([0, 1, 2, 0, 1, 3, 1, 2, 3, 0, 2, 3])
    block = polyhedra("a", faces, np.arange(5) * 3, np.array([0, 4]))
    joined = join_blocks([block, renumbered(block, np.arange(4) + 10)], np.array([1, 0]))
    assert joined.nodes.tolist() == [10, 11, 12, 13, 0, 1, 2, 3]
    assert joined.faces[0].tolist()[:9] == [4, 3, 10, 11, 12, 3, 10, 11, 13]


def test_a_processor_without_nodes(tmp_path):
    for rank, path in enumerate(write_pieces(tmp_path / "x.e", plate(), HALVES)):
        path.rename(tmp_path / f"x.e.3.{rank}")
    with netCDF4.Dataset(tmp_path / "x.e.3.2", "w", format="NETCDF3_CLASSIC") as file:
        for name, length in {"len_string": 33, "num_dim": 2, "time_step": None}.items():
            file.createDimension(name, length)
        file.createVariable("time_whole", "f8", ("time_step",))[:] = [0, 0.5, 1]
    copy = avatar.open(annotate(avatar.open(tmp_path / "x.e.3.2"), tmp_path / "out")[2])
    assert np.array_equal(copy.read(2, "saliency"), Stripes.expected(np.arange(20) + 1, 2))
    assert np.isfinite(copy.read(2, "stress")).all() and copy.geometry().size == 20
