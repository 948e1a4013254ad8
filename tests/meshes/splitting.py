"""Random runs with several blocks and dying elements, written both joined and in pieces."""

from dataclasses import dataclass

import netCDF4
import numpy as np

STEPS = 5


@dataclass
class Model:
    """Blocks are (name, element type, cells). Values are (steps, nodes or elements)."""

    points: np.ndarray
    blocks: list
    node_ids: np.ndarray
    element_ids: np.ndarray
    nodal: dict
    elemental: dict

    @property
    def centres(self):
        return np.concatenate([self.points[cells].mean(axis=1) for *_, cells in self.blocks])


def brick(shape):
    """The points and hexahedra of a box with this many nodes along z, y and x."""
    nodes = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    row = shape[2]
    layer = shape[1] * row
    square = np.array([0, 1, row + 1, row], np.int32)
    cells = nodes[:-1, :-1, :-1].reshape(-1, 1) + np.concatenate([square, square + layer])
    return np.indices(shape)[::-1].reshape(3, -1).T.astype(float), cells


def random_model(seed, dying=False, sparse_ids=False, shape=(4, 9, 12)):
    """Two blocks of solids under a skin of shells, and one node in no element."""
    random = np.random.default_rng(seed)
    points, cells = brick(shape)
    points = np.vstack([points + random.uniform(-0.2, 0.2, points.shape), [-1, -1, -1]])
    is_left = points[cells, 0].mean(axis=1) < shape[2] / 2
    skin = cells[: (shape[1] - 1) * (shape[2] - 1) // 2, :4]
    blocks = [("left", "HEX8", cells[is_left]), ("right", "HEX8", cells[~is_left])]
    blocks.append(("skin", "SHELL4", skin))
    count = len(cells) + len(skin)
    gaps = random.integers(1, 9 if sparse_ids else 2, len(points))
    model = Model(points, blocks, np.cumsum(gaps), np.arange(count) + 1, {}, {})

    def waves(places):
        phases = random.uniform(0, 6) + 0.5 * np.arange(STEPS)[:, None]
        smooth = np.sin(places @ random.normal(0, 0.7, 3) + phases)
        return smooth + random.normal(0, 0.2, smooth.shape)

    model.nodal = {f"DISPL{axis}": 0.1 * waves(points) for axis in "XYZ"} | {"T": waves(points)}
    model.elemental = {"EQPS": waves(model.centres), "LEFT": waves(model.centres)}
    model.elemental["LEFT"][:, is_left.sum() :] = np.nan
    if dying:
        lives = np.minimum.accumulate(waves(model.centres) > -0.9)
        lives[0] = True
        model.elemental["death_status"] = lives.astype(float)
    return model


def write_model(path, model, elements=None, nodes=None, steps=slice(None), **options):
    """All of a model, or the elements in a mask with these nodes in this order."""
    elements = np.ones(len(model.element_ids), bool) if elements is None else elements
    nodes = np.arange(len(model.points)) if nodes is None else nodes
    local = np.zeros(len(model.points), np.int32)
    local[nodes] = np.arange(len(nodes)) + 1
    with netCDF4.Dataset(path, "w", **({"format": "NETCDF3_64BIT_OFFSET"} | options)) as file:
        file.setncatts({"version": np.float32(8), "file_size": np.int32(1)})
        file.floating_point_word_size = np.int32(8)
        file.createDimension("time_step", None)

        def put(name, kind, values, *dimensions):
            for dimension, length in zip(dimensions, np.shape(values), strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, length)
            file.createVariable(name, kind, dimensions)[:] = values

        def put_names(name, words, dimension):
            letters = np.array(list(words), "S33").view("S1").reshape(-1, 33)
            put(name, "S1", letters, dimension, "len_name")

        put("time_whole", "f8", (np.arange(STEPS) / 10)[steps], "time_step")
        put_names("coor_names", "xyz", "num_dim")
        put_names("eb_names", (name for name, *_ in model.blocks), "num_el_blk")
        put("eb_prop1", "i4", 10 + np.arange(len(model.blocks)), "num_el_blk")
        put_names("name_nod_var", model.nodal, "num_nod_var")
        put_names("name_elem_var", model.elemental, "num_elem_var")
        put("node_num_map", "i4", model.node_ids[nodes], "num_nodes")
        put("elem_num_map", "i4", model.element_ids[elements], "num_elem")
        for axis, column in zip("xyz", model.points[nodes].T, strict=True):
            put(f"coord{axis}", "f8", column, "num_nodes")
        for n, values in enumerate(model.nodal.values(), 1):
            put(f"vals_nod_var{n}", "f8", values[steps][:, nodes], "time_step", "num_nodes")
        start = 0
        for block, (_, kind, cells) in enumerate(model.blocks, 1):
            chosen = np.flatnonzero(elements[start : start + len(cells)])
            size = f"num_el_in_blk{block}"
            if len(chosen):
                put(f"connect{block}", "i4", local[cells[chosen]], size, f"num_nod_per_el{block}")
                file[f"connect{block}"].elem_type = kind
                for n, values in enumerate(model.elemental.values(), 1):
                    part = values[steps][:, start + chosen]
                    if not np.isnan(part).all():
                        put(f"vals_elem_var{n}eb{block}", "f8", part, "time_step", size)
            start += len(cells)
    return path


def write_split(base, model, count, seed, **options):
    """Ragged pieces, some thinner than a halo, with shuffled nodes. Gives the first one's path."""
    random = np.random.default_rng(seed)
    centres = model.centres
    seeds = random.choice(len(centres), count, replace=False)
    distances = np.linalg.norm(centres[:, None] - centres[seeds], axis=2)
    owners = (distances + random.uniform(0, 1.5, distances.shape)).argmin(axis=1)
    owners[seeds] = np.arange(count)
    ends = np.cumsum([len(cells) for *_, cells in model.blocks])[:-1]
    used = np.concatenate([cells.ravel() for *_, cells in model.blocks])
    loose = np.setdiff1d(np.arange(len(model.points)), used)
    paths = [f"{base}.{count}.{rank:0{len(str(count))}}" for rank in range(count)]
    for rank, path in enumerate(paths):
        masks = zip(model.blocks, np.split(owners == rank, ends), strict=True)
        nodes = np.unique(np.concatenate([cells[mask].ravel() for (*_, cells), mask in masks]))
        nodes = np.append(nodes, loose) if rank == 0 else nodes
        write_model(path, model, owners == rank, random.permutation(nodes), **options)
    return paths[0]
