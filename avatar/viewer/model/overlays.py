"""What is laid over the data in the picture."""

from dataclasses import dataclass

import numpy as np

from avatar.labels import Levels
from avatar.viewer.model.document import Document
from avatar.viewer.model.prediction import LivePrediction, Place


@dataclass(frozen=True, eq=False)
class Overlays:
    """Each array has one value per site, or is `None` where there is nothing to show."""

    painted: np.ndarray
    levels: Levels
    predicted: np.ndarray | None = None
    predicted_colours: tuple[str, ...] = ()
    doubt: np.ndarray | None = None
    highlighted: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Focus:
    """Chosen sites, with one at their heart. One key accepts or rejects them.

    `prediction` is the one that they were chosen from, which a newer avatar does not change.
    """

    document: Document
    step: int
    sites: np.ndarray
    site: int
    prediction: LivePrediction | None = None
    place: Place | None = None

    def mask(self) -> np.ndarray:
        mask = np.zeros(self.document.dataset.geometry(self.step).size, bool)
        mask[self.sites] = True
        return mask
