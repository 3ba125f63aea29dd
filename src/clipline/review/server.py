"""A server that answers only this machine, only its own page, and only those who know its address."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import waitress
from flask import Blueprint, Flask, Response, request

from clipline.errors import SettingError

LOOPBACK = "127.0.0.1"
THREADS = 12  # a browser opens six connections, and a second tab must not have to wait
MAX_REQUEST_BYTES = 100_000
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # or the browser would keep footage on the disk
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving(routes: Blueprint, port: int) -> Iterator[str]:
    """Yields the page's address. Port 0 takes a free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SettingError(f"port {port} cannot be used ({cause}); give another with --port, or none") from error
    port = listener.getsockname()[1]
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits
    server = waitress.create_server(
        _guarded(routes, port, token), sockets=[listener], threads=THREADS, max_request_body_size=MAX_REQUEST_BYTES
    )
    threading.Thread(target=server.run, daemon=True).start()
    try:
        yield f"http://{LOOPBACK}:{port}/{token}/"
    finally:
        server.task_dispatcher.shutdown()  # lets an edit that is being saved finish


def _guarded(routes: Blueprint, port: int, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(routes, url_prefix=f"/{token}")
    # Another site can point its own name at this machine, but the browser then sends that name.
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    @app.before_request
    def admit() -> Response | None:
        host = request.headers.get("Host")
        is_own_page = request.origin in (None, f"http://{host}")
        given_token = request.path.split("/")[1]
        if host in hosts and is_own_page and secrets.compare_digest(given_token.encode(), token.encode()):
            return None
        return Response("Open the address that `clipline review` printed.\n", 403, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app
