"""`status`: what hotloop has done in a project."""

from contextlib import suppress
from pathlib import Path

from hotloop.lab.workspace.lock import is_locked
from hotloop.lab.workspace.places import job_folders, leftovers
from hotloop.results.storage.runs import Status, journal_lengths, past_runs, project_folder, size_of


def status(folder: str | Path = ".") -> Status:
    """Every stored run, and the room that they take."""
    folder = project_folder(folder)
    state = folder / ".hotloop"
    running = False
    # Only a lock that names a holder is tried, so that looking never keeps a command from starting.
    with suppress(OSError):
        running = bool((state / "lock").stat().st_size) and is_locked(state)
    workspaces = leftovers(folder)
    outside = sum(size_of(path) for path in workspaces if not path.is_relative_to(state.resolve()))
    is_in_use = running or (state / "jobs" / "request").exists()
    return Status(
        tuple(sorted(past_runs(folder), key=lambda run: (run.time, run.result or 0))),
        journal_lengths(folder),
        running,
        size_of(state.resolve()) + outside,
        0 if is_in_use else sum(map(size_of, (*workspaces, *job_folders(state)))),
    )
