"""The driver's side of interceptor.c: hears of each compiler call in a build, and says what to run for it."""

import os
import socket
import struct
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall, expand_response_files
from hotloop.lab.system import native

Execute = Callable[[Sequence[str], Path], int]
"""Runs a command where the compiler would have run, logs its files to the path, and returns its status."""

Handler = Callable[[CompilerCall, Execute], int]


def library() -> Path:
    return native.library(Path(__file__).with_name("interceptor.c"))


def _receive(line: socket.socket) -> list[str]:
    header = line.recv(4, socket.MSG_WAITALL)
    size = struct.unpack("I", header)[0] if len(header) == 4 else -1
    if size < 0 or len(body := line.recv(size, socket.MSG_WAITALL)) != size:
        raise ConnectionError
    return os.fsdecode(body).split("\0")[:-1]


def _send(line: socket.socket, *words: str) -> None:
    body = os.fsencode("".join(f"{word}\0" for word in words))
    line.sendall(struct.pack("I", len(body)) + body)


def _serve(line: socket.socket, handle: Handler, failures: list[Exception]) -> None:
    def execute(command: Sequence[str], log: Path) -> int:
        _send(line, "run", str(log), *command)
        return int(_receive(line)[0])

    with line:
        try:
            where, compiler, *arguments = _receive(line)
            folder = Path(where)
            call = CompilerCall(
                os.path.normpath(folder / compiler), tuple(expand_response_files(arguments, folder)), folder
            )
            _send(line, "exit", str(handle(call, execute)))
        except ConnectionError:
            pass  # the build was ended
        except Exception as error:
            failures.append(error)


@contextmanager
def intercepting(handle: Handler) -> Iterator[dict[str, str]]:
    """While open, compilers started with this environment and `library()` go to `handle`, a thread each."""
    failures: list[Exception] = []
    threads: list[threading.Thread] = []

    def listen(listener: socket.socket) -> None:
        while True:
            try:
                line, _ = listener.accept()
            except OSError:
                return
            threads.append(threading.Thread(target=_serve, args=(line, handle, failures), daemon=True))
            threads[-1].start()

    # A socket's path has at most 107 bytes, which a cluster's TMPDIR can exceed.
    parent = None if len(tempfile.gettempdir()) < 70 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="hotloop-", dir=parent) as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(f"{folder}/calls")
        listener.listen(socket.SOMAXCONN)
        listening = threading.Thread(target=listen, args=(listener,), daemon=True)
        listening.start()
        try:
            yield {"HOTLOOP_INTERCEPTOR": f"{folder}/calls"}
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            listening.join()
            for thread in threads:
                thread.join()
    if failures:
        raise failures[0]
