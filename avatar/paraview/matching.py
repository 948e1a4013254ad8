"""Which of a dataset's sites are the points that ParaView's reader has made of the same file.

Readers split a mesh into blocks, number each anew and displace it; and they turn images over.
"""

import logging
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, TypedDict

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError

log = logging.getLogger("avatar")
#: Positions agree to this share of the coordinates, which allows for single precision.
_TOLERANCE = 1e-6
#: Values are the same if they correlate so well. Decoders of JPEG differ a little.
_SAME_VALUES = 0.98
_SITES_COMPARED = 10_000
_FIELDS_COMPARED = 4


class Piece(TypedDict, total=False):
    """A plain dataset in ParaView."""

    #: A row for each point or, on a rectilinear grid, the x, y and z of its planes.
    points: np.ndarray
    axes: list[np.ndarray]
    ids: np.ndarray
    #: The points of a structured piece along z, y and x.
    shape: list[int]
    #: One of its arrays, by which an order can be checked.
    array: str
    values: np.ndarray


class Placement(TypedDict):
    #: The site of each point, or of each cell where those are the pixels; -1 where there is none.
    sites: np.ndarray
    on_cells: bool


class Matcher:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        #: By the piece's number, what a search by position found. It mostly holds at other steps.
        self._searched: dict[int, np.ndarray] = {}

    def likeliest(self, steps: list[int], pieces: list[Piece]) -> int:
        """Of steps that have one time, the first whose mesh is the one shown."""
        if len(steps) == 1:
            return steps[0]
        return min(steps, key=lambda step: self._misfit(step, pieces))

    def place(self, step: int, pieces: list[Piece]) -> list[Placement]:
        dataset = self._dataset
        geometry = dataset.geometry(step)
        if geometry.shape:
            return [_on_grid(dataset, step, piece) for piece in pieces]
        found = self._on_mesh(step, pieces)
        if all((sites < 0).all() for sites in found):
            raise AvatarError(
                f"the points in ParaView are not the nodes of {dataset.path}; reload the file, or "
                "have the reader give global node ids and leave the points where they are"
            )
        if any((sites < 0).any() for sites in found):
            log.warning(
                "some points in ParaView are no nodes of %s, or lie together and have no ids to "
                "tell them apart. They get no level",
                dataset.path,
            )
        return [Placement(sites=sites, on_cells=False) for sites in found]

    def _misfit(self, step: int, pieces: list[Piece]) -> tuple[int, int]:
        """How many points are no nodes, and then how many nodes are not shown."""
        sites = np.concatenate(self._on_mesh(step, pieces))
        unseen = self._dataset.geometry(step).size - len(np.unique(sites[sites >= 0]))
        return int(np.count_nonzero(sites < 0)), unseen

    def _on_mesh(self, step: int, pieces: list[Piece]) -> list[np.ndarray]:
        """Ids or the order of the points, if the positions bear them out; or else the positions."""
        geometry = self._dataset.geometry(step)
        nodes = _Nodes(self._dataset, step)
        found = []
        start = 0
        for number, piece in enumerate(pieces):
            points = _points(piece)
            by_id = geometry.sites_of(piece["ids"]) if "ids" in piece else None
            in_order = np.arange(start, start + len(points))
            start += len(points)
            guesses = (by_id, in_order, self._searched.get(number))
            sites = next((g for g in guesses if g is not None and nodes.are(g, points)), None)
            if sites is None:
                sites = self._searched[number] = nodes.nearest(points)
            if sites.max() < 0 and by_id is not None and by_id.min() >= 0:
                sites = by_id  # the reader has displaced them by another variable
            found.append(sites)
        return found


class _Nodes:
    """Where the nodes of one step lie."""

    def __init__(self, dataset: Dataset, step: int) -> None:
        geometry = dataset.geometry(step)
        self._rest = geometry.positions(np.arange(geometry.size))
        self._moved = dataset.displacements(step)
        self._reach = float(np.abs(geometry.bounds).max())

    def are(self, sites: np.ndarray, points: np.ndarray) -> bool:
        """Whether the points are these sites, displaced by any multiple of their displacement."""
        if len(sites) != len(points) or sites.min() < 0 or sites.max() >= len(self._rest):
            return False
        gaps = points - self._rest[sites].astype(float)
        is_known = np.isfinite(gaps)  # not where a run has diverged
        gaps[~is_known] = 0
        tolerance = _TOLERANCE * (self._reach + np.abs(gaps).max())
        if self._moved is not None:
            moved = np.where(is_known, self._moved[sites], 0.0).astype(float)
            gaps -= moved * (np.vdot(gaps, moved) / (np.vdot(moved, moved) or 1))
        return bool(np.abs(gaps).max() <= tolerance)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The only node at each point, displaced or not; -1 where there is none, or several."""
        matches = []
        for tree in self._trees:
            gaps, sites = tree.query(np.nan_to_num(points), k=2, p=np.inf)
            tolerance = _TOLERANCE * max(self._reach, np.abs(tree.data).max())
            is_alone = gaps[:, 1] > 2 * gaps[:, 0] + _TOLERANCE**2 * self._reach
            matches.append(np.where((gaps[:, 0] <= tolerance) & is_alone, sites[:, 0], -1))
        sites = max(matches, key=lambda sites: np.count_nonzero(sites >= 0))
        # A part that keeps the file's order tells its own nodes from those that touch them.
        anchor = int(sites.argmax())
        in_order = np.arange(len(points)) + sites[anchor] - anchor
        return in_order if self.are(in_order, points) else sites

    @cached_property
    def _trees(self) -> list[Any]:
        from scipy.spatial import KDTree

        shapes = [self._rest] if self._moved is None else [self._rest + self._moved, self._rest]
        return [KDTree(shape) for shape in shapes]


def _points(piece: Piece) -> np.ndarray:
    if "points" in piece:
        return piece["points"]
    z, y, x = np.meshgrid(*piece["axes"][::-1], indexing="ij")
    return np.column_stack([x.ravel(), y.ravel(), z.ravel()])


def _on_grid(dataset: Dataset, step: int, piece: Piece) -> Placement:
    """The values tell which way up the reader has laid the grid."""
    geometry = dataset.geometry(step)
    points = [length for length in piece.get("shape", ()) if length > 1]
    cells = [length - 1 for length in points]
    on_cells = np.prod(cells) == geometry.size != np.prod(points)
    layouts = [
        layout
        for layout in _layouts(geometry.shape, is_picture=dataset.format == "image")
        if list(layout.shape) == (cells if on_cells else points)
    ]
    values = piece.get("values")
    if layouts and values is not None and len(values) == geometry.size:
        layouts = _borne_out(dataset, step, layouts, piece["array"], values)
    if not layouts:
        raise AvatarError(
            f"the grid in ParaView is not that of {dataset.path}; "
            "reload the file, and have the reader read all of it"
        )
    return Placement(sites=layouts[0].ravel(), on_cells=bool(on_cells))


def _layouts(shape: tuple[int, ...], is_picture: bool) -> Iterator[np.ndarray]:
    """The sites, mirrored and turned in every way. VTK's usual way comes first."""
    sites = np.arange(np.prod(shape), dtype=np.min_scalar_type(-np.prod(shape))).reshape(shape)
    sites = (sites[..., ::-1, :] if is_picture else sites).squeeze()
    turns = [sites] if sites.ndim < 2 else [sites, sites.swapaxes(-1, -2)]
    for turned, strides in product(turns, product((1, -1), repeat=sites.ndim)):
        yield turned[tuple(slice(None, None, stride) for stride in strides)]


def _borne_out(
    dataset: Dataset, step: int, layouts: list[np.ndarray], name: str, values: np.ndarray
) -> list[np.ndarray]:
    """The layouts in which some field has these values, best first. All, if the values are even."""
    known = np.flatnonzero(np.isfinite(values))
    unusual = known[values[known] != np.median(values[_spread(known)])]
    if not len(unusual):
        return layouts
    sample = np.union1d(_spread(known), _spread(unusual))
    names = sorted(dataset.fields, key=lambda field: not field.startswith(name))
    fields = [dataset.read(step, field) for field in names[:_FIELDS_COMPARED]]

    def agreement(layout: np.ndarray) -> float:
        sites = layout.flat[sample]
        return max((_correlation(values[sample], field[sites]) for field in fields), default=1)

    scores = np.array([agreement(layout) for layout in layouts]).round(9)
    return [layouts[n] for n in np.argsort(-scores, kind="stable") if scores[n] > _SAME_VALUES]


def _spread(indices: np.ndarray) -> np.ndarray:
    return indices[:: len(indices) // _SITES_COMPARED | 1]


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Of either sign, since a reader may invert a picture. Missing values are left out."""
    known = np.isfinite(other)
    if not (known.any() and np.ptp(one[known]) and np.ptp(other[known])):
        return 0.0
    return abs(float(np.corrcoef(one[known], other[known])[0, 1]))
