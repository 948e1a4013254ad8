"""The open datasets, the live avatar, and what is laid over the picture."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError
from avatar.features import Term, propose
from avatar.labels import Labels, Levels
from avatar.viewer.model.display import Range, value_range
from avatar.viewer.model.document import Document
from avatar.viewer.model.kinds import open_document
from avatar.viewer.model.label_files import adopt_levels
from avatar.viewer.model.live import LiveAvatar
from avatar.viewer.model.memory import Memo, Values
from avatar.viewer.model.overlays import Focus, Overlays
from avatar.viewer.model.prediction import LivePrediction
from avatar.viewer.model.selection import View
from avatar.viewer.model.tasks import BackgroundTask, Progress
from avatar.workflow import inputs
from avatar.workflow.avatar import Avatar
from avatar.workflow.training.options import TrainOptions

#: Lays a document out on the screen.
Look = Callable[[Document, Overlays], View]


class Session:
    """Use it from one thread. `changed` is called from others, when background work has news."""

    def __init__(
        self,
        documents: Sequence[Document],
        look: Look,
        options: TrainOptions | None = None,
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        self.documents = list(documents)
        self.document = self.documents[0]
        self.changed = changed
        self.live = LiveAvatar(
            self.documents, lambda: self.document, options or TrainOptions(), changed
        )
        #: By topic, news that stays until the user dismisses it.
        self.notices: dict[str, Notice] = {}
        #: The derived features that the open dataset can be coloured by, with their families.
        self.features: BackgroundTask[dict[Term, str]] = BackgroundTask(changed)
        #: The ranges of the coloured values over all steps, on their way to the legend.
        self.range_scan: BackgroundTask[_Scan] = BackgroundTask(changed)
        #: A mask of the sites at which the chosen rule holds.
        self.rule_sites: BackgroundTask[np.ndarray] = BackgroundTask(changed)
        self._focus: Focus | None = None
        self._look = look
        self._memo = Memo()

    def start(self) -> None:
        """Begin the work in the background."""
        self.live.start()
        self._list_features()

    def close(self) -> None:
        for worker in (self.live, self.features, self.range_scan, self.rule_sites):
            worker.close()

    def catch_up(self) -> None:
        """Take in what background work has finished, and tell it what has changed."""
        if scan := self.range_scan.answer:
            self.range_scan.cancel()
            if scan.channels == scan.document.display.channels:
                scan.document.adjust({"ranges": scan.ranges})
        self.live.wake()

    def avatar(self) -> Avatar:
        """The avatar under its name, once it has learned from the last stroke."""
        avatar = self.live.current()
        if avatar is None:
            advice = "there is no avatar yet; paint something, or load one"
            raise AvatarError(self.live.problem or advice)
        return avatar

    def dismiss(self, topic: str) -> None:
        self.notices.pop(topic, None)

    # What is in view

    @property
    def view(self) -> View:
        return self._look(self.document, self.overlays())

    @property
    def prediction(self) -> LivePrediction | None:
        """The newest that has the step in view."""
        for kept in (self.live.newest, self.live.complete):
            prediction = kept.get(self.document)
            if prediction and prediction.has(self.document.step):
                return prediction
        return None

    @property
    def focus(self) -> Focus | None:
        """The chosen sites, while their step is in view."""
        focus = self._focus
        is_here = focus and focus.document is self.document and focus.step == self.document.step
        return focus if is_here else None

    @focus.setter
    def focus(self, focus: Focus | None) -> None:
        self._focus = focus

    def overlays(self) -> Overlays:
        """The very same object for as long as nothing in it changes."""
        document = self.document
        prediction = self.prediction
        shown = document.display.overlay
        lit = self.rule_sites.answer

        def gather() -> Overlays:
            overlays = Overlays(document.painted(), document.labels.levels, highlighted=lit)
            if self.focus:
                overlays = replace(overlays, highlighted=self.focus.mask())
            if prediction and shown == "doubt":
                return replace(
                    overlays, doubt=np.array(prediction.searched.doubt_at(document.step))
                )
            if prediction and shown == "prediction":
                predicted = np.array(prediction.searched.levels_at(document.step))
                colours = self.colours_of(prediction.avatar.levels)
                return replace(overlays, predicted=predicted, predicted_colours=colours)
            return overlays

        state = document, document.step, document.labels.revision, prediction, shown
        return self._memo("overlays", (state, self.focus, id(lit)), gather)

    def colours_of(self, levels: Levels) -> tuple[str, ...]:
        """An avatar's levels take the colours of the paint that has their names."""
        paint = self.document.labels.levels
        return tuple(
            paint.colour(paint.names.index(name)) if name in paint.names else levels.colour(level)
            for level, name in enumerate(levels.names)
        )

    def scan_range(self) -> None:
        """Hold the legend at the range of all steps, once that is known."""
        document = self.document
        display = document.display

        def scan(progress: Progress) -> _Scan:
            values = Values(document.dataset, 0)
            count = document.dataset.step_count
            ends: dict[str, list[float]] = {text: [] for text in display.channels}
            for step in range(count):
                progress(step, count)
                with suppress(AvatarError):  # an unreadable step has no range
                    for text, found in ends.items():
                        found += value_range(values(step, text), display.contrast) or ()
            spans = [ends[text] or [0.0] for text in display.channels]
            return _Scan(document, display.channels, tuple((min(s), max(s)) for s in spans))

        self.range_scan.start(scan)

    # Datasets

    def switch(self, index: int) -> None:
        before = self.document
        self.document = self.documents[index]
        before.values.clear()
        self.document.resize(*before.camera.size)
        self._list_features()

    def open(self, path: str) -> None:
        """Add a dataset, with the user's own labels for it, or go to it if it is open."""
        dataset = inputs.open(path.strip())
        for index, document in enumerate(self.documents):
            if same_data(document.dataset, dataset):
                self.switch(index)
                return
        labels = Labels.own(dataset)
        if not labels.can_undo and labels.levels == Levels():
            adopt_levels(labels, self.document.labels.levels)
        self.documents.append(open_document(labels, is_own=True))
        self.switch(len(self.documents) - 1)

    def close_document(self) -> str:
        """Close the dataset in view. Its labels stay on disk, and no longer shape the avatar."""
        if len(self.documents) == 1:
            raise AvatarError("this is the only data that is open; add other data first")
        closing = self.document
        index = self.documents.index(closing)
        name = self.names()[index]
        self.switch(index - 1 if index else 1)
        self.documents.remove(closing)
        self.live.forget(closing)
        return f"Closed {name}."

    def replace_document(self, old: Document, new: Document) -> None:
        index = self.documents.index(old)
        self.documents[index] = new
        if self.document is old:
            self.switch(index)
        self.live.forget(old)

    def names(self) -> list[str]:
        """Per dataset, as much of the end of its path as tells it from the others."""
        paths = [Path(os.path.normpath(d.dataset.path.absolute())).parts for d in self.documents]
        names = []
        for index, parts in enumerate(paths):
            others = set(paths) - {parts}
            length = 1
            while any(other[-length:] == parts[-length:] for other in others):
                length += 1
            name = str(Path(*parts[-length:]))
            twins = paths[:index].count(parts)  # meshes from Python have no path of their own
            names.append(f"{name} ({twins + 1})" if twins else name)
        return names

    def set_levels(self, names: list[str], colours: list[str], ordered: bool) -> None:
        """Rename, add or colour the levels, in every open dataset that shares them."""
        levels = Levels(tuple(name.strip() for name in names), ordered, tuple(colours))
        labels = self.document.labels
        others = [d.labels for d in self.documents if d is not self.document]
        alike = [other for other in others if other.levels == labels.levels]
        labels.set_levels(levels)
        for other in alike:
            adopt_levels(other, levels)

    def _list_features(self) -> None:
        dataset = self.document.dataset
        self.features.start(lambda _: propose([dataset]))


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False


class Confirmation(TypedDict):
    """The answer of a command that would replace a file, until it is told to `overwrite`."""

    confirm: str


@dataclass(frozen=True)
class _Scan:
    document: Document
    channels: tuple[str, ...]
    ranges: tuple[Range, ...]


def same_data(one: Dataset, other: Dataset) -> bool:
    """Whether they read the same files, by whatever link or piece they were opened."""
    return set(map(Path.resolve, one.files)) == set(map(Path.resolve, other.files))
