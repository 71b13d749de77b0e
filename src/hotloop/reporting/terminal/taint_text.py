"""A taint result in the terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console

from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.modelling.taint import Taint, TaintedBranch, TaintedLoop, spelled

_ROWS = 12


def _print_parameters(out: Console, taint: Taint) -> None:
    rows = [
        (str(each.functions), str(each.loops), f"{each.share:.1%}", name, each.value, each.verdict)
        for name, each in taint.parameters.items()
    ]
    print_table(out, ("functions", "loops", "of all trips", "parameter", "value", "verdict"), rows, numeric=3)
    functions = taint.functions.values()
    # As the Perf-Taint paper counts them: a function that only calls others is constant.
    constant = sum(not (function.own or function.unknown) for function in functions)
    never = sum(loop.parameters is None for loop in taint.loops)
    fixed = sum(loop.parameters == () for loop in taint.loops)
    out.print(
        f"\n{len(functions)} functions: {constant} ({constant / max(len(functions), 1):.1%}) are constant, "
        f"callees aside, and {sum(function.constant for function in functions)} with their callees."
    )
    out.print(
        f"{len(taint.loops)} loops: {len(taint.loops) - fixed - never} depend on a parameter, "
        f"{fixed} are constant and {never} {'are unknown' if taint.lost else 'never ran'}."
    )
    if taint.messages:
        callers = {message.function for message in taint.messages}
        out.print(f"{len(taint.messages)} MPI calls in {len(callers)} functions, on {taint.ranks} ranks.")
    out.print(f"The whole run: {spelled(taint.terms, is_complete=not taint.lost)}")
    if taint.terms:
        out.print("Formulas here leave out powers: n may stand for n³ or 1/n. `hotloop model` finds them.")


def _branch(branch: TaintedBranch) -> tuple[str, ...]:
    names = ", ".join(branch.parameters)
    sides = [", ".join(side) or "no loop" for side in branch.sides]
    if branch.between:
        sides = [f"{side} at {value}" for side, value in zip(sides, branch.between, strict=False)]
    return f"{branch.file}:{branch.line}", branch.function, names, " | ".join(sides)


def _place(loop: TaintedLoop) -> str:
    return f"{loop.file}:{loop.line}" + " (recursion)" * loop.recursion


def print_taint(taint: Taint, *, everything: bool = False) -> None:
    out = console()

    def section(
        title: str, headings: tuple[str, ...], rows: Sequence[Sequence[str]], numeric: int = 0
    ) -> None:
        if rows:
            out.print(f"\n{title}", style="bold")
            print_table(out, headings, rows if everything else rows[:_ROWS], numeric)
        if rows[_ROWS:] and not everything:
            out.print(f"and {len(rows) - _ROWS} more: see --all")

    _print_parameters(out, taint)
    trips: Counter[str] = Counter()
    for loop in taint.loops:
        trips[loop.function] += loop.trips
    functions = sorted(taint.functions.items(), key=lambda item: -trips[item[0]])
    section(
        "Functions, with their callees (powers are left out)",
        ("own trips", "function", "one call", "the whole run"),
        [
            (
                f"{trips[name]:,}",
                name,
                *(spelled(terms, is_complete=not each.unknown) for terms in (each.terms, each.total)),
            )
            for name, each in functions
            if each.terms or (everything and each.calls)
        ],
        numeric=1,
    )
    section(
        "Loops",
        ("trips", "loop", "in", "decided by"),
        [
            (f"{loop.trips:,}", _place(loop), loop.function, ", ".join(loop.parameters) or "constant")
            for loop in sorted(taint.loops, key=lambda loop: -loop.trips)
            if loop.parameters is not None and (loop.parameters or everything)
        ],
        numeric=1,
    )
    section(
        "MPI calls",
        ("call", "in", "routine", "decided by"),
        [
            (
                f"{each.file}:{each.line}",
                each.function,
                each.routine,
                ", ".join(each.parameters) or ("?" if taint.lost else "constant"),
            )
            for each in taint.messages
        ],
    )
    section(
        "Branches that choose between loops; a model must not span them",
        ("branch", "in", "on", "sides"),
        list(map(_branch, taint.branches)),
    )
    section(
        "Loops of which nothing is known"
        if taint.lost
        else "Loops that never ran, so that nothing is known of them",
        ("loop", "in"),
        [(_place(loop), loop.function) for loop in taint.loops if loop.parameters is None],
    )
    if taint.notes:
        out.print("\n" + "\n".join(taint.notes))
