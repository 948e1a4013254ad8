"""Files that version 0.1 read with other steps, ids or values.

Each function writes one and returns its path. With version 0.1 installed,
`python -m tests.meshes.former_cases` paints them and writes `former_labels.json` anew.
"""

import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pyvista as pv
import tifffile

import avatar
from tests.images.test_axes import noise, write_cf, write_ilastik
from tests.meshes.flows import bar, halves, write_pvtu
from tests.meshes.making import plate, write_pieces
from tests.meshes.test_other_formats import DECKS, SU2_ZONES, gmsh_text, write_med
from tests.meshes.test_seacas import HALVES, write_killed, write_restarted, write_spread

STORED = Path(__file__).with_name("former_labels.json")
TWO_ZONES = """VARIABLES = "X", "Y", "T"
ZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE
0 0 1\n1 0 2\n0 1 3\n1 2 3
ZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE
1 0 2\n2 0 4\n1 1 5\n1 2 3
"""
TWO_PARTS = """*Part, name=a\n*Node\n1,0,0\n2,1,0\n3,0,1\n*Element, type=S3\n1,1,2,3\n*End Part
*Part, name=b\n*Node\n1,0,0\n2,2,0\n3,0,1\n*Element, type=S3\n1,1,2,3\n*End Part
*Assembly\n*Instance, name=a, part=a\n*End Instance
*Instance, name=b, part=b\n5,0,0\n*End Instance\n*End Assembly
"""
SPELLINGS = "price,steel\n1’234,mild\n¥12,mild.\nn.a.,cold\u00a0drawn\n7,cold drawn\n"


def text(name, content):
    def write(folder):
        (folder / name).write_text(content)
        return folder / name

    return write


def tiff(pixels, **options):
    def write(folder):
        tifffile.imwrite(folder / "a.tif", pixels, **options)
        return folder / "a.tif"

    return write


def numbered(folder):
    for step in range(3):
        grid = bar()
        grid["T"] = grid.points[:, 0] + step
        grid.save(folder / f"flow_{step}.vtu")
    return folder / "flow_1.vtu"


def resampled(folder):
    source = bar()
    source["T"] = 300 + source.points[:, 0]
    pv.ImageData(dimensions=(8, 2, 2), origin=(0.5, 0, 0)).sample(source).save(folder / "a.vti")
    return folder / "a.vti"


def turned(folder):
    image = pv.ImageData(
        dimensions=(6, 5, 4), direction_matrix=[[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]]
    )
    image["T"] = np.arange(120.0)
    image.save(folder / "a.vti")
    return folder / "a.vti"


def with_cell_data(folder):
    image = pv.ImageData(dimensions=(6, 5, 4))
    image.cell_data["p"] = np.random.default_rng(0).random(60, np.float32)
    return image


def listed_ids(folder):
    grid = bar()
    grid["Node ID"] = np.arange(grid.n_points)[::-1]
    grid.save(folder / "a.vtu")
    return folder / "a.vtu"


def interleaved_parts(folder):
    names = ["a_0.vtu", "b_0.vtu", "a_1.vtu", "b_1.vtu"]
    for place, name in enumerate(names):
        bar(2 * place, 2 * place + 2).save(folder / name)
    listed = "".join(f'<DataSet file="{name}"/>' for name in names)
    return text("a.pvd", f"<VTKFile><Collection>{listed}</Collection></VTKFile>")(folder)


def included(folder):
    (folder / "b.bdf").write_text("GRID,20,,5.,1.,1.\nCTETRA,5,1,4,9,7,20\n")
    return text("a.bdf", DECKS["bdf"].replace("BULK", "BULK\nINCLUDE 'b.bdf'"))(folder)


def uneven_steps(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.update({f"step{step}/u": noise(6, 7) + step for step in (0, 2, 4)})
        file["step1/v"] = noise(6, 7)
    return folder / "a.h5"


def last_node(run, step):
    size = run.geometry(step).size
    return np.arange(size) == size - 1


def second_row(run, step):
    return np.arange(run.geometry(step).size) == 1


def at_x(value):
    """Paint on a mesh is known by where it lies."""
    return lambda run, step: run.geometry(step).points[:, 0] == value


def holding(field, *values):
    """Paint on a grid is known by the values under it."""
    return lambda run, step: np.isin(run.read(step, field), values)


def first_column(run, step):
    return run.geometry(step).positions(np.arange(run.geometry(step).size))[:, 0] < 1


#: The writer; what was painted; the steps that were painted then; and those steps today.
CASES = {
    "killed job": (lambda f: write_killed(f / "x.e", 0.3, 0.2), at_x(1), [1, 2], [1]),
    "restart": (write_restarted, at_x(1), [1, 3, 7], [1, 3]),
    "original ids": (lambda f: write_spread(f / "x.e"), at_x(1), [2], [2]),
    "piece names": (
        lambda f: write_pieces(f / "out", plate(2, 1), HALVES[5:7])[1],
        at_x(2),
        [0],
        [0],
    ),
    "ghosts": (lambda f: write_pvtu(f / "a.pvtu", halves(1)), at_x(4), [0], [0]),
    "numbered": (numbered, at_x(4), [0], [1]),
    "gmsh": (text("a.msh", gmsh_text("2.2").rpartition("$ElementData")[0]), at_x(1), [0], [2]),
    "tecplot": (text("a.dat", TWO_ZONES), at_x(0), [0], [0]),
    "med": (lambda f: write_med(f / "a.med"), at_x(1), [0], [1]),
    "nastran": (text("a.bdf", DECKS["bdf"]), at_x(1), [0], [0]),
    "nastran include": (included, at_x(1), [0], [0]),
    "abaqus parts": (text("a.inp", TWO_PARTS), last_node, [0], [0]),
    "su2 zones": (text("a.su2", SU2_ZONES), at_x(1), [0], [0]),
    "listed ids": (listed_ids, at_x(1), [0], [0]),
    "interleaved parts": (interleaved_parts, at_x(3), [0], [0]),
    "in memory": (with_cell_data, first_column, [0], [0]),
    "turned": (turned, holding("T", 7, 50, 119), [0], [0]),
    "uneven steps": (uneven_steps, first_column, [1], [2]),
    "spellings": (text("a.csv", SPELLINGS), second_row, [0], [0]),
    "no header": (text("a.csv", "red,tall\nred,short\nblue,tall\n"), last_node, [0], [0]),
    "resampled": (resampled, first_column, [0], [0]),
    "cf axes": (lambda f: write_cf(f / "a.nc"), holding("rain", 34.5, 69), [0], [0, 1, 2]),
    "axistags": (
        lambda f: write_ilastik(f / "a.h5", "txy", (3, 6, 5)),
        holding("data", 138, 25),
        [0],
        [0, 1, 2],
    ),
    "z stack": (
        tiff(noise(5, 6, 7), ome=True, metadata={"axes": "ZYX"}),
        holding("grey", 138, 1, 2, 3),
        range(5),
        [0],
    ),
    "white is zero": (tiff(noise(6, 7), photometric="miniswhite"), first_column, [0], [0]),
    "infrared": (tiff(noise(16, 16, 4), extrasamples=["unassalpha"]), first_column, [0], [0]),
}

if __name__ == "__main__":
    stored = {}
    for name, (write, chosen, steps, _) in CASES.items():
        folder = Path(tempfile.mkdtemp())
        run = avatar.open(write(folder))
        labels = avatar.Labels(run, folder / "labels.jsonl")
        for step in steps:
            labels.paint(step, chosen(run, step), 1)
        stored[name] = labels.path.read_text().splitlines()
    STORED.write_text(json.dumps(stored, indent=1) + "\n")
