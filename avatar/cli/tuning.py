"""Speed-ups that affect the whole process, so that only the command makes them."""

import atexit
import ctypes
import gc
import platform

# The parameters of glibc's mallopt.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8


def tune_memory() -> None:
    atexit.register(gc.freeze)  # looking for garbage on the way out takes 0.2 s
    # Each step allocates the arrays that the last one freed. By default glibc hands them back to
    # the system in between, and faulting them in again costs as much as computing the features.
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 2**29)
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_ARENA_MAX, 1)
