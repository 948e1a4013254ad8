"""Speed-ups that affect the whole process, so that only the command makes them."""

import atexit
import ctypes
import gc
import platform
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune_memory() -> None:
    atexit.register(gc.freeze)  # looking for garbage on the way out takes 0.2 s
    # Each step allocates the arrays that the last one freed. By default glibc hands them back to
    # the system in between, and faulting them in again costs as much as computing the features.
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 2**29)
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_ARENA_MAX, 1)


def import_numba_without_blas() -> None:
    """Numba imports much of SciPy only to learn whether `np.convolve` may use BLAS, which takes a
    quarter of a short command. Call this before any thread starts."""
    if (blas := "scipy.linalg.cython_blas") not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[blas]
