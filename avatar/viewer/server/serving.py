"""Serving the page with trame, and streaming its picture with trame-rca."""

import asyncio
import io
import logging
import math
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from aiohttp import web
from aiohttp.typedefs import Handler
from PIL import Image
from trame_rca.protocol import AreaAdapter, StreamManager
from trame_server import Server, auth

from avatar.errors import AvatarError
from avatar.viewer.model.tasks import failure_text
from avatar.viewer.server.page import Page

HOST = "127.0.0.1"
_WEB = Path(__file__).parents[1] / "web"
#: Background work redraws the page no more often than this, and the files are looked at so often.
_NEWS_SECONDS = 0.04
_TICK_SECONDS = 1.0
#: The hand should not wait long for Python's lock while the avatar learns or a cell runs.
_SWITCH_SECONDS = 0.0005
_TICKET_SECONDS = 60
_NETWORK_LOGS = ("wslink.protocol", "aiohttp.server", "asyncio")


class PageServer:
    """Its event loop has a thread of its own, and only passes messages. Commands, file reads and
    drawing run in order on one other thread.
    """

    def __init__(self) -> None:
        #: The address, with the key.
        self.url = ""
        self.port = 0
        #: Set once it has stopped.
        self.stopped = threading.Event()
        self._page: Page
        self._opening: Callable[[], object]
        self._key = secrets.token_urlsafe(24)
        self._tickets: dict[str, float] = {}  # with when each expires
        self._area = AreaAdapter("picture")
        self._worker = ThreadPoolExecutor(1, "avatar-viewer")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._news = asyncio.Event()
        self._stop = asyncio.Event()
        self._picture: np.ndarray | None = None
        self._is_sized = False

    def start(self, page: Page, port: int, opening: Callable[[], object]) -> None:
        """Return once it listens. `opening` runs when a page has said how large the picture is."""
        self._page = page
        self._opening = opening
        self.port = _free_port(port)
        self.url = f"http://{HOST}:{self.port}/?{auth.SECRET_PARAM}={self._key}"
        listening: Future[None] = Future()

        def run() -> None:
            try:
                asyncio.run(self._serve(listening))
            except Exception as error:
                if listening.done():
                    raise
                listening.set_exception(error)
            finally:
                self.stopped.set()

        threading.Thread(target=run, name="avatar-server", daemon=True).start()
        listening.result()

    def frame_url(self) -> str:
        """An address that leads to the key only once, and soon, so that a notebook may keep it."""
        ticket = secrets.token_urlsafe(24)
        self._tickets[ticket] = time.monotonic() + _TICKET_SECONDS
        return f"http://{HOST}:{self.port}/frame/{ticket}"

    def changed(self) -> None:
        """Have the page drawn again; from any thread."""
        self._signal(self._news)

    def stop(self) -> None:
        """Return once it has stopped. Every stroke is on disk already."""
        self._signal(self._stop)
        self.stopped.wait()

    def _signal(self, event: asyncio.Event) -> None:
        if loop := self._loop:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(event.set)

    async def _serve(self, listening: Future[None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._server = server = Server("avatar")
        self._configure(server)
        for name in _NETWORK_LOGS:
            logging.getLogger(name).addFilter(self._is_worth_logging)
        interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        serving = server.start(
            self.port, thread=True, open_browser=False, exec_mode="task", timeout=0
        )
        helpers: list[asyncio.Task[None]] = []
        try:
            await server.ready
            listening.set_result(None)
            helpers += map(asyncio.create_task, (self._relay(), self._tick()))
            self._news.set()  # load what drawing needs while the browser starts
            await self._stop.wait()
        finally:
            for helper in helpers:
                helper.cancel()
            if not serving.done():
                await server.stop()
            self._worker.shutdown()
            self._page.bench.close()
            sys.setswitchinterval(interval)
            for name in _NETWORK_LOGS:
                logging.getLogger(name).removeFilter(self._is_worth_logging)

    def _is_worth_logging(self, record: logging.LogRecord) -> bool:
        """A tab that closes while it is being answered is no fault."""
        error = record.exc_info[1] if record.exc_info else sys.exception()
        return not isinstance(error, ConnectionResetError)

    def _configure(self, server: Server) -> None:
        # trame would read its options, the host and the key among them, from our command line.
        options = [f"--host={HOST}", f"--authKey={self._key}", "--no-ws-compress"]
        server.cli.parse_known_args = partial(server.cli.parse_known_args, options)
        server.client_type = "vue3"
        server.enable_module(
            {
                "serve": {"avatar": str(_WEB)},
                "styles": ["avatar/layout.css", "avatar/controls.css"],
                "module_scripts": ["avatar/main.js"],
                "vue_use": ["avatarPlugin"],
            }
        )
        server.state.update(
            {
                "trame__title": "Avatar",
                "trame__favicon": "avatar/icon.svg",
                "trame__template_main": "<avatar-page />",
                "trame__template_error": (_WEB / "stopped.html").read_text(),
            }
        )
        stream = StreamManager()
        stream.register_area(self._area)
        server.add_protocol_to_configure(lambda root: root.registerLinkProtocol(stream))
        server.trigger("command")(self._command)
        server.controller.on_server_bind.add(self._add_routes)

    def _add_routes(self, site: Any) -> None:
        """trame guards the socket. Of the rest, only the program's own static files are open."""

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            if (
                request.path != "/index.html"
                or auth.check_secret(self._key, request.query.get(auth.SECRET_PARAM))
                or auth.check_cookie(self._key, request.headers, self._server.port)
            ):
                response = await handler(request)
                response.headers["Cache-Control"] = "no-cache"
                return response
            locked = (_WEB / "locked.html").read_text()
            return web.Response(status=403, text=locked, content_type="text/html")

        site.app.middlewares.append(guard)
        site.app.router.add_get("/results/{token}/{name:.+}", self._report)
        site.app.router.add_get("/frame/{ticket}", self._redeem)

    async def _redeem(self, request: web.Request) -> web.Response:
        is_valid = time.monotonic() < self._tickets.pop(request.match_info["ticket"], -math.inf)
        raise web.HTTPFound(f"/?{auth.SECRET_PARAM}={self._key}" if is_valid else "/")

    async def _report(self, request: web.Request) -> web.StreamResponse:
        """A token of its own guards this, since a viewer in a notebook's frame gets no cookie."""
        path = self._page.bench.applying.page_at(**request.match_info)
        if path is None:
            raise web.HTTPNotFound(text="There is no such report.")
        return web.FileResponse(path)

    async def _command(self, name: str, *arguments: Any) -> dict[str, Any]:
        """Answer only once the new picture is on its way, which paces a page on a slow link."""
        reply = await self._in_worker(partial(_attempt, self._page.run, name, *arguments))
        is_first = name == "resize" and not self._is_sized
        if name == "resize":  # perhaps from a new page, which has no picture yet
            self._picture = None
            self._is_sized = True
        if is_first:
            reply = await self._in_worker(partial(_attempt, self._opening))
        if "error" in reply or self._page.command(name).redraws:
            await self._publish()
        if is_first:
            self._page.bench.session.start()  # only now, so that nothing delays the first picture
        return reply

    async def _relay(self) -> None:
        while await self._news.wait():
            self._news.clear()
            await self._publish()
            await asyncio.sleep(_NEWS_SECONDS)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            reply = await self._in_worker(partial(_attempt, self._page.bench.tick))
            if reply.get("answer"):
                self._news.set()

    async def _publish(self) -> None:
        jpeg, state = await self._in_worker(self._draw)
        if jpeg:
            self._area.push(jpeg, {"type": "image/jpeg"})
        with self._server.state as shared:
            shared.update(state)
        await asyncio.sleep(0.001)  # trame sends from timers, which must fire before any reply

    def _draw(self) -> tuple[bytes | None, dict[str, Any]]:
        """The picture if it has changed, and the page's state."""
        drawn = _attempt(self._page.picture)
        described = _attempt(self._page.state)
        jpeg = None
        if "answer" in drawn and drawn["answer"] is not self._picture:
            self._picture = drawn["answer"]
            jpeg = _jpeg(drawn["answer"])
        failure = drawn.get("error") or described.get("error", "")
        return jpeg, described.get("answer", {}) | {"failure": failure}

    def _in_worker[Answer](self, work: Callable[[], Answer]) -> asyncio.Future[Answer]:
        return asyncio.wrap_future(self._worker.submit(work))


def _attempt(work: Callable[..., object], *arguments: Any) -> dict[str, Any]:
    try:
        return {"answer": work(*arguments)}
    except Exception as error:
        return {"error": failure_text(error)}


def _free_port(port: int) -> int:
    """The port itself, or for 0 any that is free."""
    try:
        with socket.create_server((HOST, port)) as trial:
            return int(trial.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise AvatarError(f"cannot listen on port {port}: {cause}; choose another") from None


def _jpeg(picture: np.ndarray) -> bytes:
    """With colour at full resolution, which thin hatching needs."""
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "jpeg", quality=88, subsampling=0)
    return buffer.getvalue()
