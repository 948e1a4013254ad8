"""A result as users see it, with steps counted from 1."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from avatar.data import select_steps
from avatar.errors import blaming
from avatar.findings.query import answer
from avatar.findings.store import Store
from avatar.findings.stored import StoredResult, stored_results
from avatar.findings.writing import choose_writers, write_outputs

if TYPE_CHECKING:
    import pyvista


class Result:
    """What an avatar found in one dataset. Steps count from 1."""

    def __init__(self, annotation: StoredResult) -> None:
        #: The same result as writers take it, with steps as indices from 0.
        self.annotation = annotation
        self.name = annotation.name
        self.model = annotation.model
        self.level_names = annotation.level_names
        self.labels = annotation.labels
        self.counts = annotation.counts
        self.warnings = annotation.warnings
        self.steps = [step + 1 for step in annotation.steps]

    @property
    def dataset(self) -> Any:
        return self.annotation.dataset

    def levels(self, step: int) -> np.ndarray:
        """Each site's level, in file order; -1 where there is none."""
        return np.array(self.annotation.levels_at(self._index(step)))

    def scores(self, step: int) -> np.ndarray:
        """Each site's score from 0 to 1. Salient sites are those above 0.5."""
        return self.annotation.scores_at(self._index(step))

    def mesh(self, step: int) -> "pyvista.DataSet":
        """The undeformed step with its fields, `saliency` and `saliency_score`."""
        from avatar.data.vtk.to_pyvista import to_pyvista

        index, dataset = self._index(step), self.dataset
        mesh = to_pyvista(dataset.geometry(index))
        for name in dataset.fields:
            mesh.point_data[name] = dataset.read(index, name)
        if dataset.displacement:
            mesh.point_data[dataset.displacement] = dataset.displacements(index)
        mesh.point_data["saliency"] = self.levels(step)
        mesh.point_data["saliency_score"] = self.scores(step)
        mesh.set_active_scalars("saliency")
        return mesh

    def query(self, **question: Any) -> Any:
        """Answer as `avatar query` does."""
        return answer(self.annotation, **question)

    def save(
        self, folder: str | os.PathLike[str], write: str | Iterable[str] | None = None
    ) -> list[Path]:
        """Write the outputs named in `write` (by default, those that suit the data)."""
        folder, stored = Path(folder).expanduser(), self.annotation
        choose_writers(stored, write)
        kept = Store.beside(folder, self.name)
        if kept.folder.resolve() != stored.store.folder.resolve():
            with blaming(folder, "cannot write there"):
                kept.clear()
                shutil.copytree(stored.store.folder, kept.folder)
        return write_outputs(StoredResult(kept, self.dataset, self.labels), folder, write)

    def _index(self, step: int) -> int:
        return select_steps(step, self.dataset.step_count, self.dataset.path)[0]

    def __repr__(self) -> str:
        return repr(self.annotation)


def results(folder: str | os.PathLike[str]) -> list[Result]:
    """The results that `apply` left in an output folder."""
    return [Result(stored) for stored in stored_results(folder)]
