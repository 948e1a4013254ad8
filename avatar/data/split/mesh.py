"""The whole of a split mesh, which answers most questions a piece at a time."""

import logging
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from avatar.data.cells import Block
from avatar.data.geometry import Geometry
from avatar.data.mesh import Mesh
from avatar.data.patches import Patches, linked_sets
from avatar.data.split.census import Census, median_edge_length
from avatar.data.split.index import MeshPiece, NodeIndex, Sources, distinct
from avatar.data.split.sections import Halos, Section, assemble
from avatar.data.spool import Spool
from avatar.errors import AvatarError
from avatar.threads import cached_once

log = logging.getLogger("avatar")
#: A split run with fewer nodes is joined, which is quicker and takes little memory.
PIECEWISE_NODES = 2_000_000
#: Smaller pieces are taken together, since each section costs a halo.
SECTION_NODES = 200_000
#: Pieces agree on a position if they differ by less than a float32 can tell.
ROUNDING = 1e-6
_RENUMBERED_AT_ONCE = 2**20


class SplitMesh(Mesh):
    """Equal to the mesh that `join` gives, which is called only for `points` or `blocks`."""

    def __init__(self, pieces: Sequence[MeshPiece], join: Callable[[], Mesh]) -> None:
        self.pieces = pieces
        self.index = NodeIndex(pieces)
        Geometry.__init__(self, self.index.size, self.index.ids)
        self._join = join
        self._whole: Mesh | None = None
        self._joining = threading.Lock()
        self._halos = Halos(pieces, self.index)
        self._measures = Spool()
        self._sections = _grouped(self.index, len(pieces))
        self._survey_points()

    @property
    def is_piecewise(self) -> bool:
        """Whether to work by sections. Once it has been joined, that would save nothing."""
        return self._whole is None and self.is_divisible

    @property
    def is_divisible(self) -> bool:
        """Whether sections give the same values as the whole."""
        return self.index.is_plain and not self._census.has_particles

    @property
    def section_count(self) -> int:
        return len(self._sections)

    def sections(self, rings: int, numbers: Iterable[int] | None = None) -> Iterator[Section]:
        """All of them, or these. With no `rings`, they have neither a halo nor elements."""
        numbers = range(self.section_count) if numbers is None else numbers
        return (self.section(number, rings) for number in numbers)

    def sections_around(self, sites: np.ndarray, rings: int) -> Iterator[Section]:
        """Those that hold any of the ascending `sites`, cut down to the rings around these."""
        numbers = self.sections_of(sites)
        return (self.section(n, rings, sites[numbers == n]) for n in np.unique(numbers).tolist())

    def section(self, number: int, rings: int, core: np.ndarray | None = None) -> Section:
        """`core` is some of the section's own sites, ascending, if only those are wanted."""
        wanted = self.core(number) if core is None else core
        pieces = self._sections[number]
        kept, cells = self._halos.around(pieces, rings, core) if rings else (wanted, [])
        local = np.empty(self.size, np.int32)  # only the pages that are written take memory
        local[kept] = np.arange(len(kept))
        blocks, element_ids, elements = assemble(cells, self._census.empty_blocks, local)
        nodes = self.index.sources(kept)
        mesh = _SectionMesh(self._points_from(nodes), blocks, self.ids_of(kept), element_ids)
        mesh.whole = self
        mesh.kept = kept
        return Section(mesh, number, kept, local[wanted], nodes, elements)

    def core(self, number: int) -> np.ndarray:
        """The ascending sites of a section's core."""
        return distinct(self.index.owned(piece)[0] for piece in self._sections[number])

    def sections_of(self, sites: np.ndarray) -> np.ndarray:
        """For each site, the section in whose core it lies."""
        return self._section_of_piece[self.index.owners[sites]]

    def sections_near(self, bounds: np.ndarray, distance: float) -> list[int]:
        """Those that may have a node within so far of a box, along each axis."""
        gaps = np.maximum(self._boxes[:, 0] - bounds[1], bounds[0] - self._boxes[:, 1])
        is_near = gaps.max(axis=1) <= distance + ROUNDING * np.abs(bounds).max()
        return np.unique(self._section_of_piece[is_near]).tolist()

    def bodies_of(self, sites: np.ndarray) -> np.ndarray:
        """As `bodies`, of which memory holds only the places where the number changes."""
        starts, numbers = self._body_runs
        return numbers[starts.searchsorted(sites, "right") - 1]

    @property
    def points(self) -> np.ndarray:  # type: ignore[override]
        return self._joined().points

    @property
    def blocks(self) -> Sequence[Block]:  # type: ignore[override]
        return self._joined().blocks

    @property
    def block_names(self) -> list[str]:
        return [block.name for block in self._census.empty_blocks]

    @property
    def block_sizes(self) -> list[int]:
        return self._census.block_sizes

    @property
    def measure_dimension(self) -> int:
        blocks = zip(self._census.empty_blocks, self.block_sizes, strict=True)
        spans = (block.dimension for block, size in blocks if size and block.dimension)
        return max(spans, default=self.dimension)

    @cached_once
    def element_size(self) -> float:
        if not self.is_piecewise:
            return self._joined().element_size
        return median_edge_length(self.pieces, self.measure_dimension) or 1.0

    def positions(self, sites: np.ndarray) -> np.ndarray:
        if self._whole is not None:
            return self._whole.positions(sites)
        points = np.zeros((len(sites), 3), self.bounds.dtype)
        for _, members in self.index.by_owner(sites):
            points[members, : self.dimension] = self._points_from(
                self.index.sources(sites[members])
            )
        return points

    def measures_of(self, sites: np.ndarray) -> np.ndarray:
        if not self.is_piecewise:
            return self._joined().measures_of(sites)
        measures = np.empty(len(sites))
        for piece, members in self.index.by_owner(sites):
            core, values = self._section_measures(int(self._section_of_piece[piece]))
            measures[members] = values[core.searchsorted(sites[members].astype(core.dtype))]
        return measures

    @cached_once
    def total_measure(self) -> float:
        if not self.is_piecewise:
            return self._joined().total_measure
        measured = map(self._section_measures, range(self.section_count))
        return float(sum(values.sum() for _, values in measured))

    def grow(self, inside: np.ndarray, rings: int) -> np.ndarray:
        if not self.is_piecewise:
            return super().grow(inside, rings)
        for _ in range(rings):
            before = inside
            inside = before.copy()
            for sites, here, patches in self._pieces_meeting(before):
                inside[sites[patches.grow(here, 1)]] = True
        return inside

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        if not self.is_piecewise:
            return super().components(inside)
        return self._number_parts(inside, self.size, lambda sites: sites)

    def components_within(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        if not self.is_piecewise:
            return super().components_within(inside)
        members = np.flatnonzero(inside)
        return self._number_parts(inside, len(members), members.searchsorted)

    def _number_parts(
        self, inside: np.ndarray, length: int, slots_of: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, int]:
        """The numbers go into an array of this `length`, in which the sites keep their order."""
        numbers = np.zeros(length, np.int32)
        links = [np.empty((0, 2), np.int32)]
        firsts = [np.array([-1])]  # the first slot of each part; part 0 is the outside
        count = 0
        for sites, here, patches in self._pieces_meeting(inside):
            parts, found = patches.components(here)
            slots = slots_of(sites[here].astype(np.int64))
            parts = parts[here]
            firsts.append(np.full(found, length))
            np.minimum.at(firsts[-1], parts - 1, slots)
            earlier = numbers[slots]
            pairs = np.stack([earlier, parts + count], axis=1)[earlier > 0]
            links.append(pairs[np.diff(pairs, axis=0, prepend=-1).any(axis=1)])  # most repeat
            numbers[slots] = parts + count
            count += found
        # Number the parts by their first sites, as on the joined mesh.
        places = np.argsort(np.argsort(np.concatenate(firsts), stable=True))
        final = linked_sets(count + 1, places[np.concatenate(links)])[places].astype(np.int32)
        for start in range(0, length, _RENUMBERED_AT_ONCE):
            if (chunk := numbers[start : start + _RENUMBERED_AT_ONCE]).any():
                chunk[:] = final[chunk]
        return numbers, int(final.max())

    def _pieces_meeting(
        self, inside: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Patches]]:
        """For each piece with a node in the mask: its sites, its part of the mask, its patches."""
        for number, piece in enumerate(self.pieces):
            sites = self.index.sites(number)
            if (here := inside[sites]).any():
                yield sites, here, Patches.of_cells(piece.size, piece.blocks())

    def _sites_by_block(self) -> Iterator[tuple[int, str, np.ndarray]]:
        spool = Spool()
        holders: dict[int | None, list[int]] = {}
        for number, piece in enumerate(self.pieces):
            for block in filter(len, piece.blocks()):
                is_used = np.zeros(piece.size, bool)
                is_used[block.nodes] = True
                spool[block.id, number] = self.index.sites(number)[is_used]
                holders.setdefault(block.id, []).append(number)
        for index, block in enumerate(self._census.empty_blocks):
            for number in holders.get(block.id, ()):
                yield index, block.name, spool[block.id, number]

    def _element_ids(self) -> np.ndarray:
        return self._joined().element_ids_of(np.arange(self.element_count))

    def _joined(self) -> Mesh:
        with self._joining:
            if self._whole is None:
                log.info("Joining %d pieces, since this needs the whole mesh.", len(self.pieces))
                self._whole = self._join()
            return self._whole

    def _points_from(self, sources: Sources) -> np.ndarray:
        return sources.gather(lambda piece, nodes: self.pieces[piece].points(nodes))

    def _section_measures(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        def measure() -> tuple[np.ndarray, np.ndarray]:
            section = self.section(number, 1)
            return section.crop(section.kept), section.geometry.measures_of(section.core)

        return self._measures.get(number, measure)

    def _survey_points(self) -> None:
        """Find the bounds and a checksum, and check that pieces agree on their shared nodes."""
        extremes = []
        #: The bounds of each piece. Those of an empty one are near to nothing.
        self._boxes = np.full((len(self.pieces), 2, 3), np.inf)
        excesses = {}
        #: Of the pieces' ids and positions.
        self.checksum = 0
        for number, piece in enumerate(self.pieces):
            if not piece.size:
                continue
            points = piece.points(np.arange(piece.size))
            for array in (piece.node_ids(), points):
                self.checksum = zlib.crc32(array.data, self.checksum)
            sites = self.index.sites(number)
            lent = np.flatnonzero(self.index.owners[sites] != number)
            if len(lent):
                agreed = self._points_from(self.index.sources(sites[lent]))
                allowed = ROUNDING * np.abs(points[lent])
                excesses[piece.path] = (np.abs(points[lent] - agreed) - allowed).max()
                points[lent] = agreed
            self.dimension = points.shape[1]
            extremes.append(Mesh(points, []).bounds)
            self._boxes[number] = extremes[-1]
        self.bounds = np.array([np.min(extremes, axis=(0, 1)), np.max(extremes, axis=(0, 1))])
        for path, excess in excesses.items():
            if not excess <= 10 * ROUNDING * np.ptp(self.bounds, axis=0).max():
                raise AvatarError(f"{path} disagrees with other pieces on where nodes lie")

    @cached_once
    def _body_runs(self) -> tuple[np.ndarray, np.ndarray]:
        numbers, _ = self.components(np.broadcast_to(True, self.size))
        starts = np.append(0, np.flatnonzero(numbers[1:] != numbers[:-1]) + 1)
        return starts, numbers[starts]

    @cached_property
    def _section_of_piece(self) -> np.ndarray:
        return np.repeat(np.arange(self.section_count), list(map(len, self._sections)))

    @cached_once
    def _census(self) -> Census:
        return Census.of(self.pieces)


class _SectionMesh(Mesh):
    """Takes from the whole mesh what one part of it cannot tell."""

    whole: SplitMesh
    #: Its sites in that.
    kept: np.ndarray
    _factor = 1.0

    @property
    def measure_dimension(self) -> int:
        return self.whole.measure_dimension

    @cached_once
    def element_size(self) -> float:
        return self.whole.element_size * self._factor

    @cached_once
    def bodies(self) -> np.ndarray:
        return self.whole.bodies_of(self.kept)

    @property
    def model_bounds(self) -> np.ndarray:
        return self.whole.bounds * self._factor

    def _scale(self, factor: float) -> Mesh:
        points = self.points[:, : self.dimension] * factor
        ids = self.ids_of(np.arange(self.size))
        scaled = _SectionMesh(points, self.blocks, ids, self._element_ids)
        scaled.whole = self.whole
        scaled.kept = self.kept
        scaled._factor = self._factor * factor
        return scaled


def _grouped(index: NodeIndex, count: int) -> list[range]:
    """Runs of successive pieces that own at least `SECTION_NODES` sites, but for the last."""
    groups = []
    start = 0
    owned = 0
    for piece in range(count):
        if owned >= SECTION_NODES and len(index.owned(piece)[0]):
            groups.append(range(start, piece))
            start = piece
            owned = 0
        owned += len(index.owned(piece)[0])
    return [*groups, range(start, count)]
