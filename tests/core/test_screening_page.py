"""The manual's sweep runs as it is printed."""

import glob
import shlex
import shutil
from pathlib import Path

import pytest

import avatar
from tests.conftest import code_blocks
from tests.core.conftest import SAMPLE


def test_the_worked_example(run, trained):
    Path("avatar-demo").mkdir()
    shutil.copyfile(SAMPLE, "avatar-demo/crush.ex2")
    trained.save("avatar-demo/crush.avatar.json")
    tables = []
    names = {}
    for language, code in code_blocks("screening.md"):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            words = shlex.split(line)[1:]
            words = [path for word in words for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
            run(*words, *(["--write", "flat"] if words[0] == "apply" else []))
        tables.append({row["run"]: row for row in avatar.table("results")})
    before, after = tables
    assert {name for name in before if not before[name]["vouched"]} == {"microns/out", "blown/out"}
    assert names["doubtful"] == ["blown/out"] and after["blown/out"]["diverged_step"] == 31
    assert after["microns/out"]["severity"] == pytest.approx(
        after["full/out"]["severity"], rel=0.02
    )
    assert list(after)[-1] == "idle/out" and after["idle/out"]["severity"] == 0
