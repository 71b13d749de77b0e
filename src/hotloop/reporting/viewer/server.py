"""Serves the viewer on loopback, from a thread of its own."""

import secrets
import socket
import threading
from collections.abc import Callable
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from hotloop.errors import InputError


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    if not 0 <= port <= 65535:
        raise InputError(f"port {port} does not exist: choose one from 1024 to 65535")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise InputError(
            f"cannot listen on port {port}: {cause}. Leave out --port to take a free one"
        ) from None
    # asyncio leaves Nagle's algorithm on for a socket made this way, which delays each reply by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Viewer:
    """A running viewer. Close it, or use it in a `with` statement."""

    def __init__(self, listener: socket.socket, application: Callable[[str], ASGIApp]) -> None:
        token = secrets.token_hex(24)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/?token={token}"
        config = uvicorn.Config(
            application(token),
            log_config=None,
            access_log=False,  # it would print the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until it is closed, or a signal arrives."""
        while self._thread.is_alive():
            self._thread.join(0.5)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
