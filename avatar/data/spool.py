"""Values that wait on disk, so that memory does not grow with their number."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from avatar.errors import blaming


class Spool:
    """A mapping in a nameless temporary file, which goes with it. Thread-safe."""

    def __init__(self) -> None:
        with blaming(tempfile.gettempdir(), "cannot write there"):
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: dict[Hashable, tuple[int, int]] = {}
        self._making: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()

    def __setitem__(self, key: Hashable, value: object) -> None:
        rest = memoryview(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        with self._lock, blaming(tempfile.gettempdir(), "cannot write there (see TMPDIR)"):
            span = self._file.seek(0, 2), len(rest)
            while rest:
                rest = rest[self._file.write(rest) :]
            self._spans[key] = span

    def __contains__(self, key: Hashable) -> bool:
        return key in self._spans

    def __getitem__(self, key: Hashable) -> Any:
        start, length = self._spans[key]
        with self._lock:
            self._file.seek(start)
            content = self._file.read(length)
        return pickle.loads(content)

    def get[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value of `key`. Threads that ask for one key at once wait for a single `make`."""
        with self._making.setdefault(key, threading.Lock()):
            if key not in self._spans:
                self[key] = value = make()
                return value
        return self[key]
