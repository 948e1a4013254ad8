"""Decoded pixels, kept within a budget."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

import numpy as np


class Cache:
    """The arrays last used: as many as fit in `budget` bytes, and at least two. Thread-safe."""

    def __init__(self, budget: int) -> None:
        self._budget, self._held = budget, 0
        self._arrays: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self._making: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> np.ndarray:
        """Threads that ask for one key at once wait for a single `make`."""
        with self._making.setdefault(key, threading.Lock()):
            with self._lock:
                if key in self._arrays:
                    self._arrays.move_to_end(key)
                    return self._arrays[key]
            array = make()
            with self._lock:
                self._held += 0 if key in self._arrays else array.nbytes
                self._arrays[key] = array
                while self._held > self._budget and len(self._arrays) > 2:
                    oldest, dropped = self._arrays.popitem(last=False)
                    self._held -= dropped.nbytes
                    self._making.pop(oldest, None)
            return array

    def clear(self) -> None:
        with self._lock:
            self._arrays.clear()
            self._held = 0
