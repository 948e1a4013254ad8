"""What VTK and netCDF4 make of an Exodus file."""

import netCDF4
import numpy as np
import pyvista as pv
from vtkmodules.vtkIOExodus import vtkExodusIIReader


def raw(path, mode="r"):
    file = netCDF4.Dataset(path, mode)
    file.set_auto_maskandscale(False)
    file.set_auto_chartostring(False)
    return file


def names_in(file, kind):
    rows = file[f"name_{kind}_var"][:] if f"name_{kind}_var" in file.variables else []
    return [row.tobytes().split(b"\0")[0].decode() for row in rows]


def ids_in(path):
    with raw(path) as file:
        if "node_num_map" in file.variables:
            return file["node_num_map"][:]
        return np.arange(len(file.dimensions["num_nodes"])) + 1


def vtk_blocks(path, step=0):
    """The element blocks by id, each with all nodes in file order."""
    reader = vtkExodusIIReader()
    reader.SetFileName(str(path))
    reader.SetSqueezePoints(False)
    reader.SetApplyDisplacements(0)
    with pv.vtk_verbosity("off"):
        reader.UpdateInformation()
        reader.SetAllArrayStatus(reader.NODAL, 1)
        reader.SetTimeStep(step)
        reader.Update()
    blocks = pv.wrap(reader.GetOutput())[0]
    return {reader.GetObjectId(reader.ELEM_BLOCK, n): block for n, block in enumerate(blocks)}


def vtk_nodes(path, step=0):
    blocks = vtk_blocks(path, step).values()
    return next(block for block in blocks if block is not None and block.n_cells).point_data


def assert_keeps_everything(source, copy):
    """Old nodal variables and names must lead the new ones; all else must be identical."""
    with raw(source) as old, raw(copy) as new:
        assert new.data_model == old.data_model
        assert list(new.variables)[: len(old.variables)] == list(old.variables)
        assert new.ncattrs() == old.ncattrs()
        for name in set(old.ncattrs()) - {"maximum_name_length"}:
            assert repr(new.getncattr(name)) == repr(old.getncattr(name))
        for name, dimension in old.dimensions.items():
            assert new.dimensions[name].isunlimited() == dimension.isunlimited()
            assert name in ("num_nod_var", "time_step") or len(new.dimensions[name]) == len(
                dimension
            )
        for name, variable in old.variables.items():
            kept = new[name]
            assert (kept.dtype, kept.dimensions) == (variable.dtype, variable.dimensions)
            assert repr(kept.__dict__) == repr(variable.__dict__)
            assert name == "name_nod_var" or kept.filters() == variable.filters()
            values = np.asarray(kept[:])[tuple(map(slice, variable.shape))]
            assert values.tobytes() == variable[:].tobytes(), name
