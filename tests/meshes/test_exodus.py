"""Generated Exodus files: formats, layouts, element types, damage and copies."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from vtkmodules.vtkCommonDataModel import vtkGenericCell

import avatar
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar.errors import AvatarError
from avatar_plugins.exodus import ExodusReader
from avatar_plugins.exodus.container import Schema, Variable
from avatar_plugins.exodus.header import Header
from tests.meshes.making import FORMATS, Stripes, annotate, nodal_value, plate, write_exodus
from tests.meshes.peers import assert_keeps_everything, names_in, raw, vtk_blocks, vtk_nodes

POINTS, CELLS = plate()
IDS = np.arange(len(POINTS)) + 1
layouts = pytest.mark.parametrize("combined", [False, True])


@layouts
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("nodal", [(), ("heat", "damage")])
def test_formats_and_layouts(tmp_path, format, combined, nodal):
    path = write_exodus(
        tmp_path / "a.bin", format=format, combined=combined, nodal=nodal, dtype="f4"
    )
    run = avatar.open(path)
    assert (run.title, run.geometry().blocks[0].name) == ("Test", "block 7")
    for n, name in enumerate(nodal):
        values = run.read(1, name)
        assert values.flags.writeable and values.dtype == np.float32
        assert np.array_equal(values, nodal_value(POINTS, 0.5, n).astype("f4"))
    (copy,) = annotate(run, tmp_path)
    assert_keeps_everything(path, copy)
    nodes = vtk_nodes(copy, 2)
    assert np.array_equal(nodes["saliency"], Stripes.expected(IDS, 2))
    assert np.array_equal(nodes["saliency_score"], (nodes["saliency"] + 1) / 4)


@pytest.mark.parametrize(
    "storage",
    [
        {"compression": "zlib"},
        {"compression": "zlib", "shuffle": False, "fletcher32": True},
        {"compression": "zlib", "significant_digits": 3, "quantize_mode": "GranularBitRound"},
        {"significant_digits": 3, "quantize_mode": "GranularBitRound"},
    ],
)
def test_compression_is_kept(tmp_path, storage):
    path = write_exodus(tmp_path / "a.e", plate(40, 30), format="NETCDF4", **storage)
    (copy,) = annotate(avatar.open(path), tmp_path)
    assert_keeps_everything(path, copy)
    assert np.array_equal(vtk_nodes(copy, 1)["heat"], vtk_nodes(path, 1)["heat"])


@layouts
@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_earlier_saliency_is_replaced_and_a_stale_score_goes(tmp_path, format, combined):
    nodal = ("saliency_score", "heat", "SALIENCY", "damage")
    options = {"format": format, "combined": combined, "compression": "zlib"}
    run = avatar.open(write_exodus(tmp_path / "a.e", nodal=nodal, **options))
    for kind, score in ("saliency", ["saliency_score"]), ("labeled", []):
        (copy,) = annotate(run, tmp_path, kind)
        assert copy.name == f"a.{kind}.e"
        with raw(copy) as file:
            assert names_in(file, "nod") == [*score, "heat", "saliency", "damage"]
        nodes = vtk_nodes(copy, 2)
        assert np.array_equal(nodes["saliency"], Stripes.expected(IDS, 2))
        assert np.array_equal(nodes["damage"], nodal_value(POINTS, 1, 3))


@layouts
@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("nodal", [(), ("heat",)])
def test_a_bare_mesh_is_one_step_without_fields(tmp_path, format, combined, nodal):
    options = {"format": format, "combined": combined, "nodal": nodal}
    run = avatar.open(write_exodus(tmp_path / "a.g", times=(), **options))
    assert (run.step_count, run.fields, run.notes) == (1, {}, [])
    nodes = vtk_nodes(annotate(run, tmp_path, "labeled")[0])
    assert np.array_equal(nodes["saliency"], Stripes.expected(IDS, 0))
    assert all(np.isnan(nodes[name]).all() for name in nodal)


def test_clashing_names_stay_distinct(tmp_path):
    names = {"nodal": ("a", "a", "a_2", "", "b\0junk"), "elemental": ("a",)}
    run = avatar.open(write_exodus(tmp_path / "a.e", **names))
    assert list(run.fields) == ["a", "a_3", "a_2", "nodal_4", "b", "element_a"]
    assert np.array_equal(run.read(0, "a_3"), nodal_value(POINTS, 0, 1))


@pytest.mark.parametrize(
    ("spelling", "count", "cell_type"),
    [
        ("hex", 20, 25),
        ("HEX27", 27, 29),
        ("WEDGE", 6, 13),
        ("WEDGE15", 15, 26),
        ("WEDGE18", 18, 32),
        ("PYRAMID13", 13, 27),
        ("TETRA10", 10, 24),
        ("TRISHELL3", 3, 5),
        ("SHELL8", 8, 23),
        ("BEAM3", 3, 21),
    ],
)
def test_node_order_is_vtks(tmp_path, spelling, count, cell_type):
    mesh = np.random.default_rng(0).random((count, 3)), np.arange(count)[None]
    path = write_exodus(tmp_path / "a.e", mesh, element_type=spelling)
    mine, theirs = to_pyvista(avatar.open(path).geometry()).get_cell(0), vtk_blocks(path)[7]
    assert (mine.type, mine.point_ids) == (cell_type, theirs.get_cell(0).point_ids)


def test_a_wedge_has_a_positive_volume(tmp_path):
    points = np.array([[x, y, z] for z in (0.0, 1.0) for x, y in [(0, 0), (1, 0), (0, 1)]])
    path = write_exodus(tmp_path / "a.e", (points, np.arange(6)[None]), element_type="WEDGE6")
    assert to_pyvista(avatar.open(path).geometry()).volume == pytest.approx(0.5)


@pytest.mark.parametrize(("spelling", "count"), [("HEX9", 9), ("TETRA14", 14), ("HEX64", 64)])
def test_nodes_that_vtk_cannot_draw_still_have_element_values(tmp_path, spelling, count):
    mesh = np.random.default_rng(0).random((count, 3)), np.arange(count)[None]
    run = avatar.open(write_exodus(tmp_path / "a.e", mesh, element_type=spelling))
    assert np.isfinite(run.read(0, "stress")).all()
    grid, model = to_pyvista(run.geometry()), vtkGenericCell()
    model.SetCellType(int(grid.celltypes[0]))
    assert grid.cell_connectivity.tolist() == list(range(model.GetNumberOfPoints()))


@pytest.fixture(scope="module", params=FORMATS[:3])
def whole(request, tmp_path_factory):
    return write_exodus(tmp_path_factory.mktemp("whole") / "a.e", format=request.param)


RECORD = 8 * (1 + 2 * len(POINTS) + len(CELLS))


@given(lost=st.integers(1, 2400))
@example(lost=RECORD)
@example(lost=3 * RECORD)
@example(lost=3 * RECORD + 4)
def test_truncation_at_any_length(whole, lost):
    path = whole.with_name("cut.e")
    path.write_bytes(whole.read_bytes()[:-lost])
    complete = max(0, (3 * RECORD - lost) // RECORD)
    if lost > 3 * RECORD + 3:  # the mesh ends in three bytes of padding
        with pytest.raises(AvatarError, match=r"cut\.e is truncated"):
            avatar.open(path)
        return
    run = avatar.open(path)
    assert "truncated" in run.notes[0]
    assert (run.step_count, bool(run.fields)) == (max(complete, 1), complete > 0)
    with raw(annotate(run, path.parent)[0]) as copy:
        assert len(copy["time_whole"]) == run.step_count
        for step in range(complete):
            assert np.array_equal(run.read(step, "damage"), nodal_value(POINTS, step / 2, 1))
            assert np.array_equal(copy["vals_nod_var2"][step], run.read(step, "damage"))


@given(place=st.integers(4, 1900), byte=st.integers(0, 255))
def test_a_changed_byte_gives_data_or_a_message(whole, place, byte):
    data = bytearray(whole.read_bytes())
    data[place] = byte
    (path := whole.with_name("changed.e")).write_bytes(data)
    try:
        run = avatar.open(path)
        assert all(len(run.read(0, name)) == run.geometry().size for name in run.fields)
    except AvatarError as error:
        assert "changed.e" in str(error)


def test_truncated_netcdf4_is_refused(tmp_path):
    path = write_exodus(tmp_path / "a.e", format="NETCDF4")
    os.truncate(path, path.stat().st_size - 100)
    with pytest.raises(AvatarError, match=r"a\.e is truncated"):
        avatar.open(path)


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("written", ["time_whole", "vals_nod_var1"])
def test_a_step_that_was_only_begun_is_left_out(tmp_path, format, written):
    path = write_exodus(tmp_path / "a.e", format=format, compression="zlib")
    with raw(path, "a") as file:
        file[written][3] = 2.0
    run = avatar.open(path)
    assert run.step_count == 3 and "truncated" in run.notes[0]
    with raw(annotate(run, tmp_path)[0]) as copy:
        assert copy["time_whole"][:].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("node", [0, -5, len(POINTS) + 1])
def test_corrupt_connectivity_is_refused(tmp_path, node):
    with raw(write_exodus(tmp_path / "a.e"), "a") as file:
        file["connect1"][2, 1] = node
    with pytest.raises(AvatarError, match=r"a\.e is damaged: connect1"):
        avatar.open(tmp_path / "a.e").geometry()


def test_a_netcdf_grid_is_not_exodus(tmp_path):
    for format in FORMATS:
        with netCDF4.Dataset(tmp_path / "grid.e", "w", format=format) as file:
            file.createVariable("heat", "f4", (file.createDimension("x", 3),))
        assert not ExodusReader().accepts(tmp_path / "grid.e")


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_threads_read_the_same_values(tmp_path, format):
    run = avatar.open(write_exodus(tmp_path / "a.e", times=range(200), format=format))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: (run.read(n, "heat"), run.geometry(n)), range(200)))
    assert np.array_equal([v for v, _ in found], [nodal_value(POINTS, n, 0) for n in range(200)])
    assert all(mesh is found[0][1] for _, mesh in found)


def test_offsets_widen_past_two_gibibytes():
    variables = {"values": Variable(("time_step", "num_nodes"), np.dtype("f8"))}
    for steps, nodes, version in (100, 2**20, 1), (256, 2**20, 2), (1, 2**29, 5):
        schema = Schema({"time_step": steps, "num_nodes": nodes}, {}, variables, {"time_step"})
        assert Header.lay_out(1, schema).version == version


def test_copying_across_file_systems(whole, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "copy_file_range", refuse, raising=False)
    assert_keeps_everything(whole, annotate(avatar.open(whole), tmp_path)[0])


_WRITE_WITH_LITTLE_ROOM = """
import resource, sys
from pathlib import Path
import avatar
from avatar.files import Outputs
from avatar.findings.writing import choose_writers, run_writers
from tests.meshes.making import Stripes
path = Path(sys.argv[1])
annotation = Stripes(avatar.open(path))
resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 2000,) * 2)
try:
    with Outputs(path.parent / "out") as outputs:
        run_writers(choose_writers(annotation, sys.argv[2]), annotation, outputs)
except avatar.AvatarError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("format", "writer"), [("NETCDF3_CLASSIC", "exodus"), ("NETCDF4", "exodus"), ("NETCDF4", "vtk")]
)
def test_no_room_gives_a_message_and_no_file(tmp_path, pytestconfig, format, writer):
    options = {"format": format, "compression": "zlib", "times": [0]}
    path = write_exodus(tmp_path / "a.e", plate(200, 100), **options)
    command = [sys.executable, "-B", "-c", _WRITE_WITH_LITTLE_ROOM, path, writer]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert (done.returncode, done.stderr) == (0, "")
    assert "cannot write" in done.stdout
    assert not list((tmp_path / "out").iterdir())
