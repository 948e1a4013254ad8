"""Magnitudes of vectors and invariants of tensors."""

import math

import numpy as np

from avatar.plugin import FeatureFamily, Frame, Survey, Term, operator
from avatar.plugin.kernels import kernel
from avatar_plugins.mechanics import matrices as m


@operator("magnitude of {0}", takes=("vector",), cost=2)
def magnitude(frame: Frame, vector: Term) -> np.ndarray:
    return lengths(frame[vector])


@operator("von Mises value of {0}", takes=("tensor",), cost=6)
def mises(frame: Frame, tensor: Term) -> np.ndarray:
    return _mises(frame[tensor])


@operator("trace of {0}", takes=("tensor",))
def trace(frame: Frame, tensor: Term) -> np.ndarray:
    return frame[tensor][::4].sum(axis=0)


@operator("largest principal value of {0}", takes=("tensor",), cost=30)
def largest_principal(frame: Frame, tensor: Term) -> np.ndarray:
    return _principal(frame[tensor], 1.0)


@operator("smallest principal value of {0}", takes=("tensor",), cost=30)
def smallest_principal(frame: Frame, tensor: Term) -> np.ndarray:
    return _principal(frame[tensor], -1.0)


class Invariants(FeatureFamily):
    """Magnitudes of vectors; von Mises, trace and principal values of tensors."""

    operators = (magnitude, mises, trace, largest_principal, smallest_principal)
    order = -3

    def propose(self, survey: Survey) -> list[Term]:
        main = [Term("magnitude", (vector,)) for vector in survey.vectors]
        main += [Term("mises", (tensor,)) for tensor in survey.tensors]
        survey.quantities += main
        return main + [Term(op.name, (t,)) for t in survey.tensors for op in self.operators[2:]]


@kernel
def lengths(vectors: np.ndarray) -> np.ndarray:
    """Squared in double precision, so that no choice of units overflows."""
    out = np.empty(vectors.shape[1], np.float32)
    for site in range(len(out)):
        vector = m.vector_at(vectors, site, 0)
        out[site] = math.sqrt(m.dot(vector, vector))
    return out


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
