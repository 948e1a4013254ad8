"""Small Exodus files, and annotations to write, made without the code under test."""

import netCDF4
import numpy as np

from avatar.files import Outputs
from avatar_plugins.exodus import ExodusWriter

FORMATS = [
    "NETCDF3_CLASSIC",
    "NETCDF3_64BIT_OFFSET",
    "NETCDF3_64BIT_DATA",
    "NETCDF4_CLASSIC",
    "NETCDF4",
]


def plate(columns=4, rows=3):
    """The points and the quadrilaterals of a rectangle."""
    points = np.stack(np.meshgrid(np.arange(columns + 1.0), np.arange(rows + 1.0)), -1)
    corners = np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)
    return points.reshape(-1, 2), corners.reshape(-1, 1) + np.array(
        [0, 1, columns + 2, columns + 1]
    )


def nodal_value(points, time, variable):
    return np.sin(points[:, 0] + 2 * points[:, 1] + variable) + time


def write_exodus(
    path,
    mesh=None,
    *,
    times=(0.0, 0.5, 1.0),
    nodal=("heat", "damage"),
    elemental=("stress",),
    element_type="QUAD4",
    ids=None,
    element_ids=None,
    format="NETCDF3_64BIT_OFFSET",
    combined=False,
    dtype="f8",
    **storage,
):
    """Values depend on position and time alone, so that pieces agree with the whole."""
    points, cells = mesh or plate()
    with netCDF4.Dataset(path, "w", format=format) as file:

        def put(name, kind, dimensions, values):
            options = storage if kind == dtype else {}
            variable = file.createVariable(name, kind, dimensions, **options)
            if np.size(values):
                variable[:] = values
            return variable

        def put_names(kind, names):
            file.createDimension(f"num_{kind}_var", len(names))
            letters = np.array(names, "S33").view("S1").reshape(-1, 33)
            put(f"name_{kind}_var", "S1", (f"num_{kind}_var", "len_name"), letters)

        file.setncatts({"api_version": np.float32(8), "version": np.float32(8), "title": "Test"})
        file.floating_point_word_size = np.int32(np.dtype(dtype).itemsize)
        file.file_size, file.maximum_name_length = np.int32(not combined), np.int32(6)
        lengths = {"len_string": 33, "len_name": 33, "time_step": None, "num_el_blk": 1}
        lengths |= {"num_nodes": len(points), "num_dim": points.shape[1], "num_elem": len(cells)}
        lengths |= {"num_el_in_blk1": len(cells), "num_nod_per_el1": cells.shape[1]}
        for name, length in lengths.items():
            file.createDimension(name, length)
        put("time_whole", dtype, ("time_step",), times)
        put("eb_status", "i4", ("num_el_blk",), 1)
        put("eb_prop1", "i4", ("num_el_blk",), 7).setncattr("name", "ID")
        connect = put("connect1", "i4", ("num_el_in_blk1", "num_nod_per_el1"), cells + 1)
        connect.elem_type = element_type
        if combined:
            put("coord", dtype, ("num_dim", "num_nodes"), points.T)
        for axis, column in zip("" if combined else "xyz", points.T, strict=False):
            put(f"coord{axis}", dtype, ("num_nodes",), column)
        if ids is not None:
            put("node_num_map", "i4", ("num_nodes",), ids)
        if element_ids is not None:
            put("elem_num_map", "i4", ("num_elem",), element_ids)
        if nodal:
            put_names("nod", nodal)
            values = [[nodal_value(points, t, n) for n in range(len(nodal))] for t in times]
            if combined:
                put("vals_nod_var", dtype, ("time_step", "num_nod_var", "num_nodes"), values)
            for n in range(0 if combined else len(nodal)):
                put(
                    f"vals_nod_var{n + 1}",
                    dtype,
                    ("time_step", "num_nodes"),
                    [v[n] for v in values],
                )
        if elemental:
            put_names("elem", elemental)
        for n in range(len(elemental)):
            values = [nodal_value(points[cells].mean(axis=1), time, n) for time in times]
            put(f"vals_elem_var{n + 1}eb1", dtype, ("time_step", "num_el_in_blk1"), values)
    return path


def write_pieces(base, mesh, owners, width=1, **options):
    """Split by the owner of each cell, with the nodes of each piece shuffled."""
    points, cells = mesh
    count, random = max(owners) + 1, np.random.default_rng(0)
    paths = [base.with_name(f"{base.name}.{count}.{rank:0{width}}") for rank in range(count)]
    for rank, path in enumerate(paths):
        own = np.flatnonzero(np.array(owners) == rank)
        nodes = random.permutation(np.unique(cells[own]))
        local = np.zeros(len(points), int)
        local[nodes] = np.arange(len(nodes))
        part = points[nodes], local[cells[own]]
        write_exodus(path, part, ids=nodes + 1, element_ids=own + 1, **options)
    return paths


def item(values):
    """An XDMF data item."""
    shape = " ".join(map(str, np.shape(values)))
    return f'<DataItem Dimensions="{shape}">{" ".join(map(str, np.ravel(values)))}</DataItem>'


class Stripes:
    """An annotation that depends on each node's id and on the step."""

    def __init__(self, dataset, kind="saliency"):
        self.dataset, self.kind, self.steps = dataset, kind, list(range(dataset.step_count))

    @staticmethod
    def expected(ids, step):
        return ((ids + step) % 4 - 1).astype(np.int8)

    def levels_at(self, step):
        geometry = self.dataset.geometry(step)
        return self.expected(geometry.ids_of(np.arange(geometry.size)), step)

    def scores_at(self, step, sites=slice(None)):
        scores = (self.levels_at(step)[sites] + 1) / np.float32(4)
        return scores if self.kind == "saliency" else None


def annotate(dataset, folder, kind="saliency", writer=ExodusWriter):
    with Outputs(folder, dataset.files) as outputs:
        writer().write(Stripes(dataset, kind), outputs)
    return outputs.paths
