"""A second process that shares the compiling of a first run. The two meet in Numba's cache."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module

from avatar.compiled import expected_calls
from avatar.threads import cores

#: Beside the plugins, the modules with kernels that say what they are `called_with`.
_LEARNING = ("binning", "evidence.hypotheses", "induction.refining")
_SEARCHING = ("rules.kernel", "findings.digests", "findings.regions")


def start_second_process(command: str) -> None:
    """Should it fail, the command compiles each kernel itself when it gets there."""

    def run() -> None:
        program = f"import {__name__} as second; second.compile_for({command!r}, {os.getpid()})"
        words = [sys.executable, "-P", "-c", program]  # -P: import nothing from the user's folder
        nowhere = subprocess.DEVNULL
        with suppress(OSError):
            subprocess.run(words, stdin=nowhere, stdout=nowhere, stderr=nowhere, check=False)

    if cores() > 1:
        threading.Thread(target=run, daemon=True).start()


def compile_for(command: str, parent: int) -> None:
    """In the order in which the command needs them, for as long as its process runs."""
    from numba.core.sigutils import normalize_signature

    from avatar.registry import plugins

    if command != "apply":
        plugins("features")
        for name in _LEARNING:
            import_module(f"avatar.learning.{name}")
    for name in _SEARCHING:
        import_module(f"avatar.{name}")
    plugins("writers")
    for kernel, types in expected_calls:
        if os.name == "posix" and os.getppid() != parent:
            return
        arguments, _ = normalize_signature(types)
        kernel.dispatcher.compile(arguments)
