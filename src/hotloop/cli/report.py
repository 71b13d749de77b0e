"""`hotloop report`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    result: Annotated[
        int | None, Option(metavar="N", help="A result's number. By default the latest.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default in the result's folder.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Make the HTML report of a stored tuning, judgement or model again."""
    from hotloop.api.report import report
    from hotloop.reporting.terminal.runs_text import print_remade

    show(report(folder, result=result, output=output), print_remade, as_json=json)
