"""Reading the values of a section from just the pieces that it reaches."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from avatar.data.dataset import Dataset, sample_stride
from avatar.data.elements import ElementDataset
from avatar.data.geometry import Geometry, Window
from avatar.data.reducing import to_nodes
from avatar.data.split.sections import Section


class SplitDataset(ElementDataset):
    """One whose `split_mesh` may be a `SplitMesh`. A subclass provides `read_piece` too."""

    @abstractmethod
    def read_piece(
        self, step: int, field: str, piece: int, places: np.ndarray | None = None
    ) -> np.ndarray:
        """The values at one piece's nodes or, for an element field, its elements: all, or these."""

    def narrowed(self, window: Window) -> tuple[Dataset, Window]:
        if not isinstance(window, Section):
            return self, window
        if self not in window.parts:
            window.parts.setdefault(self, (_Part(self, window), Window(window.geometry)))
        return window.parts[self]

    def read_window(self, step: int, field: str, window: Window) -> np.ndarray:
        if isinstance(window, Section):
            return self.narrowed(window)[0].read(step, field)
        return super().read_window(step, field, window)

    def reader_at(self, sites: np.ndarray) -> Callable[[int, str], np.ndarray]:
        read_whole = super().reader_at(sites)
        if (mesh := self.split_mesh) is None:
            return read_whole
        sources = mesh.index.sources(sites)

        def read(step: int, field: str) -> np.ndarray:
            if field in self.element_fields:
                return read_whole(step, field)
            return sources.gather(lambda *where: self.read_piece(step, field, *where))

        return read

    def valid(self, step: int, window: Window) -> np.ndarray | None:
        part, within = self.narrowed(window)
        return super().valid(step, window) if part is self else part.valid(step, within)

    def valid_at(self, step: int, sites: np.ndarray) -> np.ndarray:
        if (mesh := self.split_mesh) is None or self._status is None:
            return super().valid_at(step, sites)
        lively = np.full(mesh.size, np.nan, np.float16)
        for number in mesh.index.holders(sites):
            piece = mesh.pieces[number]
            alive = self._status.lives(self.read_piece(step, self._status.field, number))
            here = mesh.index.sites(number)
            lively[here] = np.fmax(lively[here], to_nodes(piece.blocks(), piece.size, alive, "max"))
        return np.asarray(lively[sites] != 0)

    def sample(self, step: int, field: str) -> np.ndarray:
        if (mesh := self.split_mesh) is None:
            return super().sample(step, field)
        if field not in self.element_fields:
            return self.reader_at(np.arange(0, mesh.size, sample_stride(mesh.size)))(step, field)
        stride = sample_stride(mesh.element_count)
        parts = (self.read_piece(step, field, number) for number in range(len(mesh.pieces)))
        return np.concatenate([part[::stride].copy() for part in parts])

    def _first_values(self, field: str) -> np.ndarray:
        if (mesh := self.split_mesh) is None:
            return super()._first_values(field)
        parts = (self.read_piece(0, field, number) for number in range(len(mesh.pieces)))
        return np.concatenate([part.astype(np.float32) for part in parts])


class _Part(ElementDataset):
    """A section as a dataset of its own."""

    def __init__(self, whole: SplitDataset, section: Section) -> None:
        super().__init__(whole.path, whole.fields.values(), whole.times)
        self._whole = whole
        self._status = whole._status
        # Not the section itself, which holds this: the circle would delay freeing both.
        self._geometry = section.geometry
        self._nodes = section.nodes
        self._elements = section.elements

    def geometry(self, step: int = 0) -> Geometry:
        return self._geometry

    def read_sites(self, step: int, field: str) -> np.ndarray:
        return self._nodes.gather(lambda *where: self._whole.read_piece(step, field, *where))

    def read_elements(self, step: int, field: str) -> np.ndarray:
        return self._elements.gather(lambda *where: self._whole.read_piece(step, field, *where))
