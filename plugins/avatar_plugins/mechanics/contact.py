"""The gap from each node to the nearest other body. A body is a connected set of elements."""

import logging
import math
from typing import NamedTuple

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Mesh, Survey, Term, operator
from avatar.plugin.kernels import called_with, inlined, kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.proximity import group, nearest_foreign
from avatar_plugins.mechanics.sizes import patch_widths
from avatar_plugins.mechanics.stencil import coordinates_of, per_mesh

#: Distances to elements are right to within this share.
_TOLERANCE = 1e-2
_MAX_ITERATIONS = 24


@operator("gap to the nearest other body ({0})", takes=("vector",), survives=Change.FRAME, cost=200)
def gap(frame: Frame, displacement: Term) -> np.ndarray:
    """Zero in contact or overlap, and infinite beyond about two elements' width."""
    whole = frame.whole()  # another body may come from anywhere
    mesh = whole.geometry
    bodies = _bodies(whole.geometry)
    gaps = np.full(mesh.size, np.inf, np.float32)
    if bodies.number > 1 and bodies.reach > 0:
        wanted = np.zeros(mesh.size, bool)
        frame.window.place(wanted, np.array(True))
        places = bodies.points + whole[displacement]
        if not np.isfinite(places.sum()):
            np.copyto(places, bodies.points, where=~np.isfinite(places))
        nearest = nearest_foreign(places, wanted, bodies.of_node, bodies.in_order, bodies.reach)
        patches = mesh.patches
        _distances(
            places,
            nearest,
            patches.nodes,
            patches.offsets,
            bodies.first_patch,
            bodies.patches,
            bodies.widths,
            bodies.most_corners,
            gaps,
        )
    return frame.window.take(gaps)


class Contact(FeatureFamily):
    """The gap to the nearest other body."""

    operators = (gap,)

    def propose(self, survey: Survey) -> list[Term]:
        mesh = survey.geometry
        if mesh.kind != "mesh" or survey.displacement is None:
            return []
        if not survey.by_pieces:
            return [Term("gap", (survey.displacement,))] if _bodies(mesh).number > 1 else []
        if mesh.components(np.ones(mesh.size, bool))[1] > 1:
            logging.getLogger("avatar.choices").info(
                "Left out: the gap between bodies, which needs all of this large mesh in memory. "
                "Include the family `contact` to try it."
            )
        return []

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        return []  # the gap is mostly infinite, and too slow to build on


class Bodies(NamedTuple):
    number: int
    of_node: np.ndarray  # from 1; 0 for a node in no element
    in_order: np.ndarray  # the nodes that are in a body, body by body
    points: np.ndarray  # (3, nodes)
    widths: np.ndarray  # of each patch
    most_corners: int  # of any patch
    reach: float
    first_patch: np.ndarray  # node n is in the patches patches[first_patch[n]:first_patch[n + 1]]
    patches: np.ndarray


@per_mesh
def _bodies(mesh: Mesh) -> Bodies:
    patches = mesh.patches
    points = coordinates_of(mesh)
    patch_of_slot = np.repeat(np.arange(len(patches), dtype=np.int32), patches.lengths)
    first, owners = group(patch_of_slot, patches.nodes.view(np.int32), mesh.size)
    of_node, number = patches.components(patches.dimensions[owners[first[:-1]]] > 0)
    starts, in_order = group(np.arange(mesh.size, dtype=np.int32), of_node, number + 1)
    widths = patch_widths(mesh)
    # Wide enough that a node resting on the middle of a coarse element finds its corners.
    median, widest = np.quantile(widths[patches.dimensions > 0], [0.5, 0.99]) if number else (0, 0)
    return Bodies(
        number,
        of_node,
        in_order[starts[1] :],
        points,
        widths,
        int(patches.lengths.max(initial=0)),
        float(max(2 * median, widest)),
        first,
        owners,
    )


@called_with("f8[:, ::1], i4[::1], u4[::1], u8[::1], i8[::1], i4[::1], f8[::1], i8, f4[::1]")
@kernel
def _distances(
    places: np.ndarray,
    nearest: np.ndarray,
    nodes: np.ndarray,
    offsets: np.ndarray,
    first_patch: np.ndarray,
    patches: np.ndarray,
    widths: np.ndarray,
    most_corners: int,
    gaps: np.ndarray,
) -> None:
    """Refine each nearest node that is close to the nearest point of the elements around it."""
    arms = np.empty((3, most_corners))
    shares = np.empty(most_corners)
    for node in range(len(nearest)):
        other = nearest[node]
        if other < 0:
            continue
        place = m.vector_at(places, node)
        closest = m.plus(m.vector_at(places, other), place, -1.0)
        square = m.dot(closest, closest)
        to_node = math.sqrt(square)
        for index in range(first_patch[other], first_patch[other + 1]):
            patch = patches[index]
            if to_node > 0.75 * widths[patch]:
                continue
            # An element comes no nearer unless a corner lies this side of the closest point.
            count = np.int64(offsets[patch + 1] - offsets[patch])
            may_be_nearer = False
            for corner in range(count):
                member = nodes[np.int64(offsets[patch]) + corner]
                shares[corner] = member == other
                arm = m.plus(m.vector_at(places, member), place, -1.0)
                arms[0, corner], arms[1, corner], arms[2, corner] = arm
                may_be_nearer |= m.dot(arm, closest) < (1 - _TOLERANCE) * square
            if may_be_nearer:
                point = _closest_in_hull(arms, shares, count, math.sqrt(square))
                if m.dot(point, point) < square:
                    closest = point
                    square = m.dot(point, point)
        gaps[node] = math.sqrt(square)


@inlined
def _closest_in_hull(
    arms: np.ndarray, shares: np.ndarray, count: int | np.integer, enough: float
) -> m.Vector:
    """The point of the convex hull of `arms` that is closest to the origin.

    It moves weight from the worst corner to the best (Mitchell, Demyanov and Malozemov), starting
    from the mixture `shares`, and gives up once the distance cannot be less than `enough`.
    """
    point = m.ZERO_VECTOR
    total = 0.0
    for corner in range(count):
        total += shares[corner]
    for corner in range(count):
        shares[corner] /= total
        point = m.plus(point, m.vector_at(arms, corner), shares[corner])
    for _ in range(_MAX_ITERATIONS):
        best = 0
        worst = 0
        least = np.inf
        most = -np.inf
        for corner in range(count):  # without branches, which here cannot be predicted
            height = m.dot(point, m.vector_at(arms, corner))
            held = height if shares[corner] > 0 else -np.inf
            best = corner if height < least else best
            least = height if height < least else least
            worst = corner if held > most else worst
            most = held if held > most else most
        square = m.dot(point, point)
        if square - least <= _TOLERANCE * square or least >= enough * math.sqrt(square):
            break
        way = m.plus(m.vector_at(arms, best), m.vector_at(arms, worst), -1.0)
        moved = min(shares[worst], (most - least) / m.dot(way, way))
        shares[best], shares[worst] = shares[best] + moved, shares[worst] - moved
        point = m.plus(point, way, moved)
    return point
