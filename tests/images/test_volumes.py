import h5py
import netCDF4
import numpy as np
import pytest
import pyvista as pv

import avatar
from avatar.data import Window
from avatar.errors import AvatarError
from avatar.labels import Labels, Levels
from avatar.labels.importing.masks import from_masks
from avatar.registry import open_dataset

SHAPE, SPACING, ORIGIN, TIMES = (10, 12, 14), (0.5, 1.0, 2.0), (1.0, 2.0, 3.0), [0.5, 2.0]
FLOW = np.random.default_rng(0).normal(size=(2, *SHAPE, 3)).astype(np.float32)
PRESSURE = FLOW.sum(axis=-1)
AXES = {a: ORIGIN[n] + SPACING[n] * np.arange(SHAPE[2 - n]) for n, a in enumerate("xyz")}


def vti_series(folder):
    for step in range(2):
        image = pv.ImageData(dimensions=SHAPE[::-1], spacing=SPACING, origin=ORIGIN)
        image["p"], image["vel"] = PRESSURE[step].ravel(), FLOW[step].reshape(-1, 3)
        image.save(folder / f"{step}.vti")
    rows = "".join(f'<DataSet timestep="{TIMES[n]}" file="{n}.vti"/>' for n in (1, 0))
    text = f'<VTKFile type="Collection"><Collection>{rows}</Collection></VTKFile>'
    (folder / "run.pvd").write_text(text)
    return folder / "run.pvd"


def hdf5_with_time_axis(folder):
    with h5py.File(folder / "run.h5", "w") as file:
        file.update({"fields/p": PRESSURE, "fields/vel": FLOW, "time": TIMES})
        file.attrs.update(Spacing=SPACING, Origin=ORIGIN)
    return folder / "run.h5"


def hdf5_with_a_group_per_step(folder):
    with h5py.File(folder / "run.h5", "w") as file:
        file.update(AXES)
        for step, name in enumerate(["step_9", "step_10"]):
            file.update({f"{name}/p": PRESSURE[step], f"{name}/vel": np.moveaxis(FLOW[step], 3, 0)})
            file[name].attrs["time"] = TIMES[step]
    return folder / "run.h5"


def netcdf(folder, format="NETCDF4", order="zyx"):
    with netCDF4.Dataset(folder / "run.nc", "w", format=format) as file:
        for name, positions in {"time": TIMES, **AXES}.items():
            file.createDimension(name, len(positions))
            file.createVariable(name, "f8", name)[:] = positions
        fields = {"p": PRESSURE} | {f"vel_{a}": FLOW[..., n] for n, a in enumerate("xyz")}
        for name, values in fields.items():
            file.createVariable(name, "f4", ("time", *order))[:] = np.einsum(
                f"tzyx->t{order}", values
            )
    return folder / "run.nc"


def classic_netcdf_with_x_first(folder):
    return netcdf(folder, "NETCDF3_64BIT_OFFSET", "xyz")


SOURCES = [
    vti_series,
    hdf5_with_time_axis,
    hdf5_with_a_group_per_step,
    netcdf,
    classic_netcdf_with_x_first,
]


def assert_on_the_grid(dataset):
    grid = dataset.geometry(1)
    assert grid is dataset.geometry(0)
    assert (grid.shape, grid.spacing, grid.origin) == (SHAPE, SPACING, ORIGIN)
    assert dataset.times.tolist() == TIMES


def assert_reads(dataset, step, field, expected):
    np.testing.assert_allclose(dataset.read(step, field), expected.ravel(), rtol=1e-6)
    for window in dataset.geometry(step).windows(0, most=64)[::3]:
        part = dataset.read_window(step, field, window)
        np.testing.assert_allclose(part, window.take(expected.ravel()), rtol=1e-6)


@pytest.mark.parametrize("source", SOURCES)
def test_series_read_alike(tmp_path, source):
    with open_dataset(source(tmp_path)) as dataset:
        assert_on_the_grid(dataset)
        assert (dataset.velocity, dataset.notes) == ("vel", [])
        assert_reads(dataset, 0, "p", PRESSURE[0])
        assert_reads(dataset, 1, "vel_y", FLOW[1, ..., 1])


@pytest.mark.parametrize("source", [vti_series, netcdf])
@pytest.mark.parametrize("writer", ["vti", "hdf5"])
def test_labels_are_written_and_read_back(tmp_path, source, writer):
    labels = Labels(dataset := open_dataset(source(tmp_path)))
    labels.paint(1, np.flatnonzero(PRESSURE[1] > 1), 1)
    labels.paint(1, np.flatnonzero(PRESSURE[1] < -2), -1)
    expected = (PRESSURE[1] > 1).ravel().astype(int) - (PRESSURE[1] < -2).ravel()
    path = avatar.export(dataset, tmp_path / "out", labels, write=writer)[-1]
    if writer == "vti":
        first, second = (
            (r := pv.get_reader(path)).set_active_time_point(n) or r.read()[0] for n in (0, 1)
        )
        np.testing.assert_array_equal(second["p"], PRESSURE[1].ravel())
        written = [first["saliency"], second["saliency"]]
    else:
        with netCDF4.Dataset(path) as file:
            assert file["saliency"].dimensions == ("time", "z", "y", "x")
            written = np.asarray(file["saliency"][:]).reshape(2, -1)
    np.testing.assert_array_equal(written, [np.full(expected.size, -1), expected])
    with open_dataset(path) as copy:
        assert_on_the_grid(copy)
    again = Labels(dataset)
    again.add(from_masks(dataset, [path], Levels(), None, None))
    assert again.steps == [1]
    np.testing.assert_array_equal(again.painted(1), expected)


def test_cell_data(tmp_path):
    image = pv.ImageData(dimensions=np.add(SHAPE[::-1], 1), spacing=SPACING)
    image.offset = (2, 0, 0)
    image.cell_data["p"] = PRESSURE[0].ravel().astype(float)
    image.save(tmp_path / "cells.vti")
    dataset = open_dataset(tmp_path / "cells.vti")
    assert_reads(dataset, 0, "p", PRESSURE[0])
    positions = dataset.geometry().positions(np.arange(image.n_cells))
    np.testing.assert_allclose(positions, image.cell_centers().points)
    (labels := Labels(dataset)).paint(0, [5], 2)
    (path,) = avatar.export(dataset, tmp_path, labels, write="vti")
    assert np.flatnonzero(pv.read(path).cell_data["saliency"]).tolist() == [5]

    image.point_data["q"] = np.ones(image.n_points)
    image.save(tmp_path / "both.vti")
    expected = image.cell_data_to_point_data()["p"]
    assert_reads(open_dataset(tmp_path / "both.vti"), 0, "p", expected)


def test_a_flat_vti_is_an_image(tmp_path):
    image = pv.ImageData(dimensions=(140, 12, 1))
    image["p"] = PRESSURE[0].ravel()
    image.save(tmp_path / "flat.vti")
    dataset = open_dataset(tmp_path / "flat.vti")
    assert dataset.geometry().shape == (12, 140)
    assert_reads(dataset, 0, "p", PRESSURE[0])


@pytest.mark.parametrize("suffix", [".nc", ".h5"])
def test_packed_values_and_fills(tmp_path, suffix):
    with netCDF4.Dataset(path := tmp_path / f"sea{suffix}", "w") as file:
        for name, positions in {"time": [0], "lat": [9, 8, 4, 3], "lon": [0, 1]}.items():
            file.createDimension(name, len(positions))
            file.createVariable(name, "f8", name)[:] = positions
        sst = file.createVariable("sst", "i2", ("time", "lat", "lon"), fill_value=-999)
        sst.setncatts({"scale_factor": 0.5, "add_offset": 10.0})
        sst[0, :2] = [[11, 12], [13, 14.5]]
    with open_dataset(path) as dataset:
        np.testing.assert_array_equal(dataset.read(0, "sst"), [11, 12, 13, 14.5] + [np.nan] * 4)
        assert dataset.valid(0, Window(dataset.geometry())).tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("shape", "steps", "grid", "fields"),
    [
        ((5, 6), 1, (5, 6), ["rho"]),
        ((4, 5, 6), 1, (4, 5, 6), ["rho"]),
        ((3, 4, 5, 6), 3, (4, 5, 6), ["rho"]),
        ((4, 5, 6, 3), 1, (4, 5, 6), ["rho_x", "rho_y", "rho_z"]),
    ],
)
def test_unnamed_axes(tmp_path, shape, steps, grid, fields):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(rho=np.ones(shape), other=np.ones((4, 4)), title="a run", count=3)
    with open_dataset(tmp_path / "a.h5") as dataset:
        found = dataset.step_count, dataset.geometry().shape, list(dataset.fields)
        assert found == (steps, grid, fields)
        assert "left out: /other" in dataset.notes[0]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("share", [0.01, 0.7])
def test_a_file_cut_short_is_named(tmp_path, source, share):
    path = source(tmp_path)
    cut = tmp_path / "1.vti" if path.suffix == ".pvd" else path
    cut.write_bytes(cut.read_bytes()[: int(share * cut.stat().st_size)])
    with pytest.raises(AvatarError, match=cut.name):
        open_dataset(path).read(1, "vel_z")
