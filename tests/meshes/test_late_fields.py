"""A field that only the second of five steps has is a field, and NaN at the others."""

import h5py
import numpy as np
import pytest
import pyvista as pv

import avatar
from tests.meshes import flows
from tests.meshes.flows import bar
from tests.meshes.making import item
from tests.meshes.test_other_formats import gmsh_text, view, write_series

STEPS = range(5)


def meshes(shape=bar):
    grids = [shape() for _ in STEPS]
    for grid in grids:
        grid["T"] = np.ones(grid.n_points)
    grids[1]["soot"] = np.ones(grids[1].n_points)
    return grids


def files(suffix, shape=bar, **options):
    def write(folder):
        for step, grid in enumerate(meshes(shape)):
            grid = pv.MultiBlock([grid]) if suffix == "vtm" else grid
            grid.save(folder / f"flow_{step:03}.{suffix}", **options)
        return folder / f"flow_000.{suffix}"

    return write


def listed(folder):
    files("vtu")(folder)
    entries = "".join(f'<DataSet timestep="{n}" file="flow_{n:03}.vtu"/>' for n in STEPS)
    (folder / "a.pvd").write_text(f"<VTKFile><Collection>{entries}</Collection></VTKFile>")
    return folder / "a.pvd"


def xdmf(folder):
    soot = f'<Attribute Name="soot">{item([1.0] * 4)}</Attribute>'
    return write_series(folder / "a.xdmf", "", soot, "", "", "")


def gmsh(folder):
    added = [view("NodeData", "T", 3), view("NodeData", "T", 4), view("NodeData", "soot", 1)]
    (folder / "a.msh").write_text(gmsh_text("2.2") + "".join(added))
    return folder / "a.msh"


def openfoam(folder):
    flows.write_foam(folder, bar(), STEPS)
    (folder / "1/soot").write_text((folder / "1/p").read_text().replace("object p", "object soot"))
    (folder / "a.foam").touch()
    return folder / "a.foam"


def ensight(folder):
    case = flows.write_ensight(folder, bar(), range(7))
    text = case.read_text().replace("TIME\n", "scalar per element: 2 soot bar.p***\nTIME\n")
    case.write_text(
        f"{text}time set: 2\nnumber of steps: 2\nfilename numbers: 1 5\ntime values: 1 5\n"
    )
    return case


def hdf5(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.update({f"step_{step}/T": np.ones((5, 6)) for step in STEPS})
        file["step_1/soot"] = np.ones((5, 6))
    return folder / "a.h5"


WRITERS = {
    "memory": lambda folder: meshes(),
    "vtu": files("vtu"),
    "vtm": files("vtm"),
    "vtkhdf": files("vtkhdf"),
    "binary vtk": files("vtk"),
    "text vtk": files("vtk", binary=False),
    "vti": files("vti", lambda: pv.ImageData(dimensions=(3, 3, 3))),
    "cgns": lambda folder: flows.write_cgns(folder / "a.cgns", bar(), STEPS, late=1),
    **{write.__name__: write for write in (listed, xdmf, gmsh, openfoam, ensight, hdf5)},
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_field_of_one_step_is_kept(tmp_path, name):
    run = avatar.open(WRITERS[name](tmp_path))
    known = [np.isfinite(run.read(step, "soot")).mean() for step in STEPS]
    assert known == [0, 1, 0, 0, 0]
