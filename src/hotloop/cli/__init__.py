"""The `hotloop` command. Each subcommand is one module, which reads arguments, calls `api` and prints.

Subcommand modules import everything heavy inside their function, so that `--help` is instant.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli.failures import run_explained
from hotloop.cli.grouping import Grouped
from hotloop.lab.timing.budget import charge_start_up

GROUPS: dict[str, list[str]] = {
    "Start here": ["init", "profile", "tune", "apply", "judge"],
    "Predict a big run": ["model", "plan", "taint", "screen", "fit"],
    "Explore a code": ["survey", "view", "query", "mutations", "evidence", "train"],
    "Check and compare": ["check", "compare", "doctor", "schema"],
    "Past runs": ["status", "report", "clean"],
}
COMMANDS = [name for names in GROUPS.values() for name in names]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("hotloop", version("hotloop"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Make a C, C++ or Fortran program faster, and show that it is."""
    from hotloop.lab.workspace.transaction import undo_unfinished

    undo_unfinished(Path())


def application() -> typer.Typer:
    app = typer.Typer(
        cls=Grouped,
        epilog="In your project, start with `hotloop init`. `hotloop COMMAND --help` lists a command's options.",
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for heading, names in GROUPS.items():
        for name in names:
            command = import_module(f"hotloop.cli.{name}").command
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=heading)
            else:
                app.command(name, rich_help_panel=heading)(command)
    return app


def main() -> None:
    charge_start_up()
    raise SystemExit(run_explained(application(), sys.argv[1:] or ["--help"]))
