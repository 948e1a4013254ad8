"""netCDF-4 files, which are HDF5 inside, through the library and under its lock."""

import weakref
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from avatar.plugin import AvatarError
from avatar_plugins.exodus.container import Container, Content, Schema, Variable
from avatar_plugins.netcdf import NETCDF_LOCK

_MOST_OPEN = 128
#: Open files by their owner's key, from the least to the most recently used.
_open: dict[object, netCDF4.Dataset] = {}


class Hdf5File(Container):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._key = object()
        weakref.finalize(self, _close, self._key)
        with NETCDF_LOCK:
            try:
                file = self._file()
            except OSError as error:
                raise AvatarError(
                    f"{path} is truncated, damaged or still being written: {error.strerror}"
                ) from error
            self._format = file.data_model
            self.schema = Schema(
                {name: len(dimension) for name, dimension in file.dimensions.items()},
                _attributes(file),
                {name: _describe(variable) for name, variable in file.variables.items()},
                {name for name, dimension in file.dimensions.items() if dimension.isunlimited()},
            )

    def read(self, name: str, *index: int) -> np.ndarray:
        with NETCDF_LOCK:
            values = self._file().variables[name][(*index, ...)]
        return np.asarray(values, self.schema.variables[name].dtype)

    def write_copy(self, target: Path, schema: Schema, contents: dict[str, Content]) -> None:
        packed = {
            name: content
            for name, variable in schema.variables.items()
            if isinstance(content := contents[name], str)
            and variable.storage["chunksizes"]
            and variable.storage["compression"] in (None, "zlib")
            and variable.dtype.kind in "iufS"
            and name not in schema.dimensions  # HDF5 knows those by another name
        }
        self._write(target, schema, {n: contents[n] for n in schema.variables if n not in packed})
        if packed:
            self._copy_chunks(target, schema, packed)

    def close(self) -> None:
        _close(self._key)

    def _write(self, target: Path, schema: Schema, contents: dict[str, Content]) -> None:
        with NETCDF_LOCK:
            file = netCDF4.Dataset(target, "w", format=self._format)
        try:
            with NETCDF_LOCK:
                _define(file, schema)
            for name, content in contents.items():
                for index in np.ndindex(schema.shape(name)[: schema.variables[name].is_timed]):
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
        import h5py

        with NETCDF_LOCK, h5py.File(self.path) as source, h5py.File(target, "r+") as file:
            for name, original in sources.items():
                old, new = source[original], file[name]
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
                        box = tuple(map(slice, corner, ends))
                        new[box] = old[box]

    def _file(self) -> netCDF4.Dataset:
        if (file := _open.pop(self._key, None)) is None:
            if len(_open) >= _MOST_OPEN:
                _close(next(iter(_open)))
            file = netCDF4.Dataset(self.path)
            _use_plainly(file)
        _open[self._key] = file
        return file


def _close(key: object) -> None:
    with NETCDF_LOCK:
        if (file := _open.pop(key, None)) is not None:
            file.close()


def _packing(stored: Any) -> tuple[object, ...]:
    """What must agree for one HDF5 dataset's chunks to be valid in another."""
    properties = stored.id.get_create_plist()
    filters = [properties.get_filter(n)[0] for n in range(properties.get_nfilters())]
    return stored.dtype, stored.chunks, filters


def _use_plainly(file: netCDF4.Dataset) -> None:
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
    _use_plainly(file)
