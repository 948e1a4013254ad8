"""What every geometry answers. The base class is that of a table, whose rows have no neighbours."""

from dataclasses import dataclass

import numpy as np


class Geometry:
    """The sites of one step. Code passes *sites* (indices from 0); users see *ids*."""

    kind = "table"
    site_name = "row"
    dimension = 0

    def __init__(self, size: int) -> None:
        self.size = size

    def ids_of(self, sites: np.ndarray) -> np.ndarray:
        return np.asarray(sites, np.int64) + 1

    def sites_of(self, ids: np.ndarray) -> np.ndarray:
        """The site of each id, or -1 where there is none."""
        ids = np.asarray(ids, np.int64)
        return np.where((ids >= 1) & (ids <= self.size), ids - 1, -1)

    def positions(self, sites: np.ndarray) -> np.ndarray:
        """Undeformed x, y, z: one row per site."""
        return np.zeros((len(sites), 3))

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        """Number the connected parts of a mask from 1, with 0 outside it; and count them."""
        return (np.cumsum(inside) * inside).astype(np.int32), int(inside.sum())

    def windows(self, halo: int, most: int = 2**20) -> list["Window"]:
        """Cover the sites with windows of about `most` sites, if this geometry can be tiled."""
        return [Window(self)]

    def windows_around(self, sites: np.ndarray, halo: int) -> list[tuple["Window", np.ndarray]]:
        """Cheap windows for computing features at `sites`, each with its indices into `sites`."""
        return [(Window(self), np.arange(len(sites)))]


@dataclass(frozen=True, eq=False)
class Window:
    """Part of a step: a core, and a halo that lets features see past it. Here, the whole step."""

    geometry: Geometry

    def take(self, values: np.ndarray) -> np.ndarray:
        """Cut this window, halo included, out of the values of the whole step."""
        return values

    def crop(self, values: np.ndarray) -> np.ndarray:
        """Drop the halo from this window's values."""
        return values

    def place(self, whole: np.ndarray, core: np.ndarray) -> None:
        """Write cropped values into the array of the whole step."""
        whole[:] = core

    def local(self, sites: np.ndarray) -> np.ndarray:
        """Where sites of the whole step lie in this window."""
        return sites

    def sites(self, local: np.ndarray) -> np.ndarray:
        """The inverse of `local`."""
        return local
