"""Motion with that of the model as a whole taken out."""

import numpy as np

from avatar.plugin import Change, Frame, Term, operator
from avatar_plugins.mechanics.sizes import node_weights
from avatar_plugins.mechanics.stencil import coordinates_of, lengths

_OF_ALL_MOTION = {"takes": ("vector",), "whole": True, "survives": Change.FRAME}


@operator("magnitude of {0} less its mean", cost=6, **_OF_ALL_MOTION)
def relative_speed(frame: Frame, velocity: Term) -> np.ndarray:
    vectors = frame[velocity]
    known, weights = _known(frame, vectors)
    mean = np.einsum("in,n", known, weights, dtype=float)
    return lengths(vectors - mean[:, None].astype(vectors.dtype))


@operator("displacement less the rigid motion ({0})", cost=30, **_OF_ALL_MOTION)
def deflection(frame: Frame, displacement: Term) -> np.ndarray:
    """What is left after the best shift and finite rotation, by Kabsch's method."""
    vectors = frame[displacement]
    known, weights = _known(frame, vectors)
    shift = np.einsum("in,n", known, weights, dtype=float)[:, None]
    points = coordinates_of(frame.intact)
    arms = points - (points @ weights)[:, None]
    left, _, right = np.linalg.svd((arms + known - shift) @ (arms * weights).T)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))  # a rotation, not a reflection
    turning = left @ right - np.eye(3)
    return lengths((vectors - shift - turning @ arms).astype(vectors.dtype))


def _known(frame: Frame, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors with 0 for the missing ones, and weights that leave those out and sum to 1."""
    weights = node_weights(frame.intact)
    present = np.isfinite(vectors).all(axis=0)
    if not present.all():
        vectors = np.where(present, vectors, 0)
        weights = np.where(present, weights, 0)
    return vectors, weights / (weights.sum(dtype=float) or np.float64(1))
