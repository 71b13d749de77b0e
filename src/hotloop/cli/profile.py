"""`hotloop profile`"""

from pathlib import Path

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    build: options.Build = None,
    run: options.Run = None,
    program: options.Program = None,
    json: options.Json = False,
) -> None:
    """Show the functions and lines where a run spends its time."""
    from hotloop.api.profile import profile
    from hotloop.reporting.profile_text import print_profile
    from hotloop.reporting.terminal import live_progress

    with live_progress() as progress:
        found = profile(folder, build=build, run=run, program=program, progress=progress)
    show(found, print_profile, as_json=json)
