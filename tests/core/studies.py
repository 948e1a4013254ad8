"""Small runs on a square plate, written without the code under test, and avatars to search them."""

from dataclasses import replace
from pathlib import Path

import netCDF4
import numpy as np

import avatar
from avatar.data.memory import ArrayDataset
from avatar.rules.background import background_of
from tests.events import plate

SIDE = 13


def blob(centre, side=SIDE, width=0.15):
    """A bump of height 1 on the unit square, at (centre, 0.5)."""
    x, y = plate(side).points[:, :2].T
    return np.exp(-((x - centre) ** 2 + (y - 0.5) ** 2) / (2 * width**2))


def moving(start=0.2, steps=6, side=SIDE, stride=1 / 12):
    return np.array([blob(start + stride * step, side) for step in range(steps)])


def in_memory(times=None, **fields):
    first = next(iter(fields.values()))
    mesh = plate(round(first.shape[1] ** 0.5))
    return ArrayDataset(mesh, fields, np.arange(len(first)) / 10 if times is None else times)


def write_run(path, elemental=None, **fields):
    """An Exodus file with a step every tenth of a second. Arrays are (steps, nodes or elements)."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    steps, nodes = next(iter(fields.values())).shape
    mesh = plate(round(nodes**0.5))
    cells = mesh.blocks[0].nodes.reshape(-1, 4)
    with netCDF4.Dataset(path.parent / "writing", "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.setncatts({"version": np.float32(7), "floating_point_word_size": np.int32(8)})
        sizes = {"len_name": 33, "time_step": None, "num_dim": 2, "num_nodes": nodes}
        sizes |= {"num_elem": len(cells), "num_el_blk": 1, "num_el_in_blk1": len(cells)}
        for name, size in (sizes | {"num_nod_per_el1": 4}).items():
            file.createDimension(name, size)

        def put(name, kind, dimensions, values):
            file.createVariable(name, kind, dimensions)[:] = values

        put("time_whole", "f8", ["time_step"], np.arange(steps) / 10)
        put("coordx", "f8", ["num_nodes"], mesh.points[:, 0])
        put("coordy", "f8", ["num_nodes"], mesh.points[:, 1])
        put("eb_prop1", "i4", ["num_el_blk"], [1])
        put("connect1", "i4", ["num_el_in_blk1", "num_nod_per_el1"], cells + 1)
        file["connect1"].elem_type = "QUAD4"
        kinds = [("nod", fields, "", "num_nodes"), ("elem", elemental, "eb1", "num_el_in_blk1")]
        for kind, arrays, block, size in (entry for entry in kinds if entry[1]):
            file.createDimension(f"num_{kind}_var", len(arrays))
            letters = np.array(list(arrays), "S33").view("S1").reshape(-1, 33)
            put(f"name_{kind}_var", "S1", [f"num_{kind}_var", "len_name"], letters)
            for number, values in enumerate(arrays.values(), 1):
                put(f"vals_{kind}_var{number}{block}", "f8", ["time_step", size], values)
    (path.parent / "writing").replace(path)
    return path


def read_nodal(path, name="saliency"):
    with netCDF4.Dataset(path) as file:
        names = netCDF4.chartostring(file["name_nod_var"][:]).tolist()
        return np.asarray(file[f"vals_nod_var{names.index(name) + 1}"][:])


def typed(text, folder, like=None):
    """An avatar with these rules. It remembers the dataset `like` as if it had learned from it."""
    path = Path(folder, "typed.txt")
    path.write_text(text)
    rules = avatar.load(path)
    if like is None:
        return rules
    rules = replace(rules, recipe=type(rules.recipe).of(rules.recipe.terms, like))
    return replace(rules, backgrounds=[background_of(like, rules.recipe)])
