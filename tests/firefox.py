"""A stock Firefox, driven through its own Marionette protocol, which needs no driver program."""

import os
import shutil

import pytest

PATIENCE = 120  # seconds


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    """A `marionette_driver.marionette.Marionette` on a headless window of 1280 × 900."""
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed")
    folder = tmp_path_factory.mktemp("firefox")
    client = Marionette(
        bin=program,
        port=0,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
        startup_timeout=PATIENCE,
    )
    try:
        client.start_session()
        client.set_window_rect(width=1280, height=900)
        yield client
    finally:
        client.cleanup()


def evaluate(firefox, expression):
    """The value of a JavaScript expression, among the page's own globals."""
    return firefox.execute_script(f"return {expression}", sandbox=None)


def wait_for(firefox, expression):
    """Wait until a JavaScript expression is true."""
    from marionette_driver import Wait

    wait = Wait(firefox, timeout=PATIENCE, interval=0.2)
    wait.until(lambda _: evaluate(firefox, f"Boolean({expression})"), message=expression)
