"""A web server for pages on this computer alone. Other sites in the same browser can neither read nor act."""

import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl

from edge_runtime.errors import EdgeError, OutputError

LARGEST_BODY = 1 << 16
_HOSTS = ("127.0.0.1", "localhost")  # at any port, as an SSH tunnel may use another
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    method: str  # GET or POST
    path: str  # after the token: "" is the page itself
    query: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes
    kind: str = "text/html"
    status: int = HTTPStatus.OK


def refusal(status: HTTPStatus, message: str = "") -> Response:
    return Response((message or status.phrase).encode(errors="replace"), "text/plain", status)


def asset_file(folder: Path, name: str) -> Response:
    """A page, style sheet or script that lies directly in `folder`."""
    for path in folder.iterdir():
        if path.name == name and path.suffix in _KINDS:
            return Response(path.read_bytes(), _KINDS[path.suffix])
    return refusal(HTTPStatus.NOT_FOUND)


class LoopbackServer(ThreadingTCPServer):
    """Serves inside a `with` block. `handle` is called on many threads; its EdgeErrors reach the page."""

    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # on Windows it would let another program take the port
    request_queue_size = 64

    def __init__(self, handle: Callable[[Request], Response], port: int = 0) -> None:
        try:
            super().__init__((_HOSTS[0], port), _Exchange)
        except OSError as error:
            raise OutputError(f"Port {port} cannot be used ({error.strerror}). Choose another.") from error
        self.handle = handle
        self.root = f"/{secrets.token_urlsafe(18)}/"
        self.url = f"http://{_HOSTS[0]}:{self.server_address[1]}{self.root}"
        self.connections: set[socket.socket] = set()

    def __enter__(self) -> "LoopbackServer":
        threading.Thread(target=self.serve_forever, args=(0.1,), name="edge-serve", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def announce(self, title: str, open_browser: bool = True) -> None:
        _log.info("%s: %s", title, self.url)
        # Without a desktop, a text browser would take over the terminal.
        desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
        if open_browser and desktop:
            threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()


class _Exchange(BaseHTTPRequestHandler):
    server: LoopbackServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(OSError):  # the browser left
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        self._send(self._answer())

    def do_POST(self) -> None:
        self._send(self._answer())

    def _answer(self) -> Response:
        root, length = self.server.root, self.headers.get("Content-Length", "0")
        if not (
            self._is_from_here() and secrets.compare_digest(self.path[: len(root)].encode(), root.encode())
        ):
            return refusal(HTTPStatus.FORBIDDEN, "Open the whole address that the command printed.")
        if not length.isdecimal() or len(length) > 9 or int(length) > LARGEST_BODY:
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        path, _, query = self.path[len(root) :].partition("?")
        request = Request(self.command, path, dict(parse_qsl(query)), self.rfile.read(int(length)))
        try:
            return self.server.handle(request)
        except (EdgeError, OSError) as error:
            return refusal(HTTPStatus.CONFLICT, str(error))

    def _is_from_here(self) -> bool:
        """A name that another site has pointed at this computer fails on Host; its scripts, on the rest."""
        host = self.headers.get("Host", "")
        followed_link = self.command == "GET" and self.headers.get("Sec-Fetch-Dest") == "document"
        return (
            host.partition(":")[0] in _HOSTS
            and self.headers.get("Origin") in (None, f"http://{host}")
            and (self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin") or followed_link)
        )

    def _send(self, response: Response) -> None:
        body, kind = response.body, response.kind
        self.send_response(response.status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8" if kind.startswith("text/") else kind)
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        if response.status != HTTPStatus.OK:  # the request's body may be unread
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line each, and their addresses hold the token."""
