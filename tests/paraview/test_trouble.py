"""Whatever goes wrong, ParaView gets one message and its data back."""

import io
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import avatar
from avatar.cli import main
from avatar.paraview import PLUGIN
from avatar.paraview.client import messages
from tests.core.studies import moving
from tests.paraview.conftest import started
from tests.paraview.runs import write_rules, write_run

PLAY = """
    found = AvatarSaliency(Input=source, Avatar=rules)
    answer = [pieces(found, time) for time in (0.1, 0.2, 0.3)][-1]
"""


@pytest.fixture
def files(tmp_path):
    rules = write_rules("heat > 0.5", tmp_path)
    return {"path": write_run(tmp_path / "run.e", heat=moving()), "rules": rules}


def assert_one_message(paraview, pieces, words):
    assert len(paraview.errors) == 1 and words in paraview.errors[0], paraview.log
    assert pieces and not any("saliency" in piece for piece in pieces)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("rules = 'nowhere.json'", "nowhere.json: no such avatar file"),
        ("rules = path", "not an avatar"),
        ("open(rules, 'w').write('pressure > 1')", "pressure"),
        ("source = Sphere()", "reads no file"),
        ("source = Slice(Input=source); source.SliceType.Origin = [0.4, 0, 0]", "cannot be traced"),
        ("source = TemporalCache(Input=source)", "vtkTemporalDataSetCache"),
        ("source = AppendAttributes(Input=[source, OpenDataFile(path)])", "cannot follow the data"),
    ],
)
def test_what_cannot_be_served(paraview, files, script, words):
    paraview(f"source = OpenDataFile(path)\n{script}", **files)
    assert_one_message(paraview, paraview(PLAY), words)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("found.LabelSelection()", "nothing is selected"),
        ("select('heat > 9', 'POINT', found); found.LabelSelection()", "holds no node"),
        (
            "select('heat > 0', 'POINT', found); found.Level = 'hot'\nfound.LabelSelection()",
            "unknown level 'hot'",
        ),
        ("found.Train()", "no labels yet"),
    ],
)
def test_buttons_that_cannot_act(paraview, files, script, words):
    paraview("found = AvatarSaliency(Input=OpenDataFile(path)); pieces(found, 0)", **files)
    paraview(script)
    assert len(paraview.errors) == 1 and words in paraview.errors[0], paraview.log
    assert not avatar.Labels.own(avatar.open(files["path"])).steps


def test_a_warning_reaches_the_log_once(paraview, files):
    heat = moving()
    heat[3:] = np.nan
    write_run(files["path"], heat=heat)
    paraview("source = OpenDataFile(path)", **files)
    (piece,) = paraview(PLAY)
    assert len(paraview.warnings) == 1 and "diverged" in paraview.warnings[0], paraview.log
    assert (piece["saliency"] == -1).all()


@pytest.mark.skipif(sys.platform != "linux", reason="finds the child process through /proc")
@pytest.mark.parametrize("mishap", ["SIGKILL", "SIGSTOP"])
def test_an_avatar_that_dies_or_freezes_is_started_again(paraview, files, mishap):
    paraview("source = OpenDataFile(path)", **files)
    paraview(PLAY)
    parent = paraview("import os; answer = os.getpid()")
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    (child,) = (pid for pid in children if "--serve" in Path(f"/proc/{pid}/cmdline").read_text())
    os.kill(int(child), getattr(signal, mishap))
    pieces = paraview("found.Patience = 3; answer = pieces(found, 0.4)")
    if mishap == "SIGSTOP":
        assert_one_message(paraview, pieces, "did nothing for 3 s")
    (piece,) = paraview("found.Patience = 30; answer = pieces(found, 0.5)")
    np.testing.assert_array_equal(piece["saliency"], piece["heat"] > 0.5)


def test_an_installed_plugin_finds_its_own_avatar_or_says_that_it_is_gone(files, tmp_path):
    package = tmp_path / "prefix/lib/python3.11/site-packages/avatar/paraview"
    shutil.copytree(PLUGIN.parent.parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    link = tmp_path / PLUGIN.name
    link.symlink_to(package / "plugin" / PLUGIN.name)
    program = tmp_path / "prefix/bin/avatar"
    program.parent.mkdir()
    with started(link, tmp_path) as paraview:
        paraview("source = OpenDataFile(path)", **files)
        assert_one_message(paraview, paraview(PLAY), "Install Avatar")
        program.write_text(f"#!{sys.executable}\nimport a_missing_library\n")
        program.chmod(0o755)
        assert_one_message(paraview, paraview(PLAY), "No module named 'a_missing_library'")
        program.write_text(f"#!{sys.executable}\nfrom avatar.cli import main\nmain()\n")
        (piece,) = paraview(PLAY)
        np.testing.assert_array_equal(piece["saliency"], piece["heat"] > 0.5)


def test_the_command_names_the_plugin():
    assert CliRunner().invoke(main, ["paraview", "--path"]).output == f"{PLUGIN}\n"
    assert f"LoadPlugin({str(PLUGIN)!r}" in CliRunner().invoke(main, ["paraview"]).output


def test_messages_keep_their_arrays_and_one_that_is_cut_short_is_refused():
    sent = {"a": [np.arange(6.0).reshape(2, 3).T, {"b": np.zeros(0, np.int8)}], "c": "é\n"}
    pipe = io.BytesIO()
    messages.send(pipe, sent)
    np.testing.assert_equal(messages.receive(io.BytesIO(pipe.getvalue())), sent)
    with pytest.raises(EOFError):
        messages.receive(io.BytesIO(pipe.getvalue()[:-1]))
