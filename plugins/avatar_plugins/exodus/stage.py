"""The steps of a run that share a mesh: one file, or the pieces that processors wrote."""

from functools import cached_property
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError, Mesh, blaming, listing
from avatar.plugin.meshes import join_blocks, node_ids, renumbered
from avatar_plugins.exodus.elements import read_blocks
from avatar_plugins.exodus.piece import Piece


class Stage:
    """One file, with its nodes in file order."""

    def __init__(self, paths: list[Path]) -> None:
        self.pieces = [Piece(path) for path in paths]
        self.times = self.pieces[0].times

    def mesh(self) -> Mesh:
        (piece,) = self.pieces
        with blaming(piece.path):
            ids = piece.read("node_num_map") if piece.has("node_num_map") else None
            elements = piece.read("elem_num_map") if piece.has("elem_num_map") else None
            return Mesh(
                piece.points(), read_blocks(piece), node_ids(ids, piece.size, piece.path), elements
            )

    def nodal_values(self, step: int, name: str) -> np.ndarray:
        return self.pieces[0].nodal_values(step, name)

    def element_values(self, step: int, name: str) -> list[np.ndarray]:
        """An array for each block of the mesh."""
        (piece,) = self.pieces
        return [piece.element_values(step, name, n + 1) for n in range(len(piece.block_ids))]

    def notes(self) -> list[str]:
        """Which files hold steps that are left out."""
        most = max(len(piece.times) for piece in self.pieces)
        cut = [
            p.path.name for p in self.pieces if p.is_truncated or (p.size and len(p.times) < most)
        ]
        used = f"only complete steps are used ({len(self.times)})"
        return [f"{listing(cut, 4)} {'are' if cut[1:] else 'is'} truncated; {used}"] if cut else []


class SplitStage(Stage):
    """Pieces joined as `epu` would: nodes, and each block's elements, by ascending id."""

    def __init__(self, paths: list[Path]) -> None:
        super().__init__(paths)
        filled = [piece for piece in self.pieces if piece.size] or self.pieces
        self.times = min((piece.times for piece in filled), key=len)
        for piece in filled:
            if piece.size and not piece.has("node_num_map"):
                raise AvatarError(f"{piece.path} has no node ids, so the pieces cannot be joined")
            if not np.allclose(piece.times[: len(self.times)], self.times, 1e-6, 0, True):
                raise AvatarError(f"{piece.path} has other times than the rest of its run")

    @property
    def sites(self) -> list[np.ndarray]:
        """Where the nodes of each piece lie in the whole mesh."""
        return self._nodes[1]

    def mesh(self) -> Mesh:
        ids, sites = self._nodes
        parts = [piece.points() for piece in self.pieces]
        points = self._gather(parts)
        tolerance = 1e-5 * np.ptp(points, axis=0).max(initial=0)
        blocks = []
        for piece, own, where in zip(self.pieces, parts, sites, strict=True):
            if not np.allclose(points[where], own, 1e-6, tolerance):
                raise AvatarError(f"{piece.path} disagrees with other pieces on where nodes lie")
            with blaming(piece.path):
                blocks.append([renumbered(block, where) for block in read_blocks(piece)])
        joined = [
            join_blocks([blocks[piece][number - 1] for piece, number in members], order)
            for members, order, _ in self._blocks
        ]
        return Mesh(points, joined, ids, np.concatenate([[], *(i for _, _, i in self._blocks)]))

    def nodal_values(self, step: int, name: str) -> np.ndarray:
        return self._gather([piece.nodal_values(step, name) for piece in self.pieces])

    def element_values(self, step: int, name: str) -> list[np.ndarray]:
        pieces = self.pieces
        return [
            np.concatenate([pieces[p].element_values(step, name, n) for p, n in members])[order]
            for members, order, _ in self._blocks
        ]

    def _gather(self, parts: list[np.ndarray]) -> np.ndarray:
        ids, sites = self._nodes
        largest = max(parts, key=len)
        whole = np.empty((len(ids), *largest.shape[1:]), largest.dtype)
        for where, part in zip(sites, parts, strict=True):
            whole[where] = part
        return whole

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The ids of the whole mesh, and the sites of each piece."""
        own = [p.read("node_num_map") if p.size else np.zeros(0, int) for p in self.pieces]
        ids, sites = np.unique(np.concatenate(own), return_inverse=True)
        return ids, np.split(sites, np.cumsum([len(part) for part in own[:-1]], dtype=int))

    @cached_property
    def _blocks(self) -> list[tuple[list[tuple[int, int]], np.ndarray, np.ndarray]]:
        """Per block, its (piece, number there) pairs, and the order of their elements by id."""
        members: dict[int, list[tuple[int, int]]] = {}
        elements: dict[int, list[np.ndarray]] = {}
        for index, piece in enumerate(self.pieces):
            counts = [piece.length(f"num_el_in_blk{n + 1}") for n in range(len(piece.block_ids))]
            ids = piece.read("elem_num_map") if piece.has("elem_num_map") else np.zeros(sum(counts))
            shares = zip(piece.block_ids, np.split(ids, np.cumsum(counts, dtype=int)), strict=False)
            for number, (block, share) in enumerate(shares, 1):
                members.setdefault(block, []).append((index, number))
                elements.setdefault(block, []).append(share)
        return [
            (
                members[b],
                np.argsort(np.concatenate(elements[b]), stable=True),
                np.sort(np.concatenate(elements[b])),
            )
            for b in members
        ]
