"""Serving the page with trame, and streaming its picture with trame-rca."""

import asyncio
import io
import logging
import os
import secrets
import socket
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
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
from avatar.viewer.render.raster import Raster
from avatar.viewer.server.page import Page

HOST = "127.0.0.1"
_WEB = Path(__file__).parents[1] / "web"
_NEWS_SECONDS = 0.04  # background work redraws the page no more often than this
_NETWORK_LOGS = ("wslink.protocol", "aiohttp.server", "asyncio")


class Viewer:
    """A running viewer. Its event loop only passes messages and calls GL, which on macOS must be
    on the main thread; commands, file reads and colouring run in order on one other thread.
    """

    def __init__(self) -> None:
        self.page: Page
        #: The address, with the key.
        self.url = ""
        #: What to do once a page has said how large the picture is.
        self.opening: Callable[[], None] = lambda: None
        self._key, self._raster = secrets.token_urlsafe(24), Raster()
        self._server, self._area = Server("avatar"), AreaAdapter("picture")
        self._worker = ThreadPoolExecutor(1, "avatar-viewer")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._news, self._stop = asyncio.Event(), asyncio.Event()
        self._picture: np.ndarray | None = None
        self._is_sized = False

    def changed(self) -> None:
        """Have the page drawn again; from any thread."""
        if loop := self._loop:
            loop.call_soon_threadsafe(self._news.set)

    def rasterise(self, *args: Any) -> np.ndarray:
        """`Raster`, for the worker thread."""

        async def on_loop() -> np.ndarray:
            return self._raster(*args)

        assert self._loop
        return asyncio.run_coroutine_threadsafe(on_loop(), self._loop).result()

    def close(self) -> None:
        """Stop serving. Every stroke is on disk already."""
        if loop := self._loop:
            loop.call_soon_threadsafe(self._stop.set)

    def start(self, port: int, announce: Callable[[], Awaitable[None]]) -> "asyncio.Task[None]":
        """Set `url`, and serve in a task of the running loop. `announce` runs once it listens."""
        self._loop = asyncio.get_running_loop()
        port = _free_port(port)
        self.url = f"http://{HOST}:{port}/?{auth.SECRET_PARAM}={self._key}"
        return asyncio.create_task(self._serve(port, announce))

    async def _serve(self, port: int, announce: Callable[[], Awaitable[None]]) -> None:
        server = self._server
        self._configure(server)
        for name in _NETWORK_LOGS:
            logging.getLogger(name).addFilter(self._is_worth_logging)
        serving = server.start(port, thread=True, open_browser=False, exec_mode="task", timeout=0)
        helpers: list[asyncio.Future[Any]] = []
        try:
            await server.ready
            helpers += map(asyncio.ensure_future, (announce(), self._relay()))
            self.changed()  # load what drawing needs while the browser starts
            await self._stop.wait()
        finally:
            for helper in helpers:
                helper.cancel()
            if not serving.done():
                await server.stop()
            await self._in_worker(self.page.close)
            await asyncio.to_thread(self._worker.shutdown)  # it may yet need the loop, for GL
            self._loop = None
            self._raster.close()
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
                "trame__title": f"{self.page.document.dataset.path.name} · Avatar",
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
                request.path not in ("/index.html", "/report")
                or auth.check_secret(self._key, request.query.get(auth.SECRET_PARAM))
                or auth.check_cookie(self._key, request.headers, self._server.port)
            ):
                response = await handler(request)
                response.headers["Cache-Control"] = "no-cache"
                return response
            locked = (_WEB / "locked.html").read_text()
            return web.Response(status=403, text=locked, content_type="text/html")

        site.app.middlewares.append(guard)
        site.app.router.add_get("/report", self._report)

    async def _command(self, name: str, *args: Any) -> dict[str, Any]:
        """Answer only once the new picture is on its way, which paces a page on a slow link."""

        def run() -> dict[str, Any]:
            try:
                return {"answer": self.page.command(name)(*args)}
            except Exception as error:
                return {"error": failure_text(error)}

        reply = await self._in_worker(run)
        is_first = name == "resize" and not self._is_sized
        if name == "resize":  # perhaps from a new page, which has no picture yet
            self._picture, self._is_sized = None, True
        if is_first:
            await self._in_worker(self.opening)
        if name != "hover":
            await self._publish()
        if is_first:
            self.page.session.start()  # only now, so that nothing delays the first picture
        return reply

    async def _relay(self) -> None:
        while await self._news.wait():
            self._news.clear()
            await self._publish()
            await asyncio.sleep(_NEWS_SECONDS)

    async def _publish(self) -> None:
        jpeg, state = await self._in_worker(self._draw)
        if jpeg:
            self._area.push(jpeg, {"type": "image/jpeg"})
        with self._server.state as shared:
            shared.update(state)
        await asyncio.sleep(0.001)  # trame sends from timers, which must fire before any reply

    def _draw(self) -> tuple[bytes | None, dict[str, Any]]:
        """The picture if it has changed, and the page's state."""
        jpeg, state = None, {"failure": ""}
        try:
            if (picture := self.page.picture()) is not self._picture:
                self._picture, jpeg = picture, _jpeg(picture)
        except Exception as error:
            state["failure"] = failure_text(error)
        try:
            return jpeg, state | self.page.state()
        except Exception as error:
            return jpeg, {"failure": failure_text(error)}

    async def _report(self, _: web.Request) -> web.StreamResponse:
        if (report := self.page.finishing.report) is None:
            raise web.HTTPNotFound(text="No report has been written yet.")
        return web.FileResponse(report)

    def _in_worker(self, work: Callable[[], Any]) -> "asyncio.Future[Any]":
        return asyncio.wrap_future(self._worker.submit(work))

    def __repr__(self) -> str:
        return f"<viewer at {self.url}>"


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
