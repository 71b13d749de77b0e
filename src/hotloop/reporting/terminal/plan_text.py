"""A plan for the terminal."""

from collections.abc import Iterator

from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.modelling.plan import Plan

_MOST_POINTS = 30


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def plan_lines(plan: Plan) -> Iterator[str]:
    times = "once" if plan.repetitions == 1 else f"{plan.repetitions} times"
    yield (
        f"{len(plan.points)} of the full design's {plan.full_factorial} points, each run {times}"
        f"{'' if plan.design == 'planned' else f' ({plan.design})'}."
    )
    runs, cost = plan.full_runs, 1.0
    for deduction in plan.deductions:
        fewer = f"{runs} runs become {deduction.runs}; " if deduction.runs != runs else ""
        saved = _percent(1 - deduction.cost / cost)
        yield f"{deduction.text} ({fewer}saves {saved}, and leaves {_percent(deduction.cost)} of the full cost)"
        runs, cost = deduction.runs, deduction.cost
    if plan.taint:
        timed = "1 function is" if len(plan.instrumented) == 1 else f"{len(plan.instrumented)} functions are"
        how = "counting loop trips at several values" if plan.taint == "counts" else "tracing their values"
        yield f"Which loops the parameters decide was found by {how}. {timed} timed."
    yield from plan.notes


def print_plan(plan: Plan) -> None:
    out = console()
    first, *rest = plan_lines(plan)
    out.print(first, style="bold")
    for line in rest:
        out.print(f"  {line}")
    out.print()
    names = tuple(plan.points[0]) if plan.points else ()
    rows = [[str(point[name]) for name in names] for point in plan.points[:_MOST_POINTS]]
    print_table(out, names, rows, len(names))
    if len(plan.points) > _MOST_POINTS:
        out.print(f"... and {len(plan.points) - _MOST_POINTS} more; --json lists them all.")
