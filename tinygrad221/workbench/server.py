"""The workbench on this machine: its files, and Python's replies, for its own page alone."""

import multiprocessing
import re
import signal
import socket
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection, wait
from typing import Any

from tinygrad221.display.pictures.rendering import Picture
from tinygrad221.errors import InputError
from tinygrad221.workbench.replies import reply
from tinygrad221.workbench.site import page_files

PORT = 8221  # the same each time, since a browser keeps typed work for each port apart
MAX_REQUEST = 16_000_000  # bytes
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    with suppress(ImportError):  # this process can be killed, so a layout needs none of its own
        from pygraphviz import AGraph

        Picture.to_svg = lambda dot: AGraph(string=dot).draw(prog="dot", format="svg").decode()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send_bytes(reply(pipe.recv_bytes().decode(errors="replace")).encode())


class _Worker:
    """A process that replies. Unlike a thread, it can be stopped."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=[theirs], daemon=True)
        self._process.start()

    def ask(self, request: bytes, asker: socket.socket) -> bytes | None:
        """The reply; or None, and the worker is gone, if the asker hangs up first."""
        with suppress(EOFError, ConnectionError):
            self._pipe.send_bytes(request)
            if self._pipe in wait([self._pipe, asker]):
                return self._pipe.recv_bytes()
        self.stop()
        return None

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


class Server(ThreadingHTTPServer):
    """Listens on loopback only. Port 0 is any that is free."""

    allow_reuse_address = sys.platform != "win32"  # where it would share a port that is in use

    def __init__(self, port: int) -> None:
        self.idle: list[_Worker] = []
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot use port {port}: {error.strerror}.") from None
        self.address = f"http://127.0.0.1:{self.server_port}/"
        self.files = page_files()
        self.idle.append(_Worker())

    def server_close(self) -> None:
        super().server_close()
        while self.idle:
            self.idle.pop().stop()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30  # seconds for a request to arrive

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page has moved on
            super().handle()

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        if not self._is_ours():
            self.send_error(HTTPStatus.FORBIDDEN, f"Open {self.server.address}")
        elif name not in self.server.files:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(self.server.files[name], _TYPES[name.rpartition(".")[2]])

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._is_ours() or "Origin" not in self.headers:
            self.send_error(HTTPStatus.FORBIDDEN, "Only the workbench's own page may ask")
        elif not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_REQUEST:
            self.send_error(HTTPStatus.BAD_REQUEST, f"Send at most {MAX_REQUEST:,} bytes")
        else:
            self._reply(self.rfile.read(int(length)))

    def _is_ours(self) -> bool:
        """Another site's script shows in the origin or, if its name leads here, in the host."""
        host = self.headers.get("Host", "")
        is_loopback = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host)
        return bool(is_loopback) and self.headers.get("Origin") in (None, f"http://{host}")

    def _reply(self, request: bytes) -> None:
        try:
            worker = self.server.idle.pop()
        except IndexError:
            worker = _Worker()
        if (answer := worker.ask(request, self.connection)) is None:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "The computation was stopped")
        else:
            self.server.idle.append(worker)
            self._send(answer, "application/json")

    def _send(self, content: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("Content-Security-Policy", "frame-ancestors 'none'")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal keeps the address in view."""
