"""How a dataset is shown."""

from dataclasses import dataclass

import numpy as np

from avatar.data import Dataset, Grid
from avatar.features import Term

#: Colour maps as evenly spaced stops. The first is muted, so that levels stand out on it.
COLOUR_MAPS = {
    "Stone": ("#7f8d9b", "#bcc8c4", "#fffbee"),
    "Grey": ("#000000", "#ffffff"),
    "Violet to yellow": ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"),
    "Cool to warm": ("#3b4cc0", "#8db0fe", "#dddddd", "#f49a7b", "#b40426"),
}
_SAMPLE = 2**18


@dataclass(frozen=True)
class Display:
    #: One feature for the colour map, or three for red, green and blue; none for a plain shape.
    channels: tuple[str, ...] = ()
    colour_map: str = "Stone"
    #: The ends of the legend. `None` follows the step, less `contrast` per cent at each end.
    limits: tuple[float, float] | None = None
    contrast: float = 0.0
    gamma: float = 1.0
    deformation: float = 1.0
    edges: bool = False
    hidden: tuple[str, ...] = ()
    #: The axis across which a mesh is clipped or a volume is sliced.
    axis: int | None = None
    clip: float = 0.5
    flipped: bool = False
    slice: int = 0
    overlay: str = "prediction"  # or "doubt" or "none"
    opacity: float = 0.9


def first_display(dataset: Dataset) -> Display:
    geometry = dataset.geometry()
    fields = [name for name, field in dataset.fields.items() if field.is_feature]
    grouped = {name for group in dataset.groups.values() for name in group.fields}
    channels = [Term(name) for name in fields if name not in grouped][:1]
    if not channels:
        channels = (magnitudes(dataset) or [Term(name) for name in dataset.fields])[:1]
    shown = tuple(map(str, channels))
    if not isinstance(geometry, Grid):
        return Display(shown, edges=geometry.size < 200_000)
    if geometry.dimension == 3:
        return Display(shown, axis=2, slice=geometry.shape[0] // 2, opacity=0.7)
    colours = [name for name in map(dataset.find, ("red", "green", "blue")) if name]
    bands = colours if len(colours) == 3 else fields[:3]
    if len(bands) == 3 and not dataset.groups:
        shown = tuple(str(Term(name)) for name in bands)
    return Display(shown, "Grey", contrast=0.5, opacity=0.7)


def magnitudes(dataset: Dataset) -> list[Term]:
    """The lengths of the dataset's vectors, that of the displacement first."""
    vectors = [name for name, group in dataset.groups.items() if group.kind == "vector"]
    vectors.sort(key=lambda name: name != dataset.displacement)
    return [Term("magnitude", (Term(name),)) for name in vectors]


def value_range(columns: list[np.ndarray], contrast: float = 0) -> tuple[float, float]:
    """The least and greatest finite value, less `contrast` per cent at each end."""
    if contrast:
        columns = [column[:: len(column) // _SAMPLE | 1] for column in columns]
    finite = [known for column in columns if len(known := column[np.isfinite(column)])]
    if not finite:
        return 0.0, 0.0
    if contrast:
        low, high = np.percentile(np.concatenate(finite, dtype=float), [contrast, 100 - contrast])
        if low < high:
            return float(low), float(high)
    return min(float(v.min()) for v in finite), max(float(v.max()) for v in finite)


def rgb(colours: tuple[str, ...] | list[str]) -> np.ndarray:
    """A row of red, green and blue per `#rrggbb`."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.float32)


def colour_table(display: Display) -> np.ndarray:
    """256 colours from the low end of the legend to the high."""
    stops = rgb(COLOUR_MAPS["Grey" if len(display.channels) == 3 else display.colour_map])
    places, knots = np.linspace(0, 1, 256) ** (1 / display.gamma), np.linspace(0, 1, len(stops))
    return np.stack([np.interp(places, knots, part) for part in stops.T], 1).astype(np.float32)
