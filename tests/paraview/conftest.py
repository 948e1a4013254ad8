"""A real ParaView, with the plugin loaded. PVPYTHON names another than the one on PATH."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from avatar.paraview import PLUGIN, introduce_python
from avatar.paraview.client import messages


class ParaView:
    def __init__(self, requests, answers, log):
        self._requests = requests
        self._answers = answers
        self._log = log
        #: The lines that the last script put in ParaView's log.
        self.log = []

    def __call__(self, script, **given):
        given = {name: str(v) if isinstance(v, Path) else v for name, v in given.items()}
        messages.send(self._requests, {"script": dedent(script), "given": given})
        reply = messages.receive(self._answers)
        self.log = re.sub(r"\x1b\[\d+m", "", self._log.read()).strip().splitlines()
        assert "failure" not in reply, reply["failure"]
        return reply["answer"]

    @property
    def errors(self):
        return [line for line in self.log if "ERR|" in line or "Traceback" in line]

    @property
    def warnings(self):
        return [line for line in self.log if "WARN| Avatar" in line]


@contextmanager
def started(plugin, folder):
    """Avatar is not on its PATH, and its PYTHONPATH is as a cluster's module would set it."""
    program = shutil.which(os.environ.get("PVPYTHON", "pvpython"))
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ParaView is not installed")
    decoy = folder / "site-packages"
    for name in ("paraview/simple.txt", "numba/__init__.py"):
        (decoy / name).parent.mkdir(parents=True)
        (decoy / name).write_text("raise ImportError('this is not for Avatar')")
    environment = {"PATH": os.defpath, "PYTHONPATH": decoy, "AVATAR_HOME": folder / "home"}
    theirs_in, ours_out = os.pipe()
    ours_in, theirs_out = os.pipe()
    inside = Path(__file__).with_name("inside.py")
    arguments = [inside, plugin, messages.__file__, str(theirs_in), str(theirs_out)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [program, "--disable-registry", *arguments],
            cwd=folder,
            env=os.environ | environment,
            pass_fds=(theirs_in, theirs_out),
            stdout=log,
            stderr=log,
        ),
        os.fdopen(ours_out, "wb") as requests,
        os.fdopen(ours_in, "rb") as answers,
        (folder / "log").open() as written,
    ):
        os.close(theirs_in)
        os.close(theirs_out)
        yield ParaView(requests, answers, written)


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    introduce_python()
    folder = tmp_path_factory.mktemp("paraview")
    with started(PLUGIN, folder) as paraview:
        yield paraview, folder


@pytest.fixture
def paraview(running, monkeypatch, private_home):
    """It shares the test's labels and library, which start empty, as its pipeline does."""
    paraview, folder = running
    shutil.rmtree(folder / "home", ignore_errors=True)
    monkeypatch.setenv("AVATAR_HOME", str(folder / "home"))
    paraview("""
        for source in reversed(list(GetSources().values())):
            Delete(source)
    """)
    return paraview
