"""The results of `hotloop evidence` in the terminal."""

from collections import Counter

from rich.console import Console

from hotloop.reporting.phrases import counted, precedents
from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.evidence.cases import one_line
from hotloop.results.evidence.listing import Advice, EvidenceRecord, Exchange, Listing, Mined


def print_evidence(result: object) -> None:
    out = console()
    match result:
        case Listing():
            _print_listing(out, result)
        case Advice():
            _print_advice(out, result)
        case Mined():
            _print_mined(out, result)
        case Exchange():
            out.print(_exchanged(result))


def _place(record: EvidenceRecord) -> str:
    source = record.source
    return record.subject if not source else f"{source.file}:{source.line}" if source.line else source.file


def _print_listing(out: Console, listing: Listing) -> None:
    heading = None
    rows: list[tuple[str, ...]] = []
    for record in (*listing.records, None):
        if rows and (record is None or record.case != heading):
            print_table(out, ("speed-up", "result", "change", "made to"), rows, numeric=1)
            out.print()
            rows = []
        if record is None:
            break
        if record.case != heading:
            heading = record.case
            about = record.name, record.date, f"{record.compiler} {record.level}".strip(), record.processor
            out.print(" · ".join(filter(None, (f"{record.case[:8]} ({record.shelf})", *about))), style="bold")
        figure = f"{record.speedup:.2f}× ±{record.error:.0%}" if record.speedup else ""
        rows.append((figure, record.result.replace("-", " "), record.change, _place(record)))
    own, imported = listing.cases.values()
    out.print(f"{counted(own, 'case')} of your own and {imported} imported, in {listing.folder}.")
    out.print("--all also lists what was not confirmed.")


def _print_advice(out: Console, advice: Advice) -> None:
    for loop in advice.loops:
        if loop.suggestions:
            out.print(one_line(f"{loop.file}:{loop.line} in {loop.function}"), style="bold")
            rows = [
                (str(it.line), f"{it.likeness:.2f}", it.change, precedents(it)) for it in loop.suggestions
            ]
            print_table(out, ("line", "likeness", "change", "on similar loops"), rows, numeric=2)
            out.print()
    if bare := sum(not loop.suggestions for loop in advice.loops):
        out.print(f"For {counted(bare, 'loop')}, no legal change is known to have paid on a similar one.")
    if not advice.loops:
        out.print("No loop here looks like a kernel. Name one as FILE:LINE.")
    elif bare < len(advice.loops):
        out.print("These are legal here, but not yet timed here: `hotloop tune` does that.")


def _print_mined(out: Console, mined: Mined) -> None:
    rows = []
    for commit in mined.commits:
        kernels = [kernel for kernel in commit.kernels if kernel.changes]
        changes = Counter(change for kernel in kernels for change in kernel.changes)
        if kernels:
            named = (change + f" ({count})" * (count > 1) for change, count in changes.items())
            place = f"{kernels[0].file}:{kernels[0].line}" + f" and {len(kernels) - 1} more" * bool(
                kernels[1:]
            )
            rows.append((commit.id[:10], commit.date, ", ".join(named), place, commit.subject[:60]))
    if rows:
        print_table(out, ("commit", "date", "rewrites", "loops", "subject"), rows)
        out.print()
    out.print(
        f"{counted(mined.read, 'commit')} that edit files: {len(mined.commits)} changed a kernel, "
        f"{len(rows)} of them by a known rewrite; {mined.stored} newly stored."
    )
    for reason in mined.skipped:
        out.print(f"Skipped {reason}", style="dim")


def _exchanged(exchange: Exchange) -> str:
    cases = counted(exchange.cases, "case")
    if exchange.removed:
        return f"Removed {cases}."
    cases += f" with {counted(exchange.findings, 'finding')}"
    if exchange.output:
        return f"Wrote {cases} to {exchange.output}."
    return f"Added {cases}" + (f"; {exchange.known} already known." if exchange.known else ".")
