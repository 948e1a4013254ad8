"""The data that is timed. Large files are made once; avatars are trained anew in each run."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pyvista as pv
from scipy import ndimage

import avatar
from tests.benchmarks.timing import SAMPLE, SAMPLE_LABELS, sample_truth, tiled

SERIES_STEPS = 10


class Labelled(NamedTuple):
    data: Path
    labels: Path


@dataclass(frozen=True)
class Inputs:
    kept: Path
    scratch: Path
    small: bool

    @property
    def out(self):
        """The folder that commands write to."""
        return self.scratch / "out"

    def empty_out(self):
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def large_run(self, copies=100, repeats=1):
        return Labelled(*tiled(self.kept, max(copies // 50, 1) if self.small else copies, repeats))

    def truth(self):
        """The sample's levels, as a file for the peers."""
        np.save(self.scratch / "truth.npy", sample_truth())
        return self.scratch / "truth.npy"

    def sample_avatar(self, derived=True):
        path = self.scratch / f"derived-{derived}.json"
        if not path.exists():
            avatar.train(SAMPLE, SAMPLE_LABELS, steps="odd", derived=derived).save(path)
        return path

    def avatar_on(self, expression):
        """One whose rules use just this feature."""
        fields = list(avatar.open(SAMPLE).fields)
        options = {"steps": "odd", "derived": False, "exclude": fields, "expressions": expression}
        model = avatar.train(SAMPLE, SAMPLE_LABELS, **options)
        assert list(map(str, model.recipe.terms)) == [expression]
        return model.save(self.scratch / "expression.json")

    def series(self):
        """VTU files as PyVista saves them: a hot ball that crosses 2 million tetrahedra."""
        side = 20 if self.small else 75
        folder = self.kept / f"series{side}"
        made = Labelled(folder / "flow.pvd", folder / "flow.jsonl")
        if not made.labels.exists():
            folder.mkdir(exist_ok=True)
            entries = []
            for step in range(SERIES_STEPS):
                tetrahedra(side, step).save(folder / f"flow_{step}.vtu")
                entries.append(f'<DataSet timestep="{step}" file="flow_{step}.vtu"/>')
            collection = f"<Collection>{''.join(entries)}</Collection>"
            made.data.write_text(f'<VTKFile type="Collection">{collection}</VTKFile>')
            avatar.label(
                made.data, where="temperature > 0.5", level=1, steps="2,6", labels=made.labels
            )
        return made

    def volume(self):
        """Blobs under noise, with every voxel labelled."""
        side = 48 if self.small else 192
        made = Labelled(self.kept / f"blobs{side}.h5", self.kept / f"blobs{side}.jsonl")
        if not made.labels.exists():
            random = np.random.default_rng(0)
            inside = ndimage.zoom(random.normal(size=(side // 12,) * 3), 12, order=1) > 1
            with h5py.File(made.data, "w") as file:
                file["density"] = (inside + random.normal(0, 0.7, inside.shape)).astype(np.float32)
            avatar.Labels(avatar.open(made.data), made.labels).paint(0, inside.ravel(), 1, "mask")
        return made


def tetrahedra(side, step):
    """A unit cube with so many nodes to a side, and a temperature and a velocity at each."""
    grid = pv.ImageData(dimensions=(side,) * 3, spacing=(1 / side,) * 3).to_tetrahedra(5)
    grid.clear_data()
    points = np.asarray(grid.points)
    noise = np.random.default_rng(step).normal(0, 0.02, (len(points), 4))
    distances = np.linalg.norm(points - [0.1 + 0.08 * step, 0.5, 0.5], axis=1)
    grid["temperature"] = (np.exp(-((distances / 0.15) ** 2)) + noise[:, 0]).astype(np.float32)
    grid["velocity"] = (np.sin(6 * points + step) + noise[:, 1:]).astype(np.float32)
    return grid
