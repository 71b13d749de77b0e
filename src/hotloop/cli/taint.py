"""`hotloop taint`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli import options
from hotloop.cli.printing import show
from hotloop.errors import InputError


def _values(texts: list[str]) -> dict[str, str]:
    parts = [part.partition("=") for text in texts for part in text.split(",") if part.strip()]
    if wrong := [name for name, _, value in parts if not value.strip()]:
        raise InputError(f"--at: '{wrong[0]}' has no value. Write it as --at n=8,steps=3")
    return {name.strip(): value.strip() for name, _, value in parts}


def command(
    folder: options.Folder = Path(),
    method: Annotated[
        str, typer.Option(metavar="NAME", help="llvm: one run. counts: several runs, with gcc alone.")
    ] = "auto",
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE,...", help="Values to run at, in place of the defaults."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every function and loop.")] = False,
    build: options.Build = None,
    run: options.Run = None,
    json: options.Json = False,
) -> None:
    """Show which parameters decide which loops, and whether they add or multiply."""
    from hotloop.api.taint import taint
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.taint_text import print_taint

    with live_progress() as progress:
        found = taint(folder, method=method, at=_values(at or []), build=build, run=run, progress=progress)
    show(found, partial(print_taint, everything=everything), as_json=json)
