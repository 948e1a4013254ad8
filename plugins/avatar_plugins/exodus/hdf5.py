"""netCDF-4 files, which are HDF5 inside."""

from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np

from avatar.plugin import AvatarError
from avatar_plugins.exodus.chunks import ChunkIndex, filters_of
from avatar_plugins.exodus.container import Container, Content, Schema, Variable
from avatar_plugins.netcdf import NETCDF_LOCK, open_hdf5, open_netcdf


class Hdf5File(Container):
    """netCDF4 describes the file. The values are read by offset if they can be, or else by h5py.

    Neither library keeps it open, so a run of thousands of pieces holds no descriptors.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        #: By variable: when the file had last been changed, and its chunks then.
        self._indices: dict[str, tuple[int, ChunkIndex]] = {}
        with NETCDF_LOCK:
            try:
                file = open_netcdf(path)
            except OSError as error:
                raise AvatarError(
                    f"{path} is truncated, damaged or still being written: {error.strerror}"
                ) from error
            with file:
                self._format = file.data_model
                self.schema = Schema(
                    {name: len(dimension) for name, dimension in file.dimensions.items()},
                    _attributes(file),
                    {name: _describe(variable) for name, variable in file.variables.items()},
                    {name for name, length in file.dimensions.items() if length.isunlimited()},
                )

    def read(self, name: str, *index: int) -> np.ndarray:
        status = self.path.stat()
        self._check_identity(status)
        variable = self.schema.variables[name]
        values = None
        if index and len(index) == len(variable.dimensions) - 1 and self._suits_h5py(name):
            values = self._chunks_of(name, status.st_mtime_ns).read_row(self.path, index)
        if values is None:
            values = self._read_by_library(name, index)
        return np.asarray(values, variable.dtype)

    def write_copy(self, target: Path, schema: Schema, contents: dict[str, Content]) -> None:
        packed = {
            name: content
            for name, variable in schema.variables.items()
            if isinstance(content := contents[name], str)
            and variable.storage["chunksizes"]
            and self._suits_h5py(content)
        }
        self._write(target, schema, {n: contents[n] for n in schema.variables if n not in packed})
        if packed:
            self._copy_chunks(target, schema, packed)

    def _chunks_of(self, name: str, changed: int) -> ChunkIndex:
        if name not in self._indices or self._indices[name][0] != changed:
            with NETCDF_LOCK, open_hdf5(self.path) as file:
                self._indices[name] = changed, ChunkIndex(file[name])
        return self._indices[name][1]

    def _read_by_library(self, name: str, index: tuple[int, ...]) -> Any:
        shape = self.schema.shape(name)
        with NETCDF_LOCK:
            if self._suits_h5py(name):
                with open_hdf5(self.path) as file:
                    stored = file[name]
                    if stored.shape[:1] >= shape[:1]:  # or it lacks steps, which netCDF fills
                        return stored[(*index, *map(slice, shape[len(index) :]))]
            with open_netcdf(self.path) as file:
                return file.variables[name][(*index, ...)]

    def _suits_h5py(self, name: str) -> bool:
        variable = self.schema.variables[name]
        return (
            variable.storage["compression"] in (None, "zlib")
            and variable.dtype.kind in "iufS"
            and name not in self.schema.dimensions  # HDF5 knows those by another name
        )

    def _write(self, target: Path, schema: Schema, contents: dict[str, Content]) -> None:
        with NETCDF_LOCK:
            file = netCDF4.Dataset(target, "w", format=self._format)
        try:
            with NETCDF_LOCK:
                _define(file, schema)
            for name, content in contents.items():
                steps = [schema.steps] if schema.variables[name].is_timed else []
                for index in np.ndindex(*steps):
                    if isinstance(content, str):
                        values = self.read(content, *index)
                    else:
                        values = content(*index) if callable(content) else content[index]
                    with NETCDF_LOCK:
                        file.variables[name][(*index, ...)] = values
        finally:
            with NETCDF_LOCK:
                file.close()

    def _copy_chunks(self, target: Path, schema: Schema, sources: dict[str, str]) -> None:
        """Move chunks as they are, which is many times faster than unpacking and packing."""
        with (
            NETCDF_LOCK,
            open_hdf5(self.path) as source,
            h5py.File(target, "r+", locking=False) as file,
        ):
            for name, original in sources.items():
                old = source[original]
                new = file[name]
                new.resize(schema.shape(name))
                is_alike = _packing(old) == _packing(new)
                chunks: list[Any] = []
                old.id.chunk_iter(chunks.append)
                for corner in (chunk.chunk_offset for chunk in chunks):
                    ends = np.minimum(np.add(corner, old.chunks), np.minimum(old.shape, new.shape))
                    if (ends <= corner).any():  # a step that is left out
                        continue
                    if is_alike:
                        skipped_filters, data = old.id.read_direct_chunk(corner)
                        new.id.write_direct_chunk(corner, data, skipped_filters)
                    else:
                        box = tuple(map(slice, corner, ends, strict=True))
                        new[box] = old[box]


def _packing(stored: Any) -> tuple[object, ...]:
    """What must agree for one HDF5 dataset's chunks to be valid in another."""
    return stored.dtype, stored.chunks, filters_of(stored)


def _write_plainly(file: netCDF4.Dataset) -> None:
    """No conversions, and no cache for chunks that hold one step: it would only fill up."""
    file.set_auto_maskandscale(False)
    file.set_auto_chartostring(False)
    for variable in file.variables.values():
        if variable.ndim > 1 and variable.chunking()[0] == 1:
            variable.set_var_chunk_cache(size=1)


def _attributes(owner: Any) -> dict[str, Any]:
    """Text as its bytes, so that a copy keeps it whatever its encoding."""
    values = {name: owner.getncattr(name, encoding="latin-1") for name in owner.ncattrs()}
    return {k: v.encode("latin-1") if isinstance(v, str) else v for k, v in values.items()}


def _describe(variable: netCDF4.Variable) -> Variable:
    filters: Any = variable.filters()
    chunks = variable.chunking()
    storage = {
        "compression": next((name for name in ("zlib", "zstd", "bzip2") if filters[name]), None),
        "chunksizes": None if chunks == "contiguous" else chunks,
        **{key: filters[key] for key in ("complevel", "shuffle", "fletcher32")},
    }
    if szip := filters["szip"]:
        storage |= {f"szip_{key}": value for key, value in szip.items()}
        storage |= {"compression": "szip", "complevel": 1}
    dtype = np.dtype(variable.dtype).newbyteorder("=")
    return Variable(variable.dimensions, dtype, _attributes(variable), storage)


def _define(file: netCDF4.Dataset, schema: Schema) -> None:
    file.setncatts(schema.attributes)
    for name, length in schema.dimensions.items():
        file.createDimension(name, None if name in schema.unlimited else length)
    for name, variable in schema.variables.items():
        attributes = dict(variable.attributes)
        fill = attributes.pop("_FillValue", None)
        file.createVariable(
            name, variable.dtype, variable.dimensions, fill_value=fill, **variable.storage
        ).setncatts(attributes)
    _write_plainly(file)
