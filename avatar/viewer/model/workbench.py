"""The parts of the model, put together."""

from avatar.viewer.model.applying import Applying
from avatar.viewer.model.document import Document
from avatar.viewer.model.inspection import Inspector
from avatar.viewer.model.revealing import Revealer
from avatar.viewer.model.review import Review
from avatar.viewer.model.session import Session
from avatar.viewer.model.storing import AvatarFiles
from avatar.viewer.model.watching import Watcher
from avatar.viewer.model.workspace import Workspace


class Workbench:
    """Use it from one thread."""

    def __init__(self, session: Session) -> None:
        revealer = Revealer(session)
        self.session = session
        self.inspector = Inspector(session, revealer)
        self.review = Review(session, self.inspector, revealer)
        self.files = AvatarFiles(session)
        self.applying = Applying(session)
        self.watcher = Watcher(session)
        self.workspace = Workspace(session)

    @property
    def document(self) -> Document:
        return self.session.document

    def catch_up(self) -> None:
        """Call before each picture."""
        self.watcher.poll()
        self.session.catch_up()
        self.inspector.catch_up()
        self.applying.catch_up()

    def tick(self) -> bool:
        """Call about once a second. Say whether others have changed the data or the labels."""
        self.workspace.save()
        return any([self.watcher.poll(), self.watcher.poll_labels()])

    def close(self) -> None:
        self.workspace.save()
        for part in (self.applying, self.review.starts, self.inspector, self.session):
            part.close()
