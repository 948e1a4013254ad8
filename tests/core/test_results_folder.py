"""A results folder is always one whole, true answer."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.findings.store import Store
from avatar.registry import plugins
from avatar.workflow.applying.into_folder import apply_into
from avatar.workflow.applying.search import ApplyOptions
from tests.core.studies import moving, read_nodal, typed, write_run

QUICK = ("--write", "exodus,flat")


@pytest.fixture
def hot(run):
    Path("hot.txt").write_text("T > 0.5")
    Path("warm.txt").write_text("T > 0.1")
    return "hot.txt"


def visible(folder):
    files = (path for path in Path(folder).rglob("*") if ".avatar" not in path.parts)
    return {path.as_posix(): path.read_bytes() for path in files if path.is_file()}


def all_levels(result):
    return np.array([result.levels(step) for step in result.steps])


def test_a_namesake_gets_its_own_place_and_each_keeps_it(run, hot):
    write_run("r1/out.e", T=moving(0.1))
    write_run("r2/out.e", T=moving(0.4))
    for data in ("r1/out.e", "r2/out.e", "r2/out.e", "r1/out.e"):
        run("apply", hot, data, "-o", "res", "--force")
    assert np.array_equal(read_nodal("res/out.saliency.e"), moving(0.1) > 0.5)
    assert np.array_equal(read_nodal("res/r2/out.saliency.e"), moving(0.4) > 0.5)
    index = Path("res/index.html").read_text()
    assert '"out.report.html"' in index and '"r2/out.report.html"' in index


def test_namesakes_keep_their_exports_and_their_avatars(run):
    for folder, start in (("r1", 0.1), ("r2", 0.4), ("r1", 0.1)):
        data = write_run(f"{folder}/out.e", T=moving(start))
        run("label", data, "--where", "T > 0.5", "--level", 1)
        run("export", data, "-o", "res", "--write", "exodus")
        run("train", data, "--no-derived", "--user", "me")
    assert np.array_equal(read_nodal("res/out.labeled.e"), moving(0.1) > 0.5)
    assert np.array_equal(read_nodal("res/r2/out.labeled.e"), moving(0.4) > 0.5)
    library = Path(os.environ["AVATAR_HOME"], "avatars/me").glob("*.json")
    assert sorted(path.name for path in library) == ["out-2.avatar.json", "out.avatar.json"]


@pytest.mark.parametrize("name", ["...e", "..e", ".avatar.e", "a b;c.e", "-.e", "é" * 100 + ".e"])
def test_no_name_reaches_outside_what_was_made(run, hot, name):
    write_run(f"in/{name}", T=moving())
    Path("work").mkdir()
    Path("work/thesis.txt").write_text("mine")
    for rules in (hot, "warm.txt"):
        run("apply", rules, f"in/{name}", "-o", "work", *QUICK)
    assert Path("work/thesis.txt").read_text() == "mine"
    assert sorted(path.name for path in Path().iterdir()) == ["hot.txt", "in", "warm.txt", "work"]
    assert np.array_equal(all_levels(*avatar.results("work")), moving() > 0.1)


def test_someone_elses_index_is_kept(run, hot):
    write_run("a.e", T=moving())
    Path("index.html").write_text("my home page")
    run("apply", hot, "a.e", "-o", ".")
    assert Path("index.html").read_text() == "my home page"


def test_the_index_lists_a_result_whose_data_has_gone(run, hot):
    for name, write in (("gone", "flat"), ("here", "html")):
        data = write_run(f"{name}.e", T=moving())
        run("apply", hot, data, "-o", "out", "--write", write)
        data.unlink()
    assert "gone" in Path("out/index.html").read_text()
    assert {row["run"] for row in avatar.table("out")} == {"gone", "here"}


def test_a_failed_apply_changes_nothing(run, hot, monkeypatch):
    write_run("a.e", T=moving())
    run("apply", hot, "a.e", "-o", "out")
    before = visible("out"), run("query", "out", "--step", 1, "--json")
    monkeypatch.setattr(plugins("writers")["html"], "write", lambda *_: 1 / 0)
    run("apply", "warm.txt", "a.e", "-o", "out", status=1)
    assert (visible("out"), run("query", "out", "--step", 1, "--json")) == before
    assert len(list(Path("out").rglob("*.step"))) == 6 and not list(Path("out").rglob("*.partial"))


@pytest.mark.parametrize("pattern", ["*.step", "result.json", "*.outputs.json", "owner.json", "*"])
def test_a_damaged_store_is_redone(run, hot, pattern):
    write_run("a.e", T=moving())
    run("apply", hot, "a.e", "-o", "out")
    before = run("query", "out", "--step", 1, "--json")
    for path in Path("out/.avatar/a").glob(pattern):
        path.write_bytes(path.read_bytes().replace(b"1", b"2").replace(b"\1", b"\0"))
    if pattern in ("*.step", "result.json"):
        assert "apply again" in run("query", "out", "--step", 1, status=1)
    run("apply", hot, "a.e", "-o", "out")
    assert run("query", "out", "--step", 1, "--json") == before


def test_outputs_of_an_earlier_result_go_and_those_of_the_same_stay(run, hot):
    write_run("x.e", T=moving())
    shutil.move(write_run("y.e", T=moving(steps=9, side=15)), "x.e-s002")
    run("apply", hot, "x.e", "-o", "out")
    assert Path("out/x.saliency.e-s002").exists()
    Path("x.e-s002").unlink()
    run("apply", hot, "x.e", "-o", "out", "--write", "exodus")
    assert list(visible("out")) == ["out/x.saliency.e"]
    run("apply", hot, "x.e", "-o", "out", "--write", "flat")
    assert sorted(visible("out")) == ["out/x.results.txt", "out/x.saliency.e"]


def test_an_earlier_output_that_was_edited_in_place_is_kept(run, hot):
    write_run("x.e", T=moving())
    run("apply", hot, "x.e", "-o", "out", "--write", "flat")
    listed = Path("out/x.results.txt")
    written = listed.stat().st_mtime_ns
    listed.write_text(edited := listed.read_text().upper())
    os.utime(listed, ns=(written, written + 10**9))
    run("apply", "warm.txt", "x.e", "-o", "out", "--write", "exodus")
    assert listed.read_text() == edited


def test_applies_at_once_do_not_mix(run, hot):
    heat = moving(steps=40, stride=0.01)
    data = avatar.open(write_run("a.e", T=heat))

    def apply(rules):
        apply_into(Path("out"), avatar.load(rules), data, ApplyOptions(), write="exodus")

    with ThreadPoolExecutor() as pool:
        list(pool.map(apply, [hot, "warm.txt"] * 2))
    copy = read_nodal("out/a.saliency.e")
    assert any(np.array_equal(copy, heat > cut) for cut in (0.5, 0.1))
    assert np.array_equal(all_levels(*avatar.results("out")), copy)


def test_old_levels_are_never_shown_with_new_values(run, hot):
    old = moving(0.1)
    write_run("a.e", T=old)
    held = avatar.load(hot).apply("a.e")
    held.save("with_copy", "exodus")
    held.save("without", "flat")
    write_run("a.e", T=np.concatenate([moving(0.5)[:-1], old[-1:]]))
    assert np.array_equal(avatar.results("with_copy")[0].mesh(1)["T"], old[0])
    for stale in (held, *avatar.results("without")):
        assert np.array_equal(stale.levels(1), old[0] > 0.5)
        with pytest.raises(avatar.AvatarError, match="has changed"):
            stale.mesh(1)
    assert not avatar.table("with_copy")[0]["vouched"]


def test_data_that_was_run_again_after_it_was_opened_is_read_as_it_is_now(run, hot):
    opened = avatar.open(write_run("a.e", T=moving(0.1)))
    Path("a.e").write_bytes(write_run("b.e", T=moving(0.5)).read_bytes())
    result = avatar.load(hot).apply(opened)
    assert np.array_equal(all_levels(result), moving(0.5) > 0.5)
    assert np.array_equal(result.mesh(1)["T"], moving(0.5)[0])


def test_data_that_is_run_again_during_the_search_is_refused(run, hot):
    write_run("a.e", T=moving(0.1))
    other = write_run("b.e", T=moving(0.5)).read_bytes()

    def run_again(done, total):
        if done == total:
            Path("a.e").write_bytes(other)

    with pytest.raises(avatar.AvatarError, match="has changed since it was opened"):
        avatar.load(hot).apply("a.e", progress=run_again)


@pytest.mark.parametrize("rule", ["T > 0.5", "peak(T) > 0.5"])
def test_a_growing_run_is_searched_only_where_it_is_new(run, rule, monkeypatch):
    Path("rules.txt").write_text(rule)
    heat = moving(steps=8)
    write_run("a.e", T=heat[:5])
    run("apply", "rules.txt", "a.e", "-o", "out", *QUICK)
    write_run("a.e", T=heat[:7])
    saved = []
    save = Store.save
    monkeypatch.setattr(Store, "save", lambda *args: saved.append(1) or save(*args))
    assert "(2 new, 5 kept)" in run("apply", "rules.txt", "a.e", "-o", "out", *QUICK)
    write_run("a.e", T=heat)
    run("apply", "rules.txt", "a.e", "-o", "out", "--steps", "last", *QUICK)
    expected = np.maximum.accumulate(heat) if "peak" in rule else heat
    assert len(saved) == 3 and np.array_equal(read_nodal("out/a.saliency.e"), expected > 0.5)


def test_a_change_to_a_step_that_only_history_sees_is_noticed(run):
    Path("rules.txt").write_text("peak(T) > 0.5")
    heat = moving()
    for first in (heat[0], heat[0][::-1].copy()):
        heat[0] = first
        write_run("a.e", T=heat)
        run("apply", "rules.txt", "a.e", "-o", "out", "--steps", "last", *QUICK)
        assert np.array_equal(read_nodal("out/a.saliency.e")[-1], heat.max(axis=0) > 0.5)


def test_one_bad_image_stops_nothing_else(run):
    Path("shots").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (5, 64, 64), np.uint8)
    for number, picture in enumerate(pixels):
        Image.fromarray(picture).save(f"shots/{number}.png")
    spoilt = bytearray(Path("shots/2.png").read_bytes())
    spoilt[41:1000] = bytes(959)
    Path("shots/2.png").write_bytes(spoilt)
    Path("bright.txt").write_text("grey > 200")
    run("apply", "bright.txt", "shots", "-o", "out")
    assert "2.png" in " ".join(avatar.results("out")[0].warnings)
    for number in (0, 1, 3, 4):
        found = Image.open(f"out/shots.saliency/{number}.saliency.png")
        assert np.array_equal(found, pixels[number] > 200)


class Killed(BaseException):
    pass


class Study:
    """Random acts on a study, beside a model of what its results folder must then hold."""

    def __init__(self, seed, monkeypatch):
        self.random = random.Random(seed)
        self.monkeypatch = monkeypatch
        self.avatars = {cut: typed(f"peak(T) > {cut}", ".") for cut in (0.3, 0.6)}
        self.runs = {}
        #: By the input's path: the cut, the heat that was searched, and the steps.
        self.expected = {}

    def simulate(self, path):
        start = self.random.uniform(0, 0.5)
        self.runs[path] = moving(start, steps=self.random.randint(2, 4))
        write_run(path, T=self.runs[path])

    def grow(self, path):
        self.runs[path] = np.concatenate([self.runs[path], moving(self.random.random(), steps=1)])
        write_run(path, T=self.runs[path])

    def rename(self, path):
        renamed = path.with_name(f"run{self.random.getrandbits(30)}.e")
        self.runs[renamed] = self.runs.pop(path)
        path.rename(renamed)

    def apply(self, path):
        cut = self.random.choice(list(self.avatars))
        heat = self.runs[path]
        asked = self.random.choice([[len(heat)], [1, 2], list(range(1, len(heat) + 1))])
        steps = set(asked)
        if (earlier := self.expected.get(path)) and earlier[0] == cut:
            steps |= {step for step in earlier[2] if np.array_equal(earlier[1][:step], heat[:step])}
        self.intended = self.expected | {path: (cut, heat, sorted(steps))}
        with avatar.open(path) as data:
            apply_into(Path("out"), self.avatars[cut], data, ApplyOptions(asked), write="exodus")
        self.expected = self.intended

    def kill(self, path):
        """Stop dead at a random rename: nothing after it is renamed or deleted."""
        left = self.random.randint(0, 6)

        def mortal(real, costs):
            def act(*args, **kwargs):
                nonlocal left
                left -= costs
                if left < 0:
                    raise Killed
                return real(*args, **kwargs)

            return act

        with self.monkeypatch.context() as patch:
            patch.setattr(Path, "replace", mortal(Path.replace, 1))
            patch.setattr(Path, "unlink", mortal(Path.unlink, 0))
            try:
                self.apply(path)
            except Killed:
                was_committed = bool(list(Path("out").rglob("pending.json")))
                if was_committed:
                    self.expected = self.intended

    def check(self):
        if not self.expected:
            return
        results = {
            Path(result.annotation.record.source): result for result in avatar.results("out")
        }
        assert results.keys() == self.expected.keys()
        for path, (cut, heat, steps) in self.expected.items():
            result = results[path]
            levels = np.full(heat.shape, -1)
            indices = np.array(steps) - 1
            levels[indices] = (np.maximum.accumulate(heat) > cut)[indices]
            assert result.steps == steps
            assert np.array_equal(all_levels(result), levels[indices])
            copy = result.annotation.folder / f"{path.stem}.saliency.e"
            assert np.array_equal(read_nodal(copy), levels)
            site = int(heat[indices[-1]].argmax())
            (row,) = result.query(node=site + 1, step=steps[-1])["rows"]
            (condition,) = row["why"]["rules"][0]["conditions"]
            assert condition["value"] == pytest.approx(heat[: steps[-1], site].max())


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_acts_leaves_a_whole_and_true_folder(run, seed, monkeypatch):
    study = Study(seed, monkeypatch)
    for folder in ("r1", "r2"):
        study.simulate(Path(folder, "out.e").resolve())
    acts = [study.simulate, study.grow, study.apply, study.apply, study.kill, study.kill]
    for _ in range(20):
        act = study.rename if study.random.random() < 0.05 else study.random.choice(acts)
        act(study.random.choice(sorted(study.runs)))
        study.check()
