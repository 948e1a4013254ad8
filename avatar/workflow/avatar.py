"""An avatar: a model that can search data and be saved."""

from __future__ import annotations  # public signatures name types that are imported late

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from avatar.data import Steps
from avatar.display import Displayed, progress_bar
from avatar.errors import AvatarError
from avatar.files import home, write_text
from avatar.findings.store import Store
from avatar.findings.stored import StoredResult
from avatar.labels.opening import LabelSource, labels_to_compare
from avatar.rules import Model
from avatar.workflow import inputs
from avatar.workflow.applying.result import Result
from avatar.workflow.applying.search import ApplyJob, ApplyOptions, Progress

if TYPE_CHECKING:
    from avatar.workflow.training.evaluate import Evaluation

SUFFIX = ".avatar.json"


class Avatar(Displayed, Model):
    """One user's rules for one category of data. Print it to read them."""

    def apply(
        self,
        data: inputs.Data,
        steps: Steps = None,
        *,
        rename: Mapping[str, str] | None = None,
        labels: LabelSource = None,
        progress: Progress | None = None,
        workers: int | None = None,
        client: Any = None,
        scratch: str | os.PathLike[str] | None = None,
    ) -> Result:
        """Search a dataset.

        Parameters
        ----------
        data
            A path, an open dataset or a PyVista mesh.
        steps
            Counted from 1: a number, several, or text such as ``"odd"``, ``"21-"`` or ``"last"``.
        rename
            For any of the avatar's fields, its name in this data, or arithmetic that converts
            its units, as in ``{"disp": "displacement / 1000"}``.
        labels
            Labels to compare with. By default, your own for this data, if you have any.
        progress
            Called with how many steps are done, and of how many.
        workers
            How many threads to use. By default, one for each core.
        client
            A Dask client or a scheduler's address, to search on a cluster.
        scratch
            Where the result waits until it is saved. A cluster's workers must see it, so with
            `client` it is the current folder by default.

        Examples
        --------
        >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
        >>> result = mine.apply("crush.ex2", steps="last")
        >>> result.steps, result.vouched
        ([44], True)
        """
        dataset = inputs.open(data)
        compared = labels_to_compare(dataset, labels, self.levels)
        options = ApplyOptions(steps, dict(rename or {}), workers, client)
        job = ApplyJob(self, dataset, options, compared)
        store = Store.temporary(scratch or (Path.cwd() if client else None))
        job.open(store)
        with progress_bar(f"Searching {dataset.name}") as bar:
            record = job.run(progress or bar)
        write_text(store.avatar_path, json.dumps(record.avatar))
        return Result(StoredResult(store, record, dataset=dataset, labels=compared))

    def evaluate(
        self,
        data: inputs.Data,
        labels: LabelSource | Sequence[LabelSource] = None,
        *,
        steps: Steps = None,
        rename: Mapping[str, str] | None = None,
        mapping: Mapping[str, str] | None = None,
        class_field: str | None = None,
        folds: int | None = None,
        split: float | None = None,
        compare: bool = False,
    ) -> Evaluation:
        """Score the avatar against labels, as ``avatar evaluate --json`` does.

        Parameters
        ----------
        data
            One dataset, or a list.
        labels
            A label file, a CSV, a mask or `Labels`, for each dataset. By default, your own.
        steps
            Which of the labelled steps to use, counted from 1.
        rename
            As for `apply`.
        mapping
            The level of each value, word or colour in imported labels.
        class_field
            A column or variable to take the labels from.
        folds, split
            Also validate: train avatars like this one afresh, on all but one of so many folds,
            or on all but this share of the labels.
        compare
            Whether to score one tree, naive Bayes and a forest beside those.

        Examples
        --------
        >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30")
        >>> mine.evaluate("crush.ex2", "crush.labels.jsonl", steps="31")["salient"]["f1"] > 0.9
        True
        """
        from avatar.workflow.training.evaluate import evaluate  # loads scikit-learn

        return evaluate(
            self,
            data,
            labels,
            steps=steps,
            rename=rename,
            mapping=mapping,
            class_field=class_field,
            folds=folds,
            split=split,
            compare=compare,
        )

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the avatar to a file, and return where.

        Parameters
        ----------
        path
            A file or a folder. By default it goes to your library, which also keeps the avatar
            that it replaces. One that is named after its data never replaces the avatar of
            other data with that name: it becomes ``NAME-2``.

        Examples
        --------
        >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
        >>> mine.save("folds.json").name
        'folds.json'
        """
        if path:
            target = Path(path).expanduser()
            return self._write(target / self._file_name() if target.is_dir() else target)
        shelved = self._shelved()
        return shelved._write(shelved._path_in_library(), keep_previous=True)

    @property
    def library_path(self) -> Path:
        """Where `save` puts it by default."""
        return self._shelved()._path_in_library()

    def _write(self, target: Path, keep_previous: bool = False) -> Path:
        text = json.dumps(self.to_json(), indent=1) + "\n"
        if target.is_file() and target.stat().st_size:
            if not _read_if_avatar(target):
                raise AvatarError(f"{target} exists and is not an avatar, so it is not replaced")
            if keep_previous and (previous := target.read_text()) != text:
                write_text(target.with_suffix(".previous"), previous)
        write_text(target, text)
        return target

    def _shelved(self) -> Self:
        """Itself; or, if it is named after its data and a namesake's avatar is there, `NAME-2`."""
        if not any(f"{source.name}.".startswith(f"{self.category}.") for source in self.trained_on):
            return self
        numbered = (replace(self, category=f"{self.category}-{n}") for n in itertools.count(2))
        return next(
            candidate
            for candidate in itertools.chain([self], numbered)
            if self._may_replace(_read_if_avatar(candidate._path_in_library()))
        )

    def _may_replace(self, other: Model | None) -> bool:
        """Whether the two learned from any of the same data."""
        return other is None or bool(_origins(self) & _origins(other))

    def _path_in_library(self) -> Path:
        return home() / "avatars" / _as_file_name(self.user) / self._file_name()

    def _file_name(self) -> str:
        return _as_file_name(self.category) + SUFFIX


def _origins(model: Model) -> set[str]:
    """Digests of where its training data lay, and of what that held."""
    places = {source.place for source in model.trained_on if source.place}
    contents = {json.dumps(source.fingerprint) for source in model.trained_on}
    return places | contents


def _read_if_avatar(path: Path) -> Model | None:
    try:
        return Model.read(path)
    except AvatarError:
        return None


def _as_file_name(name: str) -> str:
    return quote(name, safe=" ").replace(".", "%2E")
