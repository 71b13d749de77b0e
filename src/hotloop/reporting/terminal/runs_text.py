"""The results of `status`, `report` and `clean` in the terminal."""

from rich.filesize import decimal

from hotloop.reporting.phrases import counted, near
from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.evidence.cases import one_line
from hotloop.results.storage.runs import Cleaned, Remade, Status


def print_status(status: Status) -> None:
    out = console()
    if status.runs:
        rows = [
            (str(run.result or ""), run.time[:16].replace("T", " "), run.command, one_line(run.summary))
            for run in status.runs
        ]
        print_table(out, ("result", "when", "command", "outcome"), rows, numeric=1)
        out.print()
    elif not status.running:
        out.print("No run has finished here. `hotloop init` sets a project up, and `hotloop tune` tunes it.")
    if status.running:
        out.print("A command is at work here now.")
    for name, length in status.journals.items():
        out.print(f"{name} holds {counted(length, 'measurement')}, from which a repeated command goes on.")
    if latest := next((run.report for run in reversed(status.runs) if run.report), None):
        out.print(f"Latest report: {near(latest)}")
    if status.bytes:
        freed = f", and `hotloop clean` frees {decimal(status.reclaimable)}" if status.reclaimable else ""
        out.print(f"All this takes {decimal(status.bytes)}{freed}.")


def print_remade(remade: Remade) -> None:
    console().print(f"Report of result {remade.result}: {near(remade.report)}")


def print_cleaned(cleaned: Cleaned) -> None:
    out = console()
    if cleaned.removed:
        rows = [(decimal(each.bytes), each.what, near(each.path)) for each in cleaned.removed]
        print_table(out, ("size", "what", "where"), rows, numeric=1)
        out.print(f"\n{'This would free' if cleaned.dry_run else 'Freed'} {decimal(cleaned.bytes)}.")
    else:
        out.print("There is nothing to remove. Results and journals go only with --results and --journals.")
    for note in cleaned.notes:
        out.print(note)
