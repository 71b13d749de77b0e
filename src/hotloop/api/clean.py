"""`clean`: frees the room that a project's `.hotloop` and the user's cache take."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.system.native import cache_folder
from hotloop.lab.workspace.lock import locked
from hotloop.lab.workspace.ownership import is_claimed, remove
from hotloop.lab.workspace.places import BUILDS, LOGS, job_folders, leftovers, namesakes
from hotloop.lab.workspace.temporary import abandoned
from hotloop.results.storage.documents import is_document
from hotloop.results.storage.runs import Cleaned, Removal, project_folder, result_folders, size_of

_CACHES = {LOGS: "the output of failed commands", BUILDS: "kept builds"}
_JOBS_MAY_LIVE = (
    "Slurm jobs were submitted from here and may still run, so their folders stay. Repeat that command to pick "
    "them up, or cancel them and give --abandoned-jobs."
)


def clean(
    folder: str | Path = ".",
    *,
    results: bool = False,
    keep: int = 0,
    journals: bool = False,
    cache: bool = False,
    abandoned_jobs: bool = False,
    dry_run: bool = False,
) -> Cleaned:
    """Removes logs, kept builds, and what killed commands left behind.

    Each keyword is the option of `hotloop clean` of the same name.
    Classifications are never removed, and while a command works in the project nothing is.
    """
    if keep < 0 or (keep and not results):
        raise InputError("--keep N goes with --results, and N is how many of the latest results stay")
    folder = project_folder(folder)
    state = folder / ".hotloop"
    jobs_may_live = (state / "jobs" / "request").exists() and not abandoned_jobs
    if jobs_may_live and (results or journals):
        raise InputError(_JOBS_MAY_LIVE)

    def wanted() -> Iterator[tuple[Path, str]]:
        yield from ((path, "private copies") for path in abandoned())
        yield from ((state / name, what) for name, what in _CACHES.items() if is_claimed(state / name))
        if not jobs_may_live:
            yield from ((path, "private copies") for path in leftovers(folder))
            yield from ((path, "Slurm's logs") for path in job_folders(state))
            yield state / "jobs" / "request", "Slurm's logs"
        if results:
            found = [path for path in result_folders(folder) if any(map(is_document, path.glob("*.json")))]
            yield from ((path, "a result") for path in found[: max(len(found) - keep, 0)])
        if journals:
            yield from ((path, "a journal") for path in sorted(state.glob("*.jsonl")) if is_document(path))
        if cache:  # the compiled helpers beside it are small, and a command elsewhere may be using them
            yield cache_folder() / "surveys", "cached surveys"
            yield cache_folder() / LOGS, _CACHES[LOGS]

    with ExitStack() as locks:
        for name in ("submitter.lock", "lock") if state.is_dir() else ():
            locks.enter_context(locked(state, name))
        removals = [Removal(str(path), what, size_of(path)) for path, what in wanted() if path.exists()]
        for removal in () if dry_run else removals:
            remove(Path(removal.path))
    notes: tuple[str, ...] = (_JOBS_MAY_LIVE,) if jobs_may_live else ()
    notes += tuple(f"{path} stays, since nothing shows that hotloop made it." for path in namesakes(state))
    return Cleaned(tuple(removals), sum(removal.bytes for removal in removals), dry_run, notes)
