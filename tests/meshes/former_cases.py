"""Files that version 0.1 read with other steps, ids or values.

Each function writes one and returns its path. With version 0.1 installed,
`python -m tests.meshes.former_cases` paints them and writes `former_labels.json` anew.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pyvista as pv
import tifffile

import avatar
from tests.images.test_axes import noise, write_cf, write_ilastik
from tests.meshes.flows import bar, halves, write_pvtu
from tests.meshes.making import plate, write_pieces
from tests.meshes.test_other_formats import DECKS, gmsh_text, write_med
from tests.meshes.test_seacas import HALVES, write_killed, write_restarted, write_spread

STORED = Path(__file__).with_name("former_labels.json")
TWO_ZONES = """VARIABLES = "X", "Y", "T"
ZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE
0 0 1\n1 0 2\n0 1 3\n1 2 3
ZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE
1 0 2\n2 0 4\n1 1 5\n1 2 3
"""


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
