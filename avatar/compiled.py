"""The decorators for hot loops."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


class _Notice(event.Listener):
    """Explains the wait, once."""

    _given = False

    def on_start(self, _event: object) -> None:
        if not self._given:
            self._given = True
            logging.getLogger("avatar").info("Compiling for this machine; later runs skip this.")

    def on_end(self, _event: object) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code for later runs."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**options)(function)


def inlined(function: Function) -> Function:
    """For a function that only kernels call: it becomes part of them. It cannot make arrays."""
    register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)
    return function
