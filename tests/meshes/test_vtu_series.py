"""Files of a series that share their cells are read as VTK reads each one alone."""

import meshio
import numpy as np
import pytest
import pyvista as pv
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

import avatar
from avatar import AvatarError
from avatar_plugins.meshes.vtu import VtuLoader

STYLES = {
    "text": ["SetDataModeToAscii"],
    "inline": ["SetDataModeToBinary"],
    "plain inline": ["SetDataModeToBinary", "SetCompressorTypeToNone"],
    "appended": ["SetDataModeToAppended"],
    "raw": ["SetDataModeToAppended", "EncodeAppendedDataOff", "SetHeaderTypeToUInt64"],
    "uncompressed": ["SetDataModeToAppended", "EncodeAppendedDataOff", "SetCompressorTypeToNone"],
    "meshio": [],
}


def step(seed, flipped=False):
    random = np.random.default_rng(seed)
    grid = pv.ImageData(dimensions=(5, 4, 3)).to_tetrahedra(5)
    cells = grid.cell_connectivity.reshape(-1, 4).copy()
    if flipped:
        cells[-1] = cells[-1, ::-1]
    points = grid.points + random.normal(0, 0.1, (grid.n_points, 3))
    grid = pv.UnstructuredGrid({pv.CellType.TETRA: cells}, points)
    grid.point_data["velocity"] = random.normal(size=(grid.n_points, 3))
    grid.cell_data["CellData pressure"] = random.normal(size=grid.n_cells)
    grid.cell_data["tag"] = random.permutation(grid.n_cells)
    grid.cell_data.SetActiveGlobalIds("tag")
    grid.field_data["seed"] = [seed]
    return grid


def save(grid, path, style):
    if style == "meshio":
        cell_data = {name: [values] for name, values in grid.cell_data.items()}
        cells = {"tetra": grid.cell_connectivity.reshape(-1, 4)}
        meshio.write(path, meshio.Mesh(grid.points, cells, dict(grid.point_data), cell_data))
        return path
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(grid)
    writer.SetFileName(str(path))
    for setting in STYLES[style]:
        getattr(writer, setting)()
    writer.Write()
    return path


@pytest.mark.parametrize("style", STYLES)
def test_cells_are_shared_only_while_they_stay(tmp_path, style):
    steps = [step(0), step(1), step(2, flipped=True)]
    files = [save(grid, tmp_path / f"{n}.vtu", style) for n, grid in enumerate(steps)]
    grids = [pv.wrap(grid) for grid in map(VtuLoader().load, files)]
    for grid, alone in zip(grids, map(pv.read, files), strict=True):
        assert np.array_equal(grid.points, alone.points)
        assert np.array_equal(grid.cells, alone.cells)
        assert np.array_equal(grid.celltypes, alone.celltypes)
        for data in ("point_data", "cell_data", "field_data"):
            np.testing.assert_equal(dict(getattr(grid, data)), dict(getattr(alone, data)))
        assert bool(grid.cell_data.GetGlobalIds()) == bool(alone.cell_data.GetGlobalIds())
    assert np.shares_memory(grids[0].cell_connectivity, grids[1].cell_connectivity)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kept", [0.2, 0.6, 0.9])
def test_a_later_file_that_is_cut_short_is_refused(tmp_path, style, kept):
    loader = VtuLoader()
    loader.load(save(step(0), tmp_path / "first.vtu", style))
    cut = save(step(1), tmp_path / "cut.vtu", style)
    content = cut.read_bytes()
    cut.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(AvatarError, match=r"cut\.vtu"):
        loader.load(cut)


def test_steps_with_the_same_cells_may_group_them_differently(tmp_path):
    for number, split in enumerate([10, 10, 20]):
        grid = step(number)
        grid.points = step(0).points
        grid.cell_data["block"] = (np.arange(grid.n_cells) < split).astype(np.int32)
        grid.field_data["TimeValue"] = [float(number)]
        save(grid, tmp_path / f"flow_{number}.vtu", "inline")
    run = avatar.open(tmp_path / "flow_0.vtu")
    assert [len(run.geometry(index).blocks[1]) for index in range(3)] == [10, 10, 20]
    stored = step(1).cell_data["CellData pressure"]
    assert np.array_equal(run.read_elements(1, "CellData pressure"), np.roll(stored, -10))
