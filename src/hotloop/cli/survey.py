"""`hotloop survey`."""

import sys
from typing import Annotated

import typer

from hotloop.cli.options import Json


def command(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH", help="Folders or source files; default: here.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many kernels to show.")] = 10,
    every_loop: Annotated[bool, typer.Option("--all", help="Show every loop and every diagnostic.")] = False,
    scheme: Annotated[
        int, typer.Option(min=0, max=2, metavar="N", help="Show AR and B/F under ES0, ES1 or ES2.")
    ] = 0,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Worker processes; default: up to 8."),
    ] = None,
    cache: Annotated[bool, typer.Option(help="Parse only the files that changed.")] = True,
    as_json: Json = False,
) -> None:
    """Find the loops and kernels of any Fortran, C or C++ code, with no build."""
    from hotloop.api.survey import survey
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.survey_text import print_survey, write_json

    with live_progress() as progress:
        found = survey(*paths or (), jobs=jobs, cache=cache, progress=progress)
    if as_json:
        write_json(found, sys.stdout)
    else:
        print_survey(found, top=top, every_loop=every_loop, scheme=scheme)
    if lost := [file for project in found.projects for file in project.lost]:
        print(
            f"hotloop: this survey lacks {', '.join(lost)}, whose reader crashed, hung or was killed. "
            "The same command tries again, and --all shows the cause.",
            file=sys.stderr,
        )
        raise typer.Exit(2)
