"""How Numba is set up to compile and to load. Importing this loads it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numba.cpython.hashing  # defines symbols that cached code may refer to
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def for_kernel(function: Callable[..., Any], on_miss: Callable[[], None]) -> Any:
    """`on_miss` is called before each compilation that will be kept."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        dispatcher._cache = _QuickCache(function, on_miss)
    return dispatcher


def for_inlining(function: Callable[..., Any]) -> Any:
    return numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


class _QuickCache(FunctionCache):
    """Numba's own first prepares the whole compiler, which takes longer than importing it."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        super().__init__(function)
        self._on_miss = on_miss

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(sig, target_context)
            # Processes that save one kernel for different types at once may mix up their files.
            if loaded is not None and loaded.signature.args == sig:
                return loaded
        self._on_miss()
        return None
