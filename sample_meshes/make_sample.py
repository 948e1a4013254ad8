"""Write crush.ex2 and its labels: python sample_meshes/make_sample.py (about a minute).

The labels are computed from the simulation's plastic strain, which the file does not hold.
"""

import tempfile
from pathlib import Path

import netCDF4
import numpy as np
from crush import simulate, write_exodus

import avatar
from avatar.labels import Labels, Mark, Stroke

HERE = Path(__file__).parent
#: The plastic strain above which a node is interesting, and very interesting.
LEVELS = (0.25, 0.5)


def compress(source: Path, target: Path) -> None:
    with (
        netCDF4.Dataset(source) as plain,
        netCDF4.Dataset(target, "w", format="NETCDF4_CLASSIC") as packed,
    ):
        packed.setncatts(plain.__dict__)
        for name, dimension in plain.dimensions.items():
            packed.createDimension(name, None if dimension.isunlimited() else len(dimension))
        for name, variable in plain.variables.items():
            digits = (4 if name < "vals_nod_var4" else 2) if name.startswith("vals_") else None
            copy = packed.createVariable(
                name,
                variable.dtype,
                variable.dimensions,
                compression="zlib",
                significant_digits=digits,
            )
            copy.setncatts(variable.__dict__)
            copy[:] = variable[:]


def label(run: Path, plastic_strain: np.ndarray) -> None:
    path = run.with_suffix(".labels.jsonl")
    path.unlink(missing_ok=True)
    levels = np.digitize(plastic_strain, LEVELS, right=True)
    marks = tuple(
        Mark.of([step], level, np.flatnonzero(row == level) + 1)
        for step, row in enumerate(levels)
        for level in (1, 2)
    )
    Labels(avatar.open(run), path).add(Stroke(marks, "plastic strain"), reviewed=range(len(levels)))


if __name__ == "__main__":
    points, blocks, frames, strains = simulate(tilt=10, speed=5000, seed=0)
    with tempfile.TemporaryDirectory() as scratch:
        write_exodus(Path(scratch, "plain.ex2"), points, blocks, frames)
        compress(Path(scratch, "plain.ex2"), HERE / "crush.ex2")
    label(HERE / "crush.ex2", strains)
