"""The length, area or volume of cells, taken from their corners."""

import numpy as np

from avatar.compiled import kernel
from avatar.data.cells import POLYHEDRON, SHAPES, Block, face_lists

#: Per shape, the triangles or tetrahedra of corners that fill it.
_SIMPLICES = {
    "line": ["01"],
    "triangle": ["012"],
    "quadrilateral": ["012", "023"],
    "tetrahedron": ["0123"],
    "pyramid": ["0124", "0234"],
    "wedge": ["0123", "1234", "2345"],
    "hexahedron": ["0126", "0236", "0376", "0746", "0456", "0516"],
}
#: VTK's Lagrange and Bézier cells, which list their corners first like the others.
_HIGHER_ORDER = (
    "line", "triangle", "quadrilateral", "tetrahedron", "hexahedron", "wedge", "pyramid"
)  # fmt: skip
_SHAPE_OF = {kind: shape for shape, (_, kinds) in SHAPES.items() for kind in kinds.values()}
_SHAPE_OF |= dict(enumerate(_HIGHER_ORDER * 2, 68))
#: How many of a shape fill a square or a cube whose edges are as long as its own.
_PER_CUBE = {"triangle": 2, "tetrahedron": 6, "pyramid": 3, "wedge": 2}
_POLY_LINE = 4
_TRIANGLE_STRIP = 6


def cell_measures(block: Block, points: np.ndarray) -> np.ndarray:
    """The length, area or volume of each cell of a block that has one or more dimensions."""
    if shape := _SHAPE_OF.get(block.cell_type):
        corners = np.array([list(map(int, simplex)) for simplex in _SIMPLICES[shape]])
        return _simplex_measures(block.nodes, block.offsets, corners, points)
    if block.cell_type == POLYHEDRON:
        return _polyhedron_volumes(block, points)
    if block.cell_type in (_POLY_LINE, _TRIANGLE_STRIP):
        corners = np.arange(block.dimension + 1)
        parts = np.zeros(len(block.nodes))
        starts = np.arange(len(block.nodes) - block.dimension + 1)
        parts[: len(starts) - 1] = _simplex_measures(block.nodes, starts, corners[None], points)
        parts[block.offsets[1:, None] - corners[1:]] = 0  # these reach into the next cell
        return np.add.reduceat(parts, block.offsets[:-1])
    if block.dimension == 2:
        return np.linalg.norm(_area_vectors(block.nodes, block.offsets, points), axis=1)
    from scipy.spatial import ConvexHull

    cells = np.split(points[block.nodes], block.offsets[1:-1])
    return np.array([ConvexHull(cell, qhull_options="QJ").volume for cell in cells])


def edge_lengths(block: Block, measures: np.ndarray) -> np.ndarray:
    """About how long the edges of cells with these measures are."""
    per_cube = _PER_CUBE.get(_SHAPE_OF.get(block.cell_type, ""), 1)
    return (per_cube * measures) ** (1 / block.dimension)


def _polyhedron_volumes(block: Block, points: np.ndarray) -> np.ndarray:
    """The sum of the pyramids between each cell's centre and its faces."""
    assert block.faces
    nodes, faces, cells = face_lists(block.faces)
    centres = np.add.reduceat(points[block.nodes], block.offsets[:-1], dtype=float)
    centres /= np.diff(block.offsets)[:, None]
    owners = np.repeat(np.arange(len(block)), np.diff(cells))
    heights = points[nodes[faces[:-1]]] - centres[owners]
    areas = _area_vectors(nodes, faces, points)
    return np.bincount(owners, np.abs((heights * areas).sum(axis=1)) / 3, len(block))


def _area_vectors(nodes: np.ndarray, offsets: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each polygon, its normal times its area."""
    firsts = np.repeat(nodes[offsets[:-1]], np.diff(offsets))
    spokes = points[nodes].astype(float) - points[firsts]
    return np.add.reduceat(np.cross(spokes, np.roll(spokes, -1, axis=0)), offsets[:-1]) / 2


def _simplex_measures(
    nodes: np.ndarray, offsets: np.ndarray, corners: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Per cell, the sum over its simplices, each of which is a row of `corners`."""
    measures = np.zeros(len(offsets) - 1)
    _add_measures(nodes, offsets, corners, points, np.zeros((3, 3)), measures)
    return measures


@kernel
def _add_measures(
    nodes: np.ndarray,
    offsets: np.ndarray,
    corners: np.ndarray,
    points: np.ndarray,
    edges: np.ndarray,
    measures: np.ndarray,
) -> None:
    dimension = corners.shape[1] - 1
    for cell in range(len(measures)):
        start = offsets[cell]
        for simplex in range(len(corners)):
            origin = nodes[start + corners[simplex, 0]]
            for edge in range(dimension):
                end = nodes[start + corners[simplex, edge + 1]]
                for axis in range(3):
                    edges[edge, axis] = points[end, axis] - points[origin, axis]
            x = edges[0, 1] * edges[1, 2] - edges[0, 2] * edges[1, 1]
            y = edges[0, 2] * edges[1, 0] - edges[0, 0] * edges[1, 2]
            z = edges[0, 0] * edges[1, 1] - edges[0, 1] * edges[1, 0]
            if dimension == 3:
                measures[cell] += abs(x * edges[2, 0] + y * edges[2, 1] + z * edges[2, 2]) / 6
            elif dimension == 2:
                measures[cell] += np.sqrt(x * x + y * y + z * z) / 2
            else:
                measures[cell] += np.sqrt(edges[0, 0] ** 2 + edges[0, 1] ** 2 + edges[0, 2] ** 2)
