"""A result as users see it, with steps counted from 1."""

from __future__ import annotations  # public signatures name types that are imported late

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from avatar.data import Dataset, Steps
from avatar.data.steps import step_index
from avatar.display import Displayed, displays, progress_bar
from avatar.findings.filters import Filters, Numbers, Pixels
from avatar.findings.misses import NearestMiss
from avatar.findings.query import Matches, Summary, ask
from avatar.findings.stored import StoredResult, stored_results
from avatar.findings.writing import WriterNames
from avatar.workflow.applying.into_folder import save_into
from avatar.workflow.values import Step

if TYPE_CHECKING:
    import pyvista
    from matplotlib.figure import Figure


class Result(Displayed):
    """What an avatar found in one dataset. Steps count from 1.

    Attributes
    ----------
    name : str
        The data's name.
    steps : list of int
        The steps that were searched.
    times : numpy.ndarray
        Their times.
    counts : numpy.ndarray
        For each of them, how many sites are at each level.
    level_names : Levels
        The names of the levels or classes.
    vouched : bool
        Whether the run is whole, and like those that the avatar learned from.
    warnings : list of str
        If it is not, the reasons; and any notes on how the data was read.
    diverged_step : int or None
        The step from which the run holds NaN to its end.
    annotation
        The same result as a plugin's writer takes it, with steps as indices from 0.

    Examples
    --------
    >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
    >>> result = mine.apply("crush.ex2", steps="40-")
    >>> result.steps
    [40, 41, 42, 43, 44]
    >>> all((result.levels(step) > 0).any() for step in result.steps)
    True
    """

    def __init__(self, annotation: StoredResult) -> None:
        self.annotation = annotation
        self.name = annotation.name
        self.steps = [step + 1 for step in annotation.steps]
        self.times = annotation.times
        self.counts = annotation.counts
        self.level_names = annotation.level_names
        self.vouched = annotation.vouched
        self.warnings = [*annotation.warnings, *annotation.notes]
        diverged_from = annotation.diverged_from
        self.diverged_step = None if diverged_from is None else diverged_from + 1

    @property
    def dataset(self) -> Dataset:
        """The data as it was searched: its annotated copy, if the input has since changed."""
        self.annotation.refresh()
        return self.annotation.dataset

    @property
    def nearest_misses(self) -> list[NearestMiss]:
        """If nothing was found: the few sites that came nearest, and what each lacked."""
        return self.annotation.nearest_misses

    def levels(self, step: int) -> np.ndarray:
        """Give each site's level, in file order; -1 where there is no data, or was no search.

        Parameters
        ----------
        step
            Counted from 1.
        """
        return np.array(self.annotation.levels_at(self._index(step)))

    def scores(self, step: int) -> np.ndarray:
        """Give each site's score from 0 to 1, in file order.

        With levels, the salient sites are those above 0.5. With classes, the score tells how
        clearly the site's class wins.

        Parameters
        ----------
        step
            Counted from 1.
        """
        return self.annotation.scores_at(self._index(step))

    def values(self, expression: str, step: int) -> np.ndarray:
        """Compute a field or an expression on the searched data, as `Step.values` does.

        Parameters
        ----------
        expression
            In the data's own names and units.
        step
            Counted from 1.
        """
        return Step(self.dataset, self._index(step)).values(expression)

    def mesh(self, step: int) -> pyvista.DataSet:
        """Make a PyVista mesh of one step, undeformed.

        It holds the data's point and cell arrays, ``saliency`` and ``saliency_score``, and each
        feature that the rules use under its own text, such as ``magnitude(VEL)``.

        Parameters
        ----------
        step
            Counted from 1.
        """
        from avatar.data.vtk.to_pyvista import step_to_pyvista

        index = self._index(step)
        mesh = step_to_pyvista(self.dataset, index)
        for name, feature in self.annotation.features_at(index).items():
            mesh.point_data[name] = feature
        mesh.point_data["saliency"] = self.levels(step)
        mesh.point_data["saliency_score"] = self.scores(step)
        mesh.set_active_scalars("saliency", preference="point")
        return mesh

    def plot(
        self, step: int | None = None, *, colour_by: str | None = None, view: str | None = None
    ) -> Figure:
        """Draw what was found at one step, on the deformed mesh, the image or the volume.

        Parameters
        ----------
        step
            Counted from 1. By default, the step with the most findings.
        colour_by
            A field or an expression to show beneath them.
        view
            Where to look from: ``"+x"``, ``"-x"`` and so on, or ``"oblique"``.

        Examples
        --------
        >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
        >>> mine.apply("crush.ex2", steps=30).plot(30, view="+y").savefig("folds.png")
        """
        return displays().plot_step(self, step, colour_by, view)

    def timeline(self) -> Figure:
        """Chart how much was found at each level, through the searched steps."""
        return displays().plot_timeline(self)

    def query(
        self,
        *,
        node: Numbers | None = None,
        pixel: Pixels | None = None,
        step: Steps = None,
        level: Numbers | None = None,
        block: str | None = None,
        region: Numbers | None = None,
        outcome: str | None = None,
        top: int | None = None,
        why: bool | None = None,
    ) -> Matches | Summary:
        """List the sites that pass every filter or, with no filter, summarise the result.

        Parameters
        ----------
        node
            Ids, such as ``17`` or ``"17,40-60"``.
        pixel
            ``(x, y)``, a list of those, or a box such as ``"10-20,5-8"``.
        step
            Counted from 1, as for `Avatar.apply`.
        level
            A name, a number, ``"salient"``, ``"all"`` or ``"no data"``.
        block
            A block's name.
        region
            A region's rank.
        outcome
            ``"missed"``, ``"false"`` or ``"wrong"``, against the labels.
        top
            Only the best so many regions or, with a filter, sites.
        why
            Whether to give the rules that hold. By default, only for `node` and `pixel`.

        Examples
        --------
        >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
        >>> (row,) = mine.apply("crush.ex2", steps=30).query(node=38)["rows"]
        >>> row["node"], row["step"]
        (38, 30)
        """
        filters = Filters(
            node=node,
            pixel=pixel,
            step=step,
            level=level,
            block=block,
            region=region,
            outcome=outcome,
        )
        self.annotation.refresh()
        return ask(self.annotation, filters, top, why)

    def save(
        self, folder: str | os.PathLike[str], write: WriterNames = None, *, features: bool = False
    ) -> list[Path]:
        """Write the outputs, as ``avatar apply`` does, and return their paths.

        Parameters
        ----------
        folder
            Earlier results of the same data are replaced there. Those of other data are kept.
        write
            The writers, such as ``"exodus,html"``. By default, those that suit the data.
        features
            Whether the annotated copy is also to hold the features that the rules use.
        """
        self.annotation.refresh()
        with progress_bar(f"Writing {self.name}"):
            return save_into(Path(folder).expanduser(), self.annotation, write, features)

    def _index(self, step: int) -> int:
        return step_index(step, self.annotation.record.step_count, self.name)

    def __repr__(self) -> str:
        return repr(self.annotation)


def results(folder: str | os.PathLike[str]) -> list[Result]:
    """Open the results that were written to a folder.

    Parameters
    ----------
    folder
        What was given to ``avatar apply -o`` or to `Result.save`.

    Examples
    --------
    >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
    >>> _ = mine.apply("crush.ex2", steps="last").save("study", write="flat")
    >>> [(result.name, result.steps) for result in avatar.results("study")]
    [('crush', [44])]
    """
    return [Result(stored) for stored in stored_results(folder)]
