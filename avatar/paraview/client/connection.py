"""The Avatar process that serves all filters. It starts when needed, and ends with ParaView."""

from __future__ import annotations

import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .messages import receive, send

Message = dict[str, Any]
#: Through these, ParaView's own Python, NumPy or VTK could take the place of Avatar's.
_SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class PluginError(Exception):
    """Its text is all that the user needs to see."""


class Connection:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: Message, hear: Callable[[Message], None], patience: float) -> Message:
        """Wait for the answer, and pass on to `hear` whatever comes before it.

        Avatar reports each second while it works. It is stopped if it stays silent for `patience`
        seconds, or if `hear` raises; and the next request starts it again.
        """
        if self._process is None or self._process.poll() is not None:
            self._process = self._start()
        inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        threading.Thread(
            target=_exchange, args=(self._process, request, inbox), daemon=True
        ).start()
        try:
            while (message := inbox.get(timeout=patience)) and not _is_last(message):
                hear(message)
        except queue.Empty:
            self._stop()
            raise PluginError(f"it did nothing for {patience:g} s, and was stopped") from None
        except BaseException:
            self._stop()
            raise
        if not message:
            self._stop()
            raise PluginError(f"{self._command[0]} ended unexpectedly. {self._last_words()}")
        if "error" in message:
            raise PluginError(message["error"])
        return message["answer"]

    def _start(self) -> subprocess.Popen[bytes]:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            return subprocess.Popen(
                [*self._command, "paraview", "--serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=_environment(),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise PluginError(
                f"cannot start {self._command[0]}: {error.strerror}; install Avatar again"
            ) from None

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None

    def _last_words(self) -> str:
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else "It may have run out of memory."


def _exchange(
    process: subprocess.Popen[bytes], request: Message, inbox: queue.SimpleQueue[Message | None]
) -> None:
    """On a thread, since writing to a pipe can block just as reading can. `None` ends the inbox."""
    assert process.stdin and process.stdout
    with suppress(OSError, EOFError, ValueError):
        send(process.stdin, request)
        message: Message = {}
        while not _is_last(message):
            message = receive(process.stdout)
            inbox.put(message)
    inbox.put(None)


def _is_last(message: Message) -> bool:
    return "answer" in message or "error" in message


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    environment.pop("PYTHONHOME", None)
    for name in filter(environment.__contains__, _SEARCH_PATHS):
        folders = environment[name].split(os.pathsep)
        environment[name] = os.pathsep.join(f for f in folders if not _holds_paraview(Path(f)))
    return environment


def _holds_paraview(folder: Path) -> bool:
    return any(folder.glob("paraview/simple*")) or any(folder.glob("libvtkRemoting*"))
