"""A section is one piece, or several small ones, with rings of elements from its neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from avatar.data.cells import Block, join_blocks, offsets_of, renumbered
from avatar.data.geometry import Window
from avatar.data.reducing import cells_touching
from avatar.data.split.index import MeshPiece, NodeIndex, Sources, distinct
from avatar.data.spool import Spool


@dataclass(frozen=True, eq=False)
class Section(Window):
    """Its geometry has nodes and elements in the order of the whole mesh, so sums agree exactly.

    The core is the sites that its pieces own, or those of them that were asked for.
    """

    number: int
    #: Its sites in the whole mesh, ascending; and which of them, by index, are the core.
    kept: np.ndarray
    core: np.ndarray
    nodes: Sources
    elements: Sources
    #: For each dataset that has been read through it, the part that lies within it.
    parts: dict[Any, Any] = field(default_factory=dict)

    def take(self, values: np.ndarray) -> np.ndarray:
        return values[self.kept]

    def crop(self, values: np.ndarray) -> np.ndarray:
        return values[self.core]

    def place(self, whole: np.ndarray, core: np.ndarray) -> None:
        whole[self.kept[self.core]] = core

    def local(self, sites: np.ndarray) -> np.ndarray:
        return self.kept.searchsorted(sites.astype(self.kept.dtype))

    def sites(self, local: np.ndarray) -> np.ndarray:
        return self.kept[local].astype(np.int64)


class Cells(NamedTuple):
    """Elements of one block of one piece, whose nodes are sites of the whole mesh."""

    piece: int
    block: Block
    #: Their places among the piece's elements, and their ids.
    places: np.ndarray
    ids: np.ndarray

    def touching(self, inside: np.ndarray) -> Cells:
        """Those that have a node in a mask of the sites."""
        chosen = cells_touching(self.block, inside)
        return Cells(self.piece, self.block.take(chosen), self.places[chosen], self.ids[chosen])


class Halos:
    """Finds the elements in and around some pieces.

    A halo can only reach a piece's *border*: the elements within as many rings of its shared nodes.
    That is cut out once and kept on disk, so a piece is not read whole for each of its neighbours.
    """

    def __init__(self, pieces: Sequence[MeshPiece], index: NodeIndex) -> None:
        self._pieces = pieces
        self._index = index
        self._borders = Spool()

    def around(
        self, pieces: range, rings: int, centres: np.ndarray | None = None
    ) -> tuple[np.ndarray, list[Cells]]:
        """The ascending sites, and the elements piece by piece.

        With `centres`, which are sites of these pieces, only what lies within the rings of those.
        """
        held = {piece: self._cells(piece) for piece in pieces}
        if centres is None:
            whole = [cells for piece in pieces for cells in held[piece]]
            held = {piece: [] for piece in pieces}
            centres = distinct(map(self._index.sites, pieces))
            reached = distinct(map(self._index.shared, pieces))
        else:
            whole = []
            reached = centres
        inside = np.zeros(self._index.size, bool)
        halo: list[Cells] = []
        for _ in range(rings):
            inside[reached] = True
            for piece in self._index.holders(reached).difference(held):
                held[piece] = self._border(piece, rings)
            halo = [cells.touching(inside) for near in held.values() for cells in near]
            reached = _sites_of(halo, centres[:0])
        found = sorted([*halo, *whole], key=lambda cells: cells.piece)
        return distinct([centres, reached]), found

    def _cells(self, piece: int) -> list[Cells]:
        sites = self._index.sites(piece)
        ids = self._pieces[piece].element_ids()
        blocks = self._pieces[piece].blocks()
        starts = offsets_of(np.array([len(block) for block in blocks]))
        return [
            Cells(piece, renumbered(block, sites), np.arange(start, stop), ids[start:stop])
            for block, start, stop in zip(blocks, starts[:-1], starts[1:], strict=True)
            if len(block)
        ]

    def _border(self, piece: int, rings: int) -> list[Cells]:
        def cut() -> list[Cells]:
            every = self._cells(piece)
            sites = self._index.shared(piece)
            inside = np.zeros(self._index.size, bool)
            inside[sites] = True
            for _ in range(rings - 1):
                inside[_sites_of((cells.touching(inside) for cells in every), sites[:0])] = True
            return [cells.touching(inside) for cells in every]

        return self._borders.get((piece, rings), cut)


def assemble(
    found: list[Cells], empty_blocks: Sequence[Block], local: np.ndarray
) -> tuple[list[Block], np.ndarray, Sources]:
    """One block for each of the whole mesh's, their elements' ids, and where those are read.

    `local` gives the new number of each site.
    """
    blocks = []
    ids = [np.zeros(0, np.int64)]
    parts = []
    count = 0
    for empty in empty_blocks:
        shares = [cells for cells in found if cells.block.id == empty.id and len(cells.block)]
        if not shares:
            blocks.append(empty)
            continue
        block_ids = np.concatenate([cells.ids for cells in shares])
        order = np.argsort(block_ids, stable=True)
        joined = join_blocks([cells.block for cells in shares], order)
        blocks.append(replace(renumbered(joined, local), name=empty.name))
        ids.append(block_ids[order])
        targets = np.empty_like(order)
        targets[order] = count + np.arange(len(order))
        ends = np.cumsum([len(cells.block) for cells in shares])
        for cells, share in zip(shares, np.split(targets, ends[:-1]), strict=True):
            parts.append((cells.piece, cells.places, share))
        count += len(order)
    return blocks, np.concatenate(ids), Sources(count, parts)


def _sites_of(found: Iterable[Cells], nothing: np.ndarray) -> np.ndarray:
    """`nothing` is an empty array of the type that sites have."""
    return distinct([nothing, *(cells.block.nodes.astype(nothing.dtype) for cells in found)])
