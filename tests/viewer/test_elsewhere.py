"""The viewer through an SSH tunnel, in Firefox, and in a cell of JupyterLab."""

import getpass
import json
import os
import secrets
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import avatar
from tests.firefox import evaluate, wait_for
from tests.viewer.driving import Driver, free_port, listening, require
from tests.viewer.scenes import grid, save_plate

PATIENCE = 180_000  # milliseconds


@pytest.fixture
def viewer(tmp_path):
    plate = save_plate(tmp_path / "plate.vtu", 10)
    with avatar.view(plate, browser=False, block=False, derived=False) as viewer:
        yield viewer


@pytest.fixture
def tunnel(tmp_path, viewer):
    """The local port of `ssh -L`, through an sshd on loopback that takes one throwaway key."""
    for name in ("host", "client"):
        keygen = [require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name]
        subprocess.run(keygen, check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd needs it, and no service has made it
    ssh_port = free_port()
    target = urlsplit(viewer.url).netloc
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{ssh_port}\nHostKey {tmp_path}/host\nPidFile none\n"
        f"AuthorizedKeysFile {tmp_path}/client.pub\nAuthenticationMethods publickey\n"
        f"StrictModes no\nMaxSessions 0\nPermitOpen {target}\n"
    )
    host_key = (tmp_path / "host.pub").read_text()
    (tmp_path / "known").write_text(f"[127.0.0.1]:{ssh_port} {host_key}")
    sshd = [require("sshd"), "-D", "-e", "-f", tmp_path / "sshd_config"]
    with listening(sshd, ssh_port):
        local_port = free_port()
        ssh = [require("ssh"), "-F", "none", "-N", "-p", str(ssh_port), "-i", tmp_path / "client"]
        ssh += ["-oIdentityAgent=none", "-oBatchMode=yes", f"-oUserKnownHostsFile={tmp_path}/known"]
        ssh += ["-L", f"127.0.0.1:{local_port}:{target}", f"{getpass.getuser()}@127.0.0.1"]
        with listening(ssh, local_port):
            yield local_port


def test_through_an_ssh_tunnel_on_another_port(browser, viewer, tunnel, tmp_path):
    near_end = f"127.0.0.1:{tunnel}"
    url = urlsplit(viewer.url)._replace(netloc=near_end).geturl()
    tab = Driver(browser, SimpleNamespace(url=url))
    tab.press("1", "]", "]", "]", "]", "]", "]", "]", "]")
    tab.drag((0.5, 0.5))
    assert viewer.labels.painted(0)[5 * 21 + 10] == 1
    tab.page.reload()
    tab.ready()
    tab.until("live.settled && avatar")
    tab.page.click("#apply")
    tab.page.get_by_label("Folder").fill(str(tmp_path / "out"))
    tab.click("Apply")
    with tab.context.expect_page() as opened:
        tab.page.get_by_text("Open the report").click()
    expect(opened.value.locator("body")).to_contain_text("plate", timeout=PATIENCE)
    assert {urlsplit(url).netloc for url in [*tab.requests, opened.value.url]} == {near_end}
    tab.close()
    assert not tab.errors


def test_in_firefox(firefox, viewer, tmp_path):
    from marionette_driver.keys import Keys

    def until(condition):
        wait_for(firefox, f"(({{ view, live, labels, avatar }}) => {condition})(trame.state.state)")

    def find(selector):
        wait_for(firefox, f"document.querySelector({json.dumps(selector)})")
        return firefox.find_element("css selector", selector)

    def press(keys):
        firefox.actions.sequence("key", "keys").send_keys(keys).perform()

    firefox.navigate(viewer.url)
    find("footer")
    evaluate(firefox, "addEventListener('error', (event) => (window.failure = event.message))")
    picture = find("#picture")
    centre = "picture.width / 2, picture.height / 2"
    middle = f"picture.getContext('2d').getImageData({centre}, 1, 1).data"
    wait_for(firefox, f"Math.abs(picture.width - picture.clientWidth) < 2 && {middle}[2] > 120")

    press("1]]]]]]")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(-30, 0, origin=picture).pointer_down()
    mouse.pointer_move(30, 0, duration=50, origin=picture).pointer_up().perform()
    until("labels.strokes === 1 && live.settled && avatar")
    assert (viewer.labels.painted(0)[5 * 21 + np.array([9, 10, 11])] == 1).all()
    wait_for(firefox, f"{middle}[2] < 80")  # orange
    assert find("#score").text

    find("[aria-label=Greatest]").send_keys(Keys.END + Keys.BACK_SPACE + "2" + Keys.ENTER)
    until("view.ranges[0][1] === 2 && document.activeElement === document.body")
    press("p")
    until("view.display.overlay === 'doubt'")
    press("?")
    assert "Next region" in find("dialog[open]").text
    press(Keys.ESCAPE)
    wait_for(firefox, "!document.querySelector('dialog')")
    find("[title='Ctrl+Z']").click()
    until("labels.strokes === 0 && !avatar")
    assert evaluate(firefox, "window.failure") is None


def test_python_has_the_labels_and_the_live_avatar_at_hand(viewer):
    assert viewer.avatar is None
    viewer.labels.paint(0, viewer.labels.dataset.read(0, "heat") > 0.5, 1)
    assert "heat" in str(viewer.avatar)
    assert urlsplit(viewer.url).query not in repr(viewer)

    with avatar.view(grid((3, 3)), port=urlsplit(viewer.url).port, browser=False, block=False):
        assert "closed" in repr(viewer)
    viewer.labels.undo()
    viewer.labels.paint(0, viewer.labels.dataset.read(0, "heat") > 0.1, 2)
    assert viewer.avatar.trained_on[0].counts[2] > 0


FRAME = "iframe[title='Avatar viewer']"
CELLS = [
    "import avatar\nviewer = avatar.view('plate.vtu', derived=False)",
    "print('wait' + 'ing')\n"
    "while not viewer.labels.strokes:\n    pass\n"
    "print(f'learned {len(viewer.avatar.rules) > 0}')",
]


def test_in_a_cell_of_jupyterlab_while_another_cell_runs(browser, tmp_path):
    save_plate(tmp_path / "plate.vtu", 10)
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [blank | {"source": source} for source in CELLS],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (tmp_path / "paint.ipynb").write_text(json.dumps(notebook))
    port = free_port()
    token = secrets.token_hex()
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--port={port}", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    private = {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    with (
        listening(command, port, cwd=tmp_path, env=os.environ | private),
        browser.new_context(viewport={"width": 1300, "height": 1100}) as context,
    ):
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        # As "localhost" it is another site than the viewer, whose frame then gets no cookie.
        page.goto(f"http://localhost:{port}/lab/tree/paint.ipynb?token={token}")
        page.get_by_role("button", name="| Idle").wait_for()
        page.locator(".jp-Cell .cm-content").first.click()
        page.keyboard.press("Shift+Enter")
        frame = page.frame_locator(FRAME)
        expect(frame.locator("#step")).to_have_text("Step 1", timeout=PATIENCE)
        page.locator(".jp-Cell .cm-content").nth(1).click()
        page.keyboard.press("Control+Enter")
        output = page.locator(".jp-Cell").nth(1).locator(".jp-OutputArea")
        expect(output).to_contain_text("waiting", timeout=PATIENCE)

        frame.locator(".surface").click(position={"x": 5, "y": 200})
        page.keyboard.type("1]]]]]]")
        frame.locator(".surface").click()
        expect(output).to_contain_text("learned True", timeout=PATIENCE)
        expect(frame.locator("header")).to_contain_text("1 stroke on disk")

        # What a saved notebook holds does not open the viewer again.
        assert "secret" not in page.locator(".jp-Notebook").inner_html()
        with browser.new_context() as elsewhere:
            assert elsewhere.new_page().goto(page.locator(FRAME).get_attribute("src")).status == 403
