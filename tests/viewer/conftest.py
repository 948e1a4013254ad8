import shutil
from pathlib import Path

import pytest

from avatar.labels import Labels
from avatar.viewer.model.session import Session
from avatar.viewer.render.raster import Raster
from avatar.viewer.server.page import Page
from tests.viewer.driving import Driver, Process
from tests.viewer.scenes import SAMPLES


@pytest.fixture
def crush(tmp_path):
    """The sample run, with no labels beside it."""
    return Path(shutil.copy(SAMPLES / "crush.ex2", tmp_path))


@pytest.fixture
def launch(browser, tmp_path):
    """Start `avatar view` with these arguments, and open it in Chromium."""
    started = []

    def start(*arguments, **options):
        process = Process.view(*arguments, cwd=tmp_path)
        started.append(process)
        started.append(Driver(browser, process, **options))
        return started[-1]

    yield start
    for item in reversed(started):
        item.close()
    assert not [error for item in started for error in item.errors]


@pytest.fixture(scope="session")
def raster():
    raster = Raster()
    yield raster
    raster.close()


@pytest.fixture
def show(raster):
    """Open datasets or labels with no server and no browser."""
    pages = []

    def start(*items, view=None):
        labelled = [item if isinstance(item, Labels) else Labels(item) for item in items]
        pages.append(page := Page(Session(labelled, raster)))
        page.document.resize(640, 480)
        page.document.face(view)
        return page

    yield start
    for page in pages:
        page.close()
