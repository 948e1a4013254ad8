"""The tutorial runs as it is printed, and the manual leaves out no command, name or page."""

import inspect
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import avatar
import avatar.plugin
from avatar.cli import main
from tests.conftest import ROOT, code_blocks
from tests.core.conftest import run  # noqa: F401

DOCS = ROOT / "docs"


def test_the_tutorial(run, monkeypatch):  # noqa: F811
    printed = {}
    names = {}
    for language, code in code_blocks("tutorial.md"):
        if language == "python":
            exec(code, names)
            continue
        for program, *words in map(shlex.split, code.splitlines()):
            if program == "cd":
                monkeypatch.chdir(*words)
            else:
                printed[words[0]] = run(*words)

    assert "jupyter lab avatar-demo/sweep.ipynb" in printed["demo"]
    assert "strain_path(DISPL)" in printed["rules"]
    assert "vouched" in printed["table"]
    results = ["crush.report.html", "crush.saliency.ex2", "crush.results.txt", "index.html"]
    for name in ["sweep.ipynb", "folds.png", *(f"results/{name}" for name in results)]:
        assert Path(name).stat().st_size
    strained = avatar.step("crush.ex2", 30).values("strain_path(DISPL)") > 0.3
    assert np.mean((names["levels"] > 0) == strained) > 0.99


def test_the_demo_keeps_an_edited_notebook(run):  # noqa: F811
    Path("sweep.ipynb").write_text("mine")
    run("demo", ".")
    assert Path("sweep.ipynb").read_text() == "mine"


def test_the_reference_has_every_public_name():
    page = (DOCS / "reference.md").read_text()
    assert sorted(re.findall(r"^::: avatar\.(\w+)$", page, re.MULTILINE)) == sorted(avatar.__all__)


def test_every_command_is_listed():
    listed = re.findall(r"`(\w+)[ `]", (DOCS / "usage.md").read_text())
    assert set(main.list_commands(None)) <= set(listed)


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\(docs/(\w+\.md)", (ROOT / "README.md").read_text())
    assert set(linked) == {page.name for page in DOCS.glob("*.md")}


@pytest.mark.parametrize("module", [avatar, avatar.plugin])
def test_every_public_signature_can_be_inspected(module):
    """Annotations are evaluated then, and so may not name what only a type checker imports."""
    for public in (getattr(module, name) for name in module.__all__):
        members = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
        calls = [member for key, member in members if key == "__init__" or key[0] != "_"]
        for call in [public] if inspect.isfunction(public) else calls:
            assert set(call.__annotations__) <= {*inspect.signature(call).parameters, "return"}
