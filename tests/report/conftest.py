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
from tests.report.making import avatar_for

SAMPLE = Path(__file__).parents[2] / "sample_meshes" / "crush.ex2"


@pytest.fixture
def written(tmp_path):
    """Searches a dataset, by default for `heat`, and gives the result and its report."""

    def write(dataset, model=None, steps=None, labels=None):
        result = (model or avatar_for(dataset)).apply(dataset, steps=steps, labels=labels)
        paths = result.save(tmp_path / "out", "html")
        return result, next(path for path in paths if path.name.endswith(".report.html"))

    return write


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample's outputs, and the annotated Exodus file as netCDF4 reads it."""
    folder = tmp_path_factory.mktemp("sample")
    labels = SAMPLE.with_suffix(".labels.jsonl")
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
        self.page.wait_for_function("!document.querySelector('[aria-busy=true]')")
        return self

    def go(self, fragment):
        """Follow a link within the page."""
        self.page.evaluate("fragment => location.hash = fragment", fragment)
        return self.settle()

    def click(self, selector, **where):
        self.page.click(selector, **where)
        return self.settle()

    def ask(self, **filters):
        self.page.click("button[type=reset]")
        for name, value in filters.items():
            control = self.page.locator(f"#query [name={name}]")
            is_text = name in ("node", "pixel", "step")
            (control.fill if is_text else control.select_option)(str(value))
        return self.click("button.primary")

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

    def missed_pixels(self):
        """Where the view is blue."""
        pixels = self.pixels()
        return np.argwhere((pixels[..., 2] - pixels[..., 0] > 90) & (pixels[..., 3] > 200))


@pytest.fixture(scope="session")
def tab(browser):
    """One page for all tests, with a list of its script errors and its requests beyond the file."""
    page = browser.new_page()
    faults = []

    def check(request):
        if not (request.is_navigation_request() or request.url.startswith(("data:", "blob:"))):
            faults.append(request.url)

    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", check)
    yield page, faults
    page.close()


@pytest.fixture
def visit(tab):
    """Opens a page afresh, and fails on any script error or any request beyond the file."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 800})
    page.emulate_media(media="screen")

    def open_report(path, fragment=""):
        page.goto("about:blank")
        page.goto(f"{path.as_uri()}#{fragment}")
        page.wait_for_selector("body[data-ready]")
        return Report(page)

    yield open_report
    assert not faults
