"""Serving the table to a browser on this machine, and to no other."""

import json
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter, ValidationError, validate_call

from ...core.errors import ScenarioError
from ..page import page
from .session import Session

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 100_000
MAX_TABS = 64
"""Beyond so many, the tab that has been idle longest is forgotten."""


class TableServer(ThreadingHTTPServer):
    """Gives the page at ``/``, and a tab's state after each action that it posts.

    Each tab has a shot of its own, which starts as that of `session`, the one last used. Port 0 is
    any free one.
    """

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise ScenarioError(
                f"port {port} cannot be used ({error.strerror}); choose another --port."
            ) from None
        self.session, self.lock = session, Lock()
        self._tabs: dict[str, Session] = {}

    def turn_to(self, tab: str) -> Session:
        """The session of a tab. The first takes over the one that was given."""
        if tab in self._tabs:
            self.session = self._tabs.pop(tab)
        elif self._tabs:
            self.session = self.session.fork()
        self._tabs[tab] = self.session
        if len(self._tabs) > MAX_TABS:
            del self._tabs[next(iter(self._tabs))]
        return self.session

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: TableServer
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # The page was closed or reloaded meanwhile.
            super().handle()

    def do_GET(self) -> None:
        if self._is_foreign():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path.partition("?")[0] != "/":
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(page("table.html", "Billiard table").html, "text/html")

    def do_POST(self) -> None:
        address, size = urlsplit(self.path), self.headers.get("Content-Length", "")
        action, (tab, *_) = address.path.removeprefix("/"), parse_qs(address.query).get("tab", [""])
        if self._is_foreign():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif action not in Session.ACTIONS:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not size.isdecimal() or int(size) > MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._act(tab, action, self.rfile.read(int(size)))

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not worth a line each."""

    def _act(self, tab: str, action: str, request: bytes) -> None:
        try:
            arguments = TypeAdapter(dict[str, Any]).validate_json(request)
            with self.server.lock:
                session = self.server.turn_to(tab)
                validate_call(getattr(session, action))(**arguments)
                state = session.state()
        except ValidationError:
            self.send_error(HTTPStatus.BAD_REQUEST)
        else:
            self._send(json.dumps(state), "application/json")

    def _is_foreign(self) -> bool:
        """Whether the request comes from some web site, which must not drive the table."""
        host = self.headers.get("Host", "")
        is_own = urlsplit(f"//{host}").hostname in (LOOPBACK, "localhost")
        return not is_own or self.headers.get("Origin", f"http://{host}") != f"http://{host}"

    def _send(self, text: str, kind: str) -> None:
        content = text.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
