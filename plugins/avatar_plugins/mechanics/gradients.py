"""Spatial derivatives, on the undeformed mesh or on a grid."""

import math

import numpy as np

from avatar.plugin import Change, FeatureFamily, Frame, Grid, Survey, Term, operator
from avatar.plugin.kernels import called_with, kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.stencil import lengths, patch_gradients, to_nodes

_DIFFERENCE = {"halo": 1, "depends_on": Change.RESOLUTION}
_OF_A_VECTOR = {"takes": ("vector",), "survives": Change.FRAME, **_DIFFERENCE}
_MAX_QUANTITIES = 6


@operator("steepness of {0}", survives=Change.OFFSET, cost=15, **_DIFFERENCE)
def gradient(frame: Frame, scalar: Term) -> np.ndarray:
    return _at_sites(frame, lengths(_derivatives(frame, frame[scalar][None])))


@operator("divergence of {0}", cost=25, **_OF_A_VECTOR)
def divergence(frame: Frame, vector: Term) -> np.ndarray:
    return _at_sites(frame, _jacobians(frame, vector)[::4].sum(axis=0))


@operator("vorticity of {0}", cost=25, **_OF_A_VECTOR)
def vorticity(frame: Frame, vector: Term) -> np.ndarray:
    jacobians = _jacobians(frame, vector)
    return _at_sites(frame, lengths(jacobians[[7, 2, 3]] - jacobians[[5, 6, 1]]))


@operator("swirl strength of {0}", cost=45, **_OF_A_VECTOR)
def swirl(frame: Frame, vector: Term) -> np.ndarray:
    return _at_sites(frame, _swirl(_jacobians(frame, vector)))


class Gradients(FeatureFamily):
    """Steepness of scalars; divergence, vorticity and swirl strength of a velocity."""

    operators = (gradient, divergence, vorticity, swirl)
    builds_on = "quantities"

    def propose(self, survey: Survey) -> list[Term]:
        if survey.geometry.kind == "table":
            return []
        scalars = []
        if survey.geometry.kind == "mesh":
            leading = survey.leading(_MAX_QUANTITIES)
            scalars = [quantity for quantity in leading if not quantity.name.startswith("strain")]
            scalars = list(dict.fromkeys([*scalars, *map(survey.for_differences, scalars)]))
        terms = [Term("gradient", (scalar,)) for scalar in scalars]
        others = (vector for vector in survey.vectors if vector != survey.displacement)
        if flow := survey.velocity or next(others, None):
            terms += [Term(name, (flow,)) for name in ("divergence", "vorticity", "swirl")]
        return terms

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        if survey.displacement:
            return []  # on a moving mesh, strain says more
        return [term for term in proposed if Change.SCALE not in survey.altered_by(term)]


def _derivatives(frame: Frame, rows: np.ndarray) -> np.ndarray:
    """d/dx, d/dy and d/dz of each row: per patch on a mesh, per site on a grid."""
    geometry = frame.geometry
    if isinstance(geometry, Grid):
        return geometry.derivatives(rows)
    return patch_gradients(geometry, rows)


def _jacobians(frame: Frame, vector: Term) -> np.ndarray:
    return frame.shared(("jacobians", vector), lambda: _derivatives(frame, frame[vector]))


def _at_sites(frame: Frame, values: np.ndarray) -> np.ndarray:
    return values if frame.geometry.shape else to_nodes(frame.geometry, values)


@called_with("f4[:, ::1]")
@kernel
def _swirl(jacobians: np.ndarray) -> np.ndarray:
    """The imaginary part of the complex eigenvalues, by Cardano's formula; 0 if all are real."""
    out = np.empty(jacobians.shape[1], np.float32)
    for site in range(len(out)):
        shape = m.deviator(m.matrix_at(jacobians, site))
        size = max(m.norm(shape), 1e-300)
        shape = m.scaled(shape, 1 / size)
        p = -m.trace(m.product(shape, shape)) / 6
        q = m.determinant(shape) / 2
        discriminant = q * q + p * p * p
        out[site] = 0
        if not discriminant <= 0:
            root = math.sqrt(discriminant)
            out[site] = size * math.sqrt(0.75) * (np.cbrt(q + root) - np.cbrt(q - root))
    return out
