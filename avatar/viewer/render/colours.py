"""The colours of the picture."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from avatar.viewer.model.display import Display

#: All but the first are matplotlib's. That one is muted, so that paint stands out on it.
COLOUR_MAPS = ("stone", "gray", "viridis", "cividis", "inferno", "turbo", "coolwarm")
_STONE = ("#7f8d9b", "#bcc8c4", "#fffbee")

BACKGROUND = "#14181d"
MISSING = "#5a3550"
DOUBT = "#b57bff"
HIGHLIGHT = "#5ff5e0"
#: "Don't know" is a chequer of these, of which one stands out on any colour.
UNKNOWN = ("#f4f4f4", "#202020")


def rgb(colours: Iterable[str]) -> np.ndarray:
    """A row of red, green and blue per `#rrggbb`."""
    rows = [list(bytes.fromhex(colour[1:])) for colour in colours]
    return np.array(rows, np.float32).reshape(-1, 3)


def colour_table(display: Display) -> np.ndarray:
    """256 colours from the low end of the legend to the high."""
    return _table("gray" if len(display.channels) == 3 else display.colour_map, display.gamma)


@lru_cache(8)
def _table(name: str, gamma: float) -> np.ndarray:
    from matplotlib import colormaps, colors

    is_ours = name == "stone"
    ramp = colors.LinearSegmentedColormap.from_list(name, _STONE) if is_ours else colormaps[name]
    return (255 * ramp(np.linspace(0, 1, 256) ** (1 / gamma))[:, :3]).round().astype(np.float32)
