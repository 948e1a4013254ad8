"""The steps of a run that share a mesh: one file, or the pieces that processors wrote."""

from collections.abc import Iterator

import numpy as np

from avatar.plugin import AvatarError, Block, Geometry, Mesh, blaming, cached_once, listing
from avatar.plugin.meshes import SplitMesh, join_blocks, offsets_of, renumbered, same_cells
from avatar_plugins.exodus.elements import read_blocks, read_mesh
from avatar_plugins.exodus.piece import Piece

#: Pieces agree on a time or a position if they differ by less than a float32 can tell.
_ROUNDING = 1e-6


class Stage:
    """One file, with its nodes in file order."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.times = pieces[0].times

    @property
    def sites(self) -> list[np.ndarray]:
        """Where the nodes of each piece lie in the whole mesh."""
        return [np.arange(self.pieces[0].size)]

    def sites_in_turn(self, mesh: Geometry) -> Iterator[np.ndarray]:
        """As `sites`, which a mesh that is not joined can give one piece at a time."""
        if isinstance(mesh, SplitMesh):
            return map(mesh.index.sites, range(len(self.pieces)))
        return iter(self.sites)

    def mesh(self) -> Mesh:
        return read_mesh(self.pieces[0])

    def nodal_values(self, step: int, name: str) -> np.ndarray:
        return self.pieces[0].nodal_values(step, name)

    def element_values(self, step: int, name: str) -> np.ndarray:
        return self.pieces[0].element_values(step, name)

    @property
    def written(self) -> int:
        """When the last of its files was last written to."""
        return max(piece.path.stat().st_mtime_ns for piece in self.pieces)

    def is_left_over_beside(self, earlier: Stage) -> bool:
        """Whether it continued some former run, which `earlier` has since replaced.

        It is then older, and overlaps it. A copy may make a true restart seem older too, so one
        that starts from the very values of `earlier` is not left over.
        """
        if not (len(self.times) and len(earlier.times) and self.times[0] < earlier.times[-1]):
            return False
        return self.written < earlier.written and not self._starts_from(earlier)

    def _starts_from(self, earlier: Stage) -> bool:
        """At a step after its first, since any two runs may share their initial state."""
        (steps,) = np.nonzero(earlier.times == self.times[0])
        if (
            not len(steps)
            or not steps[0]
            or [p.size for p in self.pieces] != [p.size for p in earlier.pieces]
        ):
            return False
        return all(
            np.array_equal(read(ours, 0, name), read(theirs, steps[0], name), equal_nan=True)
            for ours, theirs in zip(self.pieces, earlier.pieces, strict=True)
            for read, names in (
                (Piece.nodal_values, ours.nodal),
                (Piece.element_values, ours.elemental),
            )
            for name in names
        )

    def notes(self) -> list[str]:
        """Which files hold steps that are left out."""
        most = max(len(piece.times) for piece in self.pieces)
        cut = [
            piece.path.name
            for piece in self.pieces
            if piece.is_truncated or (piece.size and len(piece.times) < most)
        ]
        used = f"only complete steps are used ({len(self.times)})"
        return [f"{listing(cut, 4)} {'are' if cut[1:] else 'is'} truncated; {used}"] if cut else []


class _Share:
    """A piece as part of a larger mesh."""

    def __init__(self, piece: Piece) -> None:
        self.path = piece.path
        self.size = piece.size
        self._piece = piece

    def node_ids(self) -> np.ndarray:
        ids = self._piece.node_ids() if self.size else np.zeros(0, np.int32)
        if ids is None or ids.shape != (self.size,):
            raise AvatarError(f"{self.path} has no node ids, so the pieces cannot be joined")
        return ids

    def element_ids(self) -> np.ndarray:
        """Zero where the piece has none."""
        ids = self._piece.element_ids()
        return np.zeros(sum(self._piece.block_sizes), np.int32) if ids is None else ids

    def points(self, nodes: np.ndarray) -> np.ndarray:
        return self._piece.points(nodes)

    def blocks(self) -> list[Block]:
        with blaming(self.path):
            return read_blocks(self._piece)


class SplitStage(Stage):
    """Pieces joined as `epu` would: nodes, and each block's elements, by ascending id."""

    def __init__(self, pieces: list[Piece]) -> None:
        super().__init__(pieces)
        self._shares = list(map(_Share, pieces))
        filled = [piece for piece in pieces if piece.size] or pieces
        self.times = min((piece.times for piece in filled), key=len)
        for piece in filled:
            if not np.allclose(piece.times[: len(self.times)], self.times, _ROUNDING, 0, True):
                raise AvatarError(f"{piece.path} has other times than the rest of its run")

    @property
    def sites(self) -> list[np.ndarray]:
        return self._nodes[1]

    def split_mesh(self) -> SplitMesh:
        """The same as `mesh`, without holding it."""
        return SplitMesh(self._shares, self.mesh)

    def is_split_like(self, other: Stage) -> bool:
        """Whether each of its pieces has the same mesh as the other's, as after a restart."""
        return len(self.pieces) == len(other.pieces) and all(
            map(_have_one_mesh, self._shares, map(_Share, other.pieces), strict=True)
        )

    def mesh(self) -> Mesh:
        parts = [piece.points() for piece in self.pieces]
        points = self._gather(parts)
        tolerance = 10 * _ROUNDING * np.ptp(points, axis=0).max(initial=0)
        shares: dict[int, list[Block]] = {}
        for piece, part, sites in zip(self.pieces, parts, self.sites, strict=True):
            if not np.allclose(points[sites], part, _ROUNDING, tolerance):
                raise AvatarError(f"{piece.path} disagrees with other pieces on where nodes lie")
            with blaming(piece.path):
                for block_id, block in zip(piece.block_ids, read_blocks(piece), strict=True):
                    shares.setdefault(block_id, []).append(renumbered(block, sites))
        blocks = [
            join_blocks(shares[block_id], np.argsort(self._element_ids[elements], stable=True))
            for block_id, elements in self._elements_by_block.items()
        ]
        return Mesh(points, blocks, self._nodes[0], lambda: self._element_ids[self._element_order])

    def nodal_values(self, step: int, name: str) -> np.ndarray:
        return self._gather([piece.nodal_values(step, name) for piece in self.pieces])

    def element_values(self, step: int, name: str) -> np.ndarray:
        parts = [piece.element_values(step, name) for piece in self.pieces]
        return np.concatenate(parts)[self._element_order]

    def _gather(self, parts: list[np.ndarray]) -> np.ndarray:
        largest = max(parts, key=len)
        whole = np.empty((len(self._nodes[0]), *largest.shape[1:]), largest.dtype)
        for sites, part in zip(self.sites, parts, strict=True):
            whole[sites] = part
        return whole

    @cached_once
    def _nodes(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The ids of the whole mesh, and the sites of each piece."""
        parts = [share.node_ids() for share in self._shares]
        ids, sites = np.unique(np.concatenate(parts), return_inverse=True)
        return ids, np.split(sites, np.cumsum([len(part) for part in parts[:-1]], dtype=int))

    @cached_once
    def _element_ids(self) -> np.ndarray:
        """Those of each piece in turn."""
        return np.concatenate([share.element_ids() for share in self._shares])

    @cached_once
    def _elements_by_block(self) -> dict[int, np.ndarray]:
        """Per block id, where its elements lie among those of each piece in turn."""
        block_ids = [block_id for piece in self.pieces for block_id in piece.block_ids]
        starts = offsets_of(np.array([size for piece in self.pieces for size in piece.block_sizes]))
        spans: dict[int, list[np.ndarray]] = {}
        for n, block_id in enumerate(block_ids):
            spans.setdefault(block_id, []).append(np.arange(starts[n], starts[n + 1]))
        return {block_id: np.concatenate(parts) for block_id, parts in spans.items()}

    @cached_once
    def _element_order(self) -> np.ndarray:
        """For each element of the whole mesh, where it lies among those of each piece in turn."""
        blocks = [
            elements[np.argsort(self._element_ids[elements], stable=True)]
            for elements in self._elements_by_block.values()
        ]
        return np.concatenate([np.zeros(0, int), *blocks])


def _have_one_mesh(*shares: _Share) -> bool:
    one, other = (
        Mesh(share.points(np.arange(share.size)), share.blocks(), share.node_ids())
        for share in shares
    )
    return (
        np.array_equal(one.points, other.points)
        and same_cells(one, other)
        and np.array_equal(shares[0].element_ids(), shares[1].element_ids())
    )
