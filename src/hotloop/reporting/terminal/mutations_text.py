"""The changes that a program admits, in the terminal."""

import sys
from collections import Counter, defaultdict

from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.tuning.mutations import Mutations


def print_diffs(found: Mutations) -> None:
    """As bytes, so that `patch` finds the file's own encoding, tabs and line ends."""
    for change in found.mutations:
        heading = "; ".join([f"# {change.label} ({change.legality}): {change.reason}", *change.caveats])
        sys.stdout.buffer.write(f"{heading}\n{change.diff}\n".encode(errors="surrogateescape"))
    sys.stdout.buffer.write(f"# Offered: {len(found.mutations)}. Refused: {len(found.refused)}.\n".encode())


def print_mutations(found: Mutations) -> None:
    out = console()
    titles: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for change in found.mutations:
        titles[f"{change.file}:{change.line}", change.legality or "", "; ".join(change.caveats)].append(
            change.title
        )
    rows = [
        (place, legality, "\n".join(names), caveats) for (place, legality, caveats), names in titles.items()
    ]
    if rows:
        print_table(out, ("loop", "legality", "changes", "caveats"), rows)
    kinds: dict[tuple[str, str], list[str]] = defaultdict(list)
    for refusal in found.refused:
        kinds[f"{refusal.file}:{refusal.line}", refusal.reason].append(refusal.kind)
    if kinds:
        out.print()
        refused = [(place, ", ".join(names), reason) for (place, reason), names in kinds.items()]
        print_table(out, ("loop", "refused", "because"), refused)
    for diagnostic in found.diagnostics:
        out.print(f"{diagnostic.file}:{diagnostic.line}: {diagnostic.message}")
    counts = ", ".join(
        f"{count} {kind}" for kind, count in Counter(it.kind for it in found.mutations).most_common()
    )
    out.print(f"\nOffered: {counts or 'nothing'}. Refused: {len(found.refused)}.")
