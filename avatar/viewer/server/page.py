"""The page's side of the model: it takes commands, and gives a picture and plain data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from avatar.errors import AvatarError
from avatar.viewer.model.document import Document
from avatar.viewer.model.session import Session
from avatar.viewer.model.workbench import Workbench
from avatar.viewer.render.scene import Scene
from avatar.viewer.server.commands import Command, commands
from avatar.viewer.server.state import PageState
from avatar.workflow.training.options import TrainOptions


class Page:
    """Use it from one thread. `changed` is called from others, when there is news to show."""

    def __init__(
        self,
        documents: Sequence[Document],
        options: TrainOptions | None = None,
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        self._scene = Scene()
        self.bench = Workbench(Session(documents, self._scene.view, options, changed))
        self._state = PageState(self.bench)

    def command(self, name: str) -> Command:
        declared = commands(self.bench)
        if name not in declared:
            raise AvatarError(f"the viewer has no command {name!r}")
        return declared[name]

    def run(self, name: str, *arguments: Any) -> Any:
        if self.command(name).needs_fresh_data:
            self.bench.watcher.require_fresh()
        else:
            self.bench.watcher.poll()
        return self.command(name).run(*arguments)

    def picture(self) -> np.ndarray:
        self.bench.catch_up()
        return self._scene.picture(self.bench.document, self.bench.session.overlays())

    def state(self) -> dict[str, Any]:
        return self._state.describe()
