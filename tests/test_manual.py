"""The tutorial runs as it is printed, and the manual leaves out no command, name or page."""

import re
import shlex
from pathlib import Path

import numpy as np

import avatar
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
