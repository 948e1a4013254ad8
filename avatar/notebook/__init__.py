"""Datasets, avatars, evaluations and results as tables and pictures. See `avatar.display`."""

from pathlib import Path

from avatar.notebook.figures import plot_step, plot_timeline
from avatar.notebook.summaries import to_html

#: The notebook that leads from the sample to a ranked sweep.
SWEEP = Path(__file__).with_name("sweep.ipynb")

__all__ = ["SWEEP", "plot_step", "plot_timeline", "to_html"]
