"""Serving the interactive table to a browser on this machine, and to no other."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from jinja2 import Template
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets

from ...core.errors import ScenarioError
from ...experiments.shot import Shot
from ..page import page
from .session import Outcome
from .table import Table

LOOPBACK = "127.0.0.1"

_PAGE = page(
    "Carom table",
    "Drag a ball to move it. Click the cloth to aim there, or drag the arrow's tip to set aim and "
    "speed. Every value can also be typed.",
    body="{{ plot_div }}{{ plot_script }}",
    head="{{ bokeh_js }}",
)


async def serve(shot: Shot, out: Path, port: int, ready: Callable[[str], object]) -> None:
    """Serve until cancelled; port 0 is any free one. `ready` gets the table's address."""
    Outcome.of(shot)  # Refuses a bad start, and compiles before the first visit.
    try:
        sockets = bind_sockets(port, LOOPBACK)
    except OSError as error:
        raise ScenarioError(
            f"port {port} cannot be used ({error.strerror}); choose another --port."
        ) from None
    port = sockets[0].getsockname()[1]

    def fill(document: Document) -> None:
        document.template = Template(_PAGE.html)
        Table(document, shot, out)

    # Pages from any other origin are refused, so no web site can drive the table.
    origins = [f"{LOOPBACK}:{port}", f"localhost:{port}"]
    tornado = BokehTornado(Application(FunctionHandler(fill)), extra_websocket_origins=origins)
    listener = HTTPServer(tornado)
    listener.add_sockets(sockets)
    server = BaseServer(IOLoop.current(), tornado, listener)
    server.start()
    try:
        ready(f"http://{LOOPBACK}:{port}/")
        await asyncio.Event().wait()
    finally:
        listener.stop()
