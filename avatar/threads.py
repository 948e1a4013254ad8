"""Ordered, bounded work on threads. Kernels, NumPy and file reads release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, wraps
from typing import Any


def cores() -> int:
    """The cores that this process may use, which on a cluster node are not all of them."""
    return os.process_cpu_count() or 1


def in_order[Item, Answer](
    work: Callable[[Item], Answer], items: Iterable[Item], workers: int | None = None
) -> Iterator[Answer]:
    """Like `map`, on threads, and never more than one item ahead of them."""
    workers = workers or cores()
    if workers == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, items, buffersize=workers)


def cached_once[Value](compute: Callable[[Any], Value]) -> cached_property[Value]:
    """A cached property for which threads wait, where each might else compute a large copy."""
    locks: dict[int, threading.Lock] = {}

    @wraps(compute)
    def locked(owner: Any) -> Value:
        known = vars(owner)
        with locks.setdefault(id(owner), threading.Lock()):
            if compute.__name__ not in known:
                known[compute.__name__] = compute(owner)
        locks.pop(id(owner), None)
        return known[compute.__name__]

    return cached_property(locked)
