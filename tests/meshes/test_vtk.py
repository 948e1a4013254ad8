"""PyVista objects, VTK files and series, XDMF and meshio's formats."""

import json

import meshio
import numpy as np
import pytest
import pyvista as pv
from pyvista.examples import cells

import avatar
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar.errors import AvatarError
from avatar_plugins.meshes import VtkWriter
from tests.meshes.making import Stripes, annotate, item, plate, write_exodus


def brick(time=0.0, side=3):
    grid = pv.ImageData(dimensions=(side, 3, 3)).to_hexahedra()
    grid.clear_data()
    grid.point_data["heat"] = grid.points @ [1.0, 2.0, 3.0] + time
    grid.point_data["velocity"] = np.array(grid.points) * time
    grid.cell_data["stress"] = np.arange(grid.n_cells * 6.0).reshape(-1, 6) + time
    return grid


def write_pvd(path, grids):
    entries = []
    for time, grid in enumerate(grids):
        grid.save(path.with_name(f"{time}.vtu"))
        entries.append(f'<DataSet timestep="{time / 2}" part="0" file="{time}.vtu"/>')
    path.write_text(
        f'<VTKFile type="Collection"><Collection>{"".join(entries)}</Collection></VTKFile>'
    )
    return path


def assert_is_brick(dataset, step, time):
    expected = brick(time).cell_data_to_point_data()
    assert np.array_equal(dataset.geometry(step).points, expected.points)
    assert np.array_equal(dataset.read(step, "heat"), expected["heat"])
    assert np.array_equal(dataset.read(step, "velocity_y"), expected["velocity"][:, 1])
    np.testing.assert_allclose(dataset.read(step, "stress_xx"), expected["stress"][:, 0])
    assert (dataset.velocity, dataset.groups["stress"].kind) == ("velocity", "tensor")


def test_a_users_mesh_is_left_alone(tmp_path):
    grid = brick(1)
    before, dataset = grid.copy(), avatar.open(grid)
    assert_is_brick(dataset, 0, 1)
    dataset.read(0, "heat")[:] = 0
    dataset.geometry().points[:] = 0
    annotate(dataset, tmp_path, writer=VtkWriter)
    assert grid == before


@pytest.mark.parametrize(
    "make",
    [cells.Polyhedron, cells.Voxel, cells.Pixel, cells.QuadraticWedge, cells.Polygon, pv.Sphere],
)
def test_cells_keep_their_size(make):
    mesh = make()
    found, expected = to_pyvista(avatar.open(mesh).geometry()), mesh.compute_cell_sizes()
    for measure in "Area", "Volume":
        np.testing.assert_allclose(found.compute_cell_sizes()[measure], expected[measure])


def test_image_data_is_a_grid():
    image = pv.ImageData(dimensions=(4, 3, 1), spacing=(2, 3, 1), origin=(5, 6, 0))
    image.cell_data["heat"] = np.arange(6.0)
    dataset = avatar.open(image)
    assert dataset.geometry().shape == (3, 4)
    assert np.array_equal(dataset.geometry().positions(np.arange(12)), image.points)
    assert np.array_equal(dataset.read(0, "heat"), image.cell_data_to_point_data()["heat"])


def test_parts_become_named_blocks():
    parts = pv.MultiBlock({"brick": brick(), "inner": pv.MultiBlock({"ball": pv.Sphere()})})
    before, dataset = parts.copy(), avatar.open(parts)
    assert [block.name for block in dataset.geometry().blocks] == ["brick", "ball"]
    heat = dataset.read(0, "heat")
    assert np.array_equal(heat[:27], brick()["heat"]) and np.isnan(heat[27:]).all()
    assert parts == before


def test_parts_join_at_nodes_with_one_id(tmp_path):
    grid = brick(1)
    grid.point_data["GlobalNodeId"] = np.arange(27) + 100
    pv.MultiBlock([grid.extract_cells(range(3)), grid.extract_cells(range(3, 8))]).save(
        tmp_path / "a.vtm"
    )
    dataset = avatar.open(tmp_path / "a.vtm")
    assert_is_brick(dataset, 0, 1)
    copy = pv.read(annotate(dataset, tmp_path, writer=VtkWriter)[0])
    assert np.array_equal(copy["saliency"], Stripes.expected(copy["GlobalNodeId"], 0))
    dataset.files[-1].unlink()
    with pytest.raises(AvatarError, match=f"{dataset.files[-1].name}, which is missing"):
        avatar.open(tmp_path / "a.vtm")


def test_the_real_can(shared, tmp_path):
    dataset, source = avatar.open(shared / "vtk/can.vtu"), pv.read(shared / "vtk/can.vtu")
    assert dataset.displacement == "DISPL"
    assert np.array_equal(dataset.displacements(0), source["DISPL"])
    assert np.array_equal(dataset.geometry().ids_of(np.arange(6724)), source["GlobalNodeId"])
    np.testing.assert_allclose(dataset.read(0, "EQPS"), source.ctp()["EQPS"], 1e-5)
    (path,) = annotate(dataset, tmp_path, writer=VtkWriter)
    copy = pv.read(path)
    assert path.name == "can.saliency.vtu"
    assert all(np.array_equal(copy[name], source[name]) for name in source.array_names)


def test_a_series_is_read_and_written(tmp_path):
    dataset = avatar.open(write_pvd(tmp_path / "a.pvd", [*map(brick, range(4)), brick(side=5)]))
    assert dataset.times.tolist() == [0, 0.5, 1, 1.5, 2] and dataset.displacement is None
    assert dataset.geometry(0) is dataset.geometry(3) is not dataset.geometry(4)
    assert_is_brick(dataset, 3, 3)
    annotate(dataset, tmp_path, writer=VtkWriter)
    reader = pv.get_reader(tmp_path / "a.saliency.pvd")
    assert reader.time_values == dataset.times.tolist()
    reader.set_active_time_point(3)
    copy = reader.read()[0]
    assert np.array_equal(copy["saliency"], Stripes.expected(np.arange(27) + 1, 3))
    assert np.array_equal(copy.cell_data["stress"], brick(3)["stress"])
    labeled = annotate(avatar.open(reader.path), tmp_path, "labeled", VtkWriter)[0]
    assert pv.read(labeled).point_data.keys() == ["heat", "velocity", "saliency"]


def test_moving_points_become_a_displacement(tmp_path):
    grids = [brick().translate((0, 0, time)) for time in range(4)]
    dataset = avatar.open(write_pvd(tmp_path / "a.pvd", grids))
    assert dataset.geometry(2) is dataset.geometry(0)
    assert np.array_equal(dataset.geometry(2).points + dataset.displacements(2), grids[2].points)


def test_a_file_series(tmp_path):
    write_pvd(tmp_path / "a.pvd", map(brick, range(2)))
    files = [{"name": f"{n}.vtu", "time": 3 * n} for n in range(2)]
    (tmp_path / "b.vtu.series").write_text(json.dumps({"files": files}))
    dataset = avatar.open(tmp_path / "b.vtu.series")
    assert (dataset.name, dataset.times.tolist()) == ("b", [0, 3])
    assert_is_brick(dataset, 1, 1)


def test_exodus_as_vtk_keeps_ids_and_repeated_times(tmp_path):
    ids = np.arange(20)[::-1] * 3 + 1
    run = avatar.open(write_exodus(tmp_path / "a.e", plate(), ids=ids, times=[0, 1, 1]))
    copy = avatar.open(annotate(run, tmp_path, writer=VtkWriter)[-1])
    assert copy.step_count == 3 and not VtkWriter().is_default(Stripes(run))
    assert np.array_equal(copy.geometry().ids_of(np.arange(20)), ids)
    assert np.array_equal(copy.read(2, "stress"), run.read(2, "stress"))


@pytest.mark.parametrize("storage", ["HDF", "XML", "Binary"])
def test_an_xdmf_series(tmp_path, monkeypatch, storage):
    monkeypatch.chdir(tmp_path)  # meshio puts its data files here
    with meshio.xdmf.TimeSeriesWriter("a.xdmf", data_format=storage) as writer:
        writer.write_points_cells(brick().points, {"hexahedron": brick().cells_dict[12]})
        for time in range(3):
            grid = brick(time)
            writer.write_data(time, dict(grid.point_data), {"stress": [grid["stress"]]})
    monkeypatch.undo()
    dataset = avatar.open(tmp_path / "a.xdmf")
    assert dataset.times.tolist() == [0, 1, 2] and dataset.geometry(2) is dataset.geometry(0)
    assert_is_brick(dataset, 2, 2)
    assert np.allclose(dataset.read(0, "stress_yy") - dataset.read(0, "stress_xx"), 3)


@pytest.mark.parametrize("suffix", ["vtk", "xdmf", "inp", "mesh", "msh", "dat", "bdf", "med"])
def test_meshios_formats(tmp_path, suffix):
    points, quads = plate()
    blocks = [("quad", quads[:6]), ("triangle", quads[6:, :3])][: 1 if suffix in "msh dat" else 2]
    meshio.write(tmp_path / f"a.{suffix}", meshio.Mesh(np.pad(points, ((0, 0), (0, 1))), blocks))
    mesh = avatar.open(tmp_path / f"a.{suffix}").geometry()
    assert np.array_equal(mesh.points[:, :2], points)
    found = sorted(block.nodes.tolist() for block in mesh.blocks)
    assert found == sorted(nodes.ravel().tolist() for _, nodes in blocks)


@pytest.mark.parametrize("suffix", ["vtu", "vtk", "vtp", "pvd", "xdmf", "msh", "inp", "ply"])
def test_junk_gives_a_message_and_prints_nothing(tmp_path, capfd, suffix):
    (path := tmp_path / f"a.{suffix}").write_text("This is not a mesh.\n")
    with pytest.raises(AvatarError, match=path.name):
        avatar.open(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["vtu", "vtk"])
@pytest.mark.parametrize("binary", [False, True])
def test_a_file_cut_within_its_values_is_refused(tmp_path, suffix, binary):
    brick(1).save(path := tmp_path / f"a.{suffix}", binary=binary)
    path.write_bytes(path.read_bytes()[:-120])
    with pytest.raises(AvatarError, match=path.name):
        avatar.open(path)


def test_corrupt_cells_are_refused(tmp_path):
    brick().save(path := tmp_path / "a.vtk", binary=False)
    path.write_text(path.read_text().replace("0 1 4 3 9", "0 1 4 3 99"))
    with pytest.raises(AvatarError, match="outside the mesh"):
        avatar.open(path)


@pytest.mark.parametrize(
    ("suffix", "format", "kept"),
    [("dat", "tecplot", 200), ("mdpa", "mdpa", 300), ("ply", "ply", 36), ("wkt", "wkt", 400)],
)
def test_truncation_that_would_hang_meshio(tmp_path, suffix, format, kept):
    ball, path = pv.Sphere(), tmp_path / f"a.{suffix}"
    meshio.write(path, meshio.Mesh(ball.points, {"triangle": ball.regular_faces}), format)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(AvatarError, match="truncated"):
        avatar.open(path)


def write_xdmf(path, *grids):
    body = "".join(f'<Grid Name="{n}">{grid}</Grid>' for n, grid in enumerate(grids))
    path.write_text(f'<Xdmf Version="2.0"><Domain>{body}</Domain></Xdmf>')
    return path


LATTICE = pv.ImageData(dimensions=(4, 3, 2), spacing=(1, 2, 3), origin=(4, 5, 6)).points


@pytest.mark.parametrize(
    ("topology", "layout", "arrays"),
    [
        ("3DCoRectMesh", "ORIGIN_DXDYDZ", [[6, 5, 4], [3, 2, 1]]),
        ("3DRectMesh", "VXVYVZ", [np.unique(axis) for axis in LATTICE.T]),
        ("3DSMesh", "X_Y_Z", LATTICE.T),
    ],
)
def test_structured_xdmf_with_a_grid_per_function(tmp_path, topology, layout, arrays):
    shape = f'<Topology TopologyType="{topology}" Dimensions="2 3 4"/>'
    shape += f'<Geometry GeometryType="{layout}">{"".join(map(item, arrays))}</Geometry>'
    grids = [f'{shape}<Attribute Name="f{n}">{item(LATTICE[:, n])}</Attribute>' for n in range(2)]
    dataset = avatar.open(write_xdmf(tmp_path / "a.xmf", *grids))
    assert np.array_equal(dataset.geometry().positions(np.arange(24)), LATTICE)
    assert np.array_equal(dataset.read(0, "f1"), LATTICE[:, 1])


def test_xdmf_takes_the_mesh_that_a_step_names(tmp_path):
    meshes = [
        f'<Topology TopologyType="Triangle">{item([[0, 1, 2]])}</Topology>'
        f"<Geometry>{item(np.eye(3) * scale)}</Geometry>"
        for scale in (1, 2)
    ]
    step = """<Time Value="3"/><include xpointer="xpointer(//Grid[@Name='1']/*)"/>"""
    dataset = avatar.open(write_xdmf(tmp_path / "a.xmf", *meshes, step))
    assert np.array_equal(dataset.geometry().points, np.eye(3) * 2)


def test_a_series_of_parallel_files(tmp_path):
    grid = brick(1)
    grid.point_data["ids"] = np.arange(27)
    for rank in range(2):
        grid.extract_cells(range(4 * rank, 4 * rank + 4)).save(tmp_path / f"{rank}.vtu")
    (tmp_path / "a.pvtu").write_text(
        """<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid GhostLevel="0"><PPointData>
        <PDataArray type="Float64" Name="heat"/><PDataArray type="Int64" Name="ids"/></PPointData>
        <PPoints><PDataArray type="Float64" NumberOfComponents="3"/></PPoints>
        <Piece Source="0.vtu"/><Piece Source="1.vtu"/></PUnstructuredGrid></VTKFile>"""
    )
    listed = [(0, "a.pvtu"), (1, "0.vtu"), (1, "1.vtu"), (1, "1.vtu")]
    entries = "".join(f'<DataSet timestep="{t}" part="0" file="{name}"/>' for t, name in listed)
    (tmp_path / "a.pvd").write_text(f"<VTKFile><Collection>{entries}</Collection></VTKFile>")
    dataset = avatar.open(tmp_path / "a.pvd")
    for step in range(2):
        assert np.array_equal(dataset.read(step, "heat"), grid["heat"])
        assert sum(map(len, dataset.geometry(step).blocks)) == 8
