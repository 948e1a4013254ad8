"""The size, place and speed of what was found."""

from dataclasses import dataclass

import numpy as np

from avatar.data import Geometry


@dataclass(frozen=True)
class Footprint:
    """Some sites at one time."""

    time: float | None
    sites: int
    extent: float
    centroid: np.ndarray
    #: Their span in the direction in which they spread the most.
    length: float

    @classmethod
    def of(cls, geometry: Geometry, sites: np.ndarray, time: float | None) -> Footprint:
        measures = geometry.measures_of(sites)
        positions = geometry.positions(sites).astype(float)
        centroid = np.average(positions, axis=0, weights=measures if measures.any() else None)
        arms = positions - centroid
        _, directions = np.linalg.eigh(arms.T @ arms)
        length = float(np.ptp(arms @ directions[:, -1]))
        return cls(time, len(sites), float(measures.sum()), centroid, length)


def duration_of(start: float | None, end: float | None) -> float | None:
    return None if start is None or end is None else end - start


def speed_of(start: Footprint | None, end: Footprint | None) -> float | None:
    if start and end and (duration := duration_of(start.time, end.time)):
        return float(np.linalg.norm(end.centroid - start.centroid)) / duration
    return None


def centroid_cells(footprint: Footprint | None, dimension: int) -> dict[str, float | None]:
    return {
        f"centroid_{name}": float(footprint.centroid[axis]) if footprint else None
        for axis, name in enumerate("xyz"[:dimension])
    }
