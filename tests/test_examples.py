"""The examples in docstrings run, in a folder that holds the sample."""

import doctest
import importlib
import shutil

import pytest

import avatar
from tests.conftest import ROOT

WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "avatar").rglob("*.py")
    if ">>> " in path.read_text()
)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module, tmp_path, monkeypatch):
    for name in ("crush.ex2", "crush.labels.jsonl"):
        shutil.copyfile(ROOT / "sample_meshes" / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(module), extraglobs={"avatar": avatar})
    assert outcome.attempted
    assert not outcome.failed
