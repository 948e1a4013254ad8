"""The distance to a few places that stand out in a step: hot spots, and the tips of fronts."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from avatar.plugin import Change, Extremes, Frame, Median, Summary, Term, TermSummary, operator
from avatar.plugin.meshes import linked_sets
from avatar_plugins.mechanics.sizes import node_spacings
from avatar_plugins.mechanics.stencil import coordinates_of, lengths

#: Sites this close to the top of the range all count as the hot spot, as in a symmetric model.
_AS_HOT = 1 - 1e-4
#: More of them are a plateau, which has no distance to speak of.
_MAX_HOT_SPOTS = 16
#: A site is affected beyond this share of the step's greatest departure from the ambient level.
_AFFECTED = 0.2
#: A part with less than this share of the largest one's sites is a flank filling in, not a tip.
_MINOR = 0.25
#: So many nodes of a broad advance place its far end well enough.
_MOST_MEMBERS = 2**14


class _HotSpots(TermSummary):
    """The places where a share of the range is at its top; of a plateau, just enough to tell."""

    def gather(self, frame: Frame) -> np.ndarray:
        hottest = np.flatnonzero(frame.is_core & (frame[self.term] >= _AS_HOT))
        return _places(frame, hottest[: _MAX_HOT_SPOTS + 1])

    def merge(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[: _MAX_HOT_SPOTS + 1]


def _hot_spots(scalar: Term) -> _HotSpots:
    return _HotSpots(Term("normalised", (scalar,)))


@operator(
    "distance to where {0} is greatest",
    whole=True,
    summaries=lambda scalar: [_hot_spots(scalar)],
    survives=Change.LEVEL,
    depends_on=Change.EXTREMES,
    cost=5,
)
def hot_spot_distance(frame: Frame, scalar: Term) -> np.ndarray:
    """On the undeformed mesh; infinite if the value is the same throughout the step."""
    summary = _hot_spots(scalar)
    places = frame.summary(summary)
    if not 0 < len(places) <= _MAX_HOT_SPOTS:
        return np.where(frame[summary.term] >= _AS_HOT, 0, np.inf)
    return _distances_to(places, frame)


class _Advance(NamedTuple):
    """The newly affected nodes of a frame's core, and of the ring around that."""

    sites: np.ndarray
    #: Numbers, from 0, that are the same for nodes that are connected within the frame.
    parts: np.ndarray
    is_in_core: np.ndarray
    places: np.ndarray
    spacings: np.ndarray
    #: The places of the nodes beside them that were affected before.
    roots: np.ndarray


class _Tips(TermSummary):
    """A tip is the far end of a newly affected part, so it is where it is at any output rate."""

    halo = 1

    @property
    def terms(self) -> list[Term]:
        return [Term("change", (self.term,))]  # the term, now and a step earlier

    @property
    def needs(self) -> list[Summary]:
        return [Median(self.term), Extremes(self.term)]

    def gather(self, frame: Frame) -> _Advance | None:
        before = frame.before(self.term)
        if before is None:
            return None
        mesh = frame.intact
        ambient, (lowest, highest) = map(frame.summary, self.needs)
        least = _AFFECTED * max(highest - ambient, ambient - lowest, 0)
        was_affected = np.abs(before - ambient) > least
        is_new = (np.abs(frame[self.term] - ambient) > least) & ~was_affected
        is_in_core = frame.is_core
        if not is_in_core.all():
            is_new &= mesh.grow(is_in_core, 1)
        nodes = np.flatnonzero(is_new)
        if not len(nodes):
            return None
        return _Advance(
            sites=frame.window.sites(nodes),
            parts=mesh.components(is_new)[0][nodes] - 1,
            is_in_core=is_in_core[nodes],
            places=_places(frame, nodes),
            spacings=node_spacings(mesh)[nodes],
            roots=_places(frame, np.flatnonzero(is_in_core & was_affected & mesh.grow(is_new, 1))),
        )

    def merge(self, parts: list[_Advance | None]) -> np.ndarray:
        from scipy.spatial import KDTree

        if not any(parts):
            return np.empty((0, 3))
        advance = _joined([part for part in parts if part])
        earlier = KDTree(advance.roots) if len(advance.roots) else None
        sizes = np.bincount(advance.parts)
        tips = []
        for part in np.flatnonzero(sizes >= _MINOR * sizes.max())[:_MAX_HOT_SPOTS]:
            members = np.flatnonzero(advance.parts == part)
            members = members[:: len(members) // _MOST_MEMBERS | 1]
            if earlier is not None:
                leads, _ = earlier.query(advance.places[members])
                members = members[leads >= leads.max() - 1.5 * advance.spacings[members]]
            tips.append(advance.places[members].mean(axis=0))
        return np.array(tips)


@operator(
    "distance to the tip of where {0} has spread",
    whole=True,
    summaries=lambda scalar: [_Tips(scalar)],
    lookback=math.inf,
    survives=Change.LEVEL,
    cost=40,
)
def tip_distance(frame: Frame, scalar: Term) -> np.ndarray:
    """Tips stay until the field spreads again. The distance is infinite until it first does."""
    if frame.previous is None:
        return np.full(frame.intact.size, np.inf)
    tips = frame.summary(_Tips(scalar))
    if not len(tips):
        return np.asarray(frame.before(Term("tip_distance", (scalar,))))
    return _distances_to(tips, frame)


def _joined(advances: list[_Advance]) -> _Advance:
    """Each node once, in the order of the sites. Parts that share a node become one."""
    if len(advances) == 1:
        return advances[0]
    every = _Advance(*map(np.concatenate, zip(*advances, strict=True)))
    starts = np.cumsum([0, *(advance.parts.max() + 1 for advance in advances)])
    labels = every.parts + np.repeat(starts[:-1], [len(advance.parts) for advance in advances])
    rows = np.flatnonzero(every.is_in_core)
    rows = rows[np.argsort(every.sites[rows])]
    nodes = every.sites[rows].searchsorted(every.sites)
    # The nodes come first among what is linked, so that parts are numbered by their first nodes.
    links = np.column_stack([nodes, len(rows) + labels])
    parts = linked_sets(len(rows) + int(starts[-1]), links)[: len(rows)]
    sites, _, is_in_core, places, spacings = (column[rows] for column in every[:-1])
    return _Advance(sites, parts, is_in_core, places, spacings, every.roots)


def _places(frame: Frame, nodes: np.ndarray) -> np.ndarray:
    """A row for each."""
    return coordinates_of(frame.intact)[:, nodes].T


def _distances_to(places: np.ndarray, frame: Frame) -> np.ndarray:
    """From each node to the nearest row of `places`."""
    points = coordinates_of(frame.intact)
    return reduce(np.minimum, (lengths(points - place[:, None]) for place in places))
