"""What only a browser can show: keys and focus, dialogs, legends and a narrow window."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import avatar
from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from avatar.labels import Labels, Levels
from tests.viewer.scenes import save_plate


def is_in_reach(locator):
    """Whether it lies within the window, with nothing over it and no scrolling."""
    return locator.evaluate(
        """(element) => {
        const { left, top, right, bottom } = element.getBoundingClientRect();
        const hit = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        const fits = left >= 0 && right <= innerWidth && bottom <= innerHeight;
        return fits && element.contains(hit) }"""
    )


def test_classes_review_apply_and_datasets_at_800_pixels(visit, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for index in range(60):
        pixels = np.random.default_rng(index).integers(0, 60, (30, 30), np.uint8)
        pixels[10:20, 10:20] = 250
        Image.fromarray(pixels).save(folder / f"{index:02}.png")
    tab = visit(folder, classes=["land", "water"], derived=False, size=(800, 600))
    page = tab.page
    for control in page.locator("header :is(button, select), footer button, .float button").all():
        assert is_in_reach(control), control.inner_text()

    tab.click("Edit…")
    expect(page.get_by_label("Classes: they have no order")).to_be_checked()
    tab.click("Add one")
    page.keyboard.type("<b>roof</b>")
    page.get_by_label("Colour 2").fill("#ff0000")
    tab.click("Keep")
    expect(page.get_by_role("group", name="Level")).to_contain_text("<b>roof</b>")
    levels = Labels.own(avatar.open(folder)).levels
    assert (levels, levels.colour(2)) == (Levels.of(None, "land,water,<b>roof</b>"), "#ff0000")

    page.get_by_label("Greatest").fill("255")
    page.get_by_label("Greatest").press("Enter")
    expect(page.get_by_label("Greatest")).not_to_be_focused()
    tab.press("2", "g")
    tab.drag((0.5, 0.5))
    tab.press("0", "b")
    tab.drag((0.2, 0.3), (0.2, 0.7))
    tab.until("live.settled && places.region.length")
    assert tab.state("view.ranges[0][1]") == 255

    steps = []
    for _ in range(4):
        tab.press("j")
        steps.append(tab.state("view.step"))
        tab.press("a")
    assert len(set(steps)) == 4
    expect(page.locator("#score")).to_be_visible()
    expect(page.locator(".places .rank", has_text="✓").first).to_be_visible()

    (tmp_path / "file").touch()
    page.click("#apply")
    expect(page.get_by_role("group", name="Outputs")).to_contain_text("image")
    expect(page.get_by_role("group", name="Outputs")).not_to_contain_text("exodus")
    page.get_by_label("Folder").fill(str(tmp_path / "file" / "out"))
    tab.press("Enter", "Escape")
    expect(page.get_by_role("alert")).to_contain_text("failed", timeout=60_000)
    tab.click("Dismiss")

    page.click("#apply")
    page.get_by_label("Folder").fill(str(tmp_path / "out"))
    tab.click("Apply")
    tab.until("job.files.length >= 60")
    assert is_in_reach(page.get_by_text("Open the report"))
    tab.click("Close")

    tab.click("Add data…")
    page.get_by_label("File or folder").fill(str(save_plate(tmp_path / "plate.vtu", 5)))
    tab.click("Open")
    expect(page.locator(".right")).to_contain_text("cannot search this data", timeout=60_000)
    page.click("#apply")
    expect(page.get_by_role("dialog")).to_contain_text("has no field")
    expect(page.get_by_text("Open the report")).to_have_count(0)
    tab.click("Close")
    tab.click("Close dataset")
    expect(page.get_by_label("Dataset", exact=True)).to_have_text("photos")


def test_a_volume_with_a_narrow_range_and_missing_values(visit):
    geometry = Grid((12, 12, 12))
    distances = np.linalg.norm(geometry.positions(np.arange(geometry.size)) - 6, axis=1)
    pressure = 1014.5 - 1.4 * distances / distances.max()
    pressure[1] = np.nan
    tab = visit(ArrayDataset(geometry, {"p": pressure}), derived=False)
    page = tab.page
    expect(page.locator(".legend")).to_have_text("p1013.11014.5Missing")

    tab.press("1")
    tab.drag((0.52, 0.48))
    tab.press("ArrowUp", "ArrowUp")
    expect(page.locator(".track .mark")).to_have_count(1)
    tab.press("PageDown")
    assert tab.state("view.display.slice") == 6

    tab.click("3D")
    large = (tab.colours() > 60).any(axis=2).mean()
    page.get_by_label("Isosurface level").fill("1014.2")
    tab.press("Enter")
    tab.until("view.volume.iso.level === 1014.2")
    assert 0.02 < (tab.colours() > 60).any(axis=2).mean() < 0.8 * large
    tab.click("X")
    page.get_by_label("Tilt").fill("30")
    tab.until("view.display.clip_tilt === 30")
    tab.click("Keep the other side")
    tab.until("view.display.clip_tilt === -30 && view.display.clip_turn === 180")
