"""The command, as a user types it."""

import errno
import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score

import avatar
from avatar.findings.store import Store
from avatar.registry import plugins
from tests.core.conftest import SAMPLE, SAMPLE_LABELS
from tests.events import dabs


def saliency(path):
    with netCDF4.Dataset(path) as file:
        return np.asarray(file["vals_nod_var10"][:])


def test_the_demo_writes_six_outputs_and_can_be_repeated(run):
    run("demo", "here")
    output = run("demo", "here")
    for ending in ("data", "names", "labeled.ex2", "saliency.ex2", "results.txt", "report.html"):
        assert Path(f"here/crush.{ending}").stat().st_size
    assert "221,936 rows" in output and "very interesting" in output and "avatar view" in output
    Path("here/crush.ex2").write_text("mine")
    assert "not the sample" in run("demo", "here", status=1)


def test_label_train_and_apply_through_the_library(run, crush):
    run(
        "label",
        SAMPLE,
        "--where",
        "VELZ < -4000 and DISPLY > 0.1",
        "--level",
        "interesting",
        "--steps",
        "10-30:5",
    )
    run("train", SAMPLE, "--category", "fast/bits", "--user", "me", "--no-derived")
    assert "fast/bits" in run("list") and "VELZ <= -400" in run("rules", "fast/bits")
    run("apply", "fast/bits", SAMPLE, "--steps", "17", "-o", "out")
    found = saliency("out/crush.saliency.ex2")
    assert (
        found[16] == (crush.read(16, "VELZ") < -4000) & (crush.read(16, "DISPLY") > 0.1)
    ).mean() > 0.999
    assert (np.delete(found, 16, axis=0) == -1).all()


def test_python_gives_the_same_as_the_command(run, trained, avatar_file, tmp_path):
    run("apply", avatar_file, SAMPLE, "-o", "out", "--write", "exodus")
    result = trained.apply(SAMPLE)
    mesh = result.mesh(30)
    assert np.array_equal(mesh["saliency"], saliency("out/crush.saliency.ex2")[29])
    assert np.array_equal(mesh["saliency_score"] > 0.5, result.levels(30) > 0)
    result.save(tmp_path / "saved", "flat")
    assert np.array_equal(avatar.results(tmp_path / "saved")[0].levels(30), result.levels(30))


def test_missing_fields_are_named_and_can_be_mapped(run, trained, avatar_file):
    shutil.copyfile(SAMPLE, "other.e")
    with netCDF4.Dataset("other.e", "a") as file:
        file["name_nod_var"][:3] = (
            np.array([b"move_x", b"move_y", b"move_z"], "S33").view("S1").reshape(3, 33)
        )
    assert "DISPLX" in run("apply", avatar_file, "other.e", "-o", "out", status=1)
    assert not Path("out").exists()
    for mapping in ("DISPL=move", "DISPLX=move_x,DISPLY=move_y,DISPLZ=move_z"):
        run(
            "apply",
            avatar_file,
            "other.e",
            "-o",
            "out",
            "--map",
            mapping,
            "--write",
            "exodus",
            "--steps",
            "20",
        )
        assert np.array_equal(
            saliency("out/other.saliency.e")[19], trained.apply(SAMPLE, 20).levels(20)
        )


def test_a_batch_passes_a_bad_file_and_resumes(run, avatar_file):
    for folder in ("a", "b"):
        Path(folder).mkdir()
        shutil.copyfile(SAMPLE, f"{folder}/run.e")
    Path("bad.e").write_bytes(SAMPLE.read_bytes()[:900])
    command = ("apply", avatar_file, "a/run.e", "bad.e", "b/run.e", "-o", "out", "--steps", "9")
    assert "1 of 3 inputs failed: bad.e" in run(*command, status=1)
    assert (
        "Not searched: bad.e" in Path("out/index.html").read_text()
        and Path("out/b/run.saliency.e").exists()
    )
    assert run(*command, status=1).count("skipped") == 2
    Path("out/a/run.results.txt").unlink()
    assert run(*command, status=1).count("skipped") == 1
    Path("b/run.e").touch()
    assert (
        "a/run.e: skipped" in (output := run(*command, status=1))
        and "b/run.e: skipped" not in output
    )
    assert "skipped" not in run(*command[:-1], "10", status=1)


def test_an_unsuitable_writer_is_refused_before_earlier_results_go(run, avatar_file):
    run("apply", avatar_file, SAMPLE, "-o", "out", "--write", "flat")
    refusal = run("apply", avatar_file, SAMPLE, "-o", "out", "--write", "image", status=1)
    assert "cannot be written as image" in refusal and "searched" not in refusal
    assert "region" in run("query", "out")


def test_a_search_that_fails_midway_stops_the_writers(run, avatar_file, monkeypatch):
    saved = itertools.count()

    def save(store, rows):
        if next(saved) == 20:
            raise OSError(errno.EIO, "the disk broke")
        return working(store, rows)

    working = Store.save
    monkeypatch.setattr(Store, "save", save)
    assert "the disk broke" in run("apply", avatar_file, SAMPLE, "-o", "out", status=1)
    assert [path.name for path in Path("out").iterdir()] == [".avatar"]


def test_a_writer_may_look_at_values_to_decide(run, avatar_file, monkeypatch):
    monkeypatch.setattr(plugins("writers")["flat"], "accepts", lambda a: a.scores_at(0) is not None)
    assert "results.txt" in run("apply", avatar_file, SAMPLE, "-o", "out", "--write", "flat")


def test_the_advice_on_other_names_works(run, shared):
    Path("rules.txt").write_text("DISPLZ < -1 and VELOX > 0")
    command = ("apply", "rules.txt", shared / "exodus/seacas_block_crush.ex2", "-o", "out")
    advice = run(*command, status=1).partition("map it: ")[2].split()
    assert advice[0] == "--map" and advice[-1] == "VELOX=vel_x"
    run(*command, *advice)


def test_pieces_of_a_run_are_one_input(run, shared):
    joined, pieces = shared / "exodus/noh_joined.exo", sorted(shared.glob("exodus/noh.exo.3.*"))
    run("label", joined, "--where", "mean(magnitude(VELOCITY), 1) < 0.5", "--level", "1")
    run("train", joined, "-o", "noh.json")
    assert run("apply", "noh.json", *pieces, "-o", "out").count("in 31 steps") == 1
    assert len(list(Path("out").glob("noh.saliency.exo.3.*"))) == 3


def test_a_full_disk_leaves_nothing_that_looks_complete(run, avatar_file, monkeypatch):
    def fail(annotation, outputs):
        outputs.stage("crush.results.txt").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(plugins("writers")["flat"], "write", fail)
    assert "No space left" in run(
        "apply", avatar_file, SAMPLE, "-o", "out", "--steps", "9", status=1
    )
    assert [path.name for path in Path("out").iterdir()] == [".avatar"]


def test_inputs_are_never_overwritten(run, avatar_file):
    for name in ("x.e", "x.saliency.e"):
        shutil.copyfile(SAMPLE, name)
    assert "is an input" in run(
        "apply", avatar_file, "x.e", "x.saliency.e", "-o", ".", "--steps", "2", status=1
    )
    for target in ("x.e", "x.saliency.e"):
        run("train", "x.e", "--labels", SAMPLE_LABELS, "--steps", "9", "-o", target, status=1)
        assert Path(target).read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["info", "nowhere.e"], "nowhere.e: no such file"),
        (["train", SAMPLE], "no labels"),
        (["train", SAMPLE, "--labels", SAMPLE_LABELS, "--steps", "45"], "no step 45"),
        (
            ["train", SAMPLE, "--labels", SAMPLE_LABELS, "--labels", SAMPLE_LABELS],
            "one per dataset",
        ),
        (["rules", SAMPLE], "not an avatar"),
        (["apply", "AVATAR", SAMPLE, "-o", "out", "--write", "pdf"], "no writer 'pdf'"),
        (
            ["apply", "AVATAR", SAMPLE, "-o", "out", "--write", "image"],
            "cannot be written as image",
        ),
        (["apply", "AVATAR", SAMPLE, "-o", SAMPLE], "crush.ex2"),
    ],
)
def test_mistakes_get_a_message(run, avatar_file, args, message):
    assert message in run(*(avatar_file if arg == "AVATAR" else arg for arg in args), status=1)


def test_evaluate_agrees_with_scikit_learn(run, trained, avatar_file, truth):
    answer = json.loads(
        run("evaluate", avatar_file, SAMPLE, "--labels", SAMPLE_LABELS, "--steps", "even", "--json")
    )
    result = trained.apply(SAMPLE)
    pair = truth[1::2].ravel(), np.concatenate([result.levels(step) for step in range(2, 45, 2)])
    assert answer["confusion"] == confusion_matrix(*pair).tolist()
    assert [level["f1"] for level in answer["levels"].values()] == pytest.approx(
        f1_score(*pair, average=None)
    )
    assert "strain" in answer["features"][0]["feature"] and answer["complete"]


def test_evaluate_compares_and_owns_up_to_incomplete_labels(run, avatar_file, crush, truth):
    stored = avatar.Labels(crush, "dabs.jsonl")
    for stroke in dabs(crush, truth, [10, 24, 38], 0).strokes:
        stored.add(stroke)
    output = " ".join(
        run("evaluate", avatar_file, SAMPLE, "--labels", "dabs.jsonl", "--compare").split()
    )
    for words in (
        "look incomplete",
        "3 folds of blocks of time",
        "one tree",
        "naive Bayes",
        "forest",
        "was trained on",
    ):
        assert words in output


def test_suggestions_lead_to_the_action(run, avatar_file, crush, trained):
    start = json.loads(run("suggest", SAMPLE, "--json"))["suggestions"]
    assert {entry["reason"].split()[0] for entry in start} == {"outlier:", "cluster"}
    assert start[0]["node"] <= 6724  # on the can, not the rigid block
    result = trained.apply(crush)
    doubts = json.loads(run("suggest", SAMPLE, "--avatar", avatar_file, "--json"))["suggestions"]
    assert len({entry["step"] for entry in doubts}) > 5
    assert np.median([abs(result.scores(e["step"])[e["node"] - 1] - 0.5) for e in doubts]) < 0.25


def test_info_describes_every_shared_file(run, shared):
    for entry in json.loads((shared / "exodus/manifest.json").read_text()):
        path = shared / "exodus" / entry["file"]
        assert json.loads(run("info", path, "--json"))["nodes"] >= entry["nodes"] * (
            "-s0" not in path.name
        )
        assert "node" in run("info", path)


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        (["--help"], "numpy"),
        (
            ["apply", "AVATAR", SAMPLE, "-o", "out", "--steps", "3"],
            "sklearn vtkmodules distributed",
        ),
    ],
)
def test_commands_load_only_what_they_need(avatar_file, tmp_path, args, unwanted):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "avatar",
        *(avatar_file if a == "AVATAR" else a for a in args),
    ]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert not {line.split("|")[-1].strip() for line in log.splitlines()} & set(unwanted.split())
