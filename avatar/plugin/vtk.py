"""For plugins that go through PyVista. Importing this module loads VTK."""

from avatar.data.vtk.former import former_of
from avatar.data.vtk.parts import name_parts
from avatar.data.vtk.series import VtkDataset
from avatar.data.vtk.snapshot import Snapshot
from avatar.data.vtk.to_pyvista import step_to_pyvista, to_pyvista

__all__ = [
    "Snapshot",
    "VtkDataset",
    "former_of",
    "name_parts",
    "step_to_pyvista",
    "to_pyvista",
]
