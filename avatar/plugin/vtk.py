"""For plugins that go through PyVista. Importing this module loads VTK."""

from avatar.data.vtk.parts import name_parts
from avatar.data.vtk.series import VtkDataset
from avatar.data.vtk.snapshot import FormerSnapshot, Snapshot
from avatar.data.vtk.to_pyvista import step_to_pyvista, to_pyvista

__all__ = [
    "FormerSnapshot",
    "Snapshot",
    "VtkDataset",
    "name_parts",
    "step_to_pyvista",
    "to_pyvista",
]
