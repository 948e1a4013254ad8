import csv
import io
from base64 import b64decode
from pathlib import Path
from types import SimpleNamespace

import netCDF4
import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.features import Recipe
from avatar.features.terms import parse
from avatar.labels import Levels
from avatar.rules import Condition, Rule, RuleSet

SAMPLE = Path(__file__).parents[2] / "sample_meshes" / "crush.ex2"


def _avatar_for(dataset, term, thresholds, levels=None, user="ann"):
    """The level is the number of thresholds that the term passes."""
    rules = tuple(Rule((Condition(0, above),), 20) for above in thresholds)
    levels = levels or Levels()
    ruleset = RuleSet(rules, tuple(20 * k - 10 for k in range(1, len(levels))))
    recipe = Recipe.of([parse(term)], dataset)
    return avatar.Avatar(user, "tests", levels, recipe, ruleset, [(0, 1)])


@pytest.fixture(scope="session")
def avatar_for():
    return _avatar_for


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample's outputs, and the annotated Exodus file as netCDF4 reads it."""
    folder, labels = tmp_path_factory.mktemp("sample"), SAMPLE.with_suffix(".labels.jsonl")
    result = avatar.train(SAMPLE, labels, steps="odd").apply(SAMPLE, labels=labels)
    result.save(folder, "exodus,html")
    with netCDF4.Dataset(folder / "crush.saliency.ex2") as file:
        file.set_auto_mask(False)
        names = netCDF4.chartostring(file["name_nod_var"][:]).tolist()
        fields = {name: file[f"vals_nod_var{k}"][:] for k, name in enumerate(names, 1)}
        blocks = netCDF4.chartostring(file["eb_names"][:]).tolist()
        return SimpleNamespace(
            folder=folder,
            report=folder / "crush.report.html",
            labels=labels,
            result=result,
            levels=fields["saliency"].astype(int),
            scores=fields["saliency_score"],
            points=np.stack([file[f"coord{axis}"][:] for axis in "xyz"], axis=1),
            blocks={name: np.unique(file[f"connect{k}"][:]) for k, name in enumerate(blocks, 1)},
        )


class Report:
    """A report in the browser, used as a reader would."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.wait_for_timeout(30)
        self.page.wait_for_selector("#answer[aria-busy=false]")
        return self

    def ask(self, **filters):
        self.page.click("button[type=reset]")
        for name, value in filters.items():
            control = self.page.locator(f"#query [name={name}]")
            is_text = name in ("node", "pixel", "step")
            (control.fill if is_text else control.select_option)(str(value))
        self.page.click("button.primary")
        return self.settle()

    def text(self, selector):
        return self.page.inner_text(selector)

    def cells(self, table="#rows"):
        return self.page.eval_on_selector_all(
            f"{table} tbody tr", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
        )

    def csv(self):
        with self.page.expect_download() as download:
            self.page.click("#download")
        text = download.value.path().read_text("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text)))

    def pixels(self, selector="#view"):
        """The canvas as rows of red, green, blue and alpha."""
        url = self.page.eval_on_selector(selector, "canvas => canvas.toDataURL()")
        return np.array(Image.open(io.BytesIO(b64decode(url.split(",")[1]))), int)

    def salient_pixels(self, selector="#view"):
        """Where the canvas is orange or crimson, as no grey is."""
        pixels = self.pixels(selector)
        return np.argwhere(pixels[..., 0] - pixels[..., 2] > 45)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails on any script error or any request beyond the file."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def open_report(path, fragment="", wait=True):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "request",
            lambda r: (
                r.is_navigation_request()
                or r.url.startswith(("data:", "blob:"))
                or faults.append(r.url)
            ),
        )
        page.goto(f"{path.as_uri()}#{fragment}")
        if wait:
            page.wait_for_selector("body[data-ready]")
        return Report(page)

    yield open_report
    context.close()
    assert not faults
