"""Knowing a step by its content, whatever its file is called and wherever in it the step lies."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import cast

import numpy as np

from avatar.compiled import kernel
from avatar.data.cells import Block
from avatar.data.dataset import Dataset
from avatar.data.fingerprint_v1 import DIGEST_LENGTH as V1_DIGEST_LENGTH
from avatar.data.fingerprint_v1 import FingerprintV1
from avatar.data.geometry import Geometry, Window
from avatar.data.grid import Tile
from avatar.data.mesh import Mesh
from avatar.data.split import SplitDataset, SplitMesh
from avatar.data.spool import Spool
from avatar.threads import cached_once, in_order

# Stored labels depend on every choice in this file, so a change needs a new label file version.
# These fields are our own results, or tell how the run was split among processors.
_NOT_CONTENT = re.compile(r"(?i)(element_)?saliency.*|proc(essor)?(_?(num|id))?|mpi_?rank|vtk.*")
_WORD = 2**64
_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, which spreads neighbouring ids
#: A field's name, and some of its values with the id or key of each.
_Lot = tuple[str, np.ndarray, np.ndarray]


class Fingerprint:
    """Digests of a dataset's steps, each computed once.

    A digest covers every id, coordinate and value of its step at full precision, and nothing of
    other steps. It ignores the step's time and the order of the sites, so a run has the same
    digests whether it is joined or in pieces.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._digests: dict[int, str] = {}
        self._last_layout: _Layout | None = None
        #: What each step is called in stored files: its number or, in a folder, its file name.
        self.keys = dataset.step_names or [str(step + 1) for step in range(dataset.step_count)]

    @cached_property
    def steps(self) -> dict[str, int]:
        """The step of each key."""
        return {key: step for step, key in enumerate(self.keys)}

    @cached_property
    def v1(self) -> FingerprintV1:
        return FingerprintV1(self._dataset)

    def digest(self, step: int) -> str:
        if step not in self._digests:
            self._digests[step] = self._hash(step)
        return self._digests[step]

    def digests(self, steps: Iterable[int]) -> list[str]:
        """Of several steps, on threads."""
        steps = list(steps)
        lacking = set(steps) - set(self._digests)
        list(in_order(self.digest, sorted(lacking), None if len(lacking) > 1 else 1))
        return [self.digest(step) for step in steps]

    def probes(self, *steps: int) -> dict[str, str]:
        """Digests by key: of the given steps or, by default, the first, the middle and the last."""
        last = len(self.keys) - 1
        steps = steps or (0, last // 2, last)
        return dict(zip((self.keys[step] for step in steps), self.digests(steps), strict=True))

    def matches(self, probes: Mapping[str, str]) -> bool:
        """Whether the data has all the probed steps, unchanged. The probes may be of version 1."""
        if any(len(digest) == V1_DIGEST_LENGTH for digest in probes.values()):
            return self.v1.matches(probes)
        return bool(probes) and all(
            key in self.steps and self.digest(self.steps[key]) == digest
            for key, digest in probes.items()
        )

    def _hash(self, step: int) -> str:
        dataset = self._dataset
        layout = self._layout(dataset.geometry(step))
        sums = dict.fromkeys(_content_fields(dataset), 0)
        on_elements = [name for name in sums if name in dataset.element_fields]
        on_sites = [name for name in sums if name not in on_elements]
        for name, keys, values in layout.values(dataset, step, on_sites, on_elements):
            sums[name] = (sums[name] + _checksum(keys, values)) % _WORD
        # Other images in a folder can give this one an empty band, or spread its grey over three.
        content: list[object] = [
            (name, total, dataset.fields[name].categories) for name, total in sums.items() if total
        ]
        if layout.geometry.kind == "image" and len(bands := set(sums.values()) - {0}) == 1:
            content = list(bands)
        return hashlib.sha256(repr((layout.checksums, content)).encode()).hexdigest()[:32]

    def _layout(self, geometry: Geometry) -> _Layout:
        layout = self._last_layout
        if layout is None or layout.geometry is not geometry:
            is_split = isinstance(geometry, SplitMesh) and geometry.is_piecewise
            layout = self._last_layout = (_SplitLayout if is_split else _Layout)(geometry)
        return layout


class _Layout:
    """What the steps that share a geometry share of their digest."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.checksums = [int(length) for length in geometry.shape or [geometry.size]]
        if isinstance(geometry, Mesh):
            lots = ([_checksum(ids, axis) for axis in points.T] for ids, points in self._points())
            self.checksums += [sum(axis) % _WORD for axis in zip(*lots, strict=True)]

    def values(
        self, dataset: Dataset, step: int, on_sites: list[str], on_elements: list[str]
    ) -> Iterator[_Lot]:
        """Every value of these fields once."""
        for name in on_elements:
            yield name, self._element_keys, dataset.read_elements(step, name)
        for window in self.geometry.windows(0):
            ids = self._ids(window)
            for name in on_sites:
                yield name, ids, window.crop(dataset.read_window(step, name, window))

    def _points(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        yield self._all_ids, cast(Mesh, self.geometry).points

    def _ids(self, window: Window) -> np.ndarray:
        """Of the sites in a window's core."""
        if not isinstance(window, Tile):
            return self._all_ids
        sites = np.zeros(1, np.int64)
        for span, length in zip(window.core, window.whole_shape, strict=True):
            sites = np.add.outer(sites * length, np.arange(span.start, span.stop)).ravel()
        return self.geometry.ids_of(sites)

    @cached_once
    def _element_keys(self) -> np.ndarray:
        return _keys_of(self.geometry.blocks, self._all_ids)

    @cached_once
    def _all_ids(self) -> np.ndarray:
        return self.geometry.ids_of(np.arange(self.geometry.size))


class _SplitLayout(_Layout):
    """The same sums, a piece at a time."""

    geometry: SplitMesh

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self._keys = Spool()

    def values(
        self, dataset: Dataset, step: int, on_sites: list[str], on_elements: list[str]
    ) -> Iterator[_Lot]:
        read = cast(SplitDataset, dataset).read_piece
        for piece, ids, nodes in self._owned():
            for name in on_sites:
                yield name, ids, read(step, name, piece, nodes)
        for piece in range(len(self.geometry.pieces)) if on_elements else ():
            keys = self._keys.get(piece, partial(self._keys_in, piece))
            for name in on_elements:
                yield name, keys, read(step, name, piece)

    def _points(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for piece, ids, nodes in self._owned():
            yield ids, Mesh(self.geometry.pieces[piece].points(nodes), []).points

    def _owned(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each piece, with the ids that it owns and its nodes that have them."""
        for piece in range(len(self.geometry.pieces)):
            sites, nodes = self.geometry.index.owned(piece)
            if len(sites):
                yield piece, self.geometry.ids_of(sites.astype(np.int64)), nodes

    def _keys_in(self, number: int) -> np.ndarray:
        piece = self.geometry.pieces[number]
        return _keys_of(piece.blocks(), piece.node_ids().astype(np.int64))


def _keys_of(blocks: Sequence[Block], ids: np.ndarray) -> np.ndarray:
    """A number per element, from its nodes' ids: pieces may number their elements anew."""
    keys = ids.view(np.uint64) * np.uint64(_GOLDEN)
    keys ^= keys >> np.uint64(29)
    sums = [np.add.reduceat(keys[block.nodes], block.offsets[:-1]) for block in filter(len, blocks)]
    return np.concatenate([keys[:0], *sums])


def _content_fields(dataset: Dataset) -> list[str]:
    names = list(dataset.fields)
    # An annotated copy may hold the rules' features, such as strain(DISPL), after the score.
    added = names[names.index("saliency_score") :] if "saliency_score" in names else []
    features = {name for name in added if "(" in name}
    return sorted(name for name in set(names) - features if not _NOT_CONTENT.fullmatch(name))


def _checksum(ids: np.ndarray, values: np.ndarray) -> int:
    """A sum over pairs of id and value, and so free of their order. NaN adds nothing."""
    # Fresh copies are all of one type, so the kernel is compiled once. Adding 0 turns -0 into 0.
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)
    return int(_sum_of_hashes(ids.view(np.uint64), bits))


@kernel
def _sum_of_hashes(ids: np.ndarray, bits: np.ndarray) -> np.uint64:
    """Each pair is mixed as in the SplitMix64 generator."""
    total = np.uint64(0)
    for site in range(len(bits)):
        mixed = bits[site] + ids[site] * np.uint64(_GOLDEN)
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        is_nan = bits[site] << np.uint64(1) > np.uint64(0x7FF << 53)
        total += np.uint64(0) if is_nan else mixed ^ (mixed >> np.uint64(31))
    return total
