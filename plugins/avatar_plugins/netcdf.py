"""Opening netCDF and HDF5 files without locking them, whoever else has them open."""

import mmap
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import h5py
    import netCDF4

# HDF5 would lock each file, which fails on Lustre and on NFS without lockd, and stops a solver
# from adding to it. This is the only switch for the copies of HDF5 inside netCDF4 and VTK, and
# each reads it once, when it starts.
os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")

#: netCDF4 is not thread-safe, even across files, and h5py may share its HDF5 library: hold this
#: round every call into either.
NETCDF_LOCK = threading.RLock()
CLASSIC_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
HDF5_SIGNATURE = b"\x89HDF"
#: What netCDF gives for a float that was never written.
UNWRITTEN = 9.969209968386869e36


def signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def open_hdf5(path: Path) -> h5py.File:
    """For reading.

    HDF5 wants all who open a file through one driver to agree on locking, so this takes another
    driver than the default.
    """
    import h5py

    for handle in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE):
        is_writing = handle.valid and handle.get_intent() & h5py.h5f.ACC_RDWR
        if is_writing and Path(os.fsdecode(handle.name)).resolve() == path.resolve():
            h5py.h5f.flush(handle)  # or we would not see what the caller has written
            return h5py.File(handle.reopen())
    return h5py.File(path, "r", driver="stdio", locking=False)


def open_netcdf(path: Path) -> netCDF4.Dataset:
    """For reading values as they are stored. Hold `NETCDF_LOCK`."""
    import netCDF4

    try:
        file = netCDF4.Dataset(path.absolute())
    except OSError as error:
        # The caller may have started the library with locks on. It takes none on memory.
        with path.open("rb") as stream:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        try:
            file = netCDF4.Dataset(path.name, memory=memoryview(mapped))
        except OSError:
            raise error from None
    file.set_auto_maskandscale(False)
    file.set_auto_chartostring(False)
    return file
