"""Small results of flow solvers, written without the code under test."""

import h5py
import numpy as np
import pyvista as pv

_HEX_FACES = [(0, 3, 2, 1), (4, 5, 6, 7), (0, 1, 5, 4), (2, 3, 7, 6), (0, 4, 7, 3), (1, 2, 6, 5)]


def bar(first=0, last=6):
    """A row of unit cubes along x."""
    axes = np.arange(first, last + 1.0), np.arange(2.0), np.arange(2.0)
    grid = pv.RectilinearGrid(*axes).to_hexahedra()
    grid.clear_data()
    return grid


def pressure(grid, time):
    return 10 * grid.cell_centers().points[:, 0] + time


def faces_of(grid):
    """Each face's points with its cells, the inner faces first."""
    faces = {}
    for index, cell in enumerate(grid.cell_connectivity.reshape(-1, 8)):
        for corners in _HEX_FACES:
            points = cell[list(corners)].tolist()
            faces.setdefault(frozenset(points), (points, []))[1].append(index)
    return sorted(faces.values(), key=lambda face: -len(face[1]))


def write_foam(case, grid, times):
    def put(name, kind, body):
        (case / name).parent.mkdir(parents=True, exist_ok=True)
        head = (
            f"FoamFile {{ version 2.0; format ascii; class {kind}; object {name.split('/')[-1]}; }}"
        )
        (case / name).write_text(f"{head}\n{body}\n")

    def listed(items):
        return f"{len(items)}\n(\n" + "\n".join(map(str, items)) + "\n)"

    def row(numbers):
        return "(" + " ".join(map(str, numbers)) + ")"

    faces = faces_of(grid)
    inner = [cells[1] for _, cells in faces if len(cells) == 2]
    mesh = "constant/polyMesh"
    put(f"{mesh}/points", "vectorField", listed([row(point) for point in grid.points]))
    put(f"{mesh}/faces", "faceList", listed([f"4{row(points)}" for points, _ in faces]))
    put(f"{mesh}/owner", "labelList", listed([cells[0] for _, cells in faces]))
    put(f"{mesh}/neighbour", "labelList", listed(inner))
    walls = f"walls {{ type wall; nFaces {len(faces) - len(inner)}; startFace {len(inner)}; }}"
    put(f"{mesh}/boundary", "polyBoundaryMesh", listed([walls]))
    for time in times:
        body = f"internalField nonuniform List<scalar> {listed(pressure(grid, time))};"
        boundary = "boundaryField { walls { type zeroGradient; } }"
        put(f"{time}/p", "volScalarField", f"dimensions [0 2 -2 0 0 0 0];\n{body}\n{boundary}")


def write_ensight(folder, grid, times):
    """With the node ids 100, 102, 104… and the element ids 7, 8, 9…"""

    def column(values, style="12.5e"):
        return "".join(f"{value:{style}}\n" for value in values)

    cells = grid.cell_connectivity.reshape(-1, 8) + 1
    (folder / "bar.geo").write_text(
        f"a\nb\nnode id given\nelement id given\npart\n{1:10}\nfluid\ncoordinates\n"
        + column([grid.n_points, *(100 + 2 * np.arange(grid.n_points))], "10")
        + column(grid.points.T.ravel())
        + "hexa8\n"
        + column([grid.n_cells, *(7 + np.arange(grid.n_cells))], "10")
        + "".join("".join(f"{node:10}" for node in cell) + "\n" for cell in cells)
    )
    for step, time in enumerate(times):
        values = column(pressure(grid, time))
        (folder / f"bar.p{step:03}").write_text(f"p\npart\n{1:10}\nhexa8\n{values}")
    (folder / "bar.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: bar.geo\n"
        "VARIABLE\nscalar per element: 1 p bar.p***\n"
        f"TIME\ntime set: 1\nnumber of steps: {len(times)}\nfilename start number: 0\n"
        f"filename increment: 1\ntime values: {' '.join(map(str, times))}\n"
    )
    return folder / "bar.case"


def write_ensight_parts(folder, version, binary):
    """The bar in two parts, with T = x + 1 at the nodes 100, 102… and p in the elements 70, 60…"""
    is_gold = version == "gold"
    grid = bar()
    cells = grid.cell_connectivity.reshape(-1, 8)
    node_ids = 100 + 2 * np.arange(grid.n_points)

    def words(*lines):
        return b"".join(
            line.encode().ljust(80) if binary else f"{line}\n".encode() for line in lines
        )

    def numbers(values, per_line=1):
        values = np.ravel(values)
        if binary:
            return values.astype("<f4" if values.dtype.kind == "f" else "<i4").tobytes()
        style = "12.5e" if values.dtype.kind == "f" else "10" if is_gold else "8"
        rows = (values[start : start + per_line] for start in range(0, len(values), per_line))
        return words(*("".join(f"{value:{style}}" for value in row) for row in rows))

    geometry = words(
        *(["C Binary"] if binary else []), "a", "b", "node id given", "element id given"
    )
    nodal = words("T")
    cellular = words("p")
    if not is_gold:
        geometry += words("coordinates") + numbers(grid.n_points)
        if binary:
            geometry += numbers(node_ids) + numbers(grid.points)
        for node, point in () if binary else zip(node_ids, grid.points, strict=True):
            geometry += numbers(node)[:-1] + numbers(point, 3)
        nodal += numbers(grid.points[:, 0] + 1, 6)
    for part, chosen in enumerate([np.arange(4), np.arange(4, 6)], 1):
        head = words("part") + numbers(part) if is_gold else words(f"part {part}")
        geometry += head + words(f"zone{part}")
        rows = node_ids[cells[chosen]]
        if is_gold:
            used, rows = np.unique(cells[chosen], return_inverse=True)
            rows = rows.reshape(-1, 8) + 1
            geometry += words("coordinates") + numbers(len(used)) + numbers(node_ids[used])
            geometry += numbers(grid.points[used].T)
            nodal += head + words("coordinates") + numbers(grid.points[used, 0] + 1)
        geometry += words("hexa8") + numbers(len(chosen))
        if is_gold or binary:
            geometry += numbers(70 - 10 * chosen) + numbers(rows, 8)
        else:
            geometry += numbers(np.column_stack([70 - 10 * chosen, rows]), 9)
        cellular += head + words("hexa8") + numbers(pressure(grid, 0)[chosen], 1 if is_gold else 6)
    for name, content in {"geo": geometry, "T": nodal, "p": cellular}.items():
        (folder / f"parts.{name}").write_bytes(content)
    (folder / "parts.case").write_text(
        f"FORMAT\ntype: ensight{' gold' if is_gold else ''}\nGEOMETRY\nmodel: parts.geo\n"
        "VARIABLE\nscalar per node: T parts.T\nscalar per element: p parts.p\n"
    )
    return folder / "parts.case"


def write_cgns(path, grid, times, late=None):
    """One zone with a solution for each time. Only the step `late` has the field `soot`."""

    def node(parent, name, label, data=None):
        group = parent.create_group(name, track_order=True)
        if isinstance(data, str):
            data = np.frombuffer(data.encode(), "i1")
        kinds = {"int32": "I4", "float32": "R4", "float64": "R8", "int8": "C1"}
        kind = "MT" if data is None else kinds[data.dtype.name]
        for key, text, size in (("name", name, 33), ("label", label, 33), ("type", kind, 3)):
            group.attrs.create(key, text.encode(), dtype=f"S{size}")
        group.attrs["flags"] = np.array([1], "i4")
        if data is not None:
            group[" data"] = data
        return group

    def integers(*values):
        return np.array(values, "i4")

    with h5py.File(path, "w", track_order=True) as file:
        for key, text in {"name": "HDF5 MotherNode", "label": "Root Node of HDF5 File"}.items():
            file.attrs.create(key, text.encode(), dtype="S33")
        file.attrs.create("type", b"MT", dtype="S3")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "i1")
        file[" hdf5version"] = np.frombuffer(b"HDF5 Version 1.8.21".ljust(33, b"\0"), "i1")
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.array([3.4], "f4"))
        base = node(file, "Base", "CGNSBase_t", integers(3, 3))
        clock = node(base, "Clock", "BaseIterativeData_t", integers(len(times)))
        node(clock, "TimeValues", "DataArray_t", np.array(times, float))
        zone = node(base, "Zone", "Zone_t", integers([grid.n_points], [grid.n_cells], [0]))
        node(zone, "ZoneType", "ZoneType_t", "Unstructured")
        coordinates = node(zone, "GridCoordinates", "GridCoordinates_t")
        for axis, values in zip("XYZ", grid.points.T, strict=True):
            node(coordinates, f"Coordinate{axis}", "DataArray_t", np.array(values, float))
        cells = node(zone, "Cells", "Elements_t", integers(17, 0))
        node(cells, "ElementRange", "IndexRange_t", integers(1, grid.n_cells))
        node(cells, "ElementConnectivity", "DataArray_t", integers(*grid.cell_connectivity + 1))
        names = [f"Solution{step}" for step in range(len(times))]
        for step, time in enumerate(times):
            solution = node(zone, names[step], "FlowSolution_t")
            node(solution, "GridLocation", "GridLocation_t", "CellCenter")
            for field in ["Pressure", "soot"] if step == late else ["Pressure"]:
                node(solution, field, "DataArray_t", np.array(pressure(grid, time), float))
        pointers = np.frombuffer("".join(name.ljust(32) for name in names).encode(), "i1")
        steps = node(zone, "ZoneIterativeData", "ZoneIterativeData_t")
        node(steps, "FlowSolutionPointers", "DataArray_t", pointers.reshape(-1, 32))
    return path


def write_fluent(folder, grid, times):
    """One case of two cell zones, and a data file for each time, named as autosave does."""

    def spanning(item, last):
        item.attrs.update(minId=1, maxId=last)

    faces = faces_of(grid)
    with h5py.File(folder / "bar-1.cas.h5", "w") as file:
        file.create_group("settings")
        mesh = file.create_group("meshes/1")
        mesh.attrs["dimension"] = 3
        ends = {"node": [grid.n_points], "cell": [2, grid.n_cells], "face": [len(faces)]}
        for kind, lasts in ends.items():
            mesh.attrs.update({f"{kind}Offset": 0, f"{kind}Count": lasts[-1]})
            zones = mesh.create_group(f"{kind}s/zoneTopology")
            zones.attrs["nZones"] = len(lasts)
            zones["minId"] = np.add([0, *lasts[:-1]], 1)
            zones["maxId"] = lasts
            zones["id"] = np.arange(len(lasts)) + 1
            zones["name"] = np.array([";".join(f"{kind}{last}" for last in lasts)], "S64")
            constants = {"dimension": 3, "cellType": 4, "faceType": 4, "zoneType": 2, "flags": 0}
            for name, value in (constants | {"childZoneId": 0, "shadowZoneId": 0}).items():
                zones[name] = [value] * len(lasts)
        spanning(mesh.create_dataset("nodes/coords/1", data=grid.points), grid.n_points)
        mesh["faces/nodes/1/nnodes"] = [4] * len(faces)
        mesh["faces/nodes/1/nodes"] = np.ravel([points for points, _ in faces]) + 1
        spanning(mesh["faces/nodes/1"], len(faces))
        for side in (0, 1):
            cells = [cells[side] + 1 for _, cells in faces if len(cells) > side]
            spanning(mesh.create_dataset(f"faces/c{side}/1", data=cells), len(cells))
        for name in ("nodes", "c0", "c1"):
            mesh[f"faces/{name}"].attrs["nSections"] = 1
    for step, time in enumerate(times, 1):
        with h5py.File(folder / f"bar-1-{5 * step:05}.dat.h5", "w") as file:
            file["settings/Data Variables"] = [np.bytes_(f"(37 (\n(flow-time {time})\n))")]
            cells = file.create_group("results/1/phase-1/cells")
            cells["fields"] = np.array(["SV_P;"], "S64")
            spanning(cells.create_dataset("SV_P/1", data=pressure(grid, time)), grid.n_cells)
            cells["SV_P"].attrs["nSections"] = 1
    return folder / "bar-1.cas.h5"


def write_pvtu(path, pieces):
    for rank, piece in enumerate(pieces):
        piece.save(path.with_name(f"{path.stem}_{rank}.vtu"))

    def declared(data):
        kinds = {"float64": "Float64", "uint8": "UInt8", "int64": "Int64"}
        return "".join(f'<PDataArray type="{kinds[data[n].dtype.name]}" Name="{n}"/>' for n in data)

    sources = "".join(f'<Piece Source="{path.stem}_{n}.vtu"/>' for n in range(len(pieces)))
    path.write_text(
        '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid GhostLevel="1">'
        f"<PPointData>{declared(pieces[0].point_data)}</PPointData>"
        f"<PCellData>{declared(pieces[0].cell_data)}</PCellData>"
        '<PPoints><PDataArray type="Float64" NumberOfComponents="3"/></PPoints>'
        f"{sources}</PUnstructuredGrid></VTKFile>"
    )
    return path


def halves(ghosts):
    """The bar in two pieces, each with so many ghost cells, whose values are wrong."""
    pieces = [bar(0, 3 + ghosts), bar(3 - ghosts, 6)]
    for rank, piece in enumerate(pieces):
        is_ghost = (piece.cell_centers().points[:, 0] > 3) != bool(rank)
        piece.cell_data["p"] = np.where(is_ghost, -999, pressure(piece, 0))
        piece.cell_data["vtkGhostType"] = is_ghost.astype("u1")
        piece.point_data["T"] = piece.points @ [1.0, 10, 100]
    return pieces
