"""Labels stay with the content that was painted, whatever happens to its files."""

import json
import os
import random
import shlex
import shutil
import stat

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import avatar
from avatar.cli import main
from avatar.data import Grid, Mesh
from avatar.data.fingerprint import Fingerprint
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import UNPAINTED, Labels, Levels
from avatar.labels.opening import labels_to_compare, open_labels

SITES = 6
EDITS = ["paint", "paint", "undo", "kill"]
MESH = Mesh(np.arange(18.0).reshape(SITES, 3), [], np.array([30, 10, 11, 12, 40, 7]))


def save_run(path, seed, steps=7):
    """All runs are alike at the first, middle and last of seven steps."""
    values = np.random.default_rng(seed).random((7, SITES))
    values[[0, 3, 6]] = [[0], [3], [6]]
    np.save(path, values[:steps])
    return open_run(path)


def open_run(path, times=None):
    values = np.load(path)
    run = ArrayDataset(MESH, {"T": values}, np.arange(len(values)) / 10 if times is None else times)
    run.path = path
    run.files = [path]
    return run


def picture(path, seed, colour=False):
    path.parent.mkdir(exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 255, (4, 5, 3), np.uint8)
    Image.fromarray(pixels if colour else pixels[..., 0]).save(path)


def paint_of(labels):
    """{step name or number: [painted sites]}"""
    keys = labels.fingerprint.keys
    return {keys[s]: np.flatnonzero(labels.painted(s) > 0).tolist() for s in labels.steps}


def test_a_digest_sees_every_value_at_full_precision():
    values = {f"f{n}": np.full((1, SITES), 101325.0) for n in range(20)}
    digests = {Fingerprint(ArrayDataset(MESH, values)).digest(0)}
    for name in values:
        changed = values[name].copy()
        changed[0, 2] += 1e-9
        for other in (changed, -values[name]):
            digests.add(Fingerprint(ArrayDataset(MESH, values | {name: other})).digest(0))
    assert len(digests) == 41


def test_a_digest_sees_element_values_but_not_their_order(make_strip):
    strips = (make_strip([1, 2]), make_strip([1, 2], order=[1, 0]), make_strip([2, 1]))
    first, reordered, other = (Fingerprint(strip).digest(1) for strip in strips)
    assert first == reordered != other


def test_a_digest_sees_every_tile_and_does_not_depend_on_them(monkeypatch):
    grid = Grid((1300, 1300))
    values = np.zeros(grid.size, np.float32)
    before = Fingerprint(ArrayDataset(grid, {"grey": values})).digest(0)
    values[-1] = 1
    after = Fingerprint(ArrayDataset(grid, {"grey": values})).digest(0)
    monkeypatch.setattr(grid, "windows", lambda halo: Grid.windows(grid, halo, 2**16))
    assert before != after == Fingerprint(ArrayDataset(grid, {"grey": values})).digest(0)


def test_the_cost_of_opening_does_not_grow_with_the_run(make_run):
    Labels.own(make_run(500)).paint(7, [0], 1)
    run = make_run(500)
    read = run.read
    steps = set()
    run.read = lambda step, field: steps.add(step) or read(step, field)
    assert Labels.own(run).steps == [7]
    assert steps == {0, 7, 249, 499}


def test_runs_that_differ_only_between_the_probes_share_nothing(tmp_path):
    first = save_run(tmp_path / "a.npy", 1)
    second = save_run(tmp_path / "b.npy", 2)
    ours = avatar.label(first, where="T > 0.5 and T < 1", level=1)
    assert Labels.own(second).undo() is None
    assert paint_of(Labels.own(first)) == paint_of(ours)
    for labels in (ours, ours.path):
        with pytest.raises(AvatarError, match="painted on other data"):
            open_labels(second, labels)
        with pytest.raises(AvatarError, match="painted on other data"):
            avatar.label(second, labels=labels)


def test_labels_in_memory_are_refused_once_their_file_is_written_anew(tmp_path):
    path = save_run(tmp_path / "out.npy", 1).path
    mapped = ArrayDataset(MESH, {"T": np.load(path, mmap_mode="r")}, np.arange(7) / 10)
    labels = Labels(mapped)
    labels.paint(1, [2], 1)
    with pytest.raises(AvatarError, match="painted on other data"):
        open_labels(save_run(path, 2), labels)


def test_labels_given_for_a_grown_run_are_put_on_that_run(tmp_path):
    labels = Labels(save_run(tmp_path / "a.npy", 1, steps=3))
    labels.paint(1, [2], 1)
    grown = save_run(tmp_path / "b.npy", 1)
    moved = open_labels(grown, labels)
    assert moved.dataset is grown
    assert paint_of(moved) == {"2": [2]}


def test_a_shorter_copy_keeps_the_rest_says_so_and_leaves_the_original_alone(tmp_path):
    whole = save_run(tmp_path / "a.npy", 1)
    Labels.own(whole).paint([1, 5], [2], 1)
    short = Labels.own(save_run(tmp_path / "b.npy", 1, steps=3))
    assert paint_of(short) == {"2": [2]}
    assert "lacks step 6" in short.warnings[0]
    short.undo()
    assert paint_of(Labels.own(short.dataset)) == {}
    assert paint_of(Labels.own(whole)) == {"2": [2], "6": [2]}


def test_paint_follows_its_time_into_a_thinned_copy(tmp_path):
    whole = save_run(tmp_path / "a.npy", 1)
    Labels(whole, tmp_path / "l.jsonl").paint(4, [2], 1)
    np.save(tmp_path / "b.npy", np.load(whole.path)[::2])
    thinned = open_run(tmp_path / "b.npy", whole.times[::2])
    assert paint_of(Labels(thinned, tmp_path / "l.jsonl")) == {"3": [2]}


@pytest.mark.parametrize("file", [None, "my labels.jsonl"])
def test_the_offered_command_carries_labels_over_to_resaved_data(tmp_path, caplog, file):
    def run(*words):
        return CliRunner().invoke(main, [str(word) for word in words])

    table = tmp_path / "parts.csv"
    named = ["--labels", tmp_path / file] if file else []
    table.write_text("width,load\n1.51,2.5\n2.52,0.5\n3.53,9.5\n")
    run("label", table, "--where", "load > 2", "--level", "bad", "--classes", "ok,bad", *named)
    table.write_text("width,load\n1.5,2.5\n2.5,0.5\n3.5,9.5\n")
    shown = run("label", table, *named)
    said = shown.output + caplog.text
    offered = shlex.split(said.partition("by id with: avatar ")[2].splitlines()[0])
    assert run(*offered).exit_code == 0
    summary = json.loads(run("label", table, "--json", *named).stdout)
    assert (summary["counts"]["bad"], summary["strokes"], summary["warnings"]) == (2, 1, [])
    assert "no labels that" in run(*offered).output


def test_carrying_to_a_conversion_keeps_strokes_and_drops_unknown_ids(tmp_path, caplog):
    old = Labels.own(save_run(tmp_path / "run.npy", 1))
    old.paint(2, [0, 1], 1, tool="brush")
    old.paint(2, [1], 2, tool="box")
    old.review(4)
    mesh = Mesh(MESH.points[:3], [], np.array([11, 10, 5]))
    values = np.ones((4, 3)).cumsum(axis=0)
    converted = ArrayDataset(mesh, {"t": values}, np.float32([0, 0.2, 0.4, 0.6]), name="run")
    new = avatar.label(converted, carry_over=old.path)
    assert [stroke.tool for stroke in new.strokes] == ["brush", "box"]
    assert (new.painted(1).tolist(), new.reviewed) == ([UNPAINTED, 2, UNPAINTED], {2})
    assert "lacks 1 painted node of step 2" in caplog.text
    assert paint_of(Labels.own(old.dataset)) == {"3": [0, 1], "5": []}


def test_a_converted_namesake_is_pointed_out(tmp_path):
    Labels.own(save_run(tmp_path / "run.npy", 1)).paint(2, [0], 1)
    converted = save_run(tmp_path / "other.npy", 2)
    converted.path = tmp_path / "run.vtu"
    labels = Labels.own(converted)
    assert "carry_over=" in labels.warnings[0]
    assert (labels.carry_over(), paint_of(labels), labels.warnings) == (1, {"3": [0]}, [])


def test_classes_alone_are_kept_and_warn_of_nothing(tmp_path):
    picture(tmp_path / "a.png", 1)
    avatar.label(tmp_path / "a.png", classes="land,water")
    labels = avatar.label(tmp_path / "a.png")
    assert (labels.levels.names, labels.warnings) == (("land", "water"), [])


def test_an_image_keeps_its_paint_when_a_colour_one_joins_the_folder(tmp_path):
    picture(tmp_path / "f/a.png", 1)
    Labels.own(avatar.open(tmp_path / "f")).paint(0, [3], 1)
    picture(tmp_path / "f/0.png", 2, colour=True)
    assert paint_of(Labels.own(avatar.open(tmp_path / "f"))) == {"a.png": [3]}


def test_labels_are_compared_by_the_names_of_their_levels(run):
    avatar.label(run, nodes=[10], level="road", steps=1, classes="land,road,water")
    theirs = Levels(("land", "water", "road"), ordered=False)
    assert labels_to_compare(run, None, theirs).painted(0)[1] == 2
    assert labels_to_compare(run, None, Levels()) is None


def crash(labels, generator):
    """Start a stroke, and keep only part of what it wrote."""
    labels.set_levels(labels.levels)
    before = labels.path.stat().st_size
    labels.paint(0, [0], 2)
    os.truncate(labels.path, generator.randrange(before, labels.path.stat().st_size - 1))


def shown(strokes, contents):
    """Per step, the sites that a list of (content, site) paints."""
    return [sorted({site for on, site in strokes if on == content}) for content in contents]


def edit(labels, strokes, contents, action, generator):
    """Do it to the labels and to the model's list of strokes."""
    if action == "paint":
        step = generator.choice([step for step, content in enumerate(contents) if content])
        site = generator.randrange(SITES)
        labels.paint(step, [site], 1)
        strokes.append((contents[step], site))
    elif action == "undo":
        labels.undo()
        if present := [n for n, (content, _) in enumerate(strokes) if content in contents]:
            del strokes[present[-1]]
    else:
        crash(labels, generator)


def assert_shows(labels, strokes, contents):
    found = [np.flatnonzero(labels.painted(step) > 0).tolist() for step in range(len(contents))]
    assert found == shown(strokes, contents)


@pytest.mark.parametrize("seed", range(5))
def test_runs_keep_their_labels_through_any_history(tmp_path, seed):
    """Undoing all of a copy's strokes leaves the original alone."""
    generator = random.Random(seed)
    fresh = iter(range(1, 1000))
    runs = {}

    def start(path):
        number = next(fresh)
        contents = [None if step in (0, 3, 6) else (number, step) for step in range(7)]
        runs[path] = ([], contents)
        edit(Labels.own(save_run(path, number)), *runs[path], "paint", generator)

    start(tmp_path / "out.npy")
    for _ in range(40):
        path = generator.choice(sorted(runs))
        free = tmp_path / f"{next(fresh)}.npy"
        action = generator.choice([*EDITS, "rename", "rerun", "copy"])
        if action == "rename":
            runs[path.rename(free)] = runs.pop(path)
            if generator.random() < 0.5:
                start(path)
        elif action == "rerun":
            start(path)
        elif action == "copy":
            copy = Labels.own(open_run(shutil.copy(path, free)))
            for _ in copy.strokes:
                copy.undo()
            copy.set_levels(copy.levels)
            runs[free] = ([], runs[path][1])
        else:
            edit(Labels.own(open_run(path)), *runs[path], action, generator)
        for path, model in runs.items():
            assert_shows(Labels.own(open_run(path)), *model)


@pytest.mark.parametrize("seed", range(5))
def test_images_keep_their_paint_through_any_history(tmp_path, seed):
    generator = random.Random(seed)
    folder = tmp_path / "f"
    pictures = {}
    strokes = []

    def put(name, content):
        pictures[name] = content
        picture(folder / name, content)

    def opened():
        images = avatar.open(folder)
        return Labels.own(images), strokes, [pictures[name] for name in images.step_names]

    for content in (1, 2, 3):
        put(f"{content}.png", content)
    edit(*opened(), "paint", generator)
    for _ in range(40):
        name = generator.choice(sorted(pictures))
        free = next(
            n for n in (f"{generator.randrange(30)}.png" for _ in range(99)) if n not in pictures
        )
        unused = generator.choice(sorted(set(range(1, 60)) - set(pictures.values()))[:3])
        action = generator.choice([*EDITS, "rename", "add", "remove", "replace", "subset"])
        if action == "rename":
            (folder / name).rename(folder / free)
            pictures[free] = pictures.pop(name)
        elif action in ("add", "replace"):
            put(free if action == "add" else name, unused)
        elif action == "remove" and len(pictures) > 1:
            (folder / name).unlink()
            del pictures[name]
        elif action == "subset":
            subset = tmp_path / f"subset{generator.random()}"
            picture(subset / name, pictures[name])
            labels = Labels.own(avatar.open(subset))
            labels.undo()
            labels.paint(0, [5], 1)
        elif action in EDITS:
            edit(*opened(), action, generator)
        assert_shows(*opened())


@pytest.mark.parametrize(
    ("folder_mode", "umask", "file_mode"),
    [
        (0o755, 0o22, 0o644),
        (0o2775, 0o22, 0o664),
        (0o777, 0o22, 0o666),
        (0o1777, 0o22, 0o644),
        (0o777, 0o77, 0o600),
    ],
)
def test_those_who_share_a_folder_can_share_a_label_file(
    run, tmp_path, folder_mode, umask, file_mode
):
    (folder := tmp_path / "shared").mkdir()
    folder.chmod(folder_mode)
    before = os.umask(umask)
    try:
        Labels(run, folder / "l.jsonl").paint(0, [0], 1)
    finally:
        os.umask(before)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
    assert modes.pop("l.jsonl") == file_mode
    assert set(modes.values()) <= {0o666}
