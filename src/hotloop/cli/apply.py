"""`hotloop apply`"""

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
    json: options.Json = False,
) -> None:
    """Apply the patch that tune confirmed, unless its files have changed."""
    from hotloop.api.apply import apply
    from hotloop.reporting.tuning_text import print_applied

    show(apply(folder, result=result), print_applied, as_json=json)
