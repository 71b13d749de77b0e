"""`hotloop status`"""

from pathlib import Path

from hotloop.cli import options
from hotloop.cli.printing import show


def command(folder: options.Folder = Path(), json: options.Json = False) -> None:
    """List a project's past runs and their results."""
    from hotloop.api.status import status
    from hotloop.reporting.terminal.runs_text import print_status

    show(status(folder), print_status, as_json=json)
