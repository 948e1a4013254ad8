"""What an avatar found in one dataset. It lives on disk, a file per step, and is read lazily."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from avatar.data import Dataset, select_steps
from avatar.data.fingerprint import Fingerprint
from avatar.errors import AvatarError, blaming
from avatar.files import write_text
from avatar.findings.regions import Part, Region, find_regions
from avatar.findings.store import STORE, Store
from avatar.findings.writing import choose_writers, write_outputs
from avatar.labels import Labels
from avatar.registry import open_dataset
from avatar.rules import Model
from avatar.rules.search import Searcher

if TYPE_CHECKING:
    import pyvista


class Result:
    """`levels`, `scores`, `mesh` and `query` count steps from 1, as users do.

    The members for writers (`steps`, `levels_at`, `scores_at`, `grades_at`) count from 0.
    """

    kind = "saliency"

    def __init__(
        self, store: Store, dataset: Dataset | None = None, labels: Labels | None = None
    ) -> None:
        self.store, self._dataset = store, dataset
        #: Labels on this data, if there are any to compare with.
        self.labels = labels
        record = store.read()
        with blaming(store.folder, "not a result; apply the avatar again"):
            self.model = Model.read(store.avatar_path)
            self.level_names = self.model.levels
            self.name: str = record["name"]
            self.steps: list[int] = record["steps"]
            #: Per searched step, the sites at each level, and the sites at which each rule held.
            self.counts = np.array(record["counts"], np.int64)
            self.fired = np.array(record["fired"], np.int64)
            self.warnings: list[str] = record["warnings"]
        self._record, self._searched = record, set(self.steps)

    def levels(self, step: int) -> np.ndarray:
        """Each site's level, in file order; -1 where there is none."""
        return np.array(self.levels_at(self._index(step)))

    def scores(self, step: int) -> np.ndarray:
        """Each site's score from 0 to 1. Salient sites are those above 0.5."""
        return self.scores_at(self._index(step))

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

    def query(self, **question: Any) -> dict[str, Any]:
        """Answer as `avatar query` does; see `avatar.findings.query.answer`."""
        from avatar.findings.query import answer

        return answer(self, **question)

    def save(
        self, folder: str | os.PathLike[str], write: str | Iterable[str] | None = None
    ) -> list[Path]:
        """Write the outputs named in `write` (by default, those that suit the data)."""
        folder = Path(folder).expanduser()
        choose_writers(self, write)
        kept = Store.beside(folder, self.name)
        if kept.folder.resolve() != self.store.folder.resolve():
            with blaming(folder, "cannot write there"):
                kept.clear()
                shutil.copytree(
                    self.store.folder, kept.folder, ignore=shutil.ignore_patterns("result.json")
                )
            kept.write(self._record)
        return write_outputs(Result(kept, self.dataset, self.labels), folder, write)

    @property
    def avatar_path(self) -> Path:
        """A copy of the avatar, kept with the result."""
        return self.store.avatar_path

    @property
    def regions(self) -> list[Region]:
        """The top regions, best first."""
        return self._regions[0]

    @property
    def region_count(self) -> int:
        return self._regions[1]

    @property
    def dataset(self) -> Dataset:
        """The searched data; or its annotated copy, if the data has gone or changed."""
        if self._dataset is None:
            self._dataset = self._reopen()
        return self._dataset

    def searcher(self) -> Searcher:
        """The avatar on this data, to recompute feature values and reasons."""
        return Searcher(self.model, self.dataset, self._record["rename"])

    def levels_at(self, step: int) -> np.ndarray:
        if step not in self._searched:
            return np.full(self.dataset.geometry(step).size, -1, np.int8)
        return self.store.load(step, "levels")

    def grades_at(self, step: int) -> np.ndarray:
        """Scores in 255ths, as they are stored."""
        if step not in self._searched:
            return np.zeros(self.dataset.geometry(step).size, np.uint8)
        return self.store.load(step, "grades")

    def scores_at(self, step: int) -> np.ndarray:
        return as_scores(self.grades_at(step))

    @cached_property
    def _regions(self) -> tuple[list[Region], int]:
        path = self.store.folder / "regions.json"
        if path.exists():
            with blaming(path):
                tracks, count = json.loads(path.read_bytes())
                return [
                    Region(n, tuple(Part(*p) for p in t)) for n, t in enumerate(tracks, 1)
                ], count
        regions, count = find_regions(
            self.dataset, self.steps, lambda step: (self.levels_at(step), self.grades_at(step))
        )
        with suppress(AvatarError):  # a read-only folder still answers
            write_text(path, json.dumps([[list(map(astuple, r.parts)) for r in regions], count]))
        return regions, count

    def _index(self, step: int) -> int:
        return select_steps(step, self.dataset.step_count, self.dataset.path)[0]

    def _reopen(self) -> Dataset:
        source, folder = Path(self._record["source"]), self.store.folder.parent.parent
        copies = sorted(
            path for path in folder.iterdir() if path.name.startswith(f"{self.name}.saliency.")
        )
        for path in (source, folder / source.name, folder.parent / source.name, *copies):
            with suppress(AvatarError):
                dataset = open_dataset(path)
                if Fingerprint(dataset).matches(self._record["fingerprint"]):
                    return dataset
        raise AvatarError(f"{folder}: the searched data, {source}, has gone or changed")

    def __repr__(self) -> str:
        salient = int(self.counts[:, 1:].sum())
        return f"<result for {self.name}: {salient:,} salient sites in {len(self.steps)} steps>"


def as_scores(grades: np.ndarray) -> np.ndarray:
    return np.divide(grades, 255, dtype=np.float32)


def results(folder: str | os.PathLike[str]) -> list[Result]:
    """The results that `apply` left in an output folder."""
    folder = Path(folder).expanduser()
    stores = [Store(path.parent) for path in sorted(folder.glob(f"**/{STORE}/*/result.json"))]
    if not stores:
        raise AvatarError(
            f"{folder} holds no results; write some with: avatar apply AVATAR DATA -o {folder}"
        )
    return [Result(store) for store in stores]
