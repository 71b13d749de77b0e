"""A screening in the terminal."""

from hotloop.project.durations import format_duration
from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.modelling.screening import Screening


def print_screening(found: Screening) -> None:
    out = console()
    count = len(found.relevant) + len(found.irrelevant)
    out.print(f"Relevant: {len(found.relevant)} of {count} options.", style="bold")
    if found.relevant:
        out.print()
        print_table(out, ("option", "why"), [(name, found.reasons[name]) for name in found.relevant])
    if found.irrelevant:
        out.print(f"\nIrrelevant: {', '.join(found.irrelevant)}", soft_wrap=False)
    took = f" of {format_duration(found.seconds)} in all" if found.seconds else ""
    reused = f", {found.reused} of them from the journal" if found.reused else ""
    out.print(
        f"\n{found.runs} runs{took}{reused}. They would show an effect of {found.resolution:.1%}, "
        f"and the tree predicts them to {found.error:.1%}."
    )
    if checked := found.verification:
        out.print(
            f"{'Verified' if checked.passed else 'Not verified'}: with the irrelevant options changed together, "
            f"{checked.pairs} pairs of settings differ by {checked.change:.1%}, where noise gives {checked.noise:.1%}."
        )
    for warning in found.warnings:
        out.print(f"Warning: {warning}", style="yellow")
    for note in found.notes:
        out.print(note)
