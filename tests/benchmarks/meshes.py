"""Reading and copying a large Exodus file, beside `cp` and the netCDF4 library.

python -m tests.benchmarks.meshes [FILE]

Without FILE, it makes a plate of a million nodes with 9 variables and 44 steps (1.6 GB).
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import netCDF4
import numpy as np

import avatar
from avatar.files import Outputs
from avatar_plugins.exodus import ExodusWriter
from tests.meshes.making import plate, write_exodus
from tests.meshes.peers import raw


class Blank:
    """An annotation that costs nothing to compute."""

    kind = "saliency"

    def __init__(self, dataset):
        self.dataset, size = dataset, dataset.geometry().size
        levels, scores = np.zeros(size, np.int8), np.zeros(size, np.float32)
        self.levels_at, self.scores_at = lambda _: levels, lambda _: scores


def make(path):
    options = {"nodal": [f"field{n}" for n in range(9)], "elemental": (), "dtype": "f4"}
    with raw(write_exodus(path, plate(999, 999), times=[0], **options), "a") as file:
        for step in range(1, 44):
            for variable in timed(file):
                variable[step] = variable[0] + step
    return path


def timed(file):
    return [v for v in file.variables.values() if v.dimensions[:1] == ("time_step",)]


def cp(path, folder):
    subprocess.run(["cp", path, folder], check=True)


def read(path, _):
    dataset = avatar.open(path)
    for step in range(dataset.step_count):
        for name in dataset.fields:
            dataset.read(step, name)


def read_with_netcdf4(path, _):
    with raw(path) as file:
        for step in range(len(file.dimensions["time_step"])):
            for variable in timed(file):
                variable[step]


def copy(path, folder):
    with Outputs(folder) as outputs:
        ExodusWriter().write(Blank(avatar.open(path)), outputs)


def copy_with_netcdf4(path, folder):
    with raw(path) as old, netCDF4.Dataset(folder / path.name, "w", format=old.data_model) as new:
        new.set_fill_off()
        for name, dimension in old.dimensions.items():
            new.createDimension(name, None if dimension.isunlimited() else len(dimension))
        for name, variable in old.variables.items():
            new.createVariable(name, variable.dtype, variable.dimensions)
        added = [new.createVariable(name, "f4", ("time_step", "num_nodes")) for name in "ab"]
        for name in old.variables.keys() - {variable.name for variable in timed(old)}:
            new[name][:] = old[name][:]
        for step in range(len(old.dimensions["time_step"])):
            for variable in timed(old):
                new[variable.name][step] = variable[step]
            for variable in added:
                variable[step] = np.zeros(variable.shape[1], "f4")


def best_of_three(job, path, folder):
    seconds = []
    for _ in range(3):
        folder.mkdir()
        start = time.perf_counter()
        job(path, folder)
        seconds.append(time.perf_counter() - start)
        shutil.rmtree(folder)
    return min(seconds)


def main(path=None):
    jobs = {
        "`cp`": cp,
        "Read every variable": read,
        "Read every variable with netCDF4": read_with_netcdf4,
        "Copy with two more variables": copy,
        "Copy with two more variables, with netCDF4": copy_with_netcdf4,
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = path or make(Path(scratch) / "plate.e")
        print("| Job | Seconds |\n| --- | --- |")
        for name, job in jobs.items():
            print(f"| {name} | {best_of_three(job, path, Path(scratch) / 'out'):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    main(parser.parse_args().file)
