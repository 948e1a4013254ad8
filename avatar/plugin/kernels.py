"""For fast plugins: compiled loops and threads."""

from avatar.compiled import called_with, inlined, kernel
from avatar.threads import cores, in_order

__all__ = ["called_with", "cores", "in_order", "inlined", "kernel"]
