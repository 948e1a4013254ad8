"""Saving and loading the avatar, and applying it to the whole dataset."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from avatar.errors import AvatarError, counted
from avatar.findings.store import Store
from avatar.registry import plugins
from avatar.viewer.model.session import Session
from avatar.viewer.model.tasks import BackgroundTask, Progress
from avatar.workflow.avatar import Avatar
from avatar.workflow.library import library, load


class Finishing:
    """What would replace a file answers `{"confirm": question}`, until called with `overwrite`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        #: Applying, which ends in the files that were written.
        self.job: BackgroundTask[list[Path]] = BackgroundTask(session.changed)
        #: The avatar as it was last saved, and where.
        self.saved: tuple[Avatar, Path] | None = None

    @property
    def report(self) -> Path | None:
        written = self.job.answer or []
        return next((path for path in written if path.name.endswith(".report.html")), None)

    def choices(self) -> dict[str, Any]:
        """What the dialogs offer."""
        stored = [
            {
                "path": str(path),
                "name": f"{own.category} ({own.user}, {counted(len(own.rules), 'rule')})",
            }
            for path, own in library()
        ]
        folder = Path.cwd() / "avatar-results"
        return {"library": stored, "writers": list(plugins("writers")), "folder": str(folder)}

    def save(self, category: str, path: str = "", overwrite: bool = False) -> str | dict[str, str]:
        """To `path`, or else to the library."""
        current = self._avatar()
        named = replace(current, category=category.strip() or current.category)
        target = Path(path.strip()).expanduser() if path.strip() else named.library_path
        if target.is_dir():
            target /= named.library_path.name
        is_own = self.saved and self.saved[1] == target
        if target.exists() and not (overwrite or is_own):
            return {"confirm": f"{target} exists. Replace it?"}
        self.saved = current, named.save(target if path.strip() else None)
        return f"Saved to {target}"

    def load(self, name: str | Avatar, rename: Mapping[str, str] | None = None) -> None:
        avatar = name if isinstance(name, Avatar) else load(name.strip())
        avatar.recipe.bind(self._session.document.dataset, rename)
        self._session.live.use(avatar, rename)

    def learn(self) -> None:
        """Set a loaded avatar aside, in memory only, and learn from the labels."""
        self._session.live.use(None)

    def apply(self, folder: str, write: str = "", overwrite: bool = False) -> dict[str, str] | None:
        """Search every step of the open dataset, and write the outputs, in the background."""
        from avatar.findings.writing import writer_names

        avatar, rename = self._avatar(), self._session.live.rename
        dataset, labels = self._session.document.dataset, self._session.document.labels
        target, writers = Path(folder.strip()).expanduser().absolute(), writer_names(write) or None
        earlier = Store.beside(target, dataset.name).folder.exists() or (
            target.is_dir()
            and any(
                path.name.startswith(f"{dataset.name}.{kind}.")
                for path in target.iterdir()
                for kind in ("saliency", "results", "report")
            )
        )
        if earlier and not overwrite:
            return {"confirm": f"{target} holds results for {dataset.name}. Replace them?"}
        compared = labels if labels.steps and len(labels.levels) == len(avatar.levels) else None

        def work(progress: Progress) -> list[Path]:
            result = avatar.apply(dataset, rename=rename, labels=compared, progress=progress)
            return result.save(target, writers)

        self.job.start(work)
        return None

    def cancel(self) -> str:
        if self.job.done == 1:
            return "The files are being written; they appear whole or not at all."
        self.job.cancel()
        return ""

    def _avatar(self) -> Avatar:
        live = self._session.live
        if live.activity == "learning":
            raise AvatarError(
                "the avatar is still learning from the last stroke; try again shortly"
            )
        if live.avatar is None:
            raise AvatarError("there is no avatar yet; paint something, or load one")
        return live.avatar
