"""Strain, stretch and rotation from the displacement, per patch and then averaged to nodes."""

import math

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Mesh, Survey, Term, operator
from avatar.plugin.kernels import called_with, inlined, kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.motion import deflection
from avatar_plugins.mechanics.stencil import patch_gradients, projector, stencil_of, to_nodes

_OF_A_VECTOR = {"takes": ("vector",), "halo": 1, "survives": Change.FRAME}


@operator("equivalent strain ({0})", cost=12, **_OF_A_VECTOR)
def strain(frame: Frame, displacement: Term) -> np.ndarray:
    return to_nodes(frame.geometry, _equivalent(_strains(frame, displacement), None))


@operator(
    "strain added in one step ({0})", cost=12, lookback=1, depends_on=Change.RATE, **_OF_A_VECTOR
)
def strain_step(frame: Frame, displacement: Term) -> np.ndarray:
    now = _strains(frame, displacement)
    previous = frame.previous
    if previous is None:
        return frame[Term("strain", (displacement,))]
    if previous.geometry is frame.geometry:
        earlier = _strains(previous, displacement)
    elif previous.intact is frame.intact:  # elements have died since
        earlier = _patch_strains(frame.geometry, previous[displacement])
    else:  # remeshed, so the patches are others
        total = Term("strain", (displacement,))
        return np.abs(frame[total] - frame.before(total))
    return to_nodes(frame.geometry, _equivalent(now, earlier))


@operator("strain rate ({0})", cost=12, lookback=1, depends_on=Change.RESOLUTION, **_OF_A_VECTOR)
def strain_rate(frame: Frame, displacement: Term) -> np.ndarray:
    return frame.per_time(frame[Term("strain_step", (displacement,))])


@operator("accumulated strain ({0})", cost=12, lookback=math.inf, **_OF_A_VECTOR)
def strain_path(frame: Frame, displacement: Term) -> np.ndarray:
    so_far = frame.before(Term("strain_path", (displacement,)))
    added = frame[Term("strain_step", (displacement,))]
    return added if so_far is None else so_far + added


@operator("volumetric strain ({0})", cost=12, **_OF_A_VECTOR)
def dilation(frame: Frame, displacement: Term) -> np.ndarray:
    return to_nodes(frame.geometry, _strains(frame, displacement)[:3].sum(axis=0))


@operator("largest stretch ratio ({0})", cost=35, **_OF_A_VECTOR)
def stretch(frame: Frame, displacement: Term) -> np.ndarray:
    return to_nodes(frame.geometry, _stretches(_strains(frame, displacement)))


@operator("rotation in degrees ({0})", takes=("vector",), halo=1, survives=Change.ROTATION, cost=60)
def rotation(frame: Frame, displacement: Term) -> np.ndarray:
    gradients = patch_gradients(frame.geometry, frame[displacement])
    stencil = stencil_of(frame.geometry)
    return to_nodes(frame.geometry, _angles(gradients, stencil.ranks, stencil.axes))


class Deformation(FeatureFamily):
    """Strain, accumulated strain, stretch and rotation, from the displacement."""

    operators = (
        strain,
        strain_step,
        strain_rate,
        strain_path,
        dilation,
        stretch,
        rotation,
        deflection,
    )

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind != "mesh" or survey.displacement is None:
            return []
        names = ["strain", "dilation", "stretch", "rotation", "deflection"]
        if survey.has_history:
            names += ["strain_rate" if survey.time_advances else "strain_step", "strain_path"]
        return [Term(name, (survey.displacement,)) for name in names]

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        return [term for term in proposed if term.name.startswith("strain")]


def _strains(frame: Frame, displacement: Term) -> np.ndarray:
    key = "patch strains", displacement
    return frame.shared(key, lambda: _patch_strains(frame.geometry, frame[displacement]), keep=True)


def _patch_strains(mesh: Mesh, displacements: np.ndarray) -> np.ndarray:
    """(6, patches): xx, yy, zz, xy, yz, zx."""
    stencil = stencil_of(mesh)
    return _logarithmic(patch_gradients(mesh, displacements), stencil.ranks, stencil.axes)


@kernel
def _logarithmic(gradients: np.ndarray, ranks: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """E (I + E)⁻¹ of the Green strain E: within 4% of the logarithmic strain up to a third."""
    out = np.empty((6, len(ranks)), np.float32)
    for patch in range(len(ranks)):
        gradient = m.matrix_at(gradients, patch)
        linear = m.product(projector(ranks[patch], m.vector_at(axes, patch)), gradient)
        green = m.add(m.symmetric(linear), m.product(m.transpose(gradient), gradient), 0.5)
        x, y, z = m.product(green, m.inverse(m.add(m.IDENTITY, green, 1.0)))
        out[0, patch], out[1, patch], out[2, patch] = x[0], y[1], z[2]
        out[3, patch], out[4, patch], out[5, patch] = x[1], y[2], z[0]
    return out


@inlined
def _tensor(strains: np.ndarray, patch: int) -> m.Matrix:
    (xx, yy, zz) = m.vector_at(strains, patch)
    (xy, yz, zx) = m.vector_at(strains, patch, 3)
    return (xx, xy, zx), (xy, yy, yz), (zx, yz, zz)


@kernel
def _equivalent(strains: np.ndarray, since: np.ndarray | None) -> np.ndarray:
    out = np.empty(strains.shape[1], np.float32)
    for patch in range(len(out)):
        tensor = _tensor(strains, patch)
        if since is not None:
            tensor = m.add(tensor, _tensor(since, patch), -1.0)
        out[patch] = math.sqrt(2 / 3) * m.norm(m.deviator(tensor))
    return out


@called_with("f4[:, ::1]")
@kernel
def _stretches(strains: np.ndarray) -> np.ndarray:
    out = np.empty(strains.shape[1], np.float32)
    for patch in range(len(out)):
        largest = min(m.largest_eigenvalue(_tensor(strains, patch)), 1 - 1e-7)
        out[patch] = math.sqrt((1 + largest) / (1 - largest))
    return out


@called_with("f4[:, ::1], u1[::1], f4[:, ::1]")
@kernel
def _angles(gradients: np.ndarray, ranks: np.ndarray, axes: np.ndarray) -> np.ndarray:
    out = np.empty(len(ranks), np.float32)
    for patch in range(len(ranks)):
        axis = m.vector_at(axes, patch)
        mapping = m.add(projector(ranks[patch], axis), m.matrix_at(gradients, patch), 1.0)
        if ranks[patch] < 2:
            moved = m.apply(mapping, axis)
            turn = m.cross(axis, moved)
            cosine = m.dot(axis, moved)
        else:
            if ranks[patch] == 2:  # a shell's normal follows its surface
                normal = m.unit(m.apply(m.cofactors(mapping), axis))
                mapping = m.add(mapping, m.outer(normal, axis), 1.0)
            for _ in range(3):  # Newton's iteration for the polar decomposition
                volume = m.determinant(mapping)
                if abs(volume) > 1e-12:
                    mapping = m.scaled(m.add(mapping, m.cofactors(mapping), 1 / volume), 0.5)
            turn = m.curl(mapping)
            cosine = m.trace(mapping) - 1
        out[patch] = math.degrees(math.atan2(math.sqrt(m.dot(turn, turn)), cosine))
    return out
