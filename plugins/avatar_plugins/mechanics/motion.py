"""Motion with that of the model as a whole taken out."""

from typing import NamedTuple

import numpy as np

from avatar.plugin import Change, Frame, Term, TermSummary, operator
from avatar_plugins.mechanics.sizes import node_weights
from avatar_plugins.mechanics.stencil import coordinates_of, lengths

_OF_ALL_MOTION = {"takes": ("vector",), "whole": True, "survives": Change.FRAME}


class _MeanVector(TermSummary):
    halo = 1  # for the weights

    def gather(self, frame: Frame) -> tuple[float, np.ndarray]:
        vectors, weights = _known(frame, self.term)
        return weights.sum(), _mean(vectors, weights)

    def merge(self, parts: list[tuple[float, np.ndarray]]) -> np.ndarray:
        weights, means = map(np.array, zip(*parts, strict=True))
        return _mean(means.T, weights)


class _Moments(NamedTuple):
    weight: float
    centre: np.ndarray
    shift: np.ndarray
    #: The weighted sum of each node's arm after the motion times its arm before.
    covariance: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, displacements: np.ndarray, weights: np.ndarray) -> _Moments:
        centre = _mean(points, weights)
        shift = _mean(displacements, weights)
        arms = points - centre[:, None]
        covariance = (arms + displacements - shift[:, None]) @ (arms * weights).T
        return cls(weights.sum(), centre, shift, covariance)


class _RigidMotion(TermSummary):
    halo = 1

    def gather(self, frame: Frame) -> _Moments:
        points = _core_columns(frame, coordinates_of(frame.intact))
        return _Moments.of(points, *_known(frame, self.term))

    def merge(self, parts: list[_Moments]) -> _Moments:
        """Each part counts as a node at its centre, and brings the covariance within it."""
        weights, centres, shifts, covariances = map(np.array, zip(*parts, strict=True))
        between = _Moments.of(centres.T, shifts.T, weights)
        return between._replace(covariance=between.covariance + covariances.sum(axis=0))


@operator(
    "magnitude of {0} less its mean",
    summaries=lambda velocity: [_MeanVector(velocity)],
    cost=6,
    **_OF_ALL_MOTION,
)
def relative_speed(frame: Frame, velocity: Term) -> np.ndarray:
    vectors = frame[velocity]
    mean = frame.summary(_MeanVector(velocity))
    return lengths(vectors - mean[:, None].astype(vectors.dtype))


@operator(
    "displacement less the rigid motion ({0})",
    summaries=lambda displacement: [_RigidMotion(displacement)],
    cost=30,
    **_OF_ALL_MOTION,
)
def deflection(frame: Frame, displacement: Term) -> np.ndarray:
    """What is left after the best shift and finite rotation, by Kabsch's method."""
    vectors = frame[displacement]
    motion = frame.summary(_RigidMotion(displacement))
    left, _, right = np.linalg.svd(motion.covariance)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))  # a rotation, not a reflection
    turning = left @ right - np.eye(3)
    arms = coordinates_of(frame.intact) - motion.centre[:, None]
    return lengths((vectors - motion.shift[:, None] - turning @ arms).astype(vectors.dtype))


def _known(frame: Frame, vector: Term) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of the frame's core and their weights, both 0 where one is missing."""
    vectors = _core_columns(frame, frame[vector])
    weights = frame.window.crop(node_weights(frame.intact)).astype(float)
    present = np.isfinite(vectors).all(axis=0)
    if present.all():
        return vectors, weights
    return np.where(present, vectors, 0), np.where(present, weights, 0)


def _core_columns(frame: Frame, vectors: np.ndarray) -> np.ndarray:
    return frame.window.crop(vectors.T).T


def _mean(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("in,n", vectors, weights, dtype=float) / (weights.sum() or 1))
