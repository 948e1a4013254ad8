"""Datasets with values per element, some of which may be dead."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avatar.data.cache import Cache
from avatar.data.dataset import Dataset, Field
from avatar.data.geometry import Geometry, Reduction, Window
from avatar.threads import cached_once

#: Positive while an element lives, as in Sierra, Abaqus and Radioss.
_LIFE = re.compile(r"(?i)(elem(ent)?_?)?((death|erosion|life)_?status|(is_?)?alive)")
#: Positive once it has died, as in Albany and in VTK's reader of LS-DYNA.
_DEATH = re.compile(r"(?i)((cell|elem(ent)?)_?)?(is_?)?(death|dead|deleted|eroded|killed)")
#: Positive while it lives, unless these words are used for something else.
_PERHAPS_LIFE = re.compile(r"(?i)((cell|elem(ent)?)_?)?(status|(is_?)?active)")
#: SEACAS's `conjoin` gives the living a 0 here, unless it is told to give them a 1.
_EITHER = "elem_status"
_STEPS_KEPT = 8  # as many as are usually worked on at once


class _Status(NamedTuple):
    field: str
    marks_death: bool

    @classmethod
    def of(cls, field: str, first: np.ndarray) -> _Status | None:
        """If the field's first step looks like a flag that starts out as "alive"."""
        first = first[~np.isnan(first)]
        if not len(first) or first.max() > 1:
            return None
        if field.lower() == _EITHER:
            return cls(field, not first[0]) if (first == first[0]).all() else None
        status = cls(field, bool(_DEATH.fullmatch(field)))
        share = status.lives(first).mean()
        is_likely = share >= 0.5 if _PERHAPS_LIFE.fullmatch(field) else share > 0
        return status if is_likely else None

    def lives(self, values: np.ndarray) -> np.ndarray:
        """An element without a status lives, and so does one that is only partly dead."""
        return ~(values >= 1) if self.marks_death else ~(values <= 0)


class ElementDataset(Dataset):
    """A subclass provides `geometry`, `read_sites` and `read_elements`.

    `read` then gives an element field as the mean over each site's living elements, and a site
    whose elements are all dead is not valid.
    """

    def __init__(
        self, path: Path, fields: Iterable[Field], times: Iterable[float] = (0.0,)
    ) -> None:
        super().__init__(path, fields, times)
        self._alive: Cache[np.ndarray] = Cache(0, _STEPS_KEPT)
        self._living: Cache[Geometry] = Cache(0, 2, lambda geometry: geometry.size)

    @abstractmethod
    def read_sites(self, step: int, field: str) -> np.ndarray:
        """As `read`, for a field that is stored per site."""

    @abstractmethod
    def read_elements(self, step: int, field: str) -> np.ndarray: ...

    @property
    def element_fields(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.location == "element"]

    def read(self, step: int, field: str) -> np.ndarray:
        return self.read_adjoining(step, field, "mean")

    def read_adjoining(self, step: int, field: str, how: Reduction) -> np.ndarray:
        if self.fields[field].location != "element":
            return self.read_sites(step, field)
        values = self.read_elements(step, field)
        # The status of only the living would say nothing.
        if field != self.status_field and (alive := self.alive(step)) is not None:
            values = np.where(alive, values, np.float32(np.nan))
        return self.geometry(step).to_sites(values, how)

    def valid(self, step: int, window: Window) -> np.ndarray | None:
        if (alive := self.alive(step)) is None:
            return None
        lively = self.geometry(step).to_sites(alive)
        return window.take(lively != 0)  # a node in no element at all has NaN, and stays

    @property
    def status_field(self) -> str | None:
        return self._status.field if self._status else None

    def alive(self, step: int) -> np.ndarray | None:
        if (status := self._status) is None:
            return None
        alive = self._alive.get(step, lambda: status.lives(self.read_elements(step, status.field)))
        return None if alive.all() else alive

    def living(self, step: int) -> Geometry:
        geometry = self.geometry(step)
        if (alive := self.alive(step)) is None:
            return geometry
        key = geometry, np.packbits(alive).tobytes()
        return self._living.get(key, lambda: geometry.only(alive))

    @cached_once
    def _status(self) -> _Status | None:
        for spelling in (_LIFE, _DEATH, _PERHAPS_LIFE):
            for name in filter(spelling.fullmatch, self.element_fields):
                if status := _Status.of(name, self._first_values(name)):
                    return status
        return None

    def _first_values(self, field: str) -> np.ndarray:
        """Those of all elements at the first step, in any order."""
        return self.read_elements(0, field)
