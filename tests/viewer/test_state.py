import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import avatar
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import Labels
from avatar.viewer.model.label_files import paintable
from avatar.viewer.model.memory import Values
from avatar.viewer.model.tasks import BackgroundTask
from tests.viewer.scenes import bricks, cube, hot_spots, paint, painted, pixel, taught, wait


def test_state_and_selection_load_neither_trame_nor_vtk():
    code = "import sys, avatar.viewer.server.page, avatar_plugins.tools; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in loaded if name.startswith(("trame", "vtk", "sklearn"))]


def test_undo_goes_back_to_the_stroke_and_browsing_reviews_nothing(show):
    page = show(cube(), view="+z")
    paint(page, "brush", [(5, 5, 10)], radius=0.3)
    page.document.go(1)
    page.document.go(2)
    assert page.state()["labels"]["steps"] == [0]
    page.run("review")
    page.document.go(1)
    assert page.run("undo") == "Undid the review mark at step 3."
    assert (page.document.step, page.state()["labels"]["steps"]) == (2, [0])
    assert page.run("undo") == "Undid interesting on 1 node at step 1."
    assert (page.document.step, painted(page)) == (0, set())
    page.run("redo")
    assert painted(page) == {(5, 5, 10)}


def test_copying_to_steps_is_one_stroke(show):
    page = show(cube(), view="+z")
    paint(page, "brush", [(2, 2, 10)], radius=0.3)
    paint(page, "brush", [(5, 5, 10)], radius=0.3)
    page.run("copy", "all")
    assert painted(page, step=1) == painted(page, step=2) == {(5, 5, 10)}
    page.run("undo")
    assert page.document.step == 1  # where the copy was
    page.document.go(0)
    page.run("copy", "3", True)
    assert (painted(page, step=1), painted(page, step=2)) == (set(), {(2, 2, 10), (5, 5, 10)})
    with pytest.raises(AvatarError, match="no step 9"):
        page.run("copy", "2-9")


def test_a_remeshed_series_is_painted_copied_and_plotted_by_place(show, shared):
    page = show(avatar.open(shared / "exodus" / "moose_grain_amr.e"))
    dataset, last = page.document.dataset, page.document.dataset.step_count - 1
    assert dataset.geometry(0).size != dataset.geometry(last).size
    centre, extent = page.document.camera.focus, page.document.camera.span
    paint(page, "brush", [centre], radius=extent / 10)
    page.run("copy", "all")
    page.document.go(last)
    distances = np.linalg.norm(np.array(list(painted(page))) - centre, axis=1)
    assert extent / 14 < distances.max() < extent / 7
    page.inspector.pick(320, 240)
    history = wait(page, lambda state: state["pick"]["history"])["pick"]["history"]
    assert [step for step, _ in history] == list(range(last + 1))
    assert history[-1][1] == pytest.approx(page.document.channels()[0][page.inspector.picked])


def test_the_legend_follows_holds_or_spans_all_steps(show):
    page = show(cube())
    page.document.go(1)
    assert page.document.ranges() == ((10, 20),)
    page.session.scan_range()
    wait(page, lambda state: state["view"]["display"]["ranges"])
    page.document.go(0)
    assert page.document.ranges() == ((0, 30),)
    page.document.adjust({"channels": ["2 * heat"]})
    assert page.document.ranges() == ((0, 20),)
    with pytest.raises(AvatarError, match="no field cold"):
        page.document.adjust({"channels": ["cold"]})
    assert page.document.display.channels == ("2 * heat",)


def test_hover_and_pick_tell_the_files_id_and_values(show):
    page = show(cube(), view="+z")
    spot, node = pixel(page, (3, 4, 10))[0], 101 + 3 + 4 * 11 + 10 * 121
    about = page.inspector.hover(*spot)
    assert (about["id"], about["values"]) == (node, [["heat", 3]])
    assert page.inspector.hover(1, 1) is None
    page.inspector.pick(*spot)
    pick = wait(page, lambda state: state["pick"]["history"])["pick"]
    assert pick["history"] == [[0, 3], [1, 13], [2, 23]]
    with pytest.raises(AvatarError, match="no node 7"):
        page.inspector.find(7)


def test_going_to_a_node_on_the_far_side_turns_the_model(show):
    page = show(cube(), view="+z")
    page.inspector.find(node := 101 + 5 + 5 * 11)
    assert page.inspector.hover(320, 240)["id"] == node


def test_values_stay_within_their_bound():
    data = ArrayDataset(bricks((5, 5, 4)), {"heat": np.arange(2000.0).reshape(20, 100)})
    values = Values(data, most_bytes=4000)
    assert [values(step, "heat")[0] for step in range(20)] == list(range(0, 2000, 100))
    assert values.nbytes == 4000
    tight = Values(data, most_bytes=1)
    assert [tight(step, "heat").itemsize for step in (0, 19)] == [1, 2]
    assert tight(19, "heat").tolist() == list(range(1900, 2000))


def test_the_avatar_predicts_ranks_explains_and_takes_correction(show):
    page = taught(show)
    state, review = page.state(), page.review
    assert [step for step, *counts in state["live"]["counts"] if sum(counts)] == [0, 1, 2, 3]
    assert [place["span"] for place in state["places"]["region"][:2]] == [[0, 3], [0, 3]]

    page.inspector.pick(*pixel(page, (14, 8, 1))[0])
    pick = wait(page, lambda state: state["pick"]["details"])["pick"]
    assert pick["predicted"] == 1
    review.judge(accepted=True)
    assert (14, 8, 1) in painted(page)
    assert (30, 22, 1) not in painted(page)

    wait(page)
    page.inspector.pick(*pixel(page, (30, 22, 1))[0])
    why = wait(page, lambda state: state["pick"]["details"])["pick"]["details"]["why"]
    site = page.inspector.picked
    page.inspector.choose_rule(why["rules"][0]["rule"] - 1)
    wait(page, lambda _: page.session.rule_sites.answer is not None)
    assert page.session.overlays().highlighted[site]

    page.inspector.pick(*pixel(page, (30, 22, 1))[0])
    review.judge(accepted=False)
    assert (30, 22, 1) in painted(page, 0)


def test_a_region_takes_the_time_and_the_camera(show):
    page = taught(show)
    page.document.go(2)
    page.review.next_region()
    place = page.review.places("region")[0]
    assert page.document.step == place.step
    assert page.session.view.at(np.array([320, 240]))[0] in page.session.focus.sites


def test_a_loaded_avatar_outlasts_strokes_and_nothing_is_overwritten_unasked(show, tmp_path):
    page, file = taught(show), tmp_path / "spots.avatar.json"
    page.files.save("spots", str(file))
    stored = file.read_bytes()

    fresh = show(hot_spots(), view="+z")
    fresh.files.load(str(file))
    fresh.session.start()
    rules = wait(fresh)["avatar"]["rules"]
    paint(fresh, "brush", [(20, 25, 1)], radius=3)
    assert wait(fresh)["avatar"]["rules"] == rules
    fresh.files.learn()
    assert wait(fresh)["avatar"]["rules"] != rules
    assert "Replace" in fresh.files.save("spots", str(file))["confirm"]
    assert file.read_bytes() == stored
    with pytest.raises(AvatarError, match="no field"):
        show(ArrayDataset(bricks((3, 3, 3)), {"other": np.zeros(27)})).files.load(str(file))


def test_a_cancelled_search_writes_nothing(show, tmp_path):
    page, searching, go_on = taught(show), threading.Event(), threading.Event()
    dataset = page.document.dataset
    read = dataset.read

    def slow_read(*args):
        if threading.current_thread() is not threading.main_thread():
            searching.set()
            go_on.wait(60)
        return read(*args)

    dataset.read = slow_read
    page.applying.apply(str(tmp_path / "out"), ["flat"])
    assert searching.wait(60)
    task = page.applying.current.task
    page.run("cancel")
    go_on.set()
    task.close()
    assert not list(tmp_path.glob("out/*.txt"))
    page.applying.apply(str(tmp_path / "out"), ["flat"])
    (file,) = wait(page, lambda state: state["job"]["files"])["job"]["files"]
    assert file.endswith(".results.txt")


def test_one_avatar_serves_several_datasets(show):
    page = taught(show, hot_spots(steps=2))
    page.session.switch(1)
    state = wait(page)
    assert state["labels"]["steps"] == []
    assert [step for step, *counts in state["live"]["counts"] if sum(counts)] == [0, 1]


def test_undoing_every_stroke_takes_the_avatar_away(show):
    page = taught(show)
    while page.document.labels.undo():
        pass
    state = wait(page)
    assert (state["avatar"], state["live"]["counts"], state["live"]["problem"]) == (None, [], "")


def test_with_no_avatar_the_next_place_is_a_suggestion(show):
    page = show(hot_spots(), view="+z")
    page.review.next_doubt()
    wait(page, lambda state: state["places"]["start"])
    page.review.next_doubt()
    assert page.inspector.picked == page.review.places("start")[0].site


def test_two_viewers_share_one_label_file(show, tmp_path):
    one, two = (show(Labels(cube(), tmp_path / "both.jsonl"), view="+z") for _ in range(2))
    one.session.start()
    paint(one, "brush", [(2, 2, 10)], radius=0.3)
    paint(two, "brush", [(8, 8, 10)], radius=0.3)
    wait(one, lambda state: state["labels"]["strokes"] == 2)
    assert painted(one) == painted(two) == {(2, 2, 10), (8, 8, 10)}


def test_a_csv_is_carried_into_a_label_file_once_and_never_changed(tmp_path):
    csv, text = tmp_path / "labels.csv", "step,node,saliency\n1,101,2\n1,102,2\n"
    csv.write_text(text)
    paintable(cube(), csv, {}).paint(0, np.array([1, 2]), 1)
    assert paintable(cube(), csv, {}).painted(0)[:3].tolist() == [2, 1, 1]
    assert csv.read_text() == text
    assert not Labels.own(cube()).steps
    with pytest.raises(AvatarError, match="no such file"):
        paintable(cube(), tmp_path / "typo.csv", {})


def test_a_read_only_label_file_is_carried_too(tmp_path, monkeypatch):
    file = tmp_path / "theirs.jsonl"
    paintable(cube(), file, {}).paint(0, np.array([0]), 2)
    stored = file.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # permissions do not bind root
    paintable(cube(), file, {}).paint(0, np.array([1]), 1)
    assert paintable(cube(), file, {}).painted(0)[:2].tolist() == [2, 1]
    assert file.read_bytes() == stored


def test_a_background_task_abandons_stale_work():
    started, go_on, done, finished = threading.Event(), threading.Event(), threading.Event(), []
    task = BackgroundTask(done.set)

    def stale(progress):
        started.set()
        go_on.wait()
        progress(1, 2)
        finished.append("stale")

    task.start(stale)
    started.wait()
    task.start(lambda _: "fresh")
    go_on.set()
    assert done.wait(60)
    assert (task.answer, task.done, finished) == ("fresh", None, [])
