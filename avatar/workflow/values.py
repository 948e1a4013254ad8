"""One step of a dataset as users count them, with its values."""

from __future__ import annotations  # public signatures name types that are imported late

from typing import TYPE_CHECKING

import numpy as np

from avatar.data import Dataset
from avatar.data.steps import step_index
from avatar.errors import AvatarError
from avatar.features import Evaluator, parse
from avatar.workflow import inputs

if TYPE_CHECKING:
    import pyvista as pv


class Step:
    """One step of a dataset, as `step` gives it. Arrays have a row for each node, pixel or row.

    Attributes
    ----------
    number : int
        Counted from 1.
    time : float
    """

    def __init__(self, dataset: Dataset, index: int) -> None:
        self.dataset = dataset
        self.number = index + 1
        self.time = float(dataset.times[index])
        self._index = index
        self._geometry = dataset.geometry(index)

    @property
    def ids(self) -> np.ndarray:
        """The ids by which labels and results name the nodes."""
        return self._geometry.ids_of(np.arange(self._geometry.size))

    @property
    def positions(self) -> np.ndarray:
        """Undeformed x, y and z."""
        return self._geometry.positions(np.arange(self._geometry.size))

    @property
    def element_ids(self) -> np.ndarray:
        """The ids of the elements, in the order of `element_values`."""
        return self._geometry.element_ids_of(np.arange(self._geometry.element_count))

    def values(self, expression: str) -> np.ndarray:
        """The values of a field or an expression, and NaN where there are none.

        Parameters
        ----------
        expression : str
            Such as ``"VELX"`` or ``"peak(magnitude(VEL))"``. An element field gives the mean over
            each node's living elements.

        Examples
        --------
        >>> speed = avatar.step("crush.ex2", 20).values("magnitude(VEL)")
        >>> speed.shape
        (10088,)
        """
        if expression in self.dataset.fields:
            return np.array(self.dataset.read(self._index, expression))
        evaluator = Evaluator(self.dataset, [parse(expression)], dtype=None)
        return np.array(evaluator.columns(self._index)[0])

    def element_values(self, field: str) -> np.ndarray:
        """The values of an element field, one for each element, as the file has them.

        Parameters
        ----------
        field : str
            One of ``dataset.element_fields``.
        """
        name = self.dataset.field(field).name
        if name not in self.dataset.element_fields:
            raise AvatarError(f"{self.dataset.path}: {name} is not an element field; use values()")
        return np.array(self.dataset.read_elements(self._index, name))

    def mesh(self) -> pv.DataSet:
        """The step as an undeformed PyVista mesh, with its ids and all of its fields."""
        from avatar.data.vtk.to_pyvista import step_to_pyvista

        return step_to_pyvista(self.dataset, self._index)

    def __repr__(self) -> str:
        return f"<step {self.number} of {self.dataset.path}, at time {self.time:g}>"


def step(data: inputs.Data, number: int = 1) -> Step:
    """One step of a run, an image or a table, for its values.

    Parameters
    ----------
    data : path, Dataset or PyVista mesh
        To look at several steps, pass what `open` returned.
    number : int
        Counted from 1.

    Returns
    -------
    Step

    Examples
    --------
    >>> run = avatar.open("crush.ex2")
    >>> last = avatar.step(run, run.step_count)
    >>> fast = last.ids[last.values("magnitude(VEL)") > 1000]
    >>> last.number
    44
    """
    dataset = inputs.open(data)
    return Step(dataset, step_index(number, dataset.step_count, dataset.path))
