"""For fast plugins: compiled loops and threads. Importing this module loads Numba."""

from avatar.compiled import inlined, kernel
from avatar.threads import cores, in_order

__all__ = ["cores", "in_order", "inlined", "kernel"]
