"""Magnitudes of vectors and invariants of tensors."""

import math

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Survey, Term, operator
from avatar.plugin.kernels import kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.motion import relative_speed
from avatar_plugins.mechanics.stencil import lengths

_OF_A_TENSOR = {"takes": ("tensor",), "pointwise": True, "survives": Change.ROTATION}


@operator("magnitude of {0}", takes=("vector",), pointwise=True, survives=Change.ROTATION, cost=2)
def magnitude(frame: Frame, vector: Term) -> np.ndarray:
    return lengths(frame[vector])


@operator("von Mises value of {0}", cost=6, **_OF_A_TENSOR)
def mises(frame: Frame, tensor: Term) -> np.ndarray:
    return _mises(frame[tensor])


@operator("trace of {0}", **_OF_A_TENSOR)
def trace(frame: Frame, tensor: Term) -> np.ndarray:
    return frame[tensor][::4].sum(axis=0)


@operator("largest principal value of {0}", cost=30, **_OF_A_TENSOR)
def largest_principal(frame: Frame, tensor: Term) -> np.ndarray:
    return _principal(frame[tensor], 1.0)


@operator("smallest principal value of {0}", cost=30, **_OF_A_TENSOR)
def smallest_principal(frame: Frame, tensor: Term) -> np.ndarray:
    return _principal(frame[tensor], -1.0)


class Invariants(FeatureFamily):
    """Magnitudes of vectors; von Mises, trace and principal values of tensors."""

    operators = (magnitude, relative_speed, mises, trace, largest_principal, smallest_principal)

    def propose(self, survey: Survey) -> list[Term]:
        terms = [Term("magnitude", (vector,)) for vector in survey.vectors]
        if survey.geometry.kind == "mesh":
            terms += [
                Term("relative_speed", (vector,))
                for vector in survey.vectors
                if vector != survey.displacement and Change.MOTION in survey.altered_by(vector)
            ]
        names = ("mises", "trace", "largest_principal", "smallest_principal")
        return terms + [Term(name, (tensor,)) for name in names for tensor in survey.tensors]

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        return [term for term in proposed if term.name not in ("trace", "smallest_principal")]


@kernel
def _mises(tensors: np.ndarray) -> np.ndarray:
    out = np.empty(tensors.shape[1], np.float32)
    for site in range(len(out)):
        out[site] = math.sqrt(1.5) * m.norm(m.deviator(m.symmetric(m.matrix_at(tensors, site))))
    return out


@kernel
def _principal(tensors: np.ndarray, sign: float) -> np.ndarray:
    out = np.empty(tensors.shape[1], np.float32)
    for site in range(len(out)):
        out[site] = sign * m.largest_eigenvalue(
            m.scaled(m.symmetric(m.matrix_at(tensors, site)), sign)
        )
    return out
