"""Values that are dear to make, kept within a budget."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from operator import attrgetter


class Cache[Value]:
    """The values used last: as many as fit in `budget`, and at least `least`. Thread-safe.

    `weigh` tells how much of the budget a value takes; by default, its `nbytes`.
    """

    def __init__(
        self, budget: int, least: int = 2, weigh: Callable[[Value], int] = attrgetter("nbytes")
    ) -> None:
        self.held = 0
        self._budget = budget
        self._least = least
        self._weigh = weigh
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._making: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value of `key`. Threads that ask for one key at once wait for a single `make`."""
        with self._making.setdefault(key, threading.Lock()):
            with self._lock:
                if key in self._values:
                    self._values.move_to_end(key)
                    return self._values[key]
            value = make()
            with self._lock:
                if key not in self._values:
                    self._values[key] = value
                    self.held += self._weigh(value)
                self._trim()
            return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self.held = 0

    def _trim(self) -> None:
        while self.held > self._budget and len(self._values) > self._least:
            oldest, dropped = self._values.popitem(last=False)
            self.held -= self._weigh(dropped)
            self._making.pop(oldest, None)
