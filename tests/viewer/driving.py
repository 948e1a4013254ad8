"""Running the viewer as a user does, and working it with real mouse and key events."""

import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

VIEW = [sys.executable, "-c", "from avatar.cli import main; main()", "view"]


def require(program):
    """Its path. Without it the test is skipped, or in CI fails."""
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


@contextmanager
def listening(command, port, **options):
    """Run a server for as long as the block lasts, from when it takes connections."""
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            deadline = time.monotonic() + 120
            while not _is_listening(port):
                log.seek(0)
                assert server.poll() is None and time.monotonic() < deadline, log.read()
                time.sleep(0.1)
            yield server
        finally:
            server.terminate()
            server.wait(60)


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Process:
    def __init__(self, command, **options):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.popen = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            # A shell's background job ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        found = re.search(r"http://\S+", self.popen.stdout.readline())
        assert found, self.stderr
        self.url = found[0]
        self.errors = []

    @classmethod
    def view(cls, *arguments, **options):
        return cls([*VIEW, *map(str, arguments), "--no-browser"], **options)

    @property
    def stderr(self):
        self._log.seek(0)
        return self._log.read()

    def close(self):
        self.popen.terminate()
        self.popen.communicate(timeout=60)
        if "Traceback" in self.stderr:
            self.errors.append(self.stderr)
        self._log.close()


class Driver:
    """One tab. Points are (x, y) in shares of the picture, from its top left."""

    def __init__(self, browser, process, size=(1440, 900), scale=1):
        self.process = process
        self.errors = []
        viewport = {"width": size[0], "height": size[1]}
        self.context = browser.new_context(viewport=viewport, device_scale_factor=scale)
        self.context.set_default_timeout(60_000)
        self.page = page = self.context.new_page()
        self.requests = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._on_console)
        page.goto(process.url)
        self.ready()

    def _on_console(self, message):
        if message.location["url"].endswith("/paraview/"):
            return  # trame's client first asks our server for a launcher, which it is not
        if message.type == "error" or "Vue warn" in message.text:
            self.errors.append(message.text)

    def ready(self):
        self.page.wait_for_selector("footer")
        self.page.wait_for_function(
            """() => { const c = document.querySelector('#picture');
            return Math.abs(c.width / c.height - c.clientWidth / c.clientHeight) < 0.01 }"""
        )
        self.idle()

    def idle(self):
        self.page.wait_for_selector(".page[aria-busy=false]")

    def state(self, path):
        return self.page.evaluate(f"trame.state.state.{path}")

    def until(self, condition):
        """Wait for a condition on the published state, such as `view.step === 3`."""
        self.idle()
        names = "{ data, view, live, labels, avatar, places, pick, job, notices }"
        self.page.wait_for_function(f"() => (({names}) => {condition})(trame.state.state)")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.idle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        self.idle()

    def go(self, step):
        """To a step counted from 1, by a click on the timeline."""
        box = self.page.get_by_label("Step", exact=True).bounding_box()
        across = (step - 0.5) / len(self.state("data.times"))
        self.page.mouse.click(box["x"] + across * box["width"], box["y"] + 20)
        self.until(f"view.step === {step - 1}")

    def pixel(self, point):
        box = self.page.locator("#picture").bounding_box()
        return box["x"] + point[0] * box["width"], box["y"] + point[1] * box["height"]

    def drag(self, *points, button="left", steps=1):
        mouse = self.page.mouse
        mouse.move(*self.pixel(points[0]))
        mouse.down(button=button)
        for point in points[1:]:
            mouse.move(*self.pixel(point), steps=steps)
        mouse.up(button=button)
        self.idle()

    def colours(self):
        """The picture, as rows of RGB."""
        shot = self.page.locator("#picture").screenshot()
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"))

    def close(self):
        self.context.close()
