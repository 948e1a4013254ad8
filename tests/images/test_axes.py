"""Grids and stacks by their own axes, what is no grid, and bad images in a folder."""

import fcntl
import json

import h5py
import netCDF4
import numpy as np
import pytest
import pyvista as pv
import tifffile
from PIL import Image
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
from vtkmodules.vtkIOParallelXML import vtkXMLPImageDataWriter

import avatar
from avatar.errors import AvatarError
from avatar.labels import Levels
from avatar_plugins.images import ImageWriter
from avatar_plugins.volumes import Hdf5Writer
from tests.meshes.making import Stripes, annotate

UNITS = "hours since 1990-01-01"


def noise(*shape):
    return (np.arange(np.prod(shape)) * 7919 % 251).reshape(shape).astype("u1")


def write_cf(path, format="NETCDF4"):
    """(period, easting, northing), packed, with one value past the valid range."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name, length, attributes in (
            ("period", 3, {"axis": "T", "units": UNITS, "calendar": "noleap"}),
            ("easting", 5, {"standard_name": "projection_x_coordinate"}),
            ("northing", 4, {"units": "degrees_north"}),
        ):
            file.createDimension(name, length)
            file.createVariable(name, "f8", (name,)).setncatts(attributes)
            file[name][:] = 2 * np.arange(length)
        rain = file.createVariable("rain", "i2", ("period", "easting", "northing"))
        rain[:] = noise(3, 5, 4)
        rain[0, 0, 0] = 999
        rain.setncatts({"scale_factor": 0.5, "valid_range": np.array([0, 255], "i2")})
    return path


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("suffix", ["nc", "h5", "grd"])
def test_cf_axes_and_packing_whatever_the_suffix(tmp_path, monkeypatch, format, suffix):
    run = avatar.open(write_cf(tmp_path / f"a.{suffix}", format))
    assert (run.times.tolist(), run.time_unit) == ([0, 2, 4], UNITS)
    assert np.array_equal(run.read(2, "rain"), noise(3, 5, 4)[2].T.ravel() / 2)
    assert np.isnan(run.read(0, "rain")[0])
    monkeypatch.setattr(Stripes, "level_names", Levels(), raising=False)
    with netCDF4.Dataset(annotate(run, tmp_path / "out", writer=Hdf5Writer)[0]) as result:
        assert (result["time"].units, result["time"].calendar) == (UNITS, "noleap")
        assert result["y"].units == "degrees_north"


def test_a_byte_of_255_is_data_and_an_unwritten_float_is_not(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", 2)
        file.createDimension("x", 2)
        file.createVariable("grey", "u1", ("y", "x"))[:] = 255
        file.createVariable("heat", "f4", ("y", "x"))[0] = 1
    run = avatar.open(tmp_path / "a.nc")
    assert run.read(0, "grey").tolist() == [255] * 4
    np.testing.assert_equal(run.read(0, "heat"), [1, 1, np.nan, np.nan])


def write_ilastik(path, axes, shape):
    with h5py.File(path, "w") as file:
        file["data"] = noise(*shape)
        file["data"].attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in axes]})
    return path


def test_ilastiks_axistags(tmp_path):
    run = avatar.open(write_ilastik(tmp_path / "a.h5", "txyc", (3, 6, 5, 4)))
    assert (run.step_count, run.geometry().shape) == (3, (5, 6))
    assert np.array_equal(run.read(1, "data_4"), noise(3, 6, 5, 4)[1, :, :, 3].T.ravel())


@pytest.mark.parametrize(
    "arrays",
    [
        {"Mesh/geometry": (50, 3), "Mesh/topology": (90, 4), "u": (50,)},
        {"coordinates": (50, 2), "pressure": (40, 50)},
        {"x": (50,), "y": (50,), "depth": (40, 50)},
        {"positions": (9, 50, 3), "charge": (9, 50)},
        {"velocity": (500, 3), "mass": (500,)},
    ],
)
def test_an_unstructured_file_is_no_picture(tmp_path, arrays):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, shape in arrays.items():
            file[name] = noise(*shape).astype(float)
    with pytest.raises(AvatarError, match="unstructured"):
        avatar.open(tmp_path / "a.h5")


def test_hdf5_is_read_while_others_have_it(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["u"] = noise(4, 5)
        with avatar.open(path) as run:
            assert np.array_equal(run.read(0, "u"), noise(4, 5).ravel())
    with h5py.File(path), avatar.open(path) as run, h5py.File(path):
        assert run.read(0, "u").any()
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert avatar.open(path).read(0, "u").any()


def test_a_series_of_parallel_images(tmp_path):
    source = vtkRTAnalyticSource()
    for step in range(2):
        source.SetMaximum(100 + step)
        writer = vtkXMLPImageDataWriter()
        writer.SetInputConnection(source.GetOutputPort())
        writer.SetFileName(str(tmp_path / f"w_{step:03}.pvti"))
        writer.SetNumberOfPieces(4)
        writer.SetEndPiece(3)
        writer.Write()
    for path in tmp_path, tmp_path / "w_000.pvti":
        run = avatar.open(path)
        assert (run.step_count, run.geometry().shape) == (2, (21, 21, 21))
        assert np.array_equal(run.read(1, "RTData"), pv.read(tmp_path / "w_001.pvti")["RTData"])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "TZCYX", "spacing": 2.5, "finterval": 4}},
        {
            "imagej": True,
            "truncate": True,
            "metadata": {"axes": "TZCYX", "spacing": 2.5, "finterval": 4},
        },
        {"ome": True, "metadata": {"axes": "CZTYX", "PhysicalSizeZ": 2.5, "TimeIncrement": 4}},
    ],
)
def test_stacks_go_by_their_own_axes(tmp_path, monkeypatch, options):
    stack = noise(3, 5, 2, 6, 7)
    order = ["TZCYX".index(axis) for axis in options["metadata"]["axes"]]
    tifffile.imwrite(path := tmp_path / "a.tif", stack.transpose(order), **options)
    run = avatar.open(path)
    assert (run.temporal, run.times.tolist()) == (True, [0, 4, 8])
    assert (run.geometry().shape, run.geometry().spacing) == ((5, 6, 7), (1, 1, 2.5))
    assert np.array_equal(run.read(2, "band2"), stack[2, :, 1].ravel())
    monkeypatch.setattr(Stripes, "level_names", Levels(), raising=False)
    result = tifffile.imread(annotate(run, tmp_path / "out", writer=ImageWriter)[0])
    assert np.array_equal(result.view("i1")[1].ravel(), Stripes(run).levels_at(1))


@pytest.mark.parametrize("truncate", [False, True])
def test_a_stack_that_is_cut_short_is_refused(tmp_path, truncate):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(5, 60, 70), imagej=True, truncate=truncate)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(AvatarError, match="truncated"):
        avatar.open(path)


def test_white_is_zero(tmp_path):
    mask = noise(8, 8) > 99
    tifffile.imwrite(tmp_path / "grey.tif", noise(8, 8), photometric="miniswhite")
    tifffile.imwrite(tmp_path / "booleans.tif", mask)
    Image.fromarray(mask).save(tmp_path / "fax.tif", compression="group4", tiffinfo={262: 0})
    assert np.array_equal(avatar.step(tmp_path / "grey.tif").values("grey"), 255 - noise(64))
    for name in "booleans.tif", "fax.tif":
        assert np.array_equal(avatar.step(tmp_path / name).values("grey"), mask.ravel())


def test_a_fourth_band_that_is_tagged_as_alpha(tmp_path):
    scene = noise(16, 16, 4)
    tifffile.imwrite(tmp_path / "infrared.tif", scene, extrasamples=["unassalpha"])
    assert np.array_equal(
        avatar.step(tmp_path / "infrared.tif").values("band4"), scene[..., 3].ravel()
    )
    scene[4:, :, 3] = 255
    tifffile.imwrite(tmp_path / "soft.tif", scene, extrasamples=["unassalpha"])
    assert list(avatar.open(tmp_path / "soft.tif").fields) == ["red", "green", "blue"]


@pytest.mark.parametrize(
    ("depth", "options"),
    [
        (3, {"photometric": "rgb", "planarconfig": "separate"}),
        (4, {"photometric": "rgb", "planarconfig": "separate"}),
        (5, {"imagej": True, "metadata": {"axes": "ZYX"}}),
    ],
)
def test_the_masks_of_a_volume(tmp_path, depth, options):
    mask = noise(depth, 6, 7) % 2
    tifffile.imwrite(tmp_path / "mask.tif", mask, **options)
    labels = avatar.label(
        write_ilastik(tmp_path / "a.h5", "zyx", mask.shape), source=tmp_path / "mask.tif"
    )
    assert np.array_equal(labels.painted(0), mask.ravel())


def test_bad_images_in_a_folder_are_named_and_left_out(tmp_path):
    for name in "a.png", "b.jpg", "cut.png", "cut.jpg", "z.png":
        Image.fromarray(noise(60, 60, 3)).save(tmp_path / name)
    for path in tmp_path.glob("cut.*"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    (tmp_path / "empty.png").touch()
    tifffile.imwrite(tmp_path / "bands.tif", noise(6, 6, 5), planarconfig="contig")
    run = avatar.open(tmp_path)
    assert run.step_names == ["a.png", "b.jpg", "z.png"] and len(run.notes) == 4
    assert all(name in " ".join(run.notes) for name in ("cut.png", "cut.jpg", "empty", "bands.tif"))
