"""`hotloop view`."""

import json
import os
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli.options import Json


def command(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Folders or source files; default: here.")
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", help="The port on 127.0.0.1; default: a free one.")] = 0,
    as_json: Json = False,
) -> None:
    """Explore loops, kernels and the call tree in a browser."""
    from hotloop.api.view import view
    from hotloop.reporting.terminal.console import live_progress

    with live_progress() as progress:
        viewer = view(*paths or (), port=port, progress=progress)
    with viewer:
        # No browser is started: its command line would show the token to everybody on the machine.
        print(json.dumps({"url": viewer.url, "port": viewer.port}) if as_json else viewer.url, flush=True)
        # That is all the output. Closing it lets `| jq` finish, and keeps Ctrl-C from adding a second document.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if "SSH_CONNECTION" in os.environ:
            tunnel = f"ssh -N -L {viewer.port}:127.0.0.1:{viewer.port} {socket.getfqdn()}"
            print(f"On your own computer, first run: {tunnel}", file=sys.stderr)
        print("Open this address in a browser. Ctrl-C stops the viewer.", file=sys.stderr)
        viewer.wait()
