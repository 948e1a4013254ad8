"""Ordered, bounded work on threads. Kernels, NumPy and file reads release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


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
