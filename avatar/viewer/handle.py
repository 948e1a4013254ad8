"""A running viewer, as Python sees it."""

from __future__ import annotations  # public signatures name types that are imported late

from typing import TYPE_CHECKING, Self

from avatar.labels import Labels
from avatar.viewer.model.session import Session
from avatar.workflow.avatar import Avatar

if TYPE_CHECKING:
    from avatar.viewer.server.serving import PageServer

#: Pixels: room for the picture, the timeline and the first of the controls.
FRAME_HEIGHT = 680


class Viewer:
    """What `avatar.view` returns. Its labels and its avatar follow the user's painting.

    It serves until it is closed, which the end of a ``with`` block also does.

    Examples
    --------
    >>> with avatar.view("crush.ex2", "crush.labels.jsonl", browser=False, block=False) as viewer:
    ...     viewer.labels.levels.names  # doctest: +ELLIPSIS
    The viewer is at http://127.0.0.1:...
    Labels for crush.ex2 are kept in ...
    ('low', 'interesting', 'very interesting')
    """

    def __init__(self, session: Session, server: PageServer) -> None:
        self._session = session
        self._server = server

    @property
    def url(self) -> str:
        """The address, with the key that opens it."""
        return self._server.url

    @property
    def labels(self) -> Labels:
        """Those of the dataset in view. What Python paints on them shows in the viewer too."""
        return self._session.document.labels

    @property
    def all_labels(self) -> list[Labels]:
        """Those of each open dataset, in the order of the viewer's list."""
        return [document.labels for document in self._session.documents]

    @property
    def step(self) -> int:
        """The step in view, counted from 1."""
        return self._session.document.step + 1

    @property
    def avatar(self) -> Avatar | None:
        """The avatar, once it has learned from the last stroke; `None` before any paint.

        Raises
        ------
        AvatarError
            If there is paint, and nothing could be learned from it.
        """
        live = self._session.live
        return self._session.avatar() if live.loaded or live.teachers else None

    def show(self, height: int = FRAME_HEIGHT) -> None:
        """Show the viewer in the notebook's running cell.

        Parameters
        ----------
        height
            In pixels.
        """
        from IPython.display import display

        frame = (
            f'<iframe src="{self._server.frame_url()}" title="Avatar viewer" '
            f'style="width: 100%; height: {int(height)}px; border: 0"></iframe>'
        )
        display({"text/html": frame}, raw=True)

    def close(self) -> None:
        """Stop serving. The labels and the avatar stay at hand."""
        self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = "closed" if self._server.stopped.is_set() else f"on port {self._server.port}"
        return f"<viewer of {', '.join(self._session.names())}, {where}>"
