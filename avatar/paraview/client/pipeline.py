"""The reader above a filter: its files, its time, its points, and where those points went."""

from __future__ import annotations

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline

from .connection import PluginError
from .files import current_file, files_of, import_readers

#: Pedigree ids that a filter gives to points without ids, so that they can be traced downstream.
SITE_IDS = "avatar_site"


def lineage(algorithm: Any) -> list[Any]:
    """An algorithm and those above it, along their first inputs."""
    chain = [algorithm]
    while chain[-1].GetTotalNumberOfInputConnections():
        chain.append(chain[-1].GetInputAlgorithm(0, 0))
    return chain


class Reader:
    """The one from which an algorithm gets its data."""

    def __init__(self, below: Any) -> None:
        import_readers()
        *filters, self.algorithm = lineage(below)
        for algorithm in filters:
            name = algorithm.GetClassName()
            if algorithm.GetTotalNumberOfInputConnections() > 1 or _changes_time(name):
                raise PluginError(f"it cannot follow the data through {name}; put that below it")
        self.files = files_of(self.algorithm)
        if not self.files:
            raise PluginError(
                f"its input comes from {self.algorithm.GetClassName()}, which reads no file; "
                "save the data, and open that"
            )

    @property
    def output(self) -> Any:
        return self.algorithm.GetOutputDataObject(0)

    @property
    def times(self) -> list[float]:
        information = self.algorithm.GetOutputInformation(0)
        return list(information.Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or ())

    @property
    def time(self) -> Any:
        """The one that it has read last, or `None`."""
        return _time_of(self.output)

    def return_to(self, data: Any) -> None:
        """Read the time of filtered data again, if another branch has since asked for another."""
        time = _time_of(data)
        if self.times and time not in (None, self.time):
            self.algorithm.UpdateTimeStep(time)

    def time_to_ask(self, time: float) -> float:
        """Between two steps, only the Exodus readers tell which of them they have read."""
        name = self.algorithm.GetClassName()
        if "Exodus" in name or "IOSS" in name or not self.times:
            return time
        slack = 1e-6 * min(np.diff(self.times), default=0)
        return max((step for step in self.times if step <= time + slack), default=self.times[0])

    def source(self) -> dict[str, Any]:
        """Its files, and the one of them that it has read last."""
        current = current_file(self.algorithm)
        if current not in self.files:
            has_file_per_time = len(self.times) == len(self.files) and self.time in self.times
            current = self.files[self.times.index(self.time) if has_file_per_time else 0]
        return {"files": self.files, "current": current}

    def shown(self) -> dict[str, Any]:
        """The time that it has read, and its pieces."""
        pieces = [_describe(leaf) for leaf in leaves(self.output).values()]
        return {"times": self.times, "time": self.time, "pieces": pieces}

    def trace(self, placements: list[dict[str, Any]], data: Any) -> dict[int, dict[str, Any]]:
        """From the placement of each of its own pieces, that of each piece of filtered data.

        Positions prove nothing there, since a filter may move one node to where another was.
        """
        placed = [(leaf, placements[n]) for n, leaf in enumerate(leaves(self.output).values())]
        return {index: _trace(leaf, placed) for index, leaf in leaves(data).items()}


def leaves(data: Any) -> dict[int, Any]:
    """The plain datasets that have points, by their place in a composite."""
    found = {0: data}
    if data.IsA("vtkCompositeDataSet"):
        found = {}
        iterator = data.NewIterator()
        iterator.InitTraversal()
        while not iterator.IsDoneWithTraversal():
            found[iterator.GetCurrentFlatIndex()] = iterator.GetCurrentDataObject()
            iterator.GoToNextItem()
    return {
        index: leaf
        for index, leaf in found.items()
        if leaf.IsA("vtkDataSet") and leaf.GetNumberOfPoints()
    }


def _time_of(data: Any) -> Any:
    information = data.GetInformation()
    key = data.DATA_TIME_STEP()
    return information.Get(key) if information.Has(key) else None


def _changes_time(class_name: str) -> bool:
    return "Temporal" in class_name or "Time" in class_name


def _describe(leaf: Any) -> dict[str, Any]:
    """What tells Avatar which of the file's sites a piece's points are."""
    piece: dict[str, Any] = {}
    if leaf.IsA("vtkPointSet"):
        piece["points"] = vtk_to_numpy(leaf.GetPoints().GetData())
    elif leaf.IsA("vtkRectilinearGrid"):
        axes = (leaf.GetXCoordinates(), leaf.GetYCoordinates(), leaf.GetZCoordinates())
        piece["axes"] = [vtk_to_numpy(axis) for axis in axes]
    else:
        low, high = np.reshape(leaf.GetBounds(), (3, 2)).T
        piece["axes"] = [np.linspace(low[n], high[n], leaf.GetDimensions()[n]) for n in range(3)]
    if (ids := leaf.GetPointData().GetGlobalIds()) is not None:
        piece["ids"] = vtk_to_numpy(ids)
    if hasattr(leaf, "GetExtent"):
        piece["shape"] = (np.diff(leaf.GetExtent())[::-2] + 1).tolist()
        arrays = (leaf.GetPointData().GetArray(0), leaf.GetCellData().GetArray(0))
        if (array := next(filter(None, arrays), None)) is not None:
            values = vtk_to_numpy(array).reshape(array.GetNumberOfTuples(), -1)
            piece |= {"array": array.GetName() or "", "values": values[:, 0]}
    return piece


def _trace(leaf: Any, placed: list[tuple[Any, dict[str, Any]]]) -> dict[str, Any]:
    pedigree = leaf.GetPointData().GetPedigreeIds()
    if pedigree is not None and pedigree.GetName() == SITE_IDS:
        return {"on_cells": False, "sites": vtk_to_numpy(pedigree)}
    for original, placement in placed:
        if _has_same_points(leaf, original):
            return placement
    ids = leaf.GetPointData().GetGlobalIds()
    known = [
        (vtk_to_numpy(theirs), placement["sites"])
        for original, placement in placed
        if ids is not None
        and (theirs := original.GetPointData().GetGlobalIds()) is not None
        and theirs.GetName() == ids.GetName()
    ]
    if known:
        all_ids, sites = np.concatenate(known, axis=1)
        distinct, first, inverse = np.unique(all_ids, return_index=True, return_inverse=True)
        wanted = vtk_to_numpy(ids)
        found = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
        if (sites[first][inverse] == sites).all() and (distinct[found] == wanted).all():
            return {"on_cells": False, "sites": sites[first][found]}
    raise PluginError(
        "a filter has made points that cannot be traced to the file's. Put Avatar Saliency "
        "straight after the reader; to select below it, cut with Crinkle clip or Crinkle slice"
    )


def _has_same_points(leaf: Any, original: Any) -> bool:
    """Filters that keep the points in their order share the positions, or else the cells."""
    if not leaf.IsA(original.GetClassName()):
        return False
    if leaf.GetNumberOfPoints() != original.GetNumberOfPoints():
        return False
    if not leaf.IsA("vtkPointSet"):
        is_in_place = leaf.GetBounds() == original.GetBounds()
        return bool(is_in_place and leaf.GetExtent() == original.GetExtent())
    if leaf.GetPoints().GetData() is original.GetPoints().GetData():
        return True
    return bool(
        leaf.IsA("vtkUnstructuredGrid")
        and leaf.GetNumberOfCells()
        and leaf.GetCells().GetConnectivityArray() is original.GetCells().GetConnectivityArray()
    )
