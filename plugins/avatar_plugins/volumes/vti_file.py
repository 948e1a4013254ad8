"""One VTI or PVTI file, through VTK's own reader and writer. Importing this module loads VTK."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_STRING
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLImageDataWriter, vtkXMLPImageDataReader

from avatar.plugin import Grid, blaming
from avatar.plugin.meshes import RESULT_FIELDS, element_field_names, visibility
from avatar_plugins.meshes.loading import raising_vtk_errors


class VtiFile:
    """The sites are its points; or its cells, if only they have data."""

    def __init__(self, path: Path) -> None:
        self.path = path
        header = self._read(lambda reader: reader.UpdateInformation()).GetOutputInformation(0)
        points = _arrays(header.Get(vtkDataObject.POINT_DATA_VECTOR()))
        cells = _arrays(header.Get(vtkDataObject.CELL_DATA_VECTOR()))
        #: The cells' arrays, by the names that tell them from those of the points.
        self._cell_arrays = element_field_names(cells, points.keys() - {visibility.GHOSTS})
        #: The number of components in each array.
        self.arrays = points | {name: cells[stored] for name, stored in self._cell_arrays.items()}
        self.of_cells = self.arrays.keys() - points.keys()
        self.cells_are_sites = not points
        self.has_cell_flags = visibility.GHOSTS in cells
        self._low, high = np.reshape(header.Get(Pipeline.WHOLE_EXTENT()), (3, 2)).T
        self._cells = high - self._low  # in x, y, z order; 0 along a flat axis
        lengths = np.maximum(self._cells, 1) if self.cells_are_sites else self._cells + 1
        first = self._low + np.where(self._cells > 0, 0.5, 0) if self.cells_are_sites else self._low
        self.shape = tuple(lengths[::-1].tolist())
        self.spacing = tuple(header.Get(vtkDataObject.SPACING()))
        self.direction = tuple(header.Get(vtkDataObject.DIRECTION()) or np.eye(3).flat)
        shift = np.reshape(self.direction, (3, 3)) @ (first * self.spacing)
        self.origin = tuple((header.Get(vtkDataObject.ORIGIN()) + shift).tolist())

    def read(self, name: str, extent: tuple[slice, ...]) -> np.ndarray:
        """Part of an array: (z, y, x, component). A point takes the mean of the cells round it."""
        start, stop = np.array([(span.start, span.stop) for span in extent[::-1]]).T
        of_cells = name in self.of_cells
        averaged = of_cells and not self.cells_are_sites
        first = np.maximum(start - 1, 0) if averaged else start
        last = np.minimum(stop if of_cells else stop - 1, self._cells)
        name = self._cell_arrays.get(name, name)
        image = self._read_part([name], first, last)
        array = (image.GetCellData() if of_cells else image.GetPointData()).GetArray(name)
        lengths = np.maximum(last - first, 1) if of_cells else last - first + 1
        values = vtk_to_numpy(array).reshape(*lengths[::-1], -1)
        for axis in range(3) if averaged else ():
            points = np.arange(start[axis], stop[axis]) - first[axis]
            before = values.take(points - 1, 2 - axis, mode="clip")
            after = values.take(points, 2 - axis, mode="clip")
            values = before / 2 + after / 2
        return np.asarray(values)

    def read_cells(self, name: str) -> np.ndarray:
        """A row for each cell, with NaN for one that is hidden."""
        name = self._cell_arrays.get(name, name)
        data = self._read_part(
            [name, visibility.GHOSTS], np.zeros(3, int), self._cells
        ).GetCellData()
        array = data.GetArray(name)
        values = vtk_to_numpy(array).reshape(array.GetNumberOfTuples(), -1)
        if not self.has_cell_flags or visibility.is_flag(name):
            return np.asarray(values)
        hidden = vtk_to_numpy(data.GetArray(visibility.GHOSTS)) & visibility.HIDDEN_CELL > 0
        return np.where(hidden[:, None], np.nan, values)

    def load(self) -> Any:
        return self._read(lambda reader: reader.Update()).GetOutput()

    def _read_part(self, names: list[str], first: np.ndarray, last: np.ndarray) -> Any:
        """Some arrays between two points, which are given in x, y, z order."""

        def update(reader: Any) -> None:
            reader.UpdateInformation()
            for choice in (reader.GetPointDataArraySelection(), reader.GetCellDataArraySelection()):
                choice.DisableAllArrays()
                for name in names:
                    choice.EnableArray(name)
            reader.UpdateExtent(
                (np.column_stack([first, last]) + self._low[:, None]).ravel().tolist()
            )

        return self._read(update).GetOutput()

    def _read(self, update: Callable[[Any], None]) -> Any:
        is_split = self.path.suffix.lower() == ".pvti"
        reader = vtkXMLPImageDataReader() if is_split else vtkXMLImageDataReader()
        reader.SetFileName(str(self.path))
        with blaming(self.path), raising_vtk_errors():
            update(reader)
        return reader


def blank_image(grid: Grid) -> Any:
    image = vtkImageData()
    image.SetDimensions((*grid.shape[::-1], 1)[:3])
    image.SetSpacing(grid.spacing)
    image.SetOrigin(grid.origin)
    image.SetDirectionMatrix(grid.direction.ravel().tolist())
    return image


def save(image: Any, arrays: Mapping[str, np.ndarray], on_cells: bool, path: Path) -> None:
    """Write the image with `arrays` added, and earlier results gone."""
    data = image.GetCellData() if on_cells else image.GetPointData()
    for name in RESULT_FIELDS:
        data.RemoveArray(name)
    for name, values in arrays.items():
        array = numpy_to_vtk(np.ascontiguousarray(values))
        array.SetName(name)
        data.AddArray(array)
    data.SetActiveScalars("saliency")
    writer = vtkXMLImageDataWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(image)
    writer.SetHeaderTypeToUInt64()
    writer.EncodeAppendedDataOff()
    writer.SetCompressorTypeToLZ4()
    with raising_vtk_errors():
        if not writer.Write() or writer.GetErrorCode():
            raise OSError("the disk may be full")


def _arrays(described: Any) -> dict[str, int]:
    count = described.GetNumberOfInformationObjects() if described else 0
    return {
        array.Get(vtkDataObject.FIELD_NAME()): array.Get(vtkDataObject.FIELD_NUMBER_OF_COMPONENTS())
        for array in (described.GetInformationObject(n) for n in range(count))
        if array.Get(vtkDataObject.FIELD_ARRAY_TYPE()) != VTK_STRING
    }
