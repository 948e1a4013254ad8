"""Volumes and their time series: VTI, HDF5 and netCDF grids in; VTI or HDF5 out."""

from pathlib import Path

from avatar.plugin import Annotation, Dataset, Grid, Outputs, Reader, Writer
from avatar_plugins.meshes.sources import has_own_reader
from avatar_plugins.volumes.arrays import ArraysDataset
from avatar_plugins.volumes.containers import holds_arrays
from avatar_plugins.volumes.vti import VtiDataset, is_vti, write_vti

_MESHES_IN_HDF5 = (".h5m", ".hmf", ".cgns")  # meshio reads these


class VolumeReader(Reader):
    """Regular grids in VTI, PVTI, a series of either, HDF5 or netCDF."""

    def accepts(self, path: Path) -> bool:
        if path.is_dir():
            return is_vti(path)
        is_mesh = has_own_reader(path) or path.suffix.lower() in _MESHES_IN_HDF5
        return not is_mesh and (is_vti(path) or holds_arrays(path))

    def open(self, path: Path) -> Dataset:
        return VtiDataset(path) if is_vti(path) else ArraysDataset(path)


class VtiWriter(Writer):
    """An even grid with its fields and saliency for ParaView: VTI, or a PVD series of them."""

    def accepts(self, annotation: Annotation) -> bool:
        grid = annotation.dataset.geometry()
        return isinstance(grid, Grid) and grid.is_even

    def is_default(self, annotation: Annotation) -> bool:
        return annotation.dataset.format not in ("image", "HDF5", "netCDF")

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        write_vti(annotation, outputs)


class Hdf5Writer(Writer):
    """An upright grid's saliency as HDF5 arrays with their axes, which netCDF tools open too."""

    def accepts(self, annotation: Annotation) -> bool:
        dataset = annotation.dataset
        first = dataset.geometry()
        grids = map(dataset.geometry, range(dataset.step_count))
        is_upright = isinstance(first, Grid) and not first.is_turned
        return is_upright and all(grid is first for grid in grids)

    def is_default(self, annotation: Annotation) -> bool:
        return isinstance(annotation.dataset, ArraysDataset)

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.volumes.hdf5_writing import write_hdf5

        write_hdf5(annotation, outputs.stage(f"{annotation.dataset.name}.{annotation.kind}.h5"))
