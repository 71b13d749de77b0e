"""The result of `check`, and what the output check compares and leaves out, for the terminal."""

from collections import defaultdict

from rich.console import Console

from hotloop.lab.check.report.summary import CheckSummary
from hotloop.project.durations import format_duration
from hotloop.project_init.draft import LONGEST_RUN, SHORTEST_RUN
from hotloop.reporting import phrases
from hotloop.reporting.terminal.console import console
from hotloop.results.verdicts.check import Checked, CheckedBuild, CheckedRun, TimerReading

_MOST_ALIKE = 15


def print_check(out: Console, check: CheckSummary, most: int) -> None:
    out.print(phrases.compared(check))
    if check.masked:
        out.print("Masked or relaxed:")
    for note in check.masked[:most]:
        out.print(f"  {note}", style="dim")
    if rest := len(check.masked[most:]):
        out.print(f"  and {rest} more, which the report lists", style="dim")


def print_length_advice(out: Console, seconds: float) -> None:
    if seconds < SHORTEST_RUN:
        out.print(
            "The run is too short to show where your time goes: give `run` a larger input.", style="yellow"
        )
    elif seconds > LONGEST_RUN:
        out.print(
            "A search needs dozens of runs: move this one to `confirm_run`, and give `run` a smaller input.",
            style="yellow",
        )


def _print_build(out: Console, build: CheckedBuild) -> None:
    took = format_duration(build.seconds)
    if build.reused:
        out.print(f"Nothing was compiled: all that the last build used is unchanged. It took {took}.")
    else:
        out.print(
            f"The build took {took}."
            + (f" {build.changed} has changed since the last." if build.changed else "")
        )
    if build.uncompiled:
        more = f" and {len(build.uncompiled) - 1} more" if build.uncompiled[1:] else ""
        out.print(
            f"New or changed, but not compiled: {build.uncompiled[0]}{more}. If that is wrong, add it to the "
            "build or configure again: CMake looks for the files of a `file(GLOB)` only then.",
            style="yellow",
        )
    if build.not_kept:
        out.print(f"Each command will build again, since the build {build.not_kept}.", style="yellow")


def _print_timer(out: Console, timer: TimerReading) -> None:
    if timer.share is None:
        out.print(f"`rate` read {timer.value:g}. Higher counts as faster.")
        return
    out.print(f"`time` read {timer.value:g} s, {timer.share:.0%} of the run.")
    if timer.share > 1.05:
        out.print(
            "That is more than the run took. If it is CPU time, it hides what threads gain.", style="yellow"
        )
    elif timer.share < 0.5:
        out.print("Only that part is timed, so a gain will be for that part alone.", style="yellow")


def _print_run(out: Console, key: str, run: CheckedRun) -> None:
    out.print(f"\n{key}: {run.run} takes {run.seconds:.2f} s.", style="bold")
    out.print(f"It printed:\n{run.last_lines}")
    if run.doubt:
        out.print(f"It seems to compute nothing: {run.doubt}.", style="yellow")
        out.print("If the run is right, add what it then prints: check: {expect: 'TEXT'}")
    if run.timer:
        _print_timer(out, run.timer)
    elif key == "run":
        out.print("The whole run is timed, since there is no `time` or `rate`.")
    out.print(phrases.compared(run.compared) + ("" if run.masked else " Nothing is masked."))
    by_evidence = defaultdict(list)
    for item in run.masked:
        by_evidence[item.evidence].append(item)
    for evidence, items in by_evidence.items():
        out.print(f"\n{evidence}")
        for item in items[:_MOST_ALIKE]:
            out.print(f"  {item}", style="dim")
        if rest := len(items[_MOST_ALIKE:]):
            out.print(f"  and {rest} more, which --json lists", style="dim")


def print_checked(checked: Checked) -> None:
    out = console()
    _print_build(out, checked.build)
    runs: list[tuple[str, CheckedRun]] = [
        ("run", checked),
        *(("also_check", run) for run in checked.also_check),
    ]
    runs += [("confirm_run", checked.confirm_run)] if checked.confirm_run else []
    for key, run in runs:
        _print_run(out, key, run)
    if checked.unfinished:
        out.print(f"\nconfirm_run: {checked.unfinished} starts, and was stopped.", style="bold")
        out.print("`hotloop check --full` runs it to its end.")
    out.print()
    print_length_advice(out, checked.seconds)
    if not checked.is_doubted:
        out.print("Next: hotloop tune")
