"""Where the user left off, kept so that the same command brings it back."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from avatar.errors import AvatarError, blaming, listing
from avatar.files import home, write_text
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.document import Document
from avatar.viewer.model.session import Notice, Session

log = logging.getLogger("avatar")


class Workspace:
    """The added datasets, the position in each, and the avatar's name.

    It is a convenience: labels are kept elsewhere, so whatever cannot be restored is passed over.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._path = _path_for(session.documents)
        self._written = ""

    def restore(self) -> None:
        if self._path and self._path.is_file():
            try:
                with blaming(self._path):
                    self._restore(json.loads(self._path.read_bytes()))
            except AvatarError as error:
                log.warning("starting afresh: %s", error)

    def save(self) -> None:
        session = self._session
        snapshot = {
            "name": session.live.name,
            "current": _key(session.document),
            "datasets": {_key(document): position_of(document) for document in session.documents},
        }
        text = json.dumps(snapshot)
        if self._path and text != self._written:
            self._written = text
            with suppress(AvatarError):
                write_text(self._path, text)

    def _restore(self, stored: Mapping[str, Any]) -> None:
        session = self._session
        given = list(session.documents)
        session.live.name = session.live.name or str(stored["name"])
        for path, position in stored["datasets"].items():
            try:
                if path not in map(_key, given):
                    session.open(path)
            except AvatarError as error:
                session.notices[f"reopen {path}"] = Notice(f"Not reopened: {error}", is_error=True)
            for document in session.documents:
                if _key(document) == path:
                    return_to(document, position)
        keys = list(map(_key, session.documents))
        session.switch(keys.index(stored["current"]) if stored["current"] in keys else 0)
        if added := session.names()[len(given) :]:
            session.notices["reopened"] = Notice(f"Also open, as last time: {listing(added)}")


def position_of(document: Document) -> dict[str, Any]:
    """The step, the display and the camera, as JSON."""
    camera = document.camera
    names = document.dataset.step_names
    return {
        "step": document.step,
        "step_name": names[document.step] if names else None,
        "display": asdict(document.display),
        "camera": [camera.size, camera.focus.tolist(), camera.axes.tolist(), float(camera.span)],
        "is_fitted": document.is_fitted,
    }


def return_to(document: Document, position: Mapping[str, Any]) -> None:
    """As far as the data, which may have changed since, allows."""
    names = document.dataset.step_names or []
    name = position["step_name"]
    with suppress(AvatarError):
        document.go(names.index(name) if name in names else position["step"])
        document.adjust(position["display"])
        size, focus, axes, span = position["camera"]
        camera = Camera(tuple(size), np.array(focus), np.array(axes), span)
        document.camera = camera
        document.fit()
        if not position["is_fitted"]:
            document.move(camera)


def _key(document: Document) -> str:
    return str(document.dataset.path.absolute())


def _path_for(documents: Sequence[Document]) -> Path | None:
    """One per set of data and label files that a viewer starts with; none for data in memory."""
    if not all(document.dataset.stamps for document in documents):
        return None
    named = [document.labels.path for document in documents if not document.is_own]
    given = [*map(_key, documents), *(str(path.resolve()) for path in named if path)]
    digest = hashlib.sha256(json.dumps(given).encode()).hexdigest()
    return home() / "viewer" / f"{digest[:16]}.json"
