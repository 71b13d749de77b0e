"""What a user should know of the runs before relying on the models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hotloop.modelling.measurement.selection import SECONDS_FOR_A_CALL
from hotloop.modelling.measurement.table import BUSY, Table
from hotloop.modelling.planning.grid import are_numbers, number
from hotloop.modelling.planning.planner import Experiment
from hotloop.results.modelling.forecast import HeldOut
from hotloop.results.modelling.models import Model, describe
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import names_in

_MOST_OVERHEAD = 0.05
_OUTGROWN = 0.1
_POOR_PREDICTION = 0.2
_VAGUE = 10


def doubted(total: Model, held_out: HeldOut | None) -> Model:
    """If the held-out run is outside its own interval, that at the target must allow for the same error."""
    if not held_out or not total.prediction or not held_out.prediction.value:
        return total
    was, tested = total.prediction, held_out.prediction
    if not tested.low <= held_out.seconds <= tested.high:
        scaled = was.value * held_out.seconds / tested.value
        total = replace(total, prediction=replace(was, low=min(was.low, scaled), high=max(was.high, scaled)))
        if abs(held_out.error) > _POOR_PREDICTION:
            warning = "the test run lies outside the model's interval, so do not rely on the model"
            return replace(total, warnings=(*total.warnings, warning))
    if was.high > _VAGUE * was.low:
        warning = "the runs hardly settle the growth: list larger values, or measure on a quieter machine"
        return replace(total, warnings=(*total.warnings, warning))
    return total


def failures(readings: Sequence[RunRecord]) -> Iterator[str]:
    failed = {str(reading.order): reading.failure for reading in readings if reading.failure}
    if failed:
        first, *others = failed
        also = f"\nSo were runs at {len(others)} more points, such as {others[0]}." if others else ""
        yield f"The run at {first} failed and was left out. {failed[first]}{also}"


def ignored(experiment: Experiment, at: Mapping[str, str], total: Model) -> Iterator[str]:
    """A warning for each value of the target that was not measured, and that the formula has no use for."""
    grid = experiment.grid
    for name, value in at.items():
        measured = grid.levels.get(name) or [grid.held[name]]
        is_inside = value in measured or (
            are_numbers([*measured, value]) and number(measured[0]) <= number(value) <= number(measured[-1])
        )
        if total.prediction and not is_inside and name not in total.parameters:
            yield (
                f"the prediction ignores {name}={value}, since no run's time was seen to depend on {name}; "
                f"if it should, list larger values and check that {{{name}}} reaches the program"
            )


def outgrowing(experiment: Experiment, at: Mapping[str, str]) -> Iterator[str]:
    """A loop too slight to keep the main loop's parameter in the design may still grow with its square."""
    if not experiment.loop or not (taint := experiment.taint):
        return
    name, every = experiment.loop.parameter, sum(loop.trips for loop in taint.loops)
    growth = number(at[name]) / (number(taint.parameters[name].value) or 1)
    squared = [
        loop
        for loop in taint.loops
        if name in (loop.parameters or ()) and name in names_in(loop.entered) and loop is not taint.main_loop
    ]
    worst = max(squared, key=lambda loop: loop.trips, default=None)
    if worst and worst.trips * growth > _OUTGROWN * every:
        yield (
            f"the loop at {worst.file}:{worst.line} may grow with the square of {name}, which was not varied, and "
            f"matter at {name}={at[name]}; list larger values of it, or use --design full"
        )


def measuring_doubts(table: Table) -> Iterator[str]:
    experiment = table.experiment
    runs = [(row.point, run) for row in table.rows for run in row.readings]
    if crowded := [(run.calls.crowding, point) for point, run in runs if run.calls.crowding > 1]:
        most, point = max(crowded, key=lambda entry: entry[0])
        yield (
            f"{len(crowded)} of {len(runs)} runs had more ranks or threads than cores, up to {most:.3g} for each core "
            f"at {describe(point)}. Their times say nothing of a larger machine; counts and bytes still hold."
        )
    elif table.waiting > BUSY:
        yield (
            f"The machine was busy: the runs spent {table.waiting:.0%} of their time waiting for a processor. The "
            "models leave that out, but not waits for other threads or ranks, nor the sharing of caches and "
            "memory. Measure again with --fresh when it is quiet."
        )
    point, longest = max(runs, key=lambda entry: entry[1].wall)
    calls = sum(path.calls for path in longest.calls.paths if not path.thread) / longest.calls.ranks
    if (overhead := calls * SECONDS_FOR_A_CALL / longest.quiet_wall) > _MOST_OVERHEAD:
        yield f"Timing the functions may have cost {overhead:.0%} of the run at {describe(point)}."
    if loop := experiment.loop:
        for point, run in runs:
            expected = round(loop.iterations(number(run.order.point[loop.parameter])))
            if (made := run.calls.laps.iterations if run.calls.laps else 0) != expected:
                yield (
                    f"The main loop made {made} iterations at {describe(point)}, not {expected}, so more than "
                    f"{loop.parameter} decides them. Use --design full."
                )
                break
