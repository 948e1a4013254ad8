"""Small runs that ParaView can read too."""

import netCDF4
import numpy as np

from tests.core import studies


def write_run(path, **fields):
    """Its readers need to be told that each variable is stored by itself."""
    with netCDF4.Dataset(studies.write_run(path, **fields), "a") as file:
        file.file_size = np.int32(1)
        file.createVariable("eb_status", "i4", ["num_el_blk"])[:] = 1
    return path


def write_rules(text, folder):
    path = folder / "rules.txt"
    path.write_text(text)
    return path
