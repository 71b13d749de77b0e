"""Says whether a run of one command is right, by what runs of the original have shown."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, ProgramRun, Variant
from hotloop.lab.check.calibration.conditions import PLAIN, Conditions
from hotloop.lab.check.calibration.experiments import recorded_output, run_under
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.first_run import FirstRun
from hotloop.lab.check.output_check import CheckVerdict, OutputCheck
from hotloop.lab.recipe import Recipe
from hotloop.lab.rounding.difference import rounding_difference
from hotloop.lab.supervisor.process import State, run
from hotloop.lab.system.logs import log_line

_SPARE_SANDBOX = 99
"""For runs of the original while a variant's files still stand in another."""


class Checker:
    def __init__(
        self,
        bench: Bench,
        first: FirstRun,
        on_plain: Callable[[ProgramRun, RunOutput], None],
        *,
        accept_spread: bool,
    ) -> None:
        """Learns from runs of the original, and shows each plain one to `on_plain`. No other run may come between
        `first` and this."""
        self._bench = bench
        self._first = first
        self._on_plain = on_plain
        self._unused: ProgramRun | None = first.done
        self._sandbox = 1
        self._latest: ProgramRun | None = None
        """The last run of the original, unless it was cut short, which `ProgramRun.error` explains."""
        try:
            self.check = OutputCheck(bench.project, self._run_original, accept_spread=accept_spread)
        except ProgramError as error:
            log = log_line(self._latest.launch, self._latest.sandbox.logs) if self._latest else ""
            raise ProgramError(f"{error}{log}") from None
        self._sandbox = _SPARE_SANDBOX

    def _run(self, variant: Variant, conditions: Conditions) -> ProgramRun:
        first = self._first
        return run_under(
            conditions, self._bench, self._sandbox, variant, first.done, first.command, first.limit
        )

    def _run_original(self, conditions: Conditions) -> RunOutput:
        bench = self._bench
        done, self._unused = self._unused or self._run(bench.original, conditions), None
        output = recorded_output(done)
        self._latest = done if done.usage.state is State.ENDED else None
        if conditions == PLAIN:
            if done.usage.state is not State.ENDED:
                raise done.error(self._first.place)
            self._on_plain(done, output)
            if complaint := self._validate(done, bench.original):
                raise ProgramError(
                    f"{bench.project.where('check.command')}: the original is not right: {complaint}"
                )
        return output

    def _rebuilt(self, variant: Variant) -> RunOutput | None:
        """A run of the original's code, built later, with an empty line added to the files that the variant changes."""
        bench = self._bench
        sources = (path for call in bench.original.build.calls for path in call.sources)
        compiled = [str(path.relative_to(bench.root)) for path in sources if path.is_relative_to(bench.root)]
        names = list(variant.recipe.files) or [name for name in compiled if bench.source(name)][:1]
        files = {name: text + b"\n" for name in names if (text := bench.source(name))}
        try:
            return recorded_output(self._run(bench.build(Recipe(files)), PLAIN)) if files else None
        except ProgramError:
            return None

    def judge(self, done: ProgramRun, output: RunOutput, variant: Variant) -> CheckVerdict:
        """Of a run that ended as the original's do. Raises ProgramError if the original's own results vary."""
        bench, judgement = self._bench, CheckVerdict()
        if variant is bench.original:
            self.check.observe(output)
        else:
            echoes = {
                bench.project.knobs[name].default: value for name, value in variant.recipe.knobs.items()
            }
            if not output.printed and (variant.recipe.compiler.compilers or variant.recipe.compiler.script):
                output = replace(output, printed=None)  # another compiler's library may print in its own way
            judgement = self.check.judge(output, echoes, lambda: self._rebuilt(variant))
        if judgement.complaint and not judgement.rtol:
            return judgement
        if stale := self._first.rewrites.difference(done.sandbox.copy.written()):
            return CheckVerdict(f"it did not write {os.path.basename(min(stale))}")
        if complaint := self._validate(done, variant):
            return CheckVerdict(complaint)
        if judgement.rtol:
            cause = rounding_difference(bench, variant) or "it computes in another order or precision"
            return replace(judgement, complaint=f"{judgement.complaint}; {cause}")
        return judgement

    def _validate(self, done: ProgramRun, variant: Variant) -> str | None:
        """Run the user's `check.command`, with the program's standard output as its input."""
        project = self._bench.project
        if not project.check.command:
            return None
        command = project.fill(
            project.check.command, project.values_in(self._first.command, variant.recipe.knobs)
        )
        launch = replace(
            done.launch,
            command=f"exec < {shlex.quote(str(done.launch.stdout))}\n{command}",
            streams=done.launch.streams / "check",
        )
        with self._bench.budget.charging("running"):
            usage = run(launch, min(self._first.limit, self._bench.budget.left))
        if usage.state is State.PAUSED:
            self._bench.budget.check()
        checked = replace(done, launch=launch, usage=usage, activity=done.sandbox.activity())
        checked.activity.require_no_escape("the check")
        return checked.failure and f"`{command}` {checked.failure}: {launch.last_lines(3).strip()}"
