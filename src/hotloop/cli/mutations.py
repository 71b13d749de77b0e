"""`hotloop mutations`"""

from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="A project's folder, or source files with no build."),
    ] = None,
    build: options.Build = None,
    program: options.Program = None,
    trust_tests: options.TrustTests = False,
    proven_only: options.ProvenOnly = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print each change as a patch.")] = False,
    hot: Annotated[
        bool, typer.Option("--hot", help="Run the project once, and keep to the code that takes its time.")
    ] = False,
    json: options.Json = False,
) -> None:
    """List the legal source changes, and why others are refused."""
    from hotloop.api.mutations import mutations
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.mutations_text import print_diffs, print_mutations

    with live_progress() as progress:
        found = mutations(
            *paths or [Path()],
            build=build,
            program=program,
            trust_tests=trust_tests,
            proven_only=proven_only,
            hot=hot,
            progress=progress,
        )
    show(found, print_diffs if diff else print_mutations, as_json=json)
