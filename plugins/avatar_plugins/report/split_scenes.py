"""The scenes of a split mesh, gathered one section at a time."""

import numpy as np

from avatar.plugin import Dataset, Mesh
from avatar.plugin.meshes import Section, SplitMesh
from avatar_plugins.report.scene import Clusters, Scene, close_up_size, merged_triangles
from avatar_plugins.report.surface import Surface

#: The grid that merges nodes is fitted to a sample with so many nodes per vertex.
_SAMPLE_PER_VERTEX = 8


def split_scenes(
    dataset: Dataset, mesh: SplitMesh, steps: list[int], most: int, foci: dict[int, tuple[int, int]]
) -> tuple[Scene, dict[int, Scene]]:
    """The whole with about `most` vertices, and a close-up for each of the `foci` that allows it.

    A focus is a region's peak and its size.
    """
    counts = {rank: close_up_size(size) for rank, (_, size) in foci.items()}
    wanted = {rank: (foci[rank][0], count) for rank, count in counts.items() if count}
    sample, surroundings = _survey(mesh, _SAMPLE_PER_VERTEX * most, wanted)
    overview = _Overview(mesh, Clusters.fitted(sample, np.zeros(len(sample), int), most), most)
    close_ups = {rank: _CloseUp(sites) for rank, sites in surroundings.items()}
    # One ring tells which faces of the core lie outside, and the next their other corners' blocks.
    for section in mesh.sections(2):
        surface = Surface(dataset.narrowed(section)[0], steps)
        is_ours = mesh.sections_of(section.kept)[surface.triangles[:, 0]] == section.number
        for view in (overview, *close_ups.values()):
            view.add(section, surface, is_ours, steps)
    scenes = {rank: close_up.scene(dataset, mesh) for rank, close_up in close_ups.items()}
    return overview.scene(dataset, mesh), scenes


def _survey(
    mesh: SplitMesh, sample_size: int, wanted: dict[int, tuple[int, int]]
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """A sample of the points; and for each wanted site, so many of the nearest sites."""
    random = np.random.default_rng(0)
    sample = [mesh.bounds]
    centres = {rank: mesh.positions(np.array([site]))[0] for rank, (site, _) in wanted.items()}
    nearest = dict.fromkeys(wanted, (np.zeros(0, int), np.zeros(0)))
    for section in mesh.sections(0):
        points = section.geometry.positions(section.core)
        sample.append(points[random.random(len(points)) < sample_size / mesh.size])
        for rank, (_, count) in wanted.items():
            offsets = points - centres[rank]
            sites = np.append(nearest[rank][0], section.crop(section.kept))
            distances = np.append(nearest[rank][1], np.einsum("ni,ni->n", offsets, offsets))
            kept = np.argpartition(distances, min(count, len(distances) - 1))[: count + 1]
            nearest[rank] = sites[kept], distances[kept]
    surroundings = {rank: np.sort(sites) for rank, (sites, _) in nearest.items()}
    return np.nan_to_num(np.concatenate(sample)), surroundings


class _View:
    """Collects a scene's triangles, and stands in for the `Surface` that they came from."""

    def __init__(self) -> None:
        self.sites = np.zeros(0, np.int64)
        self.blocks = np.zeros(0, np.int32)
        self.vertex_of: np.ndarray | None = None
        self._triangles = [np.zeros((0, 3), np.int64)]
        self._hidden: dict[int, list[np.ndarray]] = {}
        self._count = 0

    def add(
        self, section: Section, surface: Surface, is_ours: np.ndarray, steps: list[int]
    ) -> None:
        vertex_of = self._vertices(section, surface.triangles[is_ours, 0])
        if vertex_of.max(initial=-1) < 0:
            return
        chosen = np.flatnonzero(is_ours & (vertex_of[surface.triangles] >= 0).all(axis=1))
        triangles, triangle_of = merged_triangles(surface.triangles[chosen], vertex_of)
        for step in steps:
            if (shown := surface.shown(step)) is not None:
                is_hidden = np.ones(len(triangles), bool)
                is_hidden[triangle_of[shown[chosen] & (triangle_of >= 0)]] = False
                self._hidden.setdefault(step, []).append(self._count + np.flatnonzero(is_hidden))
        self._triangles.append(triangles)
        self._count += len(triangles)

    def shown(self, step: int) -> np.ndarray | None:
        if not self._hidden:
            return None
        shown = np.ones(self._count, bool)
        shown[np.concatenate(self._hidden[step])] = False
        return shown

    def scene(self, dataset: Dataset, mesh: Mesh) -> Scene:
        triangles = np.concatenate(self._triangles)
        every = np.arange(len(triangles))
        return Scene(dataset, mesh, self, self.sites, self.blocks, triangles, every, self.vertex_of)

    def _vertices(self, section: Section, on_surface: np.ndarray) -> np.ndarray:
        """The vertex of each of the section's nodes, or -1. Notes their sites and blocks."""
        raise NotImplementedError


class _Overview(_View):
    def __init__(self, mesh: SplitMesh, clusters: Clusters, most: int) -> None:
        super().__init__()
        self.vertex_of = np.empty(mesh.size, np.uint16)
        self._clusters = clusters
        self._most = most
        self._numbers: dict[int, int] = {}

    def _vertices(self, section: Section, on_surface: np.ndarray) -> np.ndarray:
        mesh = section.geometry
        assert isinstance(mesh, Mesh) and self.vertex_of is not None
        # Nodes of the outermost ring may lack a block, and are corners of none of our triangles.
        is_core = np.zeros(mesh.size, bool)
        is_core[section.core] = True
        nodes = np.flatnonzero(mesh.grow(is_core, 1))
        blocks = Clusters.apart(mesh.block_of[nodes], len(mesh.blocks), self._most)
        keys = self._clusters.keys(np.nan_to_num(mesh.points[nodes]), blocks)
        cells, first, cell_of = np.unique(keys, return_index=True, return_inverse=True)
        known = len(self._numbers)
        numbers = [self._numbers.setdefault(cell, len(self._numbers)) for cell in cells.tolist()]
        new_nodes = nodes[first[np.array(numbers) >= known]]
        self.sites = np.append(self.sites, section.kept[new_nodes])
        self.blocks = np.append(self.blocks, mesh.block_of[new_nodes])
        vertex_of = np.full(mesh.size, -1)
        vertex_of[nodes] = np.array(numbers)[cell_of]
        self.sites[vertex_of[on_surface]] = section.kept[on_surface]  # prefer the surface
        self.blocks[vertex_of[on_surface]] = mesh.block_of[on_surface]
        if len(self._numbers) > np.iinfo(self.vertex_of.dtype).max:
            self.vertex_of = self.vertex_of.astype(np.uint32)
        section.place(self.vertex_of, section.crop(vertex_of))
        return vertex_of


class _CloseUp(_View):
    def __init__(self, sites: np.ndarray) -> None:
        super().__init__()
        self.sites = sites
        self.blocks = np.zeros(len(sites), np.int32)

    def _vertices(self, section: Section, on_surface: np.ndarray) -> np.ndarray:
        assert isinstance(section.geometry, Mesh)
        nodes = np.minimum(section.local(self.sites), len(section.kept) - 1)
        here = np.flatnonzero(section.kept[nodes] == self.sites)
        vertex_of = np.full(len(section.kept), -1)
        vertex_of[nodes[here]] = here
        owned = section.core[section.crop(vertex_of) >= 0]
        self.blocks[vertex_of[owned]] = section.geometry.block_of[owned]
        return vertex_of
