"""One filter's data, labels and result. Steps are indices from 0."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError, counted
from avatar.findings.table import Row
from avatar.labels import UNPAINTED, Labels
from avatar.labels.strokes import SELECTION
from avatar.paraview.matching import Matcher, Piece
from avatar.paraview.timing import steps_shown
from avatar.rules.provenance import place_digest, trust_text
from avatar.viewer.model.label_files import paintable
from avatar.viewer.model.memory import Memo
from avatar.workflow import inputs
from avatar.workflow.applying.result import Result
from avatar.workflow.applying.search import Progress
from avatar.workflow.applying.table import table
from avatar.workflow.library import load

log = logging.getLogger("avatar")
Answer = dict[str, Any]


class Session:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._memo = Memo()
        self._dataset: Dataset | None = None
        #: The files for which that was opened, and the one of them that ParaView shows.
        self._files: list[Path] = []
        self._current = Path()

    def answer(self, source: dict[str, Any], action: str, arguments: dict[str, Any]) -> Answer:
        actions: dict[str, Callable[..., Answer]] = {
            "locate": self.locate,
            "painted": self.painted,
            "search": self.search,
            "label": self.label,
            "undo": self.undo,
            "train": self.train,
        }
        self._follow(list(map(Path, source["files"])), Path(source["current"]))
        return actions[action](**arguments)

    @property
    def dataset(self) -> Dataset:
        assert self._dataset
        return self._dataset

    def locate(self, times: list[float], time: float | None, pieces: list[Piece]) -> Answer:
        """The step that ParaView's reader shows, and the sites of each of its pieces."""
        matcher = self._memo("matcher", self.dataset, lambda: Matcher(self.dataset))
        own_times = times if _holds(self.dataset, self._files) else []  # else they span others
        steps = steps_shown(self.dataset, self._current, own_times, time)
        step = matcher.likeliest(steps, pieces)
        return {"step": step, "placements": matcher.place(step, pieces)}

    def painted(self, step: int, labels: str) -> Answer:
        return {"saliency_label": self._labels(labels).painted(step)}

    def search(self, step: int, avatar: str, mapping: str, steps: str) -> Answer:
        """All the chosen steps are searched at once, since regions and warnings span them."""
        model = load(avatar.strip())
        rename = _pairs(mapping)
        chosen = step + 1 if steps.strip().lower() == "current" else steps.strip() or None

        def apply() -> tuple[Result, Answer]:
            result = model.apply(self.dataset, chosen, rename=rename, progress=self._progress)
            return result, _columns(table(result, by="region"))

        method = self.dataset, model.to_json(), rename, chosen
        result, regions = self._memo("result", method, apply)
        arrays = {"saliency": result.levels(step + 1), "saliency_score": result.scores(step + 1)}
        return {"arrays": arrays, "regions": regions}

    def label(self, step: int, sites: np.ndarray, level: str, labels: str) -> Answer:
        painting = self._labels(labels)
        number = UNPAINTED if level.strip().lower() == "erase" else painting.levels.parse(level)
        sites = sites[sites >= 0]
        if not len(sites):
            noun = self.dataset.geometry(step).site_name
            raise AvatarError(f"the selection holds no {noun} of {self.dataset.path} at this time")
        painting.paint(step, sites, number, SELECTION)
        return {"done": f"Labelled {painting.describe(painting.strokes[-1])}, in {painting.path}"}

    def undo(self, labels: str) -> Answer:
        painting = self._labels(labels)
        stroke = painting.undo()
        return {"done": f"Undid {painting.describe(stroke)}" if stroke else "Nothing to undo"}

    def train(self, labels: str) -> Answer:
        """Its name is this data's own, so that it replaces no avatar that was made elsewhere."""
        from avatar.workflow.train import train  # loads scikit-learn

        painting = self._labels(labels)
        if not painting.steps:
            raise AvatarError(f"{self.dataset.path} has no labels yet; label a selection first")
        category = f"{self.dataset.name}-{place_digest(self.dataset)[:6]}"
        learned = train(self.dataset, painting, category=category)
        path = learned.save()
        rules = counted(len(learned.rules), "rule")
        return {"avatar": str(path), "done": f"Saved {category}, of {rules}. {trust_text(learned)}"}

    def _labels(self, name: str) -> Labels:
        """The viewer's, with whatever it has painted since the last request."""

        def find() -> Labels:
            return paintable(self.dataset, name.strip() or None, {}).log_warnings()

        labels = self._memo("labels", (self.dataset, name), find)
        labels.refresh()
        return labels

    def _follow(self, files: list[Path], current: Path) -> None:
        """Keep open the dataset that holds the file which ParaView shows."""
        known = self._dataset
        is_same = files == self._files and (
            current == self._current or (known is not None and _holds(known, [current]))
        )
        if known is None or not is_same or known.is_outdated:
            if known is not None and is_same:
                log.warning("%s has changed; use Reload Files if you have not", known.path)
            self._dataset = _open(files, current)
        self._files = files
        self._current = current


def _open(files: list[Path], current: Path) -> Dataset:
    """A series that no one file opens, such as of images, is the folder that it fills."""
    dataset = inputs.open(current)
    if not _holds(dataset, files):
        with suppress(AvatarError):
            folder = inputs.open(current.parent)
            if _holds(folder, files) and len(folder.files) == len(files):
                return folder
    return dataset


def _holds(dataset: Dataset, files: Sequence[Path]) -> bool:
    return all(str(file.resolve()) in dataset.stamps for file in files)


def _pairs(text: str) -> dict[str, str]:
    """From `A=B; C=D`. A comma separates too, where a name and an equals sign follow it."""
    pairs = {}
    for entry in filter(str.strip, re.split(r";|,(?=[^,()=<>!]+=[^=])", text)):
        name, _, value = map(str.strip, entry.partition("="))
        if not (name and value):
            raise AvatarError(f"Map: {entry.strip()!r} is not of the form A=B")
        pairs[name] = value
    return pairs


def _columns(rows: list[Row]) -> Answer:
    """Lists of text, and arrays of numbers with NaN for what does not apply."""
    columns: Answer = {}
    for name in rows[0] if rows else ():
        cells = [row[name] for row in rows]
        if any(isinstance(cell, str) for cell in cells):
            columns[name] = [str(cell or "") for cell in cells]
        else:
            is_whole = all(isinstance(cell, int) for cell in cells)
            columns[name] = np.array(cells, np.int64 if is_whole else float)
    return columns
