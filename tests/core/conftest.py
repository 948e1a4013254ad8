import numpy as np
import pytest
from click.testing import CliRunner

import avatar
from avatar.cli import main
from tests.conftest import ROOT

SAMPLE = ROOT / "sample_meshes/crush.ex2"
SAMPLE_LABELS = ROOT / "sample_meshes/crush.labels.jsonl"


@pytest.fixture(scope="session")
def crush():
    return avatar.open(SAMPLE)


@pytest.fixture(scope="session")
def truth(crush):
    labels = avatar.Labels(crush, SAMPLE_LABELS)
    return np.maximum([labels.painted(step) for step in range(44)], 0)


@pytest.fixture(scope="session")
def trained(crush):
    return avatar.train(crush, SAMPLE_LABELS, steps="odd")


@pytest.fixture(scope="session")
def avatar_file(trained, tmp_path_factory):
    return trained.save(tmp_path_factory.mktemp("avatar") / "crush.avatar.json")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*args, status=0):
        outcome = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.stdout if status == 0 else outcome.output

    return invoke
