"""The results of `tune`, `apply` and `compare` in the terminal."""

from pathlib import Path

from rich.text import Text

from hotloop.lab.timing.comparison import TimingVerdict
from hotloop.project.durations import format_duration
from hotloop.reporting import phrases
from hotloop.reporting.terminal.check_text import print_check
from hotloop.reporting.terminal.console import console, print_table
from hotloop.reporting.terminal.profile_text import print_headlines
from hotloop.results.tuning.result import Applied, Tuning
from hotloop.results.verdicts.ab_comparison import ComparisonResult

_STYLES = {
    TimingVerdict.FASTER: "bold green",
    TimingVerdict.SLOWER: "bold red",
    TimingVerdict.INCONCLUSIVE: "bold yellow",
}
_MOST_MASKS = 12
_MOST_NOTES, _MOST_FINDINGS = 6, 3


def _headline(verdict: TimingVerdict, rest: str) -> Text:
    return Text.assemble((str(verdict), _STYLES.get(verdict, "bold")), rest)


def print_tuning(tuning: Tuning) -> None:
    out = console()
    out.print()
    out.print(_headline(tuning.verdict, f": {phrases.interval(tuning.speedup)}" if tuning.comparison else ""))
    out.print(tuning.summary)
    if tuning.changes:
        out.print()
        rows = [
            (phrases.own_gain(change), change.title, change.place, phrases.grounds(change))
            for change in tuning.changes
        ]
        print_table(out, ("own gain", "change", "place", "reason"), rows, numeric=1)
    out.print()
    if tuning.rounding:
        out.print(phrases.rounding(tuning.rounding))
    if tuning.history:
        out.print(phrases.counts(tuning.trials))
    if tuning.check:
        print_check(out, tuning.check, most=_MOST_MASKS)
    if tuning.offered_share is not None:
        out.print(f"{tuning.offered_share:.0%} of the time is in loops that were offered a change.")
    refused = () if tuning.history else tuning.refused
    reasons = dict.fromkeys(f"Refused{it.place and f' at {it.place}'}: {it.reason}" for it in refused)
    for note in (*tuning.notes, *reasons)[:_MOST_NOTES]:
        out.print(note, style="dim")
    if tuning.findings and tuning.report:
        out.print(
            "\nWhat `tune` could not improve, with its share of the original's run (the report has advice):"
        )
        print_headlines(out, tuning.findings[:_MOST_FINDINGS], Path(tuning.report).parents[3])
    out.print()
    if tuning.patch:
        out.print(f"Patch: {phrases.near(tuning.patch)} (`hotloop apply` applies it)")
    for line in phrases.settings_to_keep(tuning):
        out.print(line)
    if tuning.report:
        out.print(f"Report: {phrases.near(tuning.report)}")


def print_applied(applied: Applied) -> None:
    out = console()
    out.print(
        f"Patched {', '.join(applied.files)}." if applied.files else "This result changes no source file."
    )
    if rest := phrases.settings_to_keep(applied):
        out.print(
            "\n".join(rest if applied.delivery else ["The confirmed gain needs these settings:", *rest])
        )
    elif not applied.files:
        out.print(
            "It has no settings to keep either. `hotloop status` lists the results, and --result N names one."
        )


def print_comparison(result: ComparisonResult) -> None:
    out = console()
    first, second = [f"{each.name} ({each.commit[:10]})" for each in result.revisions] or "AB"
    rate = phrases.interval(result.speedup)
    out.print(_headline(result.verdict, f": {second} runs at {rate} the speed of {first}"))
    out.print(f"{len(result.plain)} plain pairs; {result.reason}.")
    for note in result.notes:
        out.print(note)
    if result.needed_seconds:
        out.print(
            f"About {format_duration(result.needed_seconds)} of runs would settle it: give that as --budget."
        )
