"""Reading one mesh in each format, beside the library that a user would read it with."""

from functools import partial

import meshio
import pyvista as pv

import avatar
from tests.benchmarks.inputs import tetrahedra
from tests.benchmarks.timing import seconds, table

#: Per file ending, meshio's name for the format; `None` where PyVista writes and reads it.
FORMATS = {
    "vtu": None,
    "vtk": None,
    "vtkhdf": None,
    "xdmf": "xdmf",
    "msh": "gmsh",
    "med": "med",
    "dat": "tecplot",
    "inp": "abaqus",
}


def formats(inputs):
    grid = tetrahedra(12 if inputs.small else 48, 0)
    fields = {"temperature": grid["temperature"].astype(float)}
    cells = {"tetra": grid.cell_connectivity.reshape(-1, 4)}
    rows = []
    for ending, name in FORMATS.items():
        path = inputs.kept / f"{grid.n_cells}-cells.{ending}"
        if not path.exists() and name:
            meshio.write(path, meshio.Mesh(grid.points.astype(float), cells, fields), name)
        elif not path.exists():
            grid.save(path)
        theirs = partial(meshio.read, path, name) if name else partial(pv.read, path)
        peer = "meshio" if name else "PyVista"
        rows.append([f"`.{ending}`", seconds(partial(_read, path), 2), peer, seconds(theirs, 2)])
    table([f"{grid.n_cells:,} tetrahedra", "Avatar, s", "Peer", "Peer, s"], rows)


def _read(path):
    dataset = avatar.open(path)
    for field in dataset.fields:
        dataset.read(0, field)


SECTIONS = (formats,)
