"""How a dataset is shown."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from avatar.data import Dataset
from avatar.features import Term

Range = tuple[float, float]
#: So many values tell a percentile well enough.
_SAMPLE = 2**18


class Plane(NamedTuple):
    """It keeps the points whose distance along `normal` is at most `offset`."""

    normal: tuple[float, ...]
    offset: float

    def keeps(self, points: np.ndarray) -> np.ndarray:
        return points @ np.array(self.normal) <= self.offset


@dataclass(frozen=True)
class Display:
    #: One feature for the colour map, or three for red, green and blue; none for a plain shape.
    channels: tuple[str, ...] = ()
    colour_map: str = "stone"
    #: A range per channel. `None` follows the step, less `contrast` per cent at each end.
    ranges: tuple[Range, ...] | None = None
    contrast: float = 0.0
    gamma: float = 1.0
    overlay: str = "prediction"  # or "doubt" or "none"
    opacity: float = 0.9

    # Meshes
    deformation: float = 1.0
    edges: bool = False
    hidden: tuple[str, ...] = ()

    # The clip. Its cut faces `clip_turn` degrees from x towards y, and `clip_tilt` towards z.
    clipped: bool = False
    clip_turn: float = 0.0
    clip_tilt: float = 0.0
    #: The share of the bounding box that is kept, along the way that the cut faces.
    clip_at: float = 0.5

    # Volumes: a slice across `axis`, or else in 3D with an isosurface.
    axis: int = 2
    slice: int = 0
    solid: bool = False
    #: By default the first channel, at the middle of its range.
    iso_feature: str = ""
    iso_level: float | None = None
    #: Whether the surface encloses the lower values, rather than the higher.
    iso_below: bool = False

    def plane(self, bounds: np.ndarray) -> Plane | None:
        """The clip, for data that lies between the two rows of `bounds`."""
        if not self.clipped:
            return None
        turn, tilt = np.radians([self.clip_turn, self.clip_tilt])
        normal = np.array([np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt)])
        normal = normal.round(12)  # so that a cut across an axis is exactly that
        low, high = _reach(bounds, normal)
        return Plane(tuple(normal.tolist()), low + self.clip_at * (high - low))


def corners_of(bounds: np.ndarray) -> np.ndarray:
    return np.array(list(product(*bounds.T)))


def clip_through(point: np.ndarray, normal: np.ndarray, bounds: np.ndarray) -> dict[str, Any]:
    """The members of a `Display` that cut away what lies beyond a point, along a unit vector."""
    low, high = _reach(bounds, normal)
    return {
        "clipped": True,
        "clip_turn": float(np.degrees(np.arctan2(normal[1], normal[0]))),
        "clip_tilt": float(np.degrees(np.arcsin(np.clip(normal[2], -1, 1)))),
        "clip_at": float((point @ normal - low) / (high - low)) if high > low else 1.0,
    }


def _reach(bounds: np.ndarray, normal: np.ndarray) -> Range:
    along = corners_of(bounds) @ normal
    return float(along.min()), float(along.max())


def first_channels(dataset: Dataset) -> tuple[str, ...]:
    """A scalar that could be learned from; or else the length of a vector, or any field."""
    grouped = {name for group in dataset.groups.values() for name in group.fields}
    scalars = [Term(name) for name in feature_fields(dataset) if name not in grouped]
    choices = [*scalars, *magnitudes(dataset), *map(Term, dataset.fields)]
    return tuple(map(str, choices[:1]))


def colour_bands(dataset: Dataset) -> tuple[str, ...]:
    """The three bands that make an image's colours, if it has so many."""
    named = [name for name in map(dataset.find, ("red", "green", "blue")) if name]
    bands = named if len(named) == 3 else feature_fields(dataset)[:3]
    if len(bands) < 3 or dataset.groups:
        return ()
    return tuple(str(Term(name)) for name in bands)


def feature_fields(dataset: Dataset) -> list[str]:
    return [name for name, field in dataset.fields.items() if field.is_feature]


def magnitudes(dataset: Dataset) -> list[Term]:
    """The lengths of the dataset's vectors, that of the displacement first."""
    vectors = [name for name, group in dataset.groups.items() if group.kind == "vector"]
    vectors.sort(key=lambda name: name != dataset.displacement)
    return [Term("magnitude", (Term(name),)) for name in vectors]


def value_range(values: np.ndarray, contrast: float = 0) -> Range | None:
    """The least and greatest finite value, less `contrast` per cent at each end."""
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    if not len(finite):
        return None
    if contrast:
        sample = finite[:: len(finite) // _SAMPLE | 1].astype(float)
        low, high = np.percentile(sample, [contrast, 100 - contrast])
        if low < high:
            return float(low), float(high)
    return float(finite.min()), float(finite.max())
