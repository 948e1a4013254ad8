"""What every user of the netCDF library shares."""

import threading

#: The library is not thread-safe, even across files: hold this round every call into it.
NETCDF_LOCK = threading.RLock()
