import asyncio
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import aiohttp
import msgpack
import pytest
from playwright.sync_api import expect
from wslink.chunking import UnChunker, generate_chunks

import avatar
from avatar.errors import AvatarError
from tests.viewer.driving import VIEW, Driver, Process
from tests.viewer.scenes import grid

NOTEBOOK = """
import asyncio, avatar, pyvista

async def cell():
    ball = pyvista.Sphere()
    ball["height"] = ball.points[:, 2]
    labels = avatar.Labels(avatar.open(ball))
    viewer = avatar.view(ball, labels, browser=False)
    while not labels.steps:
        await asyncio.sleep(0.05)
    viewer.close()
    print((labels.painted(0) == 1).sum())

asyncio.run(cell())
"""


async def ask_for_state(host, secret):
    """Speak to our own server's socket as the page does."""
    calls = [
        ("system:c0:0", "wslink.hello", [{"secret": secret}]),
        ("rpc:0:1", "trame.state.get", []),
    ]
    reader = UnChunker()
    reader.set_max_message_size(2**24)
    async with aiohttp.ClientSession() as session, session.ws_connect(f"ws://{host}/ws") as link:
        for name, method, args in calls:
            call = msgpack.packb({"wslink": "1.0", "id": name, "method": method, "args": args})
            for chunk in generate_chunks(call, 2**20):
                await link.send_bytes(chunk)
            while (answer := reader.process_chunk(await link.receive_bytes()))["id"] != name:
                pass
    return answer


def test_a_pyvista_mesh_from_a_running_event_loop(browser, request):
    process = Process([sys.executable, "-c", NOTEBOOK, "--host=ignored", "--port=1"])
    request.addfinalizer(process.popen.kill)
    tab = Driver(browser, process)
    tab.press("1", "x")
    tab.page.get_by_label("Through").check()
    tab.page.mouse.move(*tab.pixel((0.01, 0.08)))
    tab.page.mouse.down()
    tab.page.mouse.move(*tab.pixel((0.99, 0.99)))
    tab.page.mouse.up()
    output = process.popen.communicate(timeout=120)[0]
    tab.close()
    assert process.popen.returncode == 0, process.stderr
    assert int(output.split()[-1]) > 800


def test_only_the_key_opens_it_and_it_is_on_no_command_line(browser, crush, tmp_path, request):
    opener, heard = tmp_path / "browser", tmp_path / "heard"
    opener.write_text(f'#!/bin/sh\necho "$@" > {heard}\n')
    opener.chmod(0o755)
    process = Process([*VIEW, str(crush)], env=os.environ | {"BROWSER": str(opener)})
    request.addfinalizer(process.popen.kill)
    address = urlsplit(process.url)
    key = parse_qs(address.query)["secret"][0]
    with browser.new_context() as context:
        page = context.new_page()
        for query in ("", "?secret=wrong"):
            assert page.goto(f"http://{address.netloc}/{query}").status == 403
            expect(page.get_by_role("alert")).to_contain_text("needs its key")
        assert not context.cookies()

        assert key not in heard.read_text()
        assert Path(urlsplit(heard.read_text().strip()).path).parent.stat().st_mode & 0o077 == 0
        page.goto(heard.read_text())
        expect(page.locator("#step")).to_have_text("Step 1", timeout=120_000)
        page.reload()
        expect(page.locator("#step")).to_have_text("Step 1", timeout=120_000)
    for secret in ("wslink-secret", key):  # the first is trame's default
        with ThreadPoolExecutor(1) as pool:  # Playwright holds this thread's event loop
            answer = pool.submit(asyncio.run, ask_for_state(address.netloc, secret)).result()
        assert ("crush" in str(answer)) == (secret == key)
    assert address.hostname == "127.0.0.1"
    assert len(key) >= 32
    process.popen.send_signal(signal.SIGINT)
    process.popen.communicate(timeout=60)
    assert process.popen.returncode == 0 and "Traceback" not in process.stderr, process.stderr


def test_bad_arguments_are_refused_before_anything_is_served():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            "cannot listen on port": {"port": taken.getsockname()[1]},
            "no step 2": {"step": 2},
            "no pixel 99": {"node": 99},
            "no such avatar": {"avatar": "nobody"},
            "one per dataset": {"labels": ["a.jsonl", "b.jsonl"]},
            "nothing is called VEL": {"mapping": {"VEL": "speed"}},
        }
        for message, options in cases.items():
            with pytest.raises(AvatarError, match=message):
                avatar.view(grid((3, 3)), browser=False, **options)
