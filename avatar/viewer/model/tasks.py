"""Work in the background, of which only the latest request matters."""

import logging
import threading
import traceback
from collections.abc import Callable

from avatar.errors import AvatarError
from avatar.threads import cores

log = logging.getLogger("avatar")
#: Hears how much is done, and of how much. It raises once the work is no longer wanted.
Progress = Callable[[float, float], None]
#: Seconds to wait, on closing, for work to unwind.
CLOSING_SECONDS = 10


class Abandoned(BaseException):
    """Unwinds unwanted work. Not an `Exception`, so that nothing on the way reports it."""


def spare_cores() -> int:
    """Those for the background: one is left to the picture."""
    return max(1, cores() - 1)


def failure_text(error: Exception) -> str:
    """What to tell the user. A fault of the program also leaves its trace in the terminal."""
    if isinstance(error, AvatarError):
        return str(error)
    log.error("the viewer met a fault:\n%s", "".join(traceback.format_exception(error)))
    return f"{type(error).__name__}: {error}"


class BackgroundTask[Answer]:
    """`changed` is called, from any thread, when `answer`, `error` or `done` has changed."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.answer: Answer | None = None
        self.error = ""
        #: The share of the work that is done; `None` while there is no work.
        self.done: float | None = None
        self._changed = changed
        self._ticket = object()  # of the work that is wanted
        self._turn = threading.Lock()
        self._update = threading.Lock()

    def start(self, work: Callable[[Progress], Answer]) -> None:
        self.cancel()
        self.done = 0.0
        threading.Thread(target=self._run, args=(work, self._ticket), daemon=True).start()

    def cancel(self) -> None:
        with self._update:
            self._ticket = object()
            self.answer = None
            self.error = ""
            self.done = None

    def close(self) -> None:
        """Cancel, and give the work a moment to unwind."""
        self.cancel()
        if self._turn.acquire(timeout=CLOSING_SECONDS):
            self._turn.release()

    def _run(self, work: Callable[[Progress], Answer], ticket: object) -> None:
        def report(done: float | None, answer: Answer | None = None, error: str = "") -> bool:
            with self._update:
                if ticket is not self._ticket:
                    return False
                self.answer = answer
                self.error = error
                self.done = done
            self._changed()
            return True

        def progress(done: float, total: float) -> None:
            if not report(done / total):
                raise Abandoned

        with self._turn:
            try:
                if ticket is self._ticket:
                    report(None, work(progress))
            except Abandoned:
                pass
            except Exception as error:
                report(None, error=failure_text(error))
