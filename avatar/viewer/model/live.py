"""The live avatar: it learns after each stroke, and searches, on a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from avatar.viewer.model.document import Document
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.prediction import LivePrediction
from avatar.viewer.model.tasks import Abandoned, failure_text, spare_cores
from avatar.workflow.avatar import Avatar
from avatar.workflow.training.options import TrainOptions

_POLL_SECONDS = 1.0  # for strokes from another viewer on the same file
_HEAD_START = 0.06  # seconds in which a stroke reaches the screen, before learning takes a core


class Live:
    """First it learns, then it predicts the step in view, and then it searches all the others.

    A loaded avatar stays in force, whatever is painted, until the user asks to learn instead.
    """

    def __init__(
        self,
        documents: list[Document],
        current: Callable[[], Document],
        options: TrainOptions,
        changed: Callable[[], None],
    ) -> None:
        self.avatar: Avatar | None = None
        self.loaded: Avatar | None = None
        self.rename: Mapping[str, str] = {}
        #: "learning", "predicting", "searching", or nothing.
        self.activity = ""
        #: Why there is no avatar, or no prediction.
        self.problem = ""
        #: Per document, the newest forecast that has a step, and the newest that has them all.
        self.newest: dict[Document, LivePrediction] = {}
        self.complete: dict[Document, LivePrediction] = {}
        self._documents, self._current, self._changed = documents, current, changed
        self._options = replace(options, workers=options.workers or spare_cores())
        self._memo = Memo()
        self._learned_from: object = None
        self._failed_on: object = None
        self._sweep: tuple[LivePrediction, Iterator[None]] | None = None
        self._wake, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="avatar-live", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Call after a change of labels, step or document."""
        self._wake.set()

    def use(self, avatar: Avatar | None, rename: Mapping[str, str] | None = None) -> None:
        """Put a stored avatar in force; with `None`, go back to learning from the labels."""
        self.loaded, self.rename = avatar, rename or {}
        self.wake()

    def close(self) -> None:
        self._is_closed = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(10)

    @property
    def is_settled(self) -> bool:
        """Whether all that is shown follows from the labels as they are now."""
        return not (self._has_work() or self.activity)

    def _run(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            try:
                with suppress(Abandoned):
                    self._work()
                if self._has_work():
                    continue
            except Exception as error:
                known, self.problem = self.problem, failure_text(error)
                self._failed_on = self._task()
                if self.problem != known:
                    self._changed()
            self._announce("")
            self._wake.wait(_POLL_SECONDS)

    def _work(self) -> None:
        if any([document.labels.refresh() for document in self._documents]):  # noqa: C419
            self._changed()
        if self._sources() != self._learned_from:
            self._announce("learning")
            time.sleep(_HEAD_START)
            self._learned_from = self._sources()
            self._learn()
        if self.avatar is None or not self._is_lacking():
            return
        document = self._current()
        step, forecast = document.step, self.newest.get(document)
        if forecast is None or forecast.avatar is not self.avatar:
            forecast = LivePrediction(self.avatar, document.labels, self.rename)
        if step not in forecast.counts:
            self._announce("predicting")
            forecast.compute(step, lambda _: self._abandon_if(self._current() is not document))
            self.newest[document] = forecast
        else:
            self._announce("searching")
            self._advance(forecast)
            if forecast.is_complete:
                self.complete[document] = forecast
        self.problem = ""
        self._changed()

    def _learn(self) -> None:
        self.problem, self._sweep, avatar = "", None, self.loaded
        labelled = [document.labels for document in self._documents]
        try:
            # Slow to import, so it is done here and before the first stroke.
            from avatar.workflow.training.train import Trainer

            if avatar is None and any(labels.steps for labels in labelled):
                trainer = self._memo("trainer", labelled, lambda: Trainer(labelled, self._options))
                avatar = trainer.train()
        finally:
            self.avatar = avatar
            if avatar is None or self.loaded:
                self.newest, self.complete = {}, {}

    def _advance(self, forecast: LivePrediction) -> None:
        """Do the next piece of the sweep."""
        if self._sweep is None or self._sweep[0] is not forecast:
            sweep = forecast.sweep(
                lambda _: self._abandon_if(self._learned_from != self._sources())
            )
            self._sweep = forecast, sweep
        under_way, self._sweep = self._sweep, None  # one that raises is over
        next(under_way[1], None)
        self._sweep = under_way

    def _sources(self) -> object:
        """What the avatar follows from."""
        if self.loaded:
            return id(self.loaded), self.rename
        return [document.labels.revision for document in self._documents]

    def _task(self) -> object:
        document = self._current()
        return self._learned_from, document, document.step

    def _has_work(self) -> bool:
        return self._learned_from != self._sources() or self._is_lacking()

    def _is_lacking(self) -> bool:
        """Whether there is searching to do that has not already failed."""
        if self.avatar is None or self._failed_on == self._task():
            return False
        document = self._current()
        forecast = self.complete.get(document)
        return not (
            forecast and forecast.avatar is self.avatar and document.step in forecast.counts
        )

    def _abandon_if(self, stale: bool) -> None:
        if stale or self._is_closed:
            raise Abandoned

    def _announce(self, activity: str) -> None:
        if activity != self.activity:
            self.activity = activity
            self._changed()
