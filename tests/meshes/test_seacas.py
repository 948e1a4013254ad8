"""Exodus as SEACAS has it: unfinished steps, restarts, original ids and fill values."""

import fcntl

import netCDF4
import numpy as np
import pytest

import avatar
from tests.meshes.making import Stripes, annotate, plate, write_exodus, write_pieces
from tests.meshes.peers import raw, vtk_nodes

HALVES = [0] * 6 + [1] * 6


def write_killed(path, time, noted):
    write_exodus(path, times=[0.1, 0.2, time], dtype="f4")
    with raw(path, "a") as file:
        for name in ("vals_nod_var2", "vals_elem_var1eb1"):
            file[name][2] = 0
        if noted:
            file.last_written_time = noted
    return path


@pytest.mark.parametrize(
    ("time", "noted", "steps"),
    [(0.3, 0.2, 2), (0, 0.2, 2), (0, None, 2), (0.3, 0.3, 3), (0.3, None, 3)],
)
def test_an_unfinished_step_is_left_out(tmp_path, time, noted, steps):
    run = avatar.open(write_killed(tmp_path / "x.e", time, noted))
    assert run.step_count == steps and len(run.notes) == 3 - steps


def write_restarted(folder):
    first = write_exodus(folder / "x.e", times=[1, 2, 3, 4])
    write_exodus(folder / "x.e-s0002", times=[3.5, 4.5])
    write_exodus(folder / "x.e-s0003", times=[3, 4, 5, 6])
    return first


def test_a_restart_abandons_the_steps_that_it_overlaps(tmp_path):
    run = avatar.open(write_restarted(tmp_path))
    assert run.times.tolist() == [1, 2, 3, 4, 5, 6]
    first = annotate(run, tmp_path / "out")[0]
    assert (vtk_nodes(first, 3)["saliency"] == -1).all()
    copy = avatar.open(first)
    assert np.array_equal(copy.read(2, "saliency"), Stripes.expected(np.arange(20) + 1, 2))


def write_spread(base):
    """The model's ids run backwards from 100."""
    paths = write_pieces(base, plate(), HALVES)
    for path in paths:
        with raw(path, "a") as file:
            for kind, names, size in (
                ("node", "nmap_names", "nodes"),
                ("elem", "emap_names", "elem"),
            ):
                file.createDimension(f"num_{kind}_maps", 1)
                name = np.array(["original_global_id_map"], "S33").view("S1")
                file.createVariable(names, "S1", (f"num_{kind}_maps", "len_name"))[0] = name
                ids = 101 - file[f"{kind}_num_map"][:]
                file.createVariable(f"{kind}_map1", "i4", (f"num_{size}",))[:] = ids
    return paths[0]


def test_a_decomposition_keeps_the_models_ids(tmp_path):
    mesh = avatar.open(write_spread(tmp_path / "x.e")).geometry()
    assert np.array_equal(mesh.points[mesh.sites_of(100 - np.arange(20)), :2], plate()[0])
    assert mesh.to_elements(mesh.points)[mesh.elements_of([100])].tolist() == [[0.5, 0.5, 0]]


@pytest.mark.parametrize("base", ["results", "load_0.5", "x.rst"])
def test_pieces_may_have_any_base_name(tmp_path, base):
    paths = write_pieces(tmp_path / base, plate(), HALVES)
    run = avatar.open(paths[1])
    assert run.files == paths
    assert avatar.open(annotate(run, tmp_path / "out")[0]).geometry().size == 20


def test_fill_values_are_missing(tmp_path):
    with raw(path := write_exodus(tmp_path / "x.e"), "a") as file:
        file["vals_nod_var1"][1, 7] = netCDF4.default_fillvals["f8"]
    assert np.flatnonzero(np.isnan(avatar.open(path).read(1, "heat"))).tolist() == [7]


def test_netcdf4_is_read_and_copied_while_others_have_it(tmp_path):
    path = write_exodus(tmp_path / "x.e", format="NETCDF4")
    expected = avatar.open(path).read(1, "heat")
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert np.array_equal(avatar.open(path).read(1, "heat"), expected)
        annotate(avatar.open(path), tmp_path / "out")
    for mode in "ra":
        with netCDF4.Dataset(path, mode):
            assert np.array_equal(avatar.open(path).read(1, "heat"), expected)


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_copy_holds_the_features_that_are_asked_for(tmp_path, monkeypatch, format):
    names = ["peak(heat)", "mean(gradient(peak(magnitude(VELOCITY))), 2)"]
    monkeypatch.setattr(Stripes, "extra_fields", names, raising=False)
    extras = [np.arange(20.0), np.ones(20)]
    monkeypatch.setattr(Stripes, "extras_at", lambda _, step: extras, raising=False)
    run = avatar.open(write_exodus(tmp_path / "x.e", format=format))
    copy = avatar.open(annotate(run, tmp_path / "out")[0])
    assert np.array_equal(copy.read(2, "peak(heat)"), extras[0])
    assert "mean(gradient(peak(magnitude(V~2" in copy.fields
    assert [name for name in copy.fields if copy.fields[name].is_feature] == list(run.fields)


def test_x_y_and_z_are_left_out_only_if_they_are_coordinates(tmp_path):
    with raw(path := write_exodus(tmp_path / "x.e", nodal=("x", "Y", "Z")), "a") as file:
        file["vals_nod_var1"][:] = np.tile(1000 * plate()[0][:, 0], (3, 1))
    fields = avatar.open(path).fields
    assert [fields[name].is_feature for name in ("x", "Y", "Z")] == [False, True, True]


def test_the_eroded_elements_of_a_real_run(shared):
    run = avatar.open(shared / "exodus/lcm_erosion_death.e")
    last = run.step_count - 1
    assert run.alive(0) is None and run.alive(last).sum() == run.living(last).element_count == 32
