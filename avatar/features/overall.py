"""What a feature needs to know of a whole step, in a form that can be gathered part by part."""

from __future__ import annotations  # public signatures name types that are imported late

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from avatar.data import Mesh
from avatar.data.split import Section
from avatar.features.terms import Term

if TYPE_CHECKING:
    from avatar.features.frame import Frame

#: The median of a larger step is taken from an even sample of about this many sites.
_MEDIAN_SAMPLE = 2**15


class Summary(ABC):
    """A whole step is one part. A split mesh has a part per section, gathered in an earlier pass.

    Make a subclass a frozen dataclass, so that equal summaries are gathered once.
    """

    #: How many rings beyond a frame's core `gather` looks.
    halo: ClassVar[int] = 0

    @property
    @abstractmethod
    def terms(self) -> list[Term]:
        """Those that `gather` reads."""

    @property
    def needs(self) -> list[Summary]:
        """The summaries that `gather` asks for."""
        return []

    @abstractmethod
    def gather(self, frame: Frame) -> Any:
        """The part of the frame's core, which `frame.window.crop` cuts out. It gets pickled."""

    @abstractmethod
    def merge(self, parts: list[Any]) -> Any: ...


class NearbySummary(Summary):
    """One for which a section needs only the parts of the sections near it.

    Without `terms` it depends on the mesh alone, and is gathered once for all steps.
    """

    @abstractmethod
    def reach(self, mesh: Mesh) -> float:
        """How far along each axis a node may lie from `mesh`, and still matter to it."""


@dataclass(frozen=True)
class TermSummary(Summary):
    """One that reads a single term."""

    term: Term

    @property
    def terms(self) -> list[Term]:
        return [self.term]


class Extremes(TermSummary):
    """The least and the greatest finite value."""

    def gather(self, frame: Frame) -> tuple[np.floating, np.floating]:
        return extremes_of(frame.window.crop(frame[self.term]))

    def merge(self, parts: list[Any]) -> tuple[np.floating, np.floating]:
        least, greatest = zip(*parts, strict=True)
        return min(least), max(greatest)


@dataclass(frozen=True)
class Median(TermSummary):
    """Of the finite values, or of an even sample of them in a large step."""

    #: Whether to keep the precision of the file.
    exact: bool = False

    def gather(self, frame: Frame) -> np.ndarray:
        values = frame.exact(self.term) if self.exact else frame[self.term]
        window = frame.window
        stride = frame.dataset.geometry(frame.step).size // _MEDIAN_SAMPLE | 1
        if isinstance(window, Section):
            return window.crop(values)[window.crop(window.kept) % stride == 0]
        return values[::stride]

    def merge(self, parts: list[Any]) -> np.floating:
        sample = np.concatenate(parts)
        sample = sample[np.isfinite(sample)]
        return np.median(sample) if len(sample) else np.float32(np.nan)


def extremes_of(values: np.ndarray) -> tuple[np.floating, np.floating]:
    least = values.min(initial=np.inf)
    greatest = values.max(initial=-np.inf)
    if np.isfinite(least) and np.isfinite(greatest):
        return least, greatest
    known = np.isfinite(values)
    return values.min(where=known, initial=np.inf), values.max(where=known, initial=-np.inf)
