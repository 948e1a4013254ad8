"""Saving the avatar, and loading a stored one."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from avatar.errors import AvatarError, counted
from avatar.viewer.model.session import Confirmation, Session
from avatar.workflow.avatar import Avatar
from avatar.workflow.library import library, load


class AvatarFiles:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._saved: Avatar | None = None
        #: The file that the user last named for it; empty for the library.
        self.path = ""

    @property
    def is_saved(self) -> bool:
        return self._saved is not None and self._saved is self._session.live.avatar

    def library(self) -> list[dict[str, str]]:
        return [
            {
                "path": str(path),
                "name": f"{stored.category} ({stored.user}, {counted(len(stored.rules), 'rule')})",
            }
            for path, stored in library()
        ]

    def save(self, category: str, path: str = "", overwrite: bool = False) -> str | Confirmation:
        """To `path`, or else to the library. From then on the avatar goes by this category."""
        live = self._session.live
        avatar = self._session.avatar()
        avatar = replace(avatar, category=category.strip() or avatar.category)
        path = path.strip()
        target = Path(path).expanduser() if path else avatar.library_path
        if target.is_dir():
            target /= avatar.library_path.name
        if target.exists() and not overwrite:
            return Confirmation(confirm=f"{target} exists. Replace it?")
        avatar.save(target if path else None)
        self.path = path
        live.category = avatar.category
        self._saved = live.avatar
        return f"Saved to {target}"

    def load(self, name: str | Avatar, rename: Mapping[str, str] | None = None) -> None:
        """`rename` gives its fields' names in the open datasets, and must fit at least one."""
        avatar = name if isinstance(name, Avatar) else load(name.strip())
        session = self._session
        errors = {}
        for document in session.documents:
            try:
                avatar.recipe.bind(document.dataset, rename)
            except AvatarError as error:
                errors[document] = error
        if len(errors) == len(session.documents):
            raise errors[session.document]
        for document in session.documents:
            document.rename = {} if document in errors else rename or {}
        session.live.use(avatar)

    def learn(self) -> None:
        """Set a loaded avatar aside, in memory only, and learn from the labels."""
        for document in self._session.documents:
            document.rename = {}
        self._session.live.use(None)

    def map_fields(self, rename: Mapping[str, str]) -> None:
        """Say what the avatar's fields are called in the dataset in view."""
        document = self._session.document
        self._session.avatar().recipe.bind(document.dataset, rename)
        document.rename = rename
