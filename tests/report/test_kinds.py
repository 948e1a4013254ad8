"""Reports on every kind of data, and on data too large for all its detail."""

import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.data import Block, Geometry, Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.features import Recipe, Term
from avatar.files import Outputs
from avatar.labels import Levels
from avatar.rules import Condition, Rule, RuleSet
from avatar_plugins.report import ReportWriter, columns, payload, reasons

NAMES = ["low", "interesting", "very interesting"]


def cube(side, ids=None, name="solid"):
    grid = np.arange(side**3).reshape(side, side, side)
    corners = [
        (0, 0, 0),
        (0, 0, 1),
        (0, 1, 1),
        (0, 1, 0),
        (1, 0, 0),
        (1, 0, 1),
        (1, 1, 1),
        (1, 1, 0),
    ]
    cells = [grid[a:, b:, c:][: side - 1, : side - 1, : side - 1].ravel() for a, b, c in corners]
    points = np.stack(np.unravel_index(grid.ravel(), grid.shape), axis=1).astype(float)
    return Mesh(points, [Block.uniform(name, 12, 3, np.stack(cells, axis=1))], ids)


def blob(points, centre, width=2.0):
    return np.exp(-((points - centre) ** 2).sum(axis=1) / width**2).astype(np.float32)


@pytest.fixture
def written(avatar_for, tmp_path):
    def write(dataset, term="heat", thresholds=(0.4, 0.8), steps=None, model=None, **options):
        result = (model or avatar_for(dataset, term, thresholds, **options)).apply(dataset, steps)
        return result, result.save(tmp_path / "out", "html")[0]

    return write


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


def test_nothing_found_in_some_steps(written, visit):
    dataset = ArrayDataset(cube(4), {"heat": np.zeros((6, 64))})
    report = visit(written(dataset, steps="2,5")[1])
    assert "Nothing salient" in report.text("#headline")
    assert "2 of 6 steps (2,5)" in report.text(".facts")
    assert [row[:3] for row in report.ask(node=9).cells()] == [["2", "9", "low"], ["5", "9", "low"]]
    assert "Step 3 was not searched" in report.ask(step=3).text("#notes")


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


def test_rounding_never_contradicts_a_threshold(written, visit):
    values = [0.4000001, 0.43218, 123456.0, np.nan, 3e30]
    report = visit(written(ArrayDataset(Geometry(5), {"heat": np.array(values)}))[1])
    shown = [[line[3] for line in report.ask(node=row).cells("#why")][:1] for row in range(1, 6)]
    assert shown == [["just above 0.4"], ["≈ 0.432"], ["≈ 123000"], [], ["≈ 3e+30"]]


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
    mesh, rng = cube(30), np.random.default_rng(2)
    heat = 0.39 * rng.random((30, mesh.size))
    heat[:, 5] = 0.9
    dataset = ArrayDataset(mesh, {"heat": heat})
    monkeypatch.setattr(payload, "SMALL_DATA", heat.size)
    rules = tuple(Rule((Condition(0, above),), 1) for above in np.linspace(0.02, 0.4, 20))
    recipe = Recipe.of([Term("heat")], dataset)
    model = avatar.Avatar("ann", "tests", Levels(), recipe, RuleSet(rules, (20, 99)), [(0, 1)])
    report = visit(written(dataset, model=model)[1])
    assert "scores of low nodes are left out" in report.text("#limits")
    assert "kept only for salient nodes" in report.text("#limits")
    salient, low = report.ask(node="6-7", step=9).csv()
    assert float(salient["score"]) > 0.5
    assert (low["level"], low["score"]) == ("low", "")
    assert len(report.cells("#why")) == 20
    assert "avatar query" in report.ask(node=7).text("#detail")


def test_an_avatar_without_rules(written, visit):
    dataset = ArrayDataset(cube(3), {"heat": np.zeros(27)})
    report = visit(written(dataset, thresholds=())[1], "node=4")
    assert "No rule holds" in report.text("#detail")


def test_a_folder_of_images_is_asked_by_pixel(written, visit, tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    for name, shape in (("a.png", (40, 60, 3)), ("b.png", (1300, 1200, 3))):
        pixels = np.zeros(shape, np.uint8)
        pixels[10:20, 30:45, 1] = 255 if name == "a.png" else 150
        Image.fromarray(pixels).save(folder / name)
    report = visit(written(avatar.open(folder), "green", (100, 200))[1])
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
    report = visit(written(ArrayDataset(grid, {"heat": heat}))[1])
    assert report.text("#depth") == "z = 3"
    assert len(report.salient_pixels()) > 50
    report.page.fill("#slice", "10")
    report.page.wait_for_selector("#depth >> text=z = 10")
    assert not len(report.salient_pixels())
    assert report.ask(pixel="22,6,3").cells()[0][:4] == ["22", "6", "3", "very interesting"]


def test_a_table_with_classes(visit, tmp_path):
    kinds = ["fir", "oak", "elm"] * 40
    lines = [f"{10 * (k % 3) + k / 100},{kind}" for k, kind in enumerate(kinds)]
    (path := tmp_path / "trees.csv").write_text("\n".join(["height,class", *lines]))
    result = avatar.train(path).apply(path)
    assert [row["level_name"] for row in result.query(node="1-3")["rows"]] == kinds[:3]
    assert len(result.query(top=2)["rows"]) == 2
    report = visit(result.save(tmp_path / "out", "html")[0])
    assert "120 rows classified" in report.text("#headline")
    assert not report.page.locator("#view, #regions").count()
    assert [row["level"] for row in report.csv()] == kinds
    assert "100.0% are right" in report.text("#agreement")


def test_names_stay_text(written, visit):
    attack = "</script><img src=x onerror=window.hit=1>{{7*7}}\"'<!--<script>"
    mesh, formula = cube(4, name=f"={attack}"), '@SUM(1,"2")'
    dataset = ArrayDataset(mesh, {attack: blob(mesh.points, 0)}, name="a <b> & #c")
    dataset.title, dataset.notes = attack, [attack]
    levels = Levels((attack, "+1+1", formula))
    report = visit(written(dataset, f"`{attack}`", levels=levels, user=attack)[1])
    assert report.text("h1") == "a <b> & #c"
    assert report.text("header .warning") == attack
    (row,) = report.ask(node=1, block=f"={attack}").csv()
    assert (row["level"], row["block"]) == (f"'{formula}", f"'={attack}")
    assert attack in report.text("#why")
    report.page.evaluate("text => location.hash = new URLSearchParams({block: text})", attack)
    assert attack in report.settle().text("#notes")
    assert report.page.evaluate("[window.hit, document.images.length]") == [None, 0]


def test_the_index_ranks_runs_and_links_to_them(avatar_for, visit, tmp_path):
    mesh = cube(6)
    for name, width in (("mild", 1.5), ("calm", 0), ("worst <b> #1", 4)):
        heat = blob(mesh.points, 2, width or 1) * bool(width)
        dataset = ArrayDataset(mesh, {"heat": heat}, name="run")
        avatar_for(dataset, "heat", (0.4, 0.8)).apply(dataset).save(tmp_path / name, "html")
    results = [avatar.Result(result.store, dataset) for result in avatar.results(tmp_path)]
    with Outputs(tmp_path) as outputs:
        ReportWriter().write_index(results, outputs, [])
    index = visit(tmp_path / "index.html", wait=False)
    assert [row[1].strip() for row in index.cells("#runs")] == [
        "worst <b> #1/run",
        "mild/run",
        "calm/run",
    ]
    index.page.click("#runs a >> nth=0")
    assert f"{(blob(mesh.points, 2, 4) > 0.4).sum()} salient nodes" in index.text("#headline")
