"""Kernels wait for their first call, come back from the cache, and are compiled in advance."""

import os
import subprocess
import sys

from numba.core.sigutils import normalize_signature

from avatar.cli import main
from avatar.compiled import expected_calls

PROGRAM = """
import sys
import numpy as np
from avatar.plugin.kernels import inlined, kernel

@inlined
def twice(value):
    return 2 * value

@kernel
def doubled(values):
    result = np.empty_like(values)
    for i in range(len(values)):
        result[i] = twice(values[i])
    return result

@kernel
def digest(values):
    return hash("salt") // 4 + doubled(values)[1]

assert "numba" not in sys.modules
print(doubled(np.arange(3)), doubled(np.arange(3.0)), digest(np.arange(3)) - hash("salt") // 4)
print("scipy.linalg" in sys.modules)
"""


def test_later_runs_load_kernels_without_the_compiler_and_never_for_other_types(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    answers, _ = run()
    assert answers == "[0 2 4] [0. 2. 4.] 2"
    assert run() == [answers, "False"]
    for_integers, for_floats = sorted(tmp_path.rglob("program.doubled-*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())  # as two processes may leave them
    assert run()[0] == answers


def test_kernels_are_called_with_the_types_that_they_expect(tmp_path):
    main(["demo", str(tmp_path)], standalone_mode=False)
    assert expected_calls
    for kernel, types in expected_calls:
        assert normalize_signature(types)[0] in kernel.dispatcher.signatures, kernel.__name__
