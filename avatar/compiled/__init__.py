"""The decorators for hot loops. Numba is not loaded until one of them is called."""

import logging
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, cast

#: Each is called once, when the first kernel turns out not to have been compiled yet.
before_compiling: list[Callable[[], None]] = [
    lambda: logging.getLogger("avatar").info("Compiling for this machine; later runs skip this.")
]
#: The kernels that have said what they will be `called_with`, and what they said.
expected_calls: list[tuple[Compiled, str]] = []
_loading = threading.Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code for later runs."""
    return cast(Function, Compiled(function, is_inlined=False))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only kernels call: it becomes part of them. It cannot make arrays."""
    return cast(Function, Compiled(function, is_inlined=True))


def called_with[Function: Callable[..., Any]](types: str) -> Callable[[Function], Function]:
    """Give a kernel's usual types, as Numba writes them, so that it can be compiled in advance.

    A command's first run leaves such kernels to a second process. That pays for those that are
    needed late, and so are ready in time.
    """

    def note(compiled: Function) -> Function:
        expected_calls.append((cast(Compiled, compiled), f"({types},)"))
        return compiled

    return note


class Compiled:
    """Stands for Numba's dispatcher, to Python and to the kernels that call it."""

    def __init__(self, function: Callable[..., Any], is_inlined: bool) -> None:
        update_wrapper(self, function)
        self._function = function
        self._is_inlined = is_inlined
        self._dispatcher: Any = None

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return (self._function if self._is_inlined else self.dispatcher)(*args, **keywords)

    @property
    def dispatcher(self) -> Any:
        with _loading:
            if self._dispatcher is None:
                from avatar.compiled import dispatchers

                if self._is_inlined:
                    self._dispatcher = dispatchers.for_inlining(self._function)
                else:
                    self._dispatcher = dispatchers.for_kernel(self._function, _announce)
            return self._dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_


def _announce() -> None:
    while before_compiling:
        before_compiling.pop(0)()
