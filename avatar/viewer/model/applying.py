"""Applying the avatar to a whole dataset, in the background."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from avatar.errors import AvatarError, counted
from avatar.labels.opening import labels_to_compare
from avatar.viewer.model.document import Document
from avatar.viewer.model.session import Confirmation, Notice, Session
from avatar.viewer.model.tasks import BackgroundTask, Progress
from avatar.workflow.applying.into_folder import (
    Applied,
    apply_into,
    suitable_writers,
    would_replace,
)
from avatar.workflow.applying.search import ApplyOptions


@dataclass
class Application:
    """One press of Apply. `token` is the part of its report's address that nobody can guess."""

    name: str
    folder: Path
    task: BackgroundTask[Applied]
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    is_announced: bool = False

    @property
    def topic(self) -> str:
        return f"apply {self.name}"

    @property
    def report_address(self) -> str | None:
        report = self.task.answer and self.task.answer.report
        if not report:
            return None
        within = report.resolve().relative_to(self.folder.resolve())
        return f"results/{self.token}/{quote(within.as_posix())}"


class Applying:
    """Each dataset has its own latest application, whose end becomes a notice."""

    def __init__(self, session: Session) -> None:
        self.folder = Path.cwd() / "avatar-results"
        self._session = session
        self._latest: dict[Document, Application] = {}
        self._folders: dict[str, Path] = {}

    @property
    def current(self) -> Application | None:
        return self._latest.get(self._session.document)

    def page_at(self, token: str, name: str) -> Path | None:
        """A report in the folder of the application with this token, or the index that links it."""
        if token not in self._folders:
            return None
        folder = self._folders[token].resolve()
        path = (folder / name).resolve()
        is_page = path.name == "index.html" or path.name.endswith(".report.html")
        return path if is_page and path.is_relative_to(folder) else None

    def choices(self) -> dict[str, Any]:
        """The last folder, and whether each writer that suits the data runs by default."""
        dataset = self._session.document.dataset
        writers = suitable_writers(self._session.avatar(), dataset, self._options())
        return {"folder": str(self.folder), "writers": writers}

    def apply(
        self, folder: str, write: list[str] | None = None, overwrite: bool = False
    ) -> Confirmation | None:
        """Search every step of the dataset in view, and write the outputs."""
        session = self._session
        document = session.document
        dataset = document.dataset
        name = session.names()[session.documents.index(document)]
        if self.current and self.current.task.done is not None:
            raise AvatarError(f"the avatar is still being applied to {name}")
        if write == []:
            raise AvatarError("choose at least one output")
        avatar = session.avatar()
        target = Path(folder.strip()).expanduser().absolute()
        if would_replace(target, dataset) and not overwrite:
            return Confirmation(confirm=f"{target} holds results for {name}. Replace them?")
        options = self._options()
        labels = None
        if document.labelled_steps():
            with suppress(AvatarError):  # labels with other levels must not stop the search
                labels = labels_to_compare(dataset, document.labels, avatar.levels)

        def work(progress: Progress) -> Applied:
            return apply_into(
                target, avatar, dataset, options, write=write, labels=labels, progress=progress
            )

        application = Application(name, target, BackgroundTask(session.changed))
        self.folder = target
        self._latest[document] = application
        self._folders[application.token] = target
        session.dismiss(application.topic)
        application.task.start(work)
        return None

    def cancel(self) -> str:
        if self.current and self.current.task.done == 1:
            return "The files are being written; they appear whole or not at all."
        if application := self._latest.pop(self._session.document, None):
            application.task.cancel()
        return ""

    def catch_up(self) -> None:
        for application in self._latest.values():
            task = application.task
            if task.done is not None or application.is_announced:
                continue
            application.is_announced = True
            if task.answer:
                files = counted(len(task.answer.outputs), "file")
                notice = Notice(f"Wrote {files} for {application.name} to {application.folder}")
            else:
                notice = Notice(f"Applying to {application.name} failed. {task.error}", True)
            self._session.notices[application.topic] = notice

    def close(self) -> None:
        for application in self._latest.values():
            application.task.close()

    def _options(self) -> ApplyOptions:
        return ApplyOptions(rename=self._session.live.rename_for(self._session.document))
