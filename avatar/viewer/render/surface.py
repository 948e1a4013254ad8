"""The part of a mesh that can be seen, as triangles. Importing this module loads VTK."""

from functools import cached_property

import numpy as np
import pyvista as pv

from avatar.data import Mesh
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.display import Plane

_BEAM_HALF_WIDTH = 1 / 250  # of the picture's shorter side
#: From so many particles on, each is too small for a round disc to be told from a square.
_MANY_PARTICLES = 50_000


class Surface:
    """Faces become triangles, beams ribbons and particles discs, all with nodes at their corners.

    A clip keeps whole elements, so what it lays bare are real nodes that can be painted.
    Triangles index vertices, and vertex `v` stands for the site `sites[v]`.
    `elements` is a mask of those to draw, or `None` for all.
    """

    def __init__(
        self, mesh: Mesh, elements: np.ndarray | None, plane: Plane | None, edges: bool
    ) -> None:
        self._mesh = mesh
        grid = _kept_cells(mesh, elements, plane)
        #: A mask of the nodes that are neither dead, hidden nor clipped away.
        self.shown = np.zeros(mesh.size, bool)
        nodes = np.empty(0, np.int32)
        faces = np.empty((0, 3), int)
        self._beams = np.empty((0, 2), np.int32)
        self._particles = nodes
        if grid.n_cells:
            self.shown[grid["site"][grid.cell_connectivity]] = True
            skin = grid.extract_surface(algorithm="dataset_surface")
            skin = skin.triangulate(pass_verts=True, pass_lines=True)
            nodes = np.array(skin["site"])
            faces = skin.regular_faces.reshape(-1, 3)
            self._beams = nodes[skin.lines.reshape(-1, 3)[:, 1:]]
            self._particles = nodes[skin.verts.reshape(-1, 2)[:, 1]]
        self._node_count = len(nodes)
        self._sides = sides = 12 if len(self._particles) < _MANY_PARTICLES else 4
        ribbons = np.repeat(self._beams.ravel(), 2)
        discs = np.repeat(self._particles, sides + 1)
        fan = [(sides, side, (side + 1) % sides) for side in range(sides)]
        self.sites = np.concatenate([nodes, ribbons, discs])
        self.triangles = np.concatenate(
            [
                faces,
                len(nodes) + _repeated([(0, 1, 2), (1, 3, 2)], len(self._beams)),
                len(nodes) + len(ribbons) + _repeated(fan, len(self._particles)),
            ],
            dtype=np.int32,
        )
        #: Per triangle and corner, whether the opposite side is an edge to draw; empty for none.
        self.edges = np.zeros((len(self.triangles) if edges else 0, 3), bool)
        if edges and len(faces):
            self.edges[: len(faces)] = _element_edges(grid, nodes[faces])

    def vertices(self, points: np.ndarray, camera: Camera) -> np.ndarray:
        """Each vertex on the screen, given the position of every node."""
        screen = camera.project(points.take(self.sites, axis=0))
        first_disc = self._node_count + 4 * len(self._beams)
        ribbons = screen[self._node_count : first_disc].reshape(-1, 4, 3)
        along = ribbons[:, 2, :2] - ribbons[:, 0, :2]
        along /= np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-20)
        half_width = max(1.0, _BEAM_HALF_WIDTH * min(camera.size))
        across = along[:, None, ::-1] * (half_width, -half_width)
        ribbons[:, ::2, :2] += across
        ribbons[:, 1::2, :2] -= across
        ribbons[..., 2] += half_width  # in front of any face that the beam lies in
        if len(self._particles):
            radius = max(1.5, min(self._spacing / 2 / camera.pixel, min(camera.size) / 12))
            angles = np.linspace(0, 2 * np.pi, self._sides, endpoint=False)
            rim = np.column_stack([np.cos(angles), np.sin(angles), np.full(self._sides, 0.1)])
            cone = np.vstack([rim, [0, 0, 0.6]])  # its tip is towards the viewer, for shading
            screen[first_disc:].reshape(-1, self._sides + 1, 3)[:] += radius * cone
        return screen

    @cached_property
    def _spacing(self) -> float:
        """The usual distance between particles, or a speck where they only adorn a mesh."""
        from scipy.spatial import KDTree

        points = self._mesh.points[self._particles]
        gaps = KDTree(points).query(points[:: len(points) // 2000 + 1], 2)[0][:, 1]
        gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
        extent = float(np.ptp(self._mesh.bounds, axis=0).max()) or 1.0
        most = extent / (50 if self._node_count > len(self._particles) else 4)
        return min(float(np.median(gaps)), most) if len(gaps) else most


def _kept_cells(mesh: Mesh, elements: np.ndarray | None, plane: Plane | None) -> pv.DataSet:
    """Those that are to be drawn, with the `site` of each point."""
    grid = to_pyvista(mesh)
    grid.point_data["site"] = np.arange(mesh.size, dtype=np.int32)
    kept = np.ones(grid.n_cells, bool) if elements is None else elements
    if plane:
        along = (mesh.points @ np.array(plane.normal))[grid.cell_connectivity]
        centres = np.add.reduceat(along, grid.cell_offsets[:-1]) / np.diff(grid.cell_offsets)
        kept = kept & (centres <= plane.offset)
    return grid if kept.all() else grid.extract_cells(kept)


def _element_edges(grid: pv.UnstructuredGrid, corners: np.ndarray) -> np.ndarray:
    """Tell the edges of elements from the diagonals that cut their faces into triangles."""
    wires = grid.extract_all_edges()
    ends = wires["site"][wires.lines.reshape(-1, 3)[:, 1:]]
    sides = _pair_keys(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
    return np.isin(sides, _pair_keys(*ends.T))


def _repeated(triangles: list[tuple[int, int, int]], copies: int) -> np.ndarray:
    """The triangles of one glyph, for `copies` glyphs whose vertices follow one another."""
    glyph = np.array(triangles)
    return (np.arange(copies)[:, None, None] * (glyph.max() + 1) + glyph).reshape(-1, 3)


def _pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
