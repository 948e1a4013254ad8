import shutil
from pathlib import Path

import pytest

import avatar
from avatar.labels import Labels
from avatar.viewer.model.kinds import open_document
from tests.viewer.driving import Driver, Process
from tests.viewer.scenes import SAMPLES, BarePage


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


@pytest.fixture
def visit(browser):
    """Call `avatar.view` in this process, which is quicker, and open it in Chromium."""
    tabs = []

    def start(*arguments, size=(1440, 900), **options):
        viewer = avatar.view(*arguments, browser=False, block=False, **options)
        tabs.append(Driver(browser, viewer, size))
        return tabs[-1]

    yield start
    for tab in tabs:
        tab.close()
        tab.process.close()
    assert not [error for tab in tabs for error in tab.errors]


@pytest.fixture
def show():
    """Open paths, datasets or labels with no server and no browser."""
    pages = []

    def document_of(item):
        if isinstance(item, Path):
            return open_document(Labels.own(avatar.open(item)), is_own=True)
        return open_document(item if isinstance(item, Labels) else Labels(item))

    def start(*items, view=None):
        pages.append(page := BarePage(list(map(document_of, items))))
        page.document.resize(640, 480)
        page.document.face(view)
        return page

    yield start
    for page in pages:
        page.bench.close()
