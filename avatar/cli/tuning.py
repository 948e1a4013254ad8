"""Speed-ups that affect the whole process, so that only the command makes them."""

import atexit
import ctypes
import gc
import platform
from functools import cache

import click

from avatar.cli.compiling import start_second_process
from avatar.compiled import before_compiling

# The parameters of glibc's mallopt.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8
#: Python looks for garbage after every 700 new objects. Imports and Numba's compiler make millions
#: that stay, and looking through them again and again takes a fifth of their time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@cache  # once, however many commands a program runs
def tune_process() -> None:
    command = click.get_current_context().invoked_subcommand or ""
    before_compiling.append(lambda: start_second_process(command))
    _tune_memory()


def _tune_memory() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # looking for garbage on the way out takes 0.2 s
    # Each step allocates the arrays that the last one freed. By default glibc hands them back to
    # the system in between, and faulting them in again costs as much as computing the features.
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 2**29)
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_ARENA_MAX, 1)
