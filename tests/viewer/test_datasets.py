"""Several datasets in one viewer, restarts, and files that change or fail under it."""

import numpy as np
import pytest
import pyvista as pv
from PIL import Image

import avatar
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.files import home
from avatar.labels import Labels, Levels
from avatar.viewer.model.label_files import paintable
from tests.viewer.scenes import cube, hot_spots, paint, painted, save_plate, taught, wait


def renamed_spots():
    spots = hot_spots(steps=1)
    fields = {"warmth": spots.read(0, "heat"), "alloy": spots.read(0, "alloy")}
    return ArrayDataset(spots.geometry(), fields)


def test_unpainted_data_does_not_shape_the_avatar_and_can_be_mapped(show):
    page = taught(show, renamed_spots())
    learned = page.session.live.avatar
    assert learned.to_json()["rules"] == taught(show).session.live.avatar.to_json()["rules"]
    page.run("switch", 1)
    live = wait(page)["live"]
    assert page.session.live.avatar is learned
    assert "no field heat" in live["searchProblem"]
    assert (live["counts"], live["problem"]) == ([], "")

    page.run("map_fields", {"heat": "warmth"})
    live = wait(page)["live"]
    assert not live["searchProblem"]
    assert live["counts"][0][1] > 0
    page.run("switch", 0)
    assert not wait(page)["live"]["searchProblem"]


def test_painted_data_with_other_fields_is_named_and_can_be_closed(show):
    page = taught(show, renamed_spots())
    rules = page.state()["avatar"]["rules"]
    page.run("switch", 1)
    page.run("face", "+z")
    paint(page, "brush", [(8, 8, 1)], radius=2.5)
    assert "cannot use heat, warmth" in wait(page)["live"]["warnings"][0]
    page.run("close")
    assert wait(page)["avatar"]["rules"] == rules
    with pytest.raises(AvatarError, match="only data"):
        page.run("close")


def test_namesakes_are_told_apart_and_a_link_is_the_same_data(show, tmp_path):
    paths = [
        save_plate(tmp_path / run / "out.vtu", x) for run, x in [("a/r", 5), ("b/r", 9), ("c", 7)]
    ]
    page = show(paths[0])
    (tmp_path / "link.vtu").symlink_to(paths[1])
    for path in (*paths, tmp_path / "link.vtu"):
        page.run("open", str(path))
    data = page.state()["data"]
    assert (data["names"], data["index"]) == (["a/r/out.vtu", "b/r/out.vtu", "c/out.vtu"], 1)


def test_a_restart_brings_back_the_datasets_the_name_and_the_place(show, crush, tmp_path):
    first = save_plate(tmp_path / "first.vtu", 5)
    gone = save_plate(tmp_path / "gone.vtu", 9)
    page = show(first)
    page.run("open", str(gone))
    page.run("open", str(crush))
    page.run("go", 17)
    page.run("adjust", {"hidden": ["block"], "channels": ["VELZ"], "clipped": True})
    page.run("orbit", 40, 10)
    page.session.live.category = "cans"
    page.bench.tick()
    gone.unlink()

    again = show(first)
    again.workspace.restore()
    state = again.state()
    assert state["data"]["names"] == ["first.vtu", "crush.ex2"]
    assert (state["live"]["name"], state["view"]["step"]) == ("cans", 17)
    assert np.array_equal(again.picture(), page.picture())
    assert any("gone.vtu" in notice["text"] for notice in state["notices"].values())

    other = show(crush)
    other.workspace.restore()
    assert other.state()["data"]["names"] == ["crush.ex2"]


@pytest.mark.parametrize("text", ["", "[1", "[]", '{"name": 1, "datasets": {"x": 2}}'])
def test_a_damaged_record_of_the_last_session_stops_nothing(show, tmp_path, text):
    plate = save_plate(tmp_path / "plate.vtu", 5)
    show(plate).bench.tick()
    (record,) = (home() / "viewer").iterdir()
    record.write_text(text)
    page = show(plate)
    page.workspace.restore()
    assert page.state()["data"]["names"] == ["plate.vtu"]


@pytest.mark.parametrize("own", [True, False])
def test_a_rerun_is_read_again_and_takes_no_paint_that_was_meant_for_the_old(show, tmp_path, own):
    plate = save_plate(tmp_path / "out.vtu", 5)
    page = show(plate if own else Labels(avatar.open(plate), tmp_path / "mine.jsonl"), view="+z")
    paint(page, "brush", [(5, 5, 0)], radius=2.5)
    strokes = painted(page)
    wait(page)

    save_plate(plate, 15)
    with pytest.raises(AvatarError, match="changed on disk"):
        paint(page, "brush", [(5, 5, 0)])
    state = wait(page)
    assert page.document.channels()[0] == pytest.approx(pv.read(plate)["heat"])
    assert (painted(page), state["avatar"]) == (set(), None)
    assert "set aside" in str(state["notices"])
    assert "carry them over" in state["labels"]["warnings"][0]

    assert page.run("carry_over") == "Carried over 1 stroke."
    assert painted(page) == strokes
    assert not page.state()["labels"]["warnings"]


def test_a_file_that_is_being_written_is_waited_for(show, tmp_path):
    plate = save_plate(tmp_path / "out.vtu", 5)
    whole = plate.read_bytes()
    page = show(plate, view="+z")
    paint(page, "brush", [(5, 5, 0)], radius=0.3)
    plate.write_bytes(whole[:100])
    assert "out of date" in str(wait(page, lambda state: state["notices"])["notices"])
    with pytest.raises(AvatarError, match="cannot be read now"):
        paint(page, "brush", [(9, 9, 0)])
    plate.write_bytes(whole)
    wait(page, lambda state: "read again" in str(state["notices"]))
    assert painted(page) == {(5, 5, 0)}


@pytest.mark.parametrize("bad", ["a", "b", "d"])
@pytest.mark.parametrize("length", [10, 300])
def test_a_bad_image_stops_nothing_else(show, tmp_path, bad, length):
    for seed, name in enumerate("abcd"):
        pixels = np.random.default_rng(seed).integers(0, 60, (40, 40), np.uint8)
        pixels[10:20, 10:20] = 250
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    broken = tmp_path / f"{bad}.png"
    broken.write_bytes(broken.read_bytes()[:length])
    page = show(tmp_path)
    paint(page, "brush", [(15, 15, 0)], radius=4)
    names = page.document.dataset.step_names
    seen = {names[page.document.step]}
    for _ in range(3):
        try:
            page.run("go", page.document.step + 1)
        except AvatarError as error:
            assert "d.png" in str(error)
        seen.add(names[page.document.step])
    good = {f"{name}.png" for name in "abcd" if name != bad}
    state = wait(page)
    assert seen == good
    assert {names[place["step"]] for place in state["places"]["region"]} == good
    assert broken.name in str(state["live"]["warnings"] + state["data"]["notes"])


def test_levels_are_edited_for_all_data_that_shares_them(show, tmp_path):
    first, second, third = (save_plate(tmp_path / f"{x}.vtu", x) for x in (5, 9, 13))
    page = show(first, second, view="+z")
    paint(page, "brush", [(5, 5, 0)], radius=2)
    names = ["land", "water", "road", "roof"]
    page.run("set_levels", names, ["", "#0000ff", "", "#ff0000"], False)
    page.run("adjust", {"opacity": 1})
    x, y = page.document.camera.project(np.array([(5.0, 5, 0)]))[0, :2].astype(int)
    assert page.picture()[y + 3, x + 3] == pytest.approx([0, 0, 255], abs=10)
    for path in (second, third):
        page.run("open", str(path))
        paint(page, "brush", [(3, 3, 0)], level=3)
    for path in (first, second, third):
        levels = Labels.own(avatar.open(path)).levels
        assert (levels, levels.colour(3)) == (Levels(tuple(names), False), "#ff0000")
    with pytest.raises(AvatarError, match="level 3 is painted"):
        page.run("set_levels", names[:3], [], False)


def test_classes_at_the_start_never_rename_what_the_labels_have_named(tmp_path, caplog):
    file = tmp_path / "labels.jsonl"
    classes = Levels.of(None, "land,water")
    paintable(cube(), file, {}, classes).paint(0, np.array([0]), 1)
    assert paintable(cube(), file, {}, Levels.of(None, "water,land")).levels == classes
    assert "keeps its classes" in caplog.text
    longer = Levels.of(None, "land,water,road")
    assert paintable(cube(), file, {}, longer).levels == longer
    assert paintable(cube(), file, {}, classes).levels == longer
