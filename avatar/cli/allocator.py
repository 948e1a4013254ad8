"""Asking glibc to keep freed memory."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_freed_memory() -> None:
    """Each step allocates the arrays that the last one freed. By default they go back to the
    system in between, and faulting them in again costs as much as computing the features.

    This affects the whole process, so only the command does it.
    """
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 2**29)
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_ARENA_MAX, 1)
