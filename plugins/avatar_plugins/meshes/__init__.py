"""Meshes other than Exodus: VTK's formats, those of flow solvers, and whatever meshio reads."""

from pathlib import Path

from avatar.plugin import Annotation, Dataset, Outputs, Reader, Writer
from avatar_plugins.meshes.sources import is_mesh


class MeshReader(Reader):
    """VTK's formats, OpenFOAM, EnSight, CGNS, Fluent, XDMF, Gmsh, Tecplot and meshio's."""

    priority = -10

    def accepts(self, path: Path) -> bool:
        return is_mesh(path)

    def open(self, path: Path) -> Dataset:
        from avatar_plugins.meshes.series import Series

        return Series(path)


class VtkWriter(Writer):
    """A mesh with its saliency as a VTU file, or as a PVD series of them."""

    def accepts(self, annotation: Annotation) -> bool:
        return annotation.dataset.geometry().kind == "mesh"

    def is_default(self, annotation: Annotation) -> bool:
        return annotation.dataset.format != "Exodus"

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.meshes.writing import write_vtk

        write_vtk(annotation, outputs)
