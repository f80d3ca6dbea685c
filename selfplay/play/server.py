"""Serves a session on loopback, to its own page only.

Any site that the person visits can send requests to loopback. So every path begins with a token
that only the printed address has, and a request under another host name (DNS rebinding) or from
another origin is refused.
"""

import base64
import io
import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any, Literal

from PIL import Image
from pydantic import ConfigDict

from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.pictures import showing
from selfplay.play.session import Session
from selfplay.play.snapshot import snapshot

MOST_BYTES = 16_384
FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Request(Settings):
    model_config = ConfigDict(strict=True)

    do: Literal["look", "play", "reply", "delegate", "undo", "begin", "choose", "show"]
    action: int | list[float] = -1
    side: int = 0
    opponent: int = 0
    simulations: int = 0
    insight: bool = False


class Server(ThreadingHTTPServer):
    """Threads, since a browser opens connections that it leaves idle."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise SelfplayError(f"cannot serve on port {port}: {error.strerror}") from None
        self._session = session
        self._lock = threading.Lock()
        self.token = secrets.token_urlsafe(16)
        self.hosts = [f"{host}:{self.server_port}" for host in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/{self.token}/"

    def answer(self, request: Request) -> dict[str, Any]:
        session = self._session
        with self._lock:
            match request.do:
                case "play":
                    session.play(request.action)
                case "reply":
                    session.reply()
                case "delegate":
                    session.delegate()
                case "undo":
                    session.undo()
                case "begin":
                    session.begin(request.side)
                case "choose":
                    session.choose(request.opponent, request.simulations)
                case "show":
                    session.insight = request.insight
            shown = snapshot(session)
            shown["picture"] = None if shown["scene"] else _picture(session)
        if request.do == "look":
            shown["opponents"] = session.opponents.labels
        return shown


def _picture(session: Session) -> str | None:
    pixels = showing.picture(session.position, session.side)
    if pixels is None:
        return None
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        page = self._page()
        if page not in FILES:
            return self._refuse(HTTPStatus.FORBIDDEN, "open the address that selfplay printed")
        name, kind = FILES[page]
        self._send(HTTPStatus.OK, kind, files("selfplay.play").joinpath(name).read_bytes())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if self._page() != "game":
            return self._refuse(HTTPStatus.FORBIDDEN, "open the address that selfplay printed")
        if not length.isdecimal():
            return self._refuse(HTTPStatus.LENGTH_REQUIRED, "a request must state its length")
        if len(length) > 9 or int(length) > MOST_BYTES:
            limit = f"a request has at most {MOST_BYTES:,} bytes"
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
        try:
            given = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            return self._refuse(HTTPStatus.BAD_REQUEST, "a request must be JSON")
        try:
            answer = self.server.answer(Request.parse(given, ""))
        except (SelfplayError, OSError) as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def _page(self) -> str | None:
        """The path after the token, if the request comes from our own page."""
        host = self.headers.get("Host")
        origin = self.headers.get("Origin")
        token, slash, page = self.path.removeprefix("/").partition("/")
        known = slash and secrets.compare_digest(token.encode(), self.server.token.encode())
        ours = host in self.server.hosts and origin in (None, f"http://{host}")
        return page if known and ours else None

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._send(status, "application/json", json.dumps({"error": why}).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        content = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (HEADERS | content).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each click would bury the address."""
