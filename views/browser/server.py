"""Serving the table to a browser on this machine, and to no other."""

import json
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError, validate_call

from ...core.errors import ScenarioError
from ..page import page
from .session import Session

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 100_000


class TableServer(ThreadingHTTPServer):
    """Gives the page at ``/``, and the session's state after each action that is posted to it.

    Port 0 is any free one.
    """

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise ScenarioError(
                f"port {port} cannot be used ({error.strerror}); choose another --port."
            ) from None
        self.session, self.lock = session, Lock()

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: TableServer
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self._is_foreign():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path.partition("?")[0] != "/":
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(page("table.html", "Billiard table").html, "text/html")

    def do_POST(self) -> None:
        action, size = self.path.removeprefix("/"), self.headers.get("Content-Length", "")
        if self._is_foreign():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif action not in Session.ACTIONS:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not size.isdecimal() or int(size) > MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._act(action, self.rfile.read(int(size)))

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not worth a line each."""

    def _act(self, action: str, request: bytes) -> None:
        session = self.server.session
        try:
            arguments = TypeAdapter(dict[str, Any]).validate_json(request)
            with self.server.lock:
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
        with suppress(ConnectionError):  # The page was closed meanwhile.
            self.wfile.write(content)
