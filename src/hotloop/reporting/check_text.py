"""What the output check compares and what it leaves out, for the terminal."""

from collections import defaultdict

from rich.console import Console

from hotloop.lab.check.summary import CheckSummary
from hotloop.reporting import phrases
from hotloop.reporting.terminal import console
from hotloop.results.checked import Checked


def print_check(out: Console, check: CheckSummary, most: int) -> None:
    out.print(phrases.compared(check))
    if check.masked:
        out.print("Masked or relaxed:")
    for note in check.masked[:most]:
        out.print(f"  {note}", style="dim")
    if rest := len(check.masked[most:]):
        out.print(f"  and {rest} more, which the report lists", style="dim")


def print_checked(checked: Checked) -> None:
    out = console()
    for run in (checked, *checked.also_check):
        out.print(f"{run.run} takes {run.seconds:.2f} s.", style="bold")
        out.print(phrases.compared(run.compared))
        by_evidence = defaultdict(list)
        for item in run.masked:
            by_evidence[item.evidence].append(item)
        for evidence, items in by_evidence.items():
            out.print(f"\n{evidence}")
            for item in items:
                out.print(f"  {item}", style="dim")
        out.print("" if run.masked else "Nothing is masked.\n")
    out.print("Next: hotloop tune")
