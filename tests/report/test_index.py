"""index.html, on a small study."""

import numpy as np
import pytest

import avatar
from avatar.data import Mesh
from avatar.data.memory import ArrayDataset
from avatar_plugins.report import ReportWriter
from tests.report.making import avatar_for, blob, cube

#: Per run: the nodes along each side of a cube of side 5, the width of its hot spot, and the steps.
RUNS = {
    "mild": (6, 2.4, None),
    "fine & <b>mild #2": (16, 1.2, "2-3"),
    "calm": (6, 0.1, None),
    "worst": (6, 4, None),
}
RANKED = ["worst", "mild", "fine & <b>mild #2", "calm"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, (side, width, steps) in RUNS.items():
        coarse = cube(side)
        mesh = Mesh(coarse.points * 5 / (side - 1), coarse.blocks)
        heat = np.tile(blob(mesh.points, 2.5, width), (3, 1))
        dataset = ArrayDataset(mesh, {"heat": heat}, name=name)
        labels = None
        if name == "mild":
            labels = avatar.Labels(dataset)
            labels.paint(0, np.flatnonzero(heat[0] > 0.4), 1)
        avatar_for(dataset).apply(dataset, steps=steps, labels=labels).save(folder, "html")
    return folder / "index.html"


def column(report, heading):
    place = report.page.locator("#runs th").all_text_contents().index(heading)
    cells = report.page.locator(f"#runs td:nth-child({place + 1})")
    return [text.split("\n")[0] for text in cells.all_inner_texts()]


def test_runs_are_ranked_whatever_their_mesh_and_linked_both_ways(index, visit):
    report = visit(index)
    assert column(report, "Run") == RANKED
    assert column(report, "Steps searched") == ["1-3", "1-3", "2-3", "1-3"]
    assert column(report, "First step") == ["1", "1", "≤ 2", "–"]
    assert column(report, "F1") == ["–", "1.00", "–", "–"]
    assert column(report, "Vouched for") == ["yes", "yes", "yes", "no"]
    report.page.click("#runs a >> nth=2")
    assert report.text("h1") == RANKED[2]
    report.page.click("a[rel=index]")
    assert report.text("h1") == "4 runs"


def test_every_column_sorts_both_ways_with_blanks_last(index, visit):
    report = visit(index)
    for place, button in enumerate(report.page.locator("#runs th button").all()):
        for _ in range(2):
            button.click()
            cells = report.page.locator(f"#runs td:nth-child({place + 1})")
            values = cells.evaluate_all("cells => cells.map(cell => cell.dataset.value)")
            known = [value if place == 1 else float(value) for value in values if value]
            assert known == sorted(known, reverse="sort=-" in report.page.url)
            assert all(values[: len(known)])
    assert column(visit(index, "sort=-run"), "Run") == sorted(RANKED, reverse=True)


def test_it_reads_on_a_phone(index, visit):
    page = visit(index).page
    page.set_viewport_size({"width": 360, "height": 700})
    edges = page.locator("#runs th, #runs td").evaluate_all(
        "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    )
    assert max(edges) <= 360


def test_another_package_gets_a_page_in_the_same_style():
    template = """{% extends "base.html" %}{% block body %}<h1>{{ title }}</h1>{% endblock %}"""
    page = ReportWriter().page(template, {"title": "a <b>"})
    assert "<h1>a &lt;b&gt;</h1>" in page
    assert "--accent" in page
