"""Saving the avatar, and applying it from the viewer."""

import pytest

import avatar
from tests.viewer.scenes import grid, hot_spots, taught, wait


def finished(page):
    return wait(page, lambda state: state["notices"])


def written(page):
    job = finished(page)["job"]
    assert not job["error"]
    return job


def test_a_second_save_asks_and_results_bear_the_saved_name(show, tmp_path):
    page = taught(show, hot_spots(steps=2))
    page.run("save", "hot spots")
    assert "Replace" in page.run("save", "hot spots")["confirm"]
    page.run("apply", str(tmp_path), ["html"])
    job = written(page)
    assert "hot spots" in (tmp_path / job["files"][0]).read_text()
    assert "Replace" in page.run("apply", str(tmp_path), ["html"])["confirm"]
    page.run("switch", 1)
    assert page.state()["job"] is None


def test_only_outputs_that_suit_are_offered(show):
    mesh = taught(show).run("apply_choices")["writers"]
    image = show(grid((20, 20)))
    image.document.labels.paint(0, range(100), 1)
    pixels = image.run("apply_choices")["writers"]
    assert mesh["html"] and pixels["html"]
    assert "vtk" in mesh and not {"exodus", "image", "vti"} & mesh.keys()
    assert "exodus" not in pixels


def test_a_failure_stays_on_show_until_it_is_dismissed(show, tmp_path):
    page = taught(show, hot_spots(steps=2))
    (tmp_path / "file").touch()
    page.run("apply", str(tmp_path / "file" / "out"), ["flat"])
    page.run("switch", 1)
    ((topic, notice),) = finished(page)["notices"].items()
    assert notice["is_error"] and "failed" in notice["text"] and "file" in notice["text"]
    page.run("dismiss", topic)
    assert not wait(page)["notices"]


def test_only_the_folders_reports_are_served(show, tmp_path):
    page = taught(show)
    (tmp_path / "index.html").touch()
    page.run("apply", str(tmp_path / "out"), ["html", "flat"])
    _, token, name = written(page)["report"].split("/")
    assert page.applying.page_at(token, name).is_file()
    for wrong in [("other", name), (token, "../index.html"), (token, "arrays.results.txt")]:
        assert page.applying.page_at(*wrong) is None


def test_an_unknown_command_is_refused(show):
    with pytest.raises(avatar.AvatarError, match="no command"):
        show(grid((3, 3))).run("_list_features")
