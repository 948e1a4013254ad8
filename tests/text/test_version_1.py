"""Label files that version 0.1 wrote open whole, and are tied to content by their first edit."""

import json
import shutil

import pytest

import avatar
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.files import home
from avatar.labels import Labels
from avatar.workflow.labelling import summarise

# Of the `run` fixture.
VERSION_1 = """\
{"format":"avatar-labels","version":1,"data":"run","fingerprint":{"1":"3e5412452401fdbfefcb","2":"f19a9f52e4eb8371cb87","4":"0814e7e038731c3e2195"},"levels":["low","interesting","very interesting"],"ordered":true}
{"stroke":"fcc62e8b79ba","tool":"brush","variable":null,"marks":[{"steps":["3"],"level":1,"runs":[10,2]}],"review":[]}
{"stroke":"f1b212cf236e","tool":"box","variable":null,"marks":[{"steps":["2"],"level":2,"runs":[30,1]}],"review":[]}
{"review":["4"]}
{"undo":"f1b212cf236e"}
{"review":["1"]}
{"unreview":["1"]}
{"redo":"f1b212cf236e"}
{"stroke":"92fae2ca29b3","tool":"script","variable":null,"marks":[{"steps":["3"],"level":0,"runs":[7,1]}],"review":[]}
{"undo":"92fae2ca29b3"}
"""  # noqa: E501
PAINTED = [[-2] * 6, [2, -2, -2, -2, -2, -2], [-2, 1, 1, -2, -2, -2], [-2] * 6]


def painted(labels):
    return [labels.painted(step).tolist() for step in range(4)]


def changed_at_third_step(run):
    """Version 1 probed the other three."""
    strain = [run.read(step, "EQPS") + (step == 2) for step in range(4)]
    return ArrayDataset(run.geometry(), {"EQPS": strain}, name="run")


def test_reading_keeps_the_meaning_and_changes_nothing(run, write):
    path = write("old.jsonl", VERSION_1)
    labels = Labels(run, path)
    assert (painted(labels), labels.reviewed, labels.warnings) == (PAINTED, {3}, [])
    assert [stroke.tool for stroke in labels.strokes] == ["brush", "box"]
    assert path.read_text() == VERSION_1
    assert labels.redo().id == "92fae2ca29b3"


def test_the_first_edit_ties_old_strokes_to_their_steps(run, write):
    path = write("old.jsonl", VERSION_1)
    Labels(run, path).review(0)
    assert path.read_text().startswith(VERSION_1)
    assert painted(Labels(run, path)) == PAINTED
    changed = Labels(changed_at_third_step(run), path)
    assert painted(changed) == [*PAINTED[:2], [-2] * 6, PAINTED[3]]
    assert "step 3 are set aside" in changed.warnings[0]


def test_own_labels_are_found_and_their_file_is_never_edited(run):
    (home() / "labels").mkdir(parents=True)
    (old := home() / "labels" / "run-0814e7e03873.labels.jsonl").write_text(VERSION_1)
    Labels.own(run).paint(0, [3], 0)
    assert painted(Labels.own(run)) == [[-2, -2, -2, 0, -2, -2], *PAINTED[1:]]
    assert old.read_text() == VERSION_1


def test_a_run_beside_the_painted_one_does_not_get_its_labels(run, write):
    (home() / "labels").mkdir(parents=True)
    (home() / "labels" / "run.labels.jsonl").write_text(VERSION_1)
    sibling = changed_at_third_step(run)
    run.path = write("run", "one")
    sibling.path = write("sibling", "another")
    assert (Labels.own(run).steps, Labels.own(sibling).steps) == ([1, 2, 3], [])


def test_another_run_is_refused_until_the_labels_are_carried_over(make_run, write):
    path = write("old.jsonl", VERSION_1)
    other = make_run(seed=1)
    with pytest.raises(AvatarError, match="carry_over="):
        Labels(other, path)
    avatar.label(other, labels=path, carry_over=path)
    for dataset in (other, make_run()):
        assert painted(Labels(dataset, path)) == PAINTED


def test_stored_labels_of_images_survive_renaming_after_an_edit(shared, tmp_path):
    stored = shared.parent / "stored" / "v1"
    data = "images/dubai_aerial/images"
    (home() / "labels").mkdir(parents=True)
    for path in (stored / "home" / "labels").iterdir():
        shutil.copyfile(path, home() / "labels" / path.name)
    (folder := tmp_path / "images").mkdir()
    for path in (shared / data).iterdir():
        shutil.copyfile(path, folder / path.name)
    avatar.label(folder, levels="low,interesting,very interesting")
    for number, path in enumerate(sorted(folder.iterdir(), reverse=True)):
        path.rename(folder / f"{number}{path.suffix}")
    expected = json.loads((stored / "counts.json").read_text())[data]
    assert summarise(avatar.label(folder))["counts"] == expected
