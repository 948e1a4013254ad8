"""What an avatar found in one dataset. It lives on disk, a file per step, and is read lazily."""

import json
import os
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from pathlib import Path

import numpy as np

from avatar.data import Dataset
from avatar.data.fingerprint import Fingerprint
from avatar.errors import AvatarError, blaming
from avatar.files import write_text
from avatar.findings.regions import Part, Region, find_regions
from avatar.findings.store import STORE, Store
from avatar.labels import Labels
from avatar.registry import open_dataset
from avatar.rules import Model
from avatar.rules.search import Searcher


class StoredResult:
    """A result as writers and queries see it: an annotation, whose steps are indices from 0."""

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


def stored_results(folder: str | os.PathLike[str]) -> list[StoredResult]:
    """The results that `apply` left in an output folder."""
    folder = Path(folder).expanduser()
    stores = [Store(path.parent) for path in sorted(folder.glob(f"**/{STORE}/*/result.json"))]
    if not stores:
        raise AvatarError(
            f"{folder} holds no results; write some with: avatar apply AVATAR DATA -o {folder}"
        )
    return [StoredResult(store) for store in stores]
