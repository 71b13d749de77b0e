"""`compare`: which of two commands, or of two git revisions, is faster."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError, MissingToolError
from hotloop.lab.ab_comparison.commands import CommandComparison
from hotloop.lab.ab_comparison.revisions import RevisionComparison, open_revisions, revision_of
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.system.git import Repository
from hotloop.lab.timing.budget import Budget, OutOfTime, command_budget
from hotloop.lab.timing.comparison import FEWEST_PAIRS, MARGIN, MOST_PAIRS, settle
from hotloop.lab.timing.statistics import Pair
from hotloop.lab.toolchain.tools import ask
from hotloop.lab.workspace.temporary import temporary_folder
from hotloop.lab.workspace.workspace import state_folder
from hotloop.project.durations import format_duration, parse_duration
from hotloop.project.loading import load_project
from hotloop.results.storage.runs import project_folder
from hotloop.results.tuning.result import new_result_folder
from hotloop.results.verdicts.ab_comparison import ComparisonResult, save_comparison

_USUAL_BUDGET = 60.0


def compare(
    first: str,
    second: str,
    *,
    pairs: int | None = None,
    budget: str | float | None = None,
    threshold: float = MARGIN - 1,
    git: bool | None = None,
    folder: str | Path = ".",
    build: str | None = None,
    run: str | None = None,
    progress: Progress = SILENT,
) -> ComparisonResult:
    """Times `second` against `first`: shell commands, run in `folder` itself, or revisions of the project there.

    They are revisions with `git`, or by default if one names a commit and neither a command.
    With `pairs`, exactly that many are timed. Otherwise it stops when the answer is clear, and after `budget`:
    by default a minute beyond the builds, or as long as the fewest pairs take.
    """
    if pairs is not None and pairs < 2:
        raise InputError(f"--pairs is {pairs}: an interval needs at least 2")
    if not 0 <= threshold < 1:
        raise InputError(f"--threshold is {threshold}: it is a fraction, such as 0.05 for 5%")
    if not first.strip() or not second.strip():
        raise InputError("compare needs two commands or revisions, and one of them is empty")
    place = project_folder(folder)
    if git is None:
        git = bool(build or run) or _are_revisions((first, second), place)
    clock = command_budget(None if budget is None else parse_duration(budget))
    margin = max(MARGIN, 1 + threshold)
    with temporary_folder() as scratch:
        try:
            if not git:
                progress.step("running each command once")
                comparison = CommandComparison((first, second), place, scratch, clock)
                return _settled(comparison, pairs, margin, clock, progress)
            project = load_project(folder, build=build, run=run)
            repository = Repository(project.folder)
            revisions = revision_of(repository, first), revision_of(repository, second)
            with open_revisions(project, revisions, scratch, clock, progress) as of_revisions:
                result = _settled(of_revisions, pairs, margin, clock, progress)
        except OutOfTime:
            raise InputError(
                f"--budget {format_duration(clock.seconds)} ended before two pairs of runs were timed: allow time "
                f"for {'two builds and ' * git}at least {FEWEST_PAIRS + 2} runs of each"
            ) from None
    result = replace(result, revisions=revisions, notes=tuple(of_revisions.notes))
    with suppress(InputError, OSError):  # a checkout may be read-only, and the verdict matters more
        state_folder(project.folder)
        save_comparison(new_result_folder(project.folder), result)
    return result


def _are_revisions(names: tuple[str, str], folder: Path) -> bool:
    """A branch may be called `test` or `time`, and then the command is meant."""
    if any(re.search(r"[\s;|&<>$(`'\"=]", name) for name in names):
        return False
    try:
        has_commit = any(map(Repository(folder).commit_of, names))
    except MissingToolError:
        return False
    return has_commit and not any(ask(["bash", "-c", 'command -v -- "$0"', it], folder).ok for it in names)


def _settled(
    comparison: CommandComparison | RevisionComparison,
    pairs: int | None,
    margin: float,
    clock: Budget,
    progress: Progress,
) -> ComparisonResult:
    def time_pair(number: int) -> Pair:
        progress.step(f"timing both, pair {number + 1}")
        return comparison.time_pair(number)

    if pairs is None and math.isinf(clock.seconds):
        # Revisions get more room, since the second has not been timed yet and may be far slower.
        usual, room = (
            (_USUAL_BUDGET, 2)
            if isinstance(comparison, CommandComparison)
            else (clock.spent + _USUAL_BUDGET, 6)
        )
        clock.seconds = max(usual, clock.spent + room * FEWEST_PAIRS * comparison.pair_seconds)
    began = clock.spent
    found = settle(time_pair, pairs or MOST_PAIRS, early=pairs is None, margin=margin)
    needed = math.ceil(found.more_pairs * (clock.spent - began) / len(found.plain)) or None
    reason = "one run after the other, in alternating order"
    return ComparisonResult(
        found.verdict, found.speedup, found.method, reason, found.raced, found.plain, needed
    )
