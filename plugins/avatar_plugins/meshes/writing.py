"""Annotated meshes as VTU files."""

import errno
import os
from pathlib import Path

import numpy as np
import pyvista as pv
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

from avatar.plugin import Annotation, Dataset, Outputs
from avatar.plugin.vtk import VtkDataset, to_pyvista
from avatar_plugins.meshes.collection import write_steps
from avatar_plugins.meshes.loading import raising_vtk_errors
from avatar_plugins.meshes.series import Series


def write_vtk(annotation: Annotation, outputs: Outputs) -> None:
    write_steps(
        annotation, outputs, "vtu", lambda step, to: _save(_annotated(annotation, step), to)
    )


def _annotated(annotation: Annotation, step: int) -> pv.UnstructuredGrid:
    dataset = annotation.dataset
    sites: np.ndarray | slice = slice(None)
    if isinstance(dataset, Series | VtkDataset):
        snapshot = dataset.snapshot(step)
        grid, sites = snapshot.grid.copy(deep=False), snapshot.sites
        if not isinstance(grid, pv.UnstructuredGrid):
            grid = grid.cast_to_unstructured_grid()
    else:
        grid = _rebuilt(dataset, step)
    added = {"saliency": annotation.levels_at(step), "saliency_score": annotation.scores_at(step)}
    for name in grid.point_data.keys():  # noqa: SIM118 (a copy, which stays as arrays go)
        if name.lower() in added:
            grid.point_data.remove(name)
    for name, values in added.items():
        if values is not None:
            grid.point_data.set_array(np.array(values[sites]), name)
    grid.point_data.active_scalars_name = "saliency"
    return grid


def _rebuilt(dataset: Dataset, step: int) -> pv.UnstructuredGrid:
    geometry = dataset.geometry(step)
    grid = to_pyvista(geometry)
    grid.point_data.set_array(geometry.ids_of(np.arange(geometry.size)), "GlobalNodeId")
    for name in dataset.fields:
        grid.point_data.set_array(dataset.read(step, name), name)
    if dataset.displacement:
        grid.point_data.set_vectors(dataset.displacements(step), dataset.displacement)
    return grid


def _save(grid: pv.UnstructuredGrid, path: Path) -> None:
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(grid)
    writer.SetFileName(str(path))
    writer.SetHeaderTypeToUInt64()
    writer.SetCompressorTypeToNone()
    writer.EncodeAppendedDataOff()
    with raising_vtk_errors():
        if not writer.Write() or writer.GetErrorCode():
            code = writer.GetErrorCode()
            raise OSError(code, os.strerror(code if code in errno.errorcode else errno.EIO))
