"""For plugins that go through PyVista. Importing this module loads VTK."""

from avatar.data.vtk.from_pyvista import Snapshot, VtkDataset
from avatar.data.vtk.to_pyvista import to_pyvista

__all__ = ["Snapshot", "VtkDataset", "to_pyvista"]
