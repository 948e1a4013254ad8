"""Where the nodes of each piece lie in the whole mesh."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from avatar.data.cells import Block, are_distinct
from avatar.data.spool import Spool


class MeshPiece(Protocol):
    """One processor's share of a mesh. Each call reads it anew."""

    @property
    def path(self) -> Path: ...

    @property
    def size(self) -> int: ...

    def node_ids(self) -> np.ndarray:
        """Those of the whole mesh, by which pieces are joined."""

    def element_ids(self) -> np.ndarray:
        """Block after block. They order the elements of each block of the whole mesh."""

    def points(self, nodes: np.ndarray) -> np.ndarray:
        """A row for each of these nodes, with a column per dimension."""

    def blocks(self) -> list[Block]:
        """Each has an `id`, which is the same in all pieces."""


@dataclass(frozen=True)
class Sources:
    """Where to read some nodes or elements: a piece, their places there, and their places here."""

    size: int
    parts: list[tuple[int, np.ndarray, np.ndarray]]

    def gather(self, read: Callable[[int, np.ndarray], np.ndarray]) -> np.ndarray:
        """`read` is given a piece and places in it."""
        found = [read(piece, places) for piece, places, _ in self.parts]
        row_shape = found[0].shape[1:] if found else ()
        values = np.empty((self.size, *row_shape), np.result_type(np.float32, *found))
        for (_, _, targets), part in zip(self.parts, found, strict=True):
            values[targets] = part
        return values


class NodeIndex:
    """Sites are numbered by ascending id. A node is *owned* by the last piece that holds it.

    Memory holds each site's owner, and the nodes that pieces share. The rest waits on disk.
    """

    def __init__(self, pieces: Sequence[MeshPiece]) -> None:
        self.size, self.ids = _distinct_ids(pieces)
        #: Whether no piece gives two of its nodes one id.
        self.is_plain = True
        self._spool = Spool()
        nobody = len(pieces)
        self.owners = np.full(self.size, nobody, np.min_scalar_type(nobody))
        site_type = np.int32 if self.size < 2**31 else np.int64
        seams = []
        for number, piece in enumerate(pieces):
            ids = piece.node_ids()
            self.is_plain &= are_distinct(ids)
            sites: np.ndarray = ids - 1 if self.ids is None else self.ids.searchsorted(ids)
            sites = sites.astype(site_type)
            shared = sites[self.owners[sites] != nobody]
            seams.append((shared, self.owners[shared]))
            self.owners[sites] = number
            self._spool[number] = sites
        # Each shared site, once for every piece that holds it without owning it.
        shared, holders = map(np.concatenate, zip(*seams, strict=True))
        order = np.argsort(shared)
        self._seam_sites = shared[order]
        self._seam_holders = holders[order]

    def sites(self, piece: int) -> np.ndarray:
        """The site of each of the piece's nodes."""
        return self._spool[piece]

    def owned(self, piece: int) -> tuple[np.ndarray, np.ndarray]:
        """The sites that the piece owns, ascending, and the node that each is there."""

        def find() -> tuple[np.ndarray, np.ndarray]:
            sites = self.sites(piece)
            nodes = np.flatnonzero(self.owners[sites] == piece).astype(sites.dtype)
            nodes = nodes[np.argsort(sites[nodes], stable=True)]
            return sites[nodes], nodes

        return self._spool.get(("owned", piece), find)

    def shared(self, piece: int) -> np.ndarray:
        """The ascending sites that other pieces hold too."""

        def find() -> np.ndarray:
            sites = np.sort(self.sites(piece))
            first, last = self._seam_spans(sites)
            return np.asarray(sites[last > first])

        return self._spool.get(("shared", piece), find)

    def holders(self, sites: np.ndarray) -> set[int]:
        """The pieces that hold any of the sites."""
        first, last = self._seam_spans(sites)
        found = [self.owners[sites]]
        while len(first := first[(is_left := first < last)]):
            last = last[is_left]
            found.append(self._seam_holders[first])
            first = first + 1
        return set(distinct(found).tolist())

    def by_owner(self, sites: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each piece that owns some of the sites, with their indices in `sites`."""
        owners = self.owners[sites]
        order = np.argsort(owners, stable=True)
        for members in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            if len(members):
                yield int(owners[members[0]]), members

    def sources(self, sites: np.ndarray) -> Sources:
        parts = []
        for piece, members in self.by_owner(sites):
            owned, nodes = self.owned(piece)
            wanted = sites[members].astype(owned.dtype)
            if not np.array_equal(wanted, owned):
                nodes = nodes[owned.searchsorted(wanted)]
            parts.append((piece, nodes, members))
        return Sources(len(sites), parts)

    def _seam_spans(self, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seams = self._seam_sites
        sites = sites.astype(seams.dtype, copy=False)
        return seams.searchsorted(sites), seams.searchsorted(sites, "right")


def distinct(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """The values of all the arrays, ascending. A sort is several times as fast as `np.unique`."""
    values = np.concatenate(list(arrays))
    values.sort()
    is_new = np.ones(len(values), bool)
    is_new[1:] = values[1:] != values[:-1]
    return values[is_new]


def _distinct_ids(pieces: Sequence[MeshPiece]) -> tuple[int, np.ndarray | None]:
    """How many there are; and they themselves, unless they are 1, 2, 3…"""
    is_used = np.zeros(sum(piece.size for piece in pieces) + 1, bool)
    for piece in pieces:
        ids = piece.node_ids()
        if ids.min(initial=1) < 1 or ids.max(initial=0) >= len(is_used):
            break
        is_used[ids] = True
    else:
        count = int(np.count_nonzero(is_used))
        if is_used[1 : count + 1].all():
            return count, None
    ids = distinct(piece.node_ids() for piece in pieces).astype(np.int64, copy=False)
    return len(ids), ids
