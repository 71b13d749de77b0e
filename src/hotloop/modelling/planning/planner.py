"""Deduces the smallest design from a taint result, testing each deduction before it relies on it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from hotloop.errors import InputError, ProgramError
from hotloop.lab.calltimes.paths import Probes
from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling.fitting.measurements import setting
from hotloop.modelling.measurement.regions import Regions
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.measurement.selection import choose_probes
from hotloop.modelling.planning import designs
from hotloop.modelling.planning.dependencies import region_terms, widened
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import Grid, grid_of, number
from hotloop.modelling.planning.groups import groups_of, regions_that_feel
from hotloop.modelling.planning.iteration_parameter import (
    likeliest_to_repeat,
    repeating_parameter,
    without_labels_of_state,
)
from hotloop.modelling.planning.loop_detection import FoundLoop, find_main_loop
from hotloop.modelling.planning.main_loop import MainLoop, study_main_loop
from hotloop.results.modelling.models import Setting
from hotloop.results.modelling.plan import Deduction, Plan
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Taint

DESIGNS = ("planned", "full", "plackett-burman", "random")
REPETITIONS = 5
_TESTING = 0.35
"""The share of the budget that is left which the tests of deductions may take."""


@dataclass(frozen=True)
class PlanOptions:
    design: str = "planned"
    repetitions: int | None = None
    points: int | None = None
    """Of the random design."""
    seed: int = 0

    @property
    def is_prescribed(self) -> bool:
        """The user has said which runs to make."""
        return self.design != "planned" or self.repetitions is not None

    def __post_init__(self) -> None:
        if self.design not in DESIGNS:
            raise InputError(f"--design: there is no design '{self.design}'; there are: {', '.join(DESIGNS)}")
        for name, count in (("repetitions", self.repetitions), ("points", self.points)):
            if count is not None and count < 1:
                raise InputError(f"--{name} must be at least 1")
        if self.points and self.design != "random":
            raise InputError("--points is the size of a random design: add --design random")


@dataclass
class Experiment:
    """A plan, with all that measuring and fitting need to know of it."""

    grid: Grid
    taint: Taint | None
    points: list[Point]
    repetitions: int
    probes: Probes | None = None
    loop: MainLoop | None = None
    """Set if its parameter is not varied."""
    found_loop: FoundLoop | None = None
    """A main loop whose number of iterations no one parameter gives."""
    groups: Sequence[Sequence[str]] = ()
    felt: dict[str, list[str]] = field(default_factory=dict)
    """For a region, the parameters that change its time though none of its loops depends on them."""

    @property
    def names(self) -> list[str]:
        """The parameters of the models."""
        return [*self.grid.levels, *([self.loop.parameter] if self.loop else [])]

    def settings(self, point: Mapping[str, str], names: Sequence[str] | None = None) -> dict[str, Setting]:
        def is_choice(name: str) -> bool:
            return name in self.grid.levels and not self.grid.is_numeric(name)

        return {
            name: point[name] if is_choice(name) else setting(point[name])
            for name in (self.names if names is None else names)
        }


class Planner:
    def __init__(self, runner: Runner, taint: Taint | None, options: PlanOptions) -> None:
        self._runner, self._taint, self._options = runner, taint, options
        grid = grid_of(runner.bench.project)
        self._full_grid = grid
        self._repeating: str | None = None
        self._full_runs_each = options.repetitions or REPETITIONS
        self._deductions: list[Deduction] = []
        self._notes: list[str] = []
        self._pilots: list[RunRecord] = []
        self._regions = Regions((), None, taint)
        self.experiment = Experiment(grid, taint, [], self._full_runs_each)

    def plan(self, screened_out: Collection[str] = ()) -> Plan:
        experiment, project = self.experiment, self._runner.bench.project
        if left := {
            name: project.parameters[name].default for name in experiment.grid.levels if name in screened_out
        }:
            experiment.grid = experiment.grid.holding(left)
            self._deduce(
                "screened",
                f"Screening found that {_listed(left)} do not matter, so they keep their defaults.",
            )
        if self._options.design == "planned" and self._taint:
            self._repeating = likeliest_to_repeat(self._taint, experiment.grid)
        self._instrument()
        if self._options.design == "planned" and self._taint:
            self._reduce_in_time(self._taint)
        else:
            experiment.points = self._standard_design()
        full = self._full_count()
        points = tuple(
            {
                name: _written(value)
                for name, value in experiment.settings(point, list(project.parameters)).items()
            }
            for point in experiment.points
        )
        return Plan(
            self._options.design,
            points,
            experiment.repetitions,
            full,
            full * self._full_runs_each,
            tuple(self._deductions),
            self._taint.method if self._taint else None,
            tuple(self._regions.names),
            tuple(self._notes),
        )

    def _standard_design(self) -> list[Point]:
        grid, options = self.experiment.grid, self._options
        if options.design in ("planned", "full"):
            return grid.points()
        points = designs.plackett_burman(grid.levels, grid.allows)
        if options.design == "random":
            points = designs.random_points(
                grid.levels, grid.allows, options.points or len(points), options.seed
            )
        return [{**grid.held, **point} for point in points]

    def _instrument(self) -> None:
        grid, runner = self.experiment.grid, self._runner
        corners = [grid.smallest(), grid.largest()]
        if self._repeating:
            shorter = {**corners[1], self._repeating: corners[0][self._repeating]}
            corners[1] = shorter if grid.allows(shorter) else corners[1]
        probes = choose_probes(runner, self._taint, corners)
        if isinstance(probes, str):
            (plain,) = runner.measure(corners[:1], doing="running the smallest point")
            if plain.failure:
                raise ProgramError(f"at {plain.order}: {plain.failure}")
            self._notes.append(f"Only the whole run is timed, and no function: {probes}")
            return
        self.experiment.probes = probes
        self._pilots = runner.measure(corners, probes=probes)
        self._regions = Regions(self._pilots, probes, self._taint)

    def _reduce_in_time(self, taint: Taint) -> None:
        """Each deduction takes effect only once its test has ended, so those made so far stand."""
        budget, experiment = self._runner.bench.budget, self.experiment
        try:
            with budget.at_most(_TESTING * budget.left):
                self._reduce(taint)
        except OutOfTime:
            self._notes.append("The budget left no time to test further deductions.")
            experiment.points = experiment.grid.points(experiment.groups or None)

    def _reduce(self, taint: Taint) -> None:
        experiment = self.experiment
        if self._repeating and experiment.probes:
            taint = without_labels_of_state(
                self._runner, experiment.probes, taint, experiment.grid, self._repeating
            )
            experiment.taint = taint
        self._repeating, notes = repeating_parameter(taint, experiment.grid)
        self._notes += notes
        loop = self._main_loop(taint)
        if loop:
            experiment.loop, experiment.probes = loop, loop.probes
            experiment.grid = experiment.grid.holding({loop.parameter: loop.kept})
            self._deduce(
                "main-loop",
                f"{loop.parameter} only repeats the main loop at {loop.place}, whose iterations take equal time to "
                f"within {loop.variation:.0%}, so it is not varied.",
            )
        elif experiment.probes:
            experiment.found_loop = find_main_loop(self._runner, taint, experiment.probes, *self._pilots)
        if found := experiment.found_loop:
            experiment.probes = found.probes
        self._group(
            taint,
            experiment.grid.holding({loop.parameter: loop.short or loop.kept}) if loop else experiment.grid,
        )
        if (loop or found) and not self._options.repetitions:
            experiment.repetitions = 1
            which = "Its iterations"
            if found:
                which = (
                    f"The loop at {found.place} has iterations whose work is alike to within "
                    f"{found.variation:.0%} in a small run. They"
                )
            self._deduce("repetitions", f"{which} take the place of {REPETITIONS} repetitions.")
        if loop and loop.short:
            cut = experiment.grid.holding({loop.parameter: loop.short})
            if len(cut.points(experiment.groups)) == len(experiment.grid.points(experiment.groups)):
                experiment.grid = cut
                further = round(loop.iterations(number(loop.short))) - 1
                self._deduce(
                    "early-stop",
                    f"A run stops after {further} iterations beyond the first, with {loop.parameter}={loop.short}.",
                )
        experiment.points = experiment.grid.points(experiment.groups)

    def _main_loop(self, taint: Taint) -> MainLoop | None:
        experiment = self.experiment
        if not self._repeating or not experiment.probes:
            return None
        found = study_main_loop(self._runner, taint, experiment.probes, experiment.grid, self._repeating)
        if isinstance(found, MainLoop):
            rest = experiment.grid.holding({found.parameter: found.kept})
            if not rest.project.constraints or len(rest.points()) * len(
                experiment.grid.levels[found.parameter]
            ) >= len(experiment.grid.points()):
                return found
            found = f"the constraints rule out some points at {found.parameter}={found.kept}"
        self._notes.append(f"{self._repeating} is varied like any other parameter: {found}.")
        return None

    def _group(self, taint: Taint, tested_on: Grid) -> None:
        experiment = self.experiment
        terms = region_terms(taint, self._regions.names)
        unused = [
            name
            for name in tested_on.levels
            if name in taint.parameters and taint.parameters[name].status == "unused"
        ]
        apart = [*unused, *filter(None, [taint.ranks_parameter])]
        merged = [name for group in groups_of(tested_on, terms, apart) if len(group) > 1 for name in group]
        idle = {}
        for name in (*unused, *merged):
            feeling = regions_that_feel(
                self._runner, experiment.probes, self._regions, tested_on, name, terms
            )
            for region in feeling:
                experiment.felt.setdefault(region, []).append(name)
            if feeling:
                self._notes.append(
                    f"{name} changes the time of {_listed(feeling)} without deciding any loop there, so it is "
                    "varied apart from the parameters that do."
                )
            elif name in unused:
                idle[name] = tested_on.project.parameters[name].default
        if (
            idle
            and (experiment.loop or len(idle) < len(tested_on.levels))
            and tested_on.holding(idle).points()
        ):
            experiment.grid = experiment.grid.holding(idle)
            self._deduce(
                "unused", f"No loop depends on {_listed(idle)}, nor does the time, so the default stays."
            )
        terms = {region: widened(found, experiment.felt.get(region, ())) for region, found in terms.items()}
        experiment.groups = groups_of(experiment.grid, terms, apart)
        if together := "; ".join(_listed(group) for group in experiment.groups if len(group) > 1):
            self._deduce("together", f"{together} share no function, so they are varied together.")

    def _full_count(self) -> int:
        grid = self._full_grid
        size = designs.size_of(grid.levels)
        return len(grid.points()) if grid.project.constraints and size <= designs.MOST_POINTS else size

    def _deduce(self, kind: str, text: str) -> None:
        experiment, name = self.experiment, self._repeating
        grid = experiment.grid
        too_many = not experiment.groups and designs.size_of(grid.levels) > designs.MOST_POINTS
        points = designs.size_of(grid.levels) if too_many else len(grid.points(experiment.groups or None))
        cost = points * experiment.repetitions / (self._full_count() * self._full_runs_each)
        if name and name in grid.held:
            values = [number(value) for value in self._full_grid.levels[name]]
            cost *= number(grid.held[name]) * len(values) / sum(values)
        self._deductions.append(Deduction(kind, text, points * experiment.repetitions, cost))


def _listed(names: Collection[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _written(value: Setting) -> Setting:
    return int(value) if isinstance(value, float) and value.is_integer() else value
