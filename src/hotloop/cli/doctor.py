"""`hotloop doctor`"""

import typer

from hotloop.cli import options
from hotloop.cli.printing import show
from hotloop.errors import MissingToolError


def command(json: options.Json = False) -> None:
    """Say which features work here, and what to install for the rest."""
    from hotloop.api.doctor import doctor
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.init_text import print_diagnosis

    with live_progress() as progress:
        diagnosis = doctor(progress=progress)
    show(diagnosis, print_diagnosis, as_json=json)
    if not diagnosis.can_tune:
        raise typer.Exit(MissingToolError.exit_status)
