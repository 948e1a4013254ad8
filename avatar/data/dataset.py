"""The contract between readers and everything else."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from avatar.data.geometry import Geometry, Reduction, Window
from avatar.data.groups import Group, find_displacement, find_groups, find_velocity
from avatar.display import Displayed
from avatar.errors import AvatarError, listing
from avatar.files import stamps

if TYPE_CHECKING:
    from avatar.data.split import SplitMesh

# Fields that say which, when or where, and earlier results. Rules on them would not carry over.
_BOOKKEEPING = re.compile(
    r"""(?ix) (element_)?saliency.* | time(_?step|_whole)? | step | node | vtk.*
    | (gmsh|nastran|medit|avsucd|su2):.* | tetgen:ref.* | (point|cell)_tags
    | (.*[_\ ])? (ids?|pid|gid) | .*(global|node|elem|element|object|pedigree|master|block)_?p?ids?
    | (?-i:.*[a-z]I[Dd]s?) | proc(essor)?(_?num)? | mpi_?rank
    | (.*_)? (mat|mid|cur|new|old|ref)? coor(d|ds|dinates?)? (_?[xyz])?"""
)
_AXES = ("x", "y", "z")
#: A field that correlates so well with the position along an axis is that position.
_COORDINATE_CORRELATION = 0.999
_SITES_COMPARED = 10_000
_SAMPLED_VALUES = 2**14


@dataclass(frozen=True)
class Field:
    """One number per site. A nominal field holds indices into its `categories`."""

    name: str
    location: str = "site"  # "element" where the file holds it per element
    categories: tuple[str, ...] = ()
    ignored: bool = False  # the file or its values show that it is not for learning

    @property
    def is_feature(self) -> bool:
        """Whether training uses it without being asked to."""
        return not (self.ignored or _BOOKKEEPING.fullmatch(self.name))


class Dataset(Displayed, ABC):
    """Sites × steps × named fields, read lazily. Steps are indices from 0.

    A subclass provides `geometry` and `read`, and both must be safe to call from several threads.
    Data without time has one step.
    """

    format = "data"
    title = ""
    #: What `times` count, if the file says, such as "hours since 1990-01-01".
    time_unit = ""
    #: False where steps are unrelated, as in a folder of images: no history, no tracking.
    temporal = True
    #: The field that holds the data's own labels, such as a table's class column.
    class_field: str | None = None
    #: Where steps are files that may be added in any order, the names under which labels are kept.
    step_names: list[str] | None = None

    def __init__(
        self, path: Path, fields: Iterable[Field], times: Iterable[float] = (0.0,)
    ) -> None:
        self.path = path
        self.fields = {field.name: field for field in fields}
        self.times = np.array(list(times), float)
        #: The stem of output names.
        self.name = path.stem
        #: Every file that is read, so that none is overwritten and a change to any is noticed.
        self.files = [path]
        #: The sizes and times that the files had when they were opened.
        self.stamps: dict[str, list[int]] = {}
        #: What a user should be told, for example that the file is truncated.
        self.notes: list[str] = []
        names = list(self.fields)
        if {"x", "y"} <= {name.lower() for name in names}:  # together, they say where
            self._ignore({name: True for name in names if name.lower() in _AXES})
        if "saliency_score" in names:  # an annotated copy may list the rules' features after it
            self._ignore(
                {name: True for name in names[names.index("saliency_score") :] if "(" in name}
            )

    @abstractmethod
    def geometry(self, step: int = 0) -> Geometry:
        """Steps that share their sites return the very same object."""

    @abstractmethod
    def read(self, step: int, field: str) -> np.ndarray:
        """A flat array of numbers in native byte order, one per site, NaN where missing."""

    def read_window(self, step: int, field: str, window: Window) -> np.ndarray:
        """Override where part of a step can be read without the rest."""
        return window.take(self.read(step, field))

    def reader_at(self, sites: np.ndarray) -> Callable[[int, str], np.ndarray]:
        """As `read`, for just these sites."""
        return lambda step, field: self.read(step, field)[sites]

    def sample(self, step: int, field: str) -> np.ndarray:
        """Some values as they are stored, spread over a step or, on a large grid, a tile."""
        if field in self.element_fields:
            values = self.read_elements(step, field)
        else:
            windows = self.geometry(step).windows(0)
            values = self.read_window(step, field, windows[len(windows) // 2])
        return values[:: sample_stride(len(values))]

    @property
    def split_mesh(self) -> SplitMesh | None:
        """The geometry of all steps, if it can be worked on in sections. See `SplitDataset`."""
        return None

    def narrowed(self, window: Window) -> tuple[Dataset, Window]:
        """The least data that holds a window and its elements, and the window's place in that."""
        return self, window

    def valid(self, step: int, window: Window) -> np.ndarray | None:
        """False at sites that hold no data and get no level. `None` if all are valid."""
        return None

    def valid_at(self, step: int, sites: np.ndarray) -> np.ndarray:
        """As `valid`, for just these ascending sites."""
        valid = np.ones(len(sites), bool)
        for window, members in self.geometry(step).tiles_holding(sites):
            if (mask := self.valid(step, window)) is not None:
                valid[members] = mask[window.local(sites[members])]
        return valid

    @property
    def element_fields(self) -> list[str]:
        """The fields that `read_elements` serves. See `ElementDataset`."""
        return []

    def read_elements(self, step: int, field: str) -> np.ndarray:
        """One value per element, dead ones included, and NaN in blocks that lack the field."""
        raise AvatarError(f"{self.path}: {field} has no values per element")

    def read_adjoining(self, step: int, field: str, how: Reduction) -> np.ndarray:
        """At each site, the mean, greatest or least value of the living elements that meet there.

        A field that is stored per site is returned as it is.
        """
        return self.read(step, field)

    @property
    def status_field(self) -> str | None:
        """The element field that tells the dead elements from the living."""
        return None

    def alive(self, step: int) -> np.ndarray | None:
        """False for each element that is dead at this step. `None` if none is."""
        return None

    def living(self, step: int) -> Geometry:
        """The geometry less its dead elements. Steps with the same dead share one object."""
        return self.geometry(step)

    def former(self) -> Former | None:
        """How version 0.1 read this data, if its steps, ids or values may have been others."""
        return None

    def as_mask_for(self, geometry: Geometry) -> Dataset:
        """This data, arranged to suit that geometry where the file can be understood two ways."""
        return self

    def close(self) -> None:
        """Release any open files."""

    @property
    def step_count(self) -> int:
        return len(self.times)

    @property
    def is_outdated(self) -> bool:
        """Whether any of its files has changed since it was opened."""
        return bool(self.stamps) and stamps(self.files) != self.stamps

    @cached_property
    def groups(self) -> dict[str, Group]:
        numeric = (name for name, field in self.fields.items() if not field.categories)
        return find_groups(numeric, self.geometry().dimension)

    @cached_property
    def displacement(self) -> str | None:
        """The name of the group that moves the sites."""
        return find_displacement(self.groups)

    @cached_property
    def velocity(self) -> str | None:
        return find_velocity(self.groups)

    def find(self, name: str) -> str | None:
        """The field or group of this name, in whatever letter case if that is unambiguous."""
        if name in self.fields or name in self.groups:
            return name
        alike = [other for other in (*self.fields, *self.groups) if other.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else None

    def field(self, name: str) -> Field:
        if (found := self.find(name)) not in self.fields:
            raise AvatarError(f"{self.path} has no field {name!r}; it has {listing(self.fields)}")
        return self.fields[found]

    def displacements(self, step: int, sites: np.ndarray | None = None) -> np.ndarray | None:
        """How far each site, or each of these, has moved: one row of x, y, z per site."""
        if self.displacement is None:
            return None
        read = self.read if sites is None else self.reader_at(sites)
        moved = np.zeros((self.geometry(step).size if sites is None else len(sites), 3), np.float32)
        for axis, name in enumerate(self.groups[self.displacement].components):
            if name:
                moved[:, axis] = read(step, name)
        return np.nan_to_num(moved, copy=False, posinf=0, neginf=0)

    def check_coordinates(self) -> None:
        """Judge by their values whether the fields called x, y or z are coordinates.

        A reader calls this once it can read. Z may be a mixture fraction, and Y a mass fraction.
        """
        steps = {0, self.step_count // 2, self.step_count - 1}
        self._ignore(
            {
                name: all(self._is_position(name, step) for step in steps)
                for name in self.fields
                if name.lower() in _AXES
            }
        )

    def _is_position(self, name: str, step: int) -> bool:
        """Whether a field follows the position along its axis, deformed or not, in any unit."""
        geometry = self.geometry(step)
        axis = _AXES.index(name.lower())
        sites = np.random.default_rng(0).integers(geometry.size, size=_SITES_COMPARED)
        values = self.reader_at(sites)(step, name)
        sites = sites[np.isfinite(values)]
        values = values[np.isfinite(values)]
        if not len(values) or not np.ptp(values):
            return True  # it tells no more than a coordinate would
        candidates = [geometry.positions(sites)[:, axis]]
        if self.displacement and (moving := self.groups[self.displacement].components[axis]):
            moved = np.nan_to_num(self.reader_at(sites)(step, moving), posinf=0, neginf=0)
            candidates.append(candidates[0] + moved)
        if name in self.element_fields:  # centres, which are averaged like the field
            centres = geometry.to_elements(geometry.positions(np.arange(geometry.size))[:, axis])
            candidates.append(geometry.to_sites(centres)[sites])
        with np.errstate(invalid="ignore", divide="ignore"):
            return bool(
                (np.abs(np.corrcoef(values, candidates)[0, 1:]) > _COORDINATE_CORRELATION).any()
            )

    def _ignore(self, verdicts: dict[str, bool]) -> None:
        for name, ignored in verdicts.items():
            self.fields[name] = replace(self.fields[name], ignored=ignored)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.format} {self.path}: {self.step_count} steps, {len(self.fields)} fields>"


@dataclass(frozen=True)
class Former:
    """Data as version 0.1 read it, so that the labels of that time can be recognised and placed."""

    dataset: Dataset
    #: From a step and sites of `dataset`, where these lie today: pairs of a step and its sites.
    #: What is no longer part of the data is left out.
    locate: Callable[[int, np.ndarray], list[tuple[int, np.ndarray]]]


def sample_stride(size: int) -> int:
    """Odd, so that it does not fall in step with the rows of a mesh."""
    return size // _SAMPLED_VALUES | 1
