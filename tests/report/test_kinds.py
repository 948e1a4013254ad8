"""Reports on every kind of data, and on data too large for all its detail."""

import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.data import Block, Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.labels import Levels
from avatar.rules import Condition, Rule
from avatar_plugins.report import columns, payload, reasons
from avatar_plugins.volumes.stretched import StretchedGrid
from tests.report.making import CLASSES, NAMES, Eroding, avatar_for, avatar_with, blob, cube

LINE = np.arange(30.0)[:, None]
SHEET = np.stack(np.unravel_index(np.arange(100), (10, 10)), axis=1).astype(float)
QUADS = np.array([[k, k + 1, k + 11, k + 10] for k in range(89) if k % 10 < 9])
MESHES = {
    "solid, salient only inside": cube(11),
    "shell": Mesh(np.c_[SHEET, np.sin(SHEET[:, 0] / 3)], [Block.uniform("s", 9, 2, QUADS)]),
    "flat": Mesh(SHEET, [Block.uniform("f", 9, 2, QUADS)]),
    "beams": Mesh(LINE, [Block.uniform("b", 3, 1, np.arange(29)[:, None] + [0, 1])]),
    "particles": Mesh(np.random.default_rng(0).random((400, 3)) * 8, []),
}


@pytest.mark.parametrize("kind", MESHES)
def test_salient_nodes_show_on_any_mesh(kind, written, visit):
    mesh = MESHES[kind]
    heat = blob(mesh.points, mesh.points.mean(axis=0))
    report = visit(written(ArrayDataset(mesh, {"heat": heat}))[1])
    assert {int(row["node"]) - 1 for row in report.csv()} == set(np.flatnonzero(heat > 0.4))
    assert len(report.salient_pixels()) > 50
    assert len(report.salient_pixels(".card canvas")) > 50


def test_a_remeshed_series_answers_by_id(written, visit):
    meshes = [cube(4, np.arange(64)[::-1] + 10**12), cube(5, np.arange(125) + 10**12)]

    class Remeshed(ArrayDataset):
        def geometry(self, step=0):
            return meshes[step]

        def read(self, step, field):
            return blob(meshes[step].points, 0)

    report = visit(written(Remeshed(meshes[0], {"heat": np.zeros((2, 64))}))[1])
    assert report.text("#headline").startswith("1 region")
    rows = report.ask(node=f"{10**12}, {10**12 + 100}").csv()
    assert [(row["step"], int(row["node"]) - 10**12, row["level"], row["x"]) for row in rows] == [
        ("1", 0, "low", "3"),
        ("2", 0, "very interesting", "0"),
        ("2", 100, "low", "4"),
    ]


def test_a_large_run_keeps_every_level_and_says_what_it_left_out(written, visit, monkeypatch):
    monkeypatch.setitem(reasons.MAX_EXPLAINED, "mesh", 1000)
    monkeypatch.setattr(payload, "SMALL_BUDGET", 0)
    rng = np.random.default_rng(1)
    mesh = cube(52, ids := rng.permutation(52**3) * 2 + 1)
    assert mesh.size > 2 * columns.CHUNK
    heat = np.array([blob(mesh.points, 30 + step, 4) for step in range(2)])
    heat[:, rng.choice(mesh.size, 40)] = 0.5
    result, path = written(ArrayDataset(mesh, {"heat": heat}))
    report = visit(path)
    assert all(words in report.text("#limits") for words in ("merges", "around the peaks"))
    assert len(report.cells("#why")) == 2
    assert len(report.salient_pixels()) > 50
    assert report.page.locator("#regions canvas[data-inset]").count() == 6
    assert (report.go("region=1").salient_pixels()[:, 0] > 300).sum() > 500  # below the inset
    found = {
        (int(r["step"]), int(r["node"])): r["level"] for r in report.ask(level="salient").csv()
    }
    assert found == {
        (step + 1, ids[site]): NAMES[1 + (heat[step, site] > 0.8)]
        for step, site in np.argwhere(heat > 0.4).tolist()
    }
    expected = {(row["step"], row["node"]) for row in result.query(region=1)["rows"]}
    assert {(int(r["step"]), int(r["node"])) for r in report.ask(region=1).csv()} == expected
    report.ask(node=ids[-1], step=2)
    assert report.text("#detail code").endswith(f"--name=arrays --node {ids[-1]} --step 2")


def test_detail_gives_way_in_order(written, visit, monkeypatch):
    monkeypatch.setattr(payload, "SMALL_BUDGET", 0)
    mesh = cube(30)
    heat = 0.39 * np.random.default_rng(2).random((30, mesh.size))
    heat[:, 5] = 0.9
    dataset = ArrayDataset(mesh, {"heat": heat})
    monkeypatch.setattr(payload, "SMALL_DATA", heat.size)
    rules = [Rule((Condition(0, above),), 1) for above in np.linspace(0.02, 0.4, 20)]
    model = avatar_with(dataset, "heat", rules, (20, 99))
    report = visit(written(dataset, model=model)[1])
    assert "scores of low nodes are left out" in report.text("#limits")
    assert "their values are left out for low nodes" in report.text("#limits")
    salient, low = report.ask(node="6-7", step=9).csv()
    assert float(salient["score"]) > 0.5
    assert (low["level"], low["score"]) == ("low", "")
    assert len(report.cells("#why")) == 20
    assert "avatar query" in report.ask(node=7).text("#detail")


def test_an_avatar_without_rules(written, visit):
    dataset = ArrayDataset(cube(3), {"heat": np.zeros(27)})
    report = visit(written(dataset, avatar_for(dataset, thresholds=()))[1], "node=4")
    assert "No rule holds" in report.text("#detail")


def test_a_folder_of_images_is_asked_by_pixel(written, visit, tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    for name, shape in (("a.png", (40, 60, 3)), ("b.png", (1300, 1200, 3))):
        pixels = np.zeros(shape, np.uint8)
        pixels[10:20, 30:45, 1] = 255 if name == "a.png" else 150
        Image.fromarray(pixels).save(folder / name)
    dataset = avatar.open(folder)
    report = visit(written(dataset, avatar_for(dataset, "green", (100, 200)))[1])
    assert "150 pixels in a.png" in report.text(".card")
    assert len(report.salient_pixels(".card:nth-child(2) canvas")) > 20
    rows = report.ask(pixel="44,19; (100, 5); 5000,1").csv()
    assert [(row["name"], row["x"], row["y"], row["level"]) for row in rows] == [
        ("a.png", "44", "19", "very interesting"),
        ("b.png", "100", "5", "low"),
        ("b.png", "44", "19", "interesting"),
    ]
    assert "no pixel 5000,1" in report.text("#notes")
    report = visit(tmp_path / "out" / "scenes.report.html", "at=1")
    row, column = report.salient_pixels().mean(axis=0) / 2
    report.page.click("#view", position={"x": column, "y": row})
    x, y = map(int, report.settle().page.input_value("[name=pixel]").split(","))
    assert 30 <= x < 45 and 10 <= y < 20


def test_a_volume_is_shown_in_slices(written, visit):
    grid = Grid((12, 20, 30))
    heat = blob(grid.positions(np.arange(grid.size)), (22, 6, 3))
    _, path = written(ArrayDataset(grid, {"heat": heat}))
    report = visit(path)
    assert report.text("#depth") == "z = 3"
    assert len(report.salient_pixels()) > 50
    report.page.fill("#slice", "10")
    report.page.wait_for_selector("#depth >> text=z = 10")
    assert not len(report.salient_pixels())
    report.page.select_option("#axis", "x")
    report.page.fill("#slice", "21")
    seen = report.settle().pixels()
    report = visit(path, report.page.url.split("#")[1])
    assert report.text("#depth") == "x = 21"
    assert np.array_equal(report.pixels(), seen)
    assert report.ask(pixel="22,6,3").cells()[0][:4] == ["22", "6", "3", "very interesting"]


@pytest.mark.parametrize("depth", [1, 3])
def test_a_stretched_grid_is_drawn_to_scale(written, visit, depth):
    x = np.linspace(0, 1, 60) ** 3
    y = np.linspace(0, 1, 50) ** 2
    shape = (depth, 50, 60) if depth > 1 else (50, 60)
    grid = StretchedGrid(shape, (1 / 59, 1 / 49, 1), [x, y, np.arange(depth, dtype=float)])
    across, down, _ = grid.positions(np.arange(grid.size)).T
    in_square = (across < 0.3) & (down > 0.4) & (down < 0.7)
    _, path = written(ArrayDataset(grid, {"heat": in_square.astype(float)}))
    height, width = np.ptp(visit(path).salient_pixels(), axis=0)
    assert width / height == pytest.approx(1, abs=0.1)


def test_a_table_with_classes(visit, tmp_path):
    kinds = ["fir", "oak", "elm"] * 40
    lines = [f"{10 * (k % 3) + k / 100},{kind}" for k, kind in enumerate(kinds)]
    (path := tmp_path / "trees.csv").write_text("\n".join(["height,class", *lines]))
    result = avatar.train(path).apply(path)
    assert [row["level_name"] for row in result.query(node="1-3")["rows"]] == kinds[:3]
    assert len(result.query(top=2)["rows"]) == 2
    result.save(tmp_path / "out", "html")
    report = visit(tmp_path / "out" / "trees.report.html")
    assert "120 rows classified" in report.text("#headline")
    assert not report.page.locator("#view, #regions").count()
    assert [row["level"] for row in report.csv()] == kinds
    assert "100% are right" in report.text("#agreement")


@pytest.mark.parametrize(
    "geometry", [cube(12), Grid((12, 12)), Grid((12, 12, 12))], ids=lambda geometry: geometry.kind
)
def test_classes_have_a_background_and_no_rank(geometry, written, visit):
    x = geometry.positions(np.arange(geometry.size))[:, 0]
    classes = np.select([x < 2, x < 5], [2, 1])
    dataset = ArrayDataset(geometry, {"heat": classes * 0.45})
    result, path = written(dataset, avatar_for(dataset, levels=CLASSES))
    report = visit(path)
    assert report.text("#headline") == "2 regions: water 25%, road 17%."
    assert sorted(report.page.locator("#regions h3 span").all_inner_texts()) == ["road", "water"]
    assert report.text("#legend").split() == ["water", "road"]
    assert sorted(row["level"] for row in report.csv()) == sorted(
        CLASSES[number] for number in classes if number
    )
    assert not len(report.missed_pixels())  # the background's colour is not painted
    assert result.query(step=1)["total"] == np.count_nonzero(classes)
    (row,) = result.query(node=1)["rows"]
    assert row["why"]["points"] == 40
    assert [rule["level"] for rule in row["why"]["rules"]] == ["road", "water"]


def test_each_kind_of_event_is_pictured_even_past_the_listed_regions(written, visit):
    heat = np.zeros((120, 200), np.float32)
    for place in range(40):
        row, column = np.multiply(divmod(place, 10), 20)
        side = 12 if place < 32 else 3
        heat[row : row + side, column : column + side] = 0.5
    report = visit(written(ArrayDataset(Grid(heat.shape), {"heat": heat.ravel()}))[1])
    large, small = report.page.locator("#kinds .card").all_inner_texts()
    assert "32 regions" in large and "144 pixels" in large
    assert "8 regions" in small and "9 pixels" in small
    for place in (1, 2):
        assert len(report.salient_pixels(f"#kinds .card:nth-child({place}) canvas")) > 200


def test_dead_elements_leave_the_picture(written, visit, tmp_path):
    mesh = cube(9)
    is_high = mesh.to_elements(mesh.points)[:, 2] > 4
    heat = 0.5 * (mesh.points[:, 2] <= 4).astype(np.float32)
    _, path = written(Eroding(tmp_path / "run", mesh, heat, [np.ones_like(is_high), ~is_high]))
    report = visit(path, "at=1&overlay=off")
    whole = report.pixels()[..., 3] > 0
    salient_before = len(report.salient_pixels())
    report.page.fill("#time", "1")
    left = report.settle().pixels()[..., 3] > 0
    assert left.sum() < 0.8 * whole.sum()
    assert len(report.salient_pixels()) > 0.99 * left.sum() > salient_before  # the cut is closed
    assert "no data" not in report.text("#legend")


def test_misses_are_drawn_on_an_image(written, visit):
    heat = np.zeros((40, 60), np.float32)
    heat[5:15, 5:15] = 0.5
    dataset = ArrayDataset(Grid(heat.shape), {"heat": heat.ravel()})
    truth = heat > 0
    truth[25:35, 40:55] = True
    labels = avatar.Labels(dataset)
    labels.paint(0, np.flatnonzero(truth), 1)
    report = visit(written(dataset, labels=labels)[1])
    assert not len(report.missed_pixels())
    report.click("#agreement a >> text=missed 150 pixels")
    assert "missed" in report.text("#legend")
    row, column = report.missed_pixels().mean(axis=0) / 2
    report.click("#view", position={"x": column, "y": row})
    x, y = map(int, report.page.input_value("[name=pixel]").split(","))
    assert (x, y) == pytest.approx((47, 29.5), abs=1)


def test_names_stay_text(written, visit):
    attack = "</script><img src=x onerror=window.hit=1>{{7*7}}\"'<!--<script>"
    formula = '@SUM(1,"2")'
    mesh = cube(4, names=[f"={attack}"])
    dataset = ArrayDataset(mesh, {attack: blob(mesh.points, 0)}, name="a <b> & #c")
    dataset.title = attack
    dataset.notes = [attack]
    levels = Levels((attack, "+1+1", formula))
    report = visit(
        written(dataset, avatar_for(dataset, f"`{attack}`", levels=levels, user=attack))[1]
    )
    assert report.text("h1") == "a <b> & #c"
    assert report.text("header > p.warning") == attack
    (row,) = report.ask(node=1, block=f"={attack}").csv()
    assert (row["level"], row["block"]) == (f"'{formula}", f"'={attack}")
    assert attack in report.text("#why")
    report.page.evaluate("text => location.hash = new URLSearchParams({block: text})", attack)
    assert attack in report.settle().text("#notes")
    assert report.page.evaluate("[window.hit, document.images.length]") == [None, 0]
