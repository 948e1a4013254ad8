"""Answers the plugin's requests, from standard input to standard output, until ParaView ends."""

import _thread
import logging
import os
import sys
import threading
import time
from functools import lru_cache
from typing import IO, Any

from avatar.errors import AvatarError
from avatar.paraview.client.messages import receive, send

#: So many filters keep their data open and their results at hand.
_SESSIONS = 8
_PULSE_SECONDS = 1.0
#: With less of a processor than this, the process is waiting and not working.
_BUSY_SHARE = 0.02


class Channel(logging.Handler):
    """The way back to ParaView, for answers, warnings and signs of life."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(logging.WARNING)
        self._pipe = pipe
        self._sending = threading.RLock()
        #: From 0 to 1 while a request is being served; otherwise nobody is listening.
        self._progress: float | None = None

    def begin(self) -> None:
        self._progress = 0.0

    def advance(self, done: float, total: float) -> None:
        self._progress = done / total

    def finish(self, message: dict[str, Any]) -> None:
        with self._sending:
            self._tell(message)
            self._progress = None

    def emit(self, record: logging.LogRecord) -> None:
        self._tell({"warning": record.getMessage()})

    def pulse(self) -> None:
        """Report while other threads work. One that is stuck falls silent, and ParaView goes on."""
        before = 0.0
        while True:
            time.sleep(_PULSE_SECONDS)
            worked = time.process_time() - time.thread_time()
            if worked - before > _BUSY_SHARE * _PULSE_SECONDS:
                with self._sending:
                    self._tell({"progress": self._progress})
            before = worked

    def _tell(self, message: dict[str, Any]) -> None:
        with self._sending:
            if self._progress is not None:
                try:
                    send(self._pipe, message)
                except OSError:  # ParaView has gone
                    _thread.interrupt_main()


def serve() -> None:
    channel = Channel(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints stays out of it
    logging.getLogger("avatar").handlers = [channel]
    threading.Thread(target=channel.pulse, daemon=True).start()

    @lru_cache(_SESSIONS)
    def session(_key: str) -> Any:
        from avatar.paraview.session import Session  # slow, so the pulse must be running

        return Session(channel.advance)

    while True:
        try:
            request = receive(sys.stdin.buffer)
        except EOFError:
            return
        channel.begin()
        try:
            answer = session(request["session"]).answer(
                request["source"], request["action"], request["arguments"]
            )
            channel.finish({"answer": answer})
        except (AvatarError, OSError) as error:
            channel.finish({"error": str(error)})
        except Exception as error:
            channel.finish({"error": f"unexpected {error!r}"})
