"""Noticing what others do to the files: a run that is written again, or strokes from elsewhere."""

import time

from avatar.errors import AvatarError
from avatar.files import stamps
from avatar.labels import Labels
from avatar.viewer.model.document import Document
from avatar.viewer.model.kinds import open_document
from avatar.viewer.model.label_files import adopt_levels
from avatar.viewer.model.session import Notice, Session
from avatar.viewer.model.workspace import position_of, return_to
from avatar.workflow import inputs

#: Looking at the files may take this share of the time, which matters for a folder of thousands.
_DUTY = 0.05


class Watcher:
    """A document whose files have changed is replaced by a fresh one, at the same place."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._next_look = 0.0
        self._revisions: list[int] = []
        # The documents that could not be read again, with their files' stamps at that attempt.
        self._stale: dict[Document, object] = {}

    def poll(self) -> bool:
        """Take in any change, if it is time to look. Say whether there was one."""
        started = time.monotonic()
        if started < self._next_look:
            return False
        documents = list(self._session.documents)
        changed = [document for document in documents if self._has_changed(document)]
        self._next_look = started + (time.monotonic() - started) / _DUTY
        for document in changed:
            self._reopen(document)
        return bool(changed)

    def poll_labels(self) -> bool:
        """Say whether any have changed since the last call: in their file, or from Python."""
        for document in self._session.documents:
            try:
                document.labels.refresh()
            except AvatarError as error:
                self._session.notices["labels"] = Notice(str(error), is_error=True)
        before = self._revisions
        self._revisions = [document.labels.revision for document in self._session.documents]
        return before != self._revisions or "labels" in self._session.notices

    def require_fresh(self) -> None:
        """Refuse to act on a picture that no longer shows what is on disk."""
        document = self._session.document
        if self._has_changed(document):
            self._reopen(document)
        if document in self._stale:
            raise AvatarError(
                f"{document.dataset.path} has changed on disk, and cannot be read now"
            )
        if document is not self._session.document:
            raise AvatarError("The data has just changed on disk, so nothing was done. Look again.")

    def _has_changed(self, document: Document) -> bool:
        if document in self._stale:
            return stamps(document.dataset.files) != self._stale[document]
        return document.dataset.is_outdated

    def _reopen(self, old: Document) -> None:
        session = self._session
        path = old.dataset.path
        topic = f"changed {path}"
        self._stale[old] = stamps(old.dataset.files)
        old.dataset.close()
        try:
            dataset = inputs.open(path)
            if old.is_own:
                labels = Labels.own(dataset)
            else:
                labels = Labels(dataset, old.labels.path, strict=False)
            if not labels.can_undo:
                adopt_levels(labels, old.labels.levels)
            new = open_document(labels, old.is_own)
        except AvatarError as error:
            text = f"{path.name} has changed on disk, and the picture is out of date. {error}"
            session.notices[topic] = Notice(text, is_error=True)
            return
        del self._stale[old]
        new.rename = old.rename
        return_to(new, position_of(old))
        session.replace_document(old, new)
        text = f"{path.name} changed on disk, and was read again."
        if len(labels.steps) < len(old.labelled_steps()):
            text += " Paint on what has changed is set aside."
        session.notices[topic] = Notice(text)
