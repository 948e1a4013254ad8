"""The live avatar: it learns after each stroke, and searches, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from avatar.viewer.model.document import Document
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.prediction import LivePrediction
from avatar.viewer.model.tasks import CLOSING_SECONDS, Abandoned, failure_text, spare_cores
from avatar.workflow.avatar import Avatar
from avatar.workflow.training.options import TrainOptions

#: Seconds in which a stroke reaches the screen, before learning takes a core.
_HEAD_START = 0.06


class LiveAvatar:
    """First it learns, then it predicts the step in view, and then it searches all the others.

    Only documents with labels shape it. A loaded avatar stays in force, whatever is painted,
    until the user asks to learn instead.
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
        #: The category that the user gave to what is learned here, if any.
        self.name = options.category or ""
        self._loaded_name = ""
        #: "learning", "predicting", "searching", or nothing.
        self.activity = ""
        #: Why nothing could be learned.
        self.problem = ""
        #: Per document, the newest prediction that has a step, and the newest that has them all.
        self.newest: dict[Document, LivePrediction] = {}
        self.complete: dict[Document, LivePrediction] = {}
        self._documents = documents
        self._current = current
        self._changed = changed
        self._options = replace(options, workers=options.workers or spare_cores())
        self._memo = Memo()
        self._learned_from: object = None
        self._learned = threading.Condition()
        # Per document, the search that failed and why.
        self._failures: dict[Document, tuple[object, str]] = {}
        self._wake = threading.Event()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="avatar-live", daemon=True)

    def start(self) -> None:
        with suppress(RuntimeError):  # it has started already
            self._thread.start()

    def wake(self) -> None:
        """Call after a change of labels, step or document."""
        self._wake.set()

    def use(self, avatar: Avatar | None) -> None:
        """Put a stored avatar in force; with `None`, go back to learning from the labels."""
        self.loaded = avatar
        self._loaded_name = avatar.category if avatar else ""
        self.wake()

    def current(self) -> Avatar | None:
        """The avatar under its name, once it has learned from the last stroke."""
        self.start()
        self.wake()
        with self._learned:
            self._learned.wait_for(lambda: self._is_closed or not self.is_learning)
        if self.is_learning:  # the thread has stopped short of the last stroke
            self._learn()
        return self.avatar and replace(self.avatar, category=self.category)

    def forget(self, document: Document) -> None:
        for kept in (self.newest, self.complete, self._failures):
            kept.pop(document, None)

    def close(self) -> None:
        with self._learned:
            self._is_closed = True
            self._learned.notify_all()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(CLOSING_SECONDS)

    @property
    def category(self) -> str:
        return self._loaded_name or self.name or (self.avatar.category if self.avatar else "")

    @category.setter
    def category(self, name: str) -> None:
        if self.loaded:
            self._loaded_name = name
        else:
            self.name = name

    @property
    def teachers(self) -> list[Document]:
        """The documents that shape the avatar."""
        if self.loaded:
            return []
        return [document for document in list(self._documents) if document.labelled_steps()]

    @property
    def is_learning(self) -> bool:
        return self._learned_from != self._sources()

    @property
    def is_settled(self) -> bool:
        """Whether all that is shown follows from the labels as they are now."""
        return not (self.is_learning or self._lacks_search() or self.activity)

    def rename_for(self, document: Document) -> dict[str, str]:
        """An avatar knows the fields of the data that taught it by their own names."""
        return {} if document in self.teachers else dict(document.rename)

    def search_problem(self, document: Document) -> str:
        """Why the avatar cannot search a document."""
        search, problem = self._failures.get(document, (None, ""))
        return problem if search == self._search_of(document) else ""

    def _run(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            try:
                if self.is_learning:
                    self._announce("learning")
                    time.sleep(_HEAD_START)
                    self._learn()
                    continue
                if self._lacks_search():
                    self._search(self._current())
                    continue
            except Exception as error:  # labels that can no longer be read
                self.problem = failure_text(error)
            self._announce("")
            self._wake.wait()

    def _learn(self) -> None:
        sources = self._sources()
        avatar = self.loaded
        problem = ""
        try:
            # Slow to import, so it is done here, and before the first stroke.
            from avatar.workflow.train import Trainer

            if labelled := [document.labels for document in self.teachers]:
                trainer = self._memo("trainer", labelled, lambda: Trainer(labelled, self._options))
                avatar = trainer.train()
        except Exception as error:
            problem = failure_text(error)
        if avatar is None or self.loaded:
            self.newest = {}
            self.complete = {}
        with self._learned:
            self.avatar = avatar
            self.problem = problem
            self._learned_from = sources
            self._learned.notify_all()
        self._changed()

    def _search(self, document: Document) -> None:
        """Predict the step in view, or else do a piece of the sweep over all steps."""
        assert self.avatar
        search = self._search_of(document)
        step = document.step
        try:
            prediction = self.newest.get(document)
            if prediction is None or not self._is_current(prediction, document):
                is_stranger = document not in self.teachers
                rename = self.rename_for(document)
                prediction = LivePrediction(self.avatar, document, rename, is_stranger)
            if not prediction.has(step):
                self._announce("predicting")
                prediction.search(step, lambda _: self._abandon_if(self._current() is not document))
                self.newest[document] = prediction
            else:
                self._announce("searching")
                prediction.advance(lambda _: self._abandon_if(self.is_learning))
                if prediction.is_complete:
                    self.complete[document] = prediction
        except Abandoned:
            return
        except Exception as error:
            self._failures[document] = search, failure_text(error)
            for kept in (self.newest, self.complete):
                if document in kept and not self._is_current(kept[document], document):
                    del kept[document]  # or it would pass for this avatar's
        self._changed()

    def _sources(self) -> object:
        """What the avatar follows from."""
        if self.loaded:
            return self.loaded
        return [(document, document.labels.revision) for document in self.teachers]

    def _search_of(self, document: Document) -> object:
        return self._learned_from, document.step, self.rename_for(document)

    def _is_current(self, prediction: LivePrediction, document: Document) -> bool:
        return prediction.avatar is self.avatar and prediction.rename == self.rename_for(document)

    def _lacks_search(self) -> bool:
        """Whether there is searching to do that has not already failed."""
        document = self._current()
        if self.avatar is None or self.search_problem(document):
            return False
        prediction = self.complete.get(document)
        if prediction is None or not self._is_current(prediction, document):
            return True
        return not prediction.has(document.step)

    def _abandon_if(self, is_stale: bool) -> None:
        if is_stale or self._is_closed:
            raise Abandoned

    def _announce(self, activity: str) -> None:
        if activity != self.activity:
            self.activity = activity
            self._changed()
