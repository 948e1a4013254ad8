"""Annotated meshes as VTU files."""

import errno
import os
from pathlib import Path

import numpy as np
import pyvista as pv
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

from avatar.plugin import Annotation, Outputs
from avatar.plugin.meshes import RESULT_FIELDS, result_arrays
from avatar.plugin.vtk import VtkDataset, step_to_pyvista
from avatar_plugins.meshes.collection import write_steps
from avatar_plugins.meshes.loading import raising_vtk_errors


def write_vtk(annotation: Annotation, outputs: Outputs) -> None:
    write_steps(
        annotation, outputs, "vtu", lambda step, to: _save(_annotated(annotation, step), to)
    )


def _annotated(annotation: Annotation, step: int) -> pv.UnstructuredGrid:
    dataset = annotation.dataset
    added = result_arrays(annotation, step)
    if isinstance(dataset, VtkDataset):
        snapshot = dataset.snapshot(step)
        grid = snapshot.grid.copy(deep=False)
        if not isinstance(grid, pv.UnstructuredGrid):
            grid = grid.cast_to_unstructured_grid()
        sites = snapshot.sites
        if len(sites) != snapshot.geometry.size and "GlobalNodeId" not in grid.point_data:
            added["GlobalNodeId"] = snapshot.geometry.ids_of(np.arange(snapshot.geometry.size))
        added = {name: values[sites] for name, values in added.items()}
        added["saliency"][sites < 0] = -1
    else:
        grid = step_to_pyvista(dataset, step)
        for name in dataset.element_fields:  # the cells have them
            grid.point_data.remove(name)
    for name in list(grid.point_data.keys()):
        if name.lower() in RESULT_FIELDS:
            grid.point_data.remove(name)
    for name, values in added.items():
        grid.point_data.set_array(np.array(values), name)
    grid.point_data.active_scalars_name = "saliency"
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
