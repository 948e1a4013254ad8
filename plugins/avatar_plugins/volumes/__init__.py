"""Volumes and their time series: VTI, HDF5 and netCDF grids in; VTI or HDF5 out."""

from pathlib import Path

from avatar.plugin import Annotation, Dataset, Grid, Outputs, Reader, Writer
from avatar_plugins.volumes.arrays import ArraysDataset
from avatar_plugins.volumes.containers import HDF5_SUFFIXES, NETCDF_SUFFIXES
from avatar_plugins.volumes.vti import VtiDataset, is_vti_series, write_vti


class VolumeReader(Reader):
    """Regular grids in VTI, a PVD series of VTI, HDF5 or netCDF."""

    def accepts(self, path: Path) -> bool:
        suffixes = (".vti", *HDF5_SUFFIXES, *NETCDF_SUFFIXES)
        return path.is_file() and (path.suffix.lower() in suffixes or is_vti_series(path))

    def open(self, path: Path) -> Dataset:
        return VtiDataset(path) if path.suffix.lower() in (".vti", ".pvd") else ArraysDataset(path)


class VtiWriter(Writer):
    """A grid with its fields and saliency for ParaView: VTI, or a PVD series of them."""

    def accepts(self, annotation: Annotation) -> bool:
        return isinstance(annotation.dataset.geometry(), Grid)

    def is_default(self, annotation: Annotation) -> bool:
        return annotation.dataset.format not in ("image", "HDF5", "netCDF")

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        write_vti(annotation, outputs)


class Hdf5Writer(Writer):
    """A grid's saliency as HDF5 arrays with their axes, which netCDF tools open too."""

    def accepts(self, annotation: Annotation) -> bool:
        dataset = annotation.dataset
        grids = {id(grid): grid for grid in map(dataset.geometry, range(dataset.step_count))}
        return len(grids) == 1 and isinstance(dataset.geometry(), Grid)

    def is_default(self, annotation: Annotation) -> bool:
        return isinstance(annotation.dataset, ArraysDataset)

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.volumes.hdf5_writing import write_hdf5

        write_hdf5(annotation, outputs.stage(f"{annotation.dataset.name}.{annotation.kind}.h5"))
