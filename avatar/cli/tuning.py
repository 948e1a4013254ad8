"""Speed-ups that affect the whole process, so that only the command makes them."""

import atexit
import ctypes
import gc
import platform
import threading
import time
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
#: Over a long job the heap gets holes that nothing fits, which nearly double its size. Handing
#: them back so often costs a few percent.
_SECONDS_BETWEEN_TRIMS = 3


@cache  # once, however many commands a program runs
def tune_process() -> None:
    command = click.get_current_context().invoked_subcommand or ""
    before_compiling.append(lambda: start_second_process(command))
    _tune_memory(is_long=command in ("apply", "train"))


def _tune_memory(is_long: bool) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # looking for garbage on the way out takes 0.2 s
    # Each step allocates the arrays that the last one freed. By default glibc hands them back to
    # the system in between, and faulting them in again costs as much as computing the features.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, 2**29)
        libc.mallopt(_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_ARENA_MAX, 1)
        if is_long:
            threading.Thread(target=_keep_trimming, args=[libc], daemon=True).start()


def _keep_trimming(libc: ctypes.CDLL) -> None:
    while True:
        time.sleep(_SECONDS_BETWEEN_TRIMS)
        libc.malloc_trim(0)
