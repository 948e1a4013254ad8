"""The viewer in Chromium, worked by real mouse and key events."""

import urllib.error
import urllib.request
from urllib.parse import urljoin

import numpy as np
import pytest
import pyvista as pv
from PIL import Image
from playwright.sync_api import expect

import avatar
from avatar.labels import UNPAINTED, Labels
from tests.viewer.driving import Driver
from tests.viewer.scenes import SAMPLES


def ids_painted(data, step, level, path=None):
    """Read back from the disk. The step counts from 1."""
    dataset = avatar.open(data)
    levels = (Labels(dataset, path) if path else Labels.own(dataset)).painted(step - 1)
    return set(dataset.geometry(step - 1).ids_of(np.flatnonzero(levels == level)).tolist())


def hovered(tab, point):
    """The id that the tip shows."""
    tab.page.mouse.move(*tab.pixel(point))
    tab.idle()
    return int(tab.page.locator("#tip b").inner_text().split()[-1])


def test_paint_predict_reject_save_kill_and_reopen(launch, crush, tmp_path, show):
    tab = launch(crush)
    expect(tab.page.locator(".guide")).to_be_visible()
    tab.page.get_by_label("block", exact=True).uncheck()
    tab.click("−Y")

    # A second viewer, with no browser, says at which pixels the sample's labels lie.
    truth = Labels(avatar.open(crush), SAMPLES / "crush.labels.jsonl")
    twin = show(truth)
    size = tab.page.evaluate("[picture.width, picture.height]")
    twin.document.resize(*size)
    twin.document.go(0)
    twin.document.adjust({"hidden": ["block"]})
    twin.document.face("-y")

    def points_on(step, level, count):
        twin.document.go(step - 1)
        sites = twin.session.view.sites
        levels = np.maximum(truth.painted(step - 1), 0)
        rows, columns = np.nonzero((sites >= 0) & (levels[sites] == level))
        for index in np.linspace(0.2, 0.8, count) * len(rows):
            y, x = rows[int(index)], columns[int(index)]
            node = int(twin.document.geometry.ids_of(sites[y, x]))
            yield ((x + 0.5) / size[0], (y + 0.5) / size[1]), node

    tab.press("2", "]")
    for step in (15, 25, 35):
        tab.go(step)
        for point, node in points_on(step, 2, 3):
            tab.drag(point)
            assert node in ids_painted(crush, step, 2)

    tab.go(30)
    tab.until("live.settled && live.predicted")
    assert tab.state("labels.steps") == [14, 24, 34]
    verdicts = []
    for point, node in [*points_on(30, 2, 5), *points_on(30, 0, 5)]:
        assert hovered(tab, point) == node
        verdicts.append("Predicted low" not in tab.page.locator("#tip").inner_text())
    assert sum(verdicts[:5]) >= 4
    assert sum(verdicts[5:]) <= 2
    hatched = tab.colours()
    tab.click("Paint only")
    assert (np.abs(tab.colours() - hatched.astype(int)).max(axis=2) > 60).mean() > 0.005

    tab.page.locator(".rule").first.click()
    tab.until("view.rule === 0")
    tab.page.locator(".places button").last.click()
    tab.until("view.focus")
    step, size_of_region = tab.state("view.step") + 1, tab.state("view.focus.size")
    tab.press("r")
    rejected = ids_painted(crush, step, 0)
    assert 0 < len(rejected) <= size_of_region
    tab.until("live.settled")
    tab.press("n")
    tab.until("view.display.overlay === 'doubt' && view.focus")

    tab.press("Control+s")
    tab.page.get_by_label("Category").fill("cans")
    tab.click("Save")
    assert len(avatar.load("cans").rules) == len(tab.state("avatar.rules"))

    tab.click("Apply to all steps…")
    tab.page.get_by_label("Folder").fill(str(tmp_path / "out"))
    tab.click("Apply")
    with tab.context.expect_page() as opened:
        tab.page.get_by_text("Open the report").click()
    expect(opened.value.locator("body")).to_contain_text("crush", timeout=60_000)
    assert avatar.open(tmp_path / "out" / "crush.saliency.ex2").step_count == 44
    expect(opened.value.locator("body")).to_contain_text("cans")
    report = opened.value.url
    wrong_token = urljoin(tab.process.url, "/results/wrong/crush.report.html")
    for address in (wrong_token, urljoin(report, "crush.saliency.ex2")):
        with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
            urllib.request.urlopen(address)
        refusal.value.close()
    tab.click("Apply")
    expect(tab.page.get_by_role("alert")).to_contain_text("Replace them?")
    tab.click("Close")

    tab.page.reload()
    tab.ready()
    assert tab.state("labels.strokes") == 10
    left_at = tab.state("view.step")
    assert {url.split("/")[2] for url in tab.requests} == {tab.process.url.split("/")[2]}
    tab.process.popen.kill()
    expect(tab.page.get_by_role("alert")).to_contain_text("has stopped", timeout=60_000)
    tab.errors.clear()  # of the broken connection

    tab = launch(crush)
    assert (tab.state("labels.strokes"), tab.state("view.step")) == (10, left_at)
    expect(tab.page.locator("#name")).to_have_text("cans")
    tab.until("live.settled && avatar")
    tab.press("Control+z")
    expect(tab.page.locator("#message")).to_contain_text("Undid low on")
    assert tab.state("view.step") == step - 1
    assert not ids_painted(crush, step, 0)
    tab.press("Control+Shift+z")
    assert ids_painted(crush, step, 0) == rejected


def test_browsing_and_two_tabs_on_a_dense_screen(launch, crush, tmp_path, browser):
    file = tmp_path / "new.jsonl"
    tab = launch(crush, "--labels", file, "--step", 20, "--node", 1032, scale=2)
    assert (tab.state("view.step"), tab.state("pick.id")) == (19, 1032)
    assert hovered(tab, tab.state("pick.spot")) == 1032
    tab.page.get_by_role("tab", name="Node").click()
    expect(tab.page.locator(".plot")).to_be_visible(timeout=60_000)

    axes = tab.state("view.axes")
    tab.drag((0.5, 0.5), (0.52, 0.5), button="right", steps=3)
    assert tab.state("view.axes") != axes
    tab.drag((0.5, 0.5), (0.6, 0.4), button="middle", steps=3)
    tab.page.mouse.wheel(0, -200)
    tab.idle()
    spot = tab.state("pick.spot")
    assert spot == pytest.approx([0.6, 0.4], abs=0.01)

    tab.press("Home", "ArrowRight", "ArrowRight", "End", "ArrowLeft", "ArrowLeft", " ")
    tab.until("view.step === 43")
    tab.go(20)
    assert not file.exists()

    tab.page.get_by_label("Colour by").select_option("VELZ")
    tab.page.get_by_label("Hold the range").check()
    tab.until("view.display.ranges && view.display.channels[0] === 'VELZ'")
    values = avatar.open(crush).read(19, "VELZ")
    assert tab.state("view.ranges[0]") == pytest.approx([values.min(), values.max()])

    tab.press("1", "l")
    tab.drag(*(np.add(spot, 0.06 * np.array(d)) for d in [(-1, -1), (1, -1), (1, 1), (-1, 1)]))
    lassoed = ids_painted(crush, 20, 1, file)
    assert 1032 in lassoed
    tab.click("Copy to steps…")
    tab.page.get_by_role("textbox", name="Steps").fill("21-22")
    tab.click("Copy")
    assert ids_painted(crush, 22, 1, file) == lassoed

    other = Driver(browser, tab.process, size=(1300, 700))
    other.press("e", "b")
    other.drag(other.state("pick.spot"))
    other.close()
    assert 1032 in lassoed - ids_painted(crush, 20, 1, file)
    tab.until("labels.strokes === 3")
    tab.press("m")
    assert tab.state("labels.reviewed") == [19]

    with tab.page.expect_download() as download:
        tab.click("Screenshot")
    with Image.open(download.value.path()) as picture:
        assert np.asarray(picture.convert("L")).std() > 10
    tab.press("?")
    expect(tab.page.get_by_role("dialog")).to_contain_text("Next doubtful place")


def test_images_of_differing_sizes_a_volume_and_a_tool_from_a_plugin(launch, tmp_path, monkeypatch):
    (folder := tmp_path / "<b>photos").mkdir()
    for name, (height, width) in {"a": (60, 80), "b": (90, 50)}.items():
        pixels = np.random.default_rng(0).integers(0, 60, (height, width, 3), np.uint8)
        pixels[height // 2 - 10 : height // 2 + 10, width // 2 - 10 : width // 2 + 10, 0] = 250
        Image.fromarray(pixels).save(folder / f"{name}.png")
    volume = pv.ImageData(dimensions=(9, 7, 5))
    volume["density"] = np.arange(volume.n_points, dtype=float)
    volume.save(tmp_path / "volume.vti")
    (tmp_path / "corner.py").write_text(
        "from avatar.plugin import SelectionTool\n"
        "class Corner(SelectionTool):\n"
        "    gesture, options = 'form', {'how many': (2, 0, 100)}\n"
        "    def select(self, gesture, view):\n"
        "        return range(int(gesture.options['how many']))\n"
    )
    (package := tmp_path / "corner-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: corner\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[avatar.tools]\ncorner = corner:Corner\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    tab = launch(folder)
    expect(tab.page.get_by_label("Dataset", exact=True)).to_have_text("<b>photos")
    tab.page.get_by_label("Three bands").uncheck()
    tab.press("1", "g")
    tab.drag((0.5, 0.5))
    square = {y * 80 + x + 1 for y in range(20, 40) for x in range(30, 50)}
    assert ids_painted(folder, 1, 1) == square
    tab.press("ArrowRight")
    tab.until("live.settled && live.predicted")
    expect(tab.page.locator("#step")).to_have_text("b.png")
    tab.drag((0.5, 0.5), button="right")
    tab.press("a")
    expected = {y * 50 + x + 1 for y in range(35, 55) for x in range(15, 35)}
    assert len(ids_painted(folder, 2, 1) ^ expected) < 80

    tab.click("Add data…")
    tab.page.get_by_label("File or folder").fill(str(tmp_path / "volume.vti"))
    tab.click("Open")
    tab.until("data.kind === 'volume'")
    tab.press("ArrowUp", "2", "b")
    tab.drag((0.5, 0.5))
    assert ids_painted(tmp_path / "volume.vti", 1, 2) == {3 * 63 + 3 * 9 + 4 + 1}
    tab.press("0")
    tab.click("Corner")
    tab.click("Paint these")
    assert ids_painted(tmp_path / "volume.vti", 1, 0) == {1, 2}
    assert len(ids_painted(tmp_path / "volume.vti", 1, UNPAINTED)) == volume.n_points - 3
