"""The output check: runs the original until it is clear which parts of its output are results, then judges by that."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from time import sleep, time
from types import MappingProxyType

from hotloop.errors import ProgramError
from hotloop.lab.check.calibration.conditions import PLAIN, Conditions, Suspect
from hotloop.lab.check.calibration.history import first_history
from hotloop.lab.check.calibration.planner import next_conditions
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.pattern_sources import fits, last_lines, unmatched
from hotloop.lab.check.capture.snapshot import Snapshot, take_snapshot
from hotloop.lab.check.capture.tokens import number
from hotloop.lab.check.compare.knob_echoes import Echo, find_echoes
from hotloop.lab.check.compare.text import Mismatch
from hotloop.lab.check.expectation import conclude
from hotloop.lab.check.masks.rounding import Margin
from hotloop.lab.check.masks.spread import rounded_up
from hotloop.project.model import Project

_NO_ECHOES: Mapping[str, str] = MappingProxyType({})
_LAST_DIGITS = 1e-5
"""The widest relative difference that is put down to rounding."""
_MOST_REBUILDS = 2


@dataclass(frozen=True)
class CheckVerdict:
    complaint: str | None = None
    """None if the run is right."""
    difference: float = 0.0
    """The largest relative difference from the original, in a run that is right or wrong only in last digits."""

    @property
    def rtol(self) -> float | None:
        """The tolerance that would admit a run that is wrong only in last digits."""
        return rounded_up(2 * self.difference) if self.complaint and self.difference else None


def _insist_on_own_check(project: Project, output: RunOutput, first: Snapshot) -> None:
    check = project.check
    if output.status and not (check.says_what_is_right and 0 < output.status < 126):
        raise ProgramError(
            f"{project.where('run')}: the original exited with status {output.status}. "
            + last_lines([output.stdout, output.stderr])
        )
    for pattern in first.unmet:
        raise ProgramError(unmatched("expect", pattern, output))
    for value, matches in zip(check.values, first.values, strict=True):
        if not matches:
            raise ProgramError(unmatched("values", value.pattern, output))
        for found in (found for found in matches if math.isnan(number(found.token))):
            place, line = first.line_of(found)
            raise ProgramError(f"{value.pattern.place}: the original prints no number at {place}: '{line}'")
    for index, glob in enumerate(map(project.fill, check.files)):
        if not any(fits(name, [glob]) for name in output.files):
            written = ", ".join(sorted(output.files)[:8]) or "nothing"
            raise ProgramError(
                f"{project.where(f'check.files.{index}')}: the original's run did not write {glob}. "
                f"It wrote {written}. A file left by an earlier run does not count."
            )


class OutputCheck:
    """Raises ProgramError, now or when it judges, if a result of the original varies or nothing is left to compare."""

    def __init__(
        self, project: Project, run: Callable[[Conditions], RunOutput], *, accept_spread: bool = False
    ) -> None:
        """`run` runs the original."""
        self._project = project
        self._run = run
        self._accept_spread = accept_spread or project.check.accept_spread
        self._suspects = Suspect.NOTHING
        self._rebuilds: set[str] = set()
        output = run(PLAIN)
        first = take_snapshot(project, output)
        _insist_on_own_check(project, output, first)
        self._history = first_history(project, first)
        self._settle()

    def _settle(self) -> None:
        project, first = self._project, self._history.first
        while (first.contents or first.values) and (
            conditions := next_conditions(self._history, self._suspects)
        ):
            if conditions == PLAIN:
                # A result seeded by time(0) is the same in all plain runs that start within one second.
                sleep(min(1.0, max(0.0, math.floor(first.record.ended) + 1.02 - time())))
            output = self._run(conditions)
            if conditions != PLAIN and output.status != first.status:
                self._history = replace(self._history, failed=(*self._history.failed, conditions))
            else:
                self._history = self._history.observing(take_snapshot(project, output, conditions))
        self.expectation = conclude(self._history, self._accept_spread)

    def observe(self, output: RunOutput) -> None:
        """Learn from one more plain run of the original, if it shows something new."""
        snapshot, rtol = take_snapshot(self._project, output), self._project.check.rtol
        if self.expectation.difference(snapshot, [], Margin(rtol) if rtol else None):
            self._history = self._history.observing(snapshot)
            self._settle()

    def judge(
        self,
        output: RunOutput,
        echoes: Mapping[str, str] = _NO_ECHOES,
        rebuilt: Callable[[], RunOutput | None] = lambda: None,
    ) -> CheckVerdict:
        """`echoes` maps knobs' defaults to this run's values. `rebuilt` runs the original's code, built from a copy
        that was touched as this variant's was. The run's files must outlast further runs of the original."""
        snapshot, knobs = take_snapshot(self._project, output), find_echoes(self._project, echoes)
        if rtol := self._project.check.rtol:
            found, largest = self._compare(snapshot, knobs, rtol, rebuilt)
            return CheckVerdict(found.message) if found else CheckVerdict(None, largest)
        if not (found := self._compare(snapshot, knobs, 0.0, rebuilt)[0]):
            return CheckVerdict()
        beyond, largest = self._compare(snapshot, knobs, _LAST_DIGITS, rebuilt)
        if beyond or largest > 10 * _LAST_DIGITS:
            return CheckVerdict(found.message)
        largest = max(largest, math.ulp(1.0))
        return CheckVerdict(
            f"only last digits differ, by a relative {largest:.1e} at most: {found.message}", largest
        )

    def _compare(
        self, snapshot: Snapshot, echoes: Sequence[Echo], rtol: float, rebuilt: Callable[[], RunOutput | None]
    ) -> tuple[Mismatch | None, float]:
        """Before a difference counts, the experiments that might explain it are made. Each is made only once."""
        while True:
            margin = Margin(rtol) if rtol else None
            if not (found := self.expectation.difference(snapshot, list(echoes), margin)):
                break
            suspects = found.suspects & ~self._suspects & ~Suspect.BUILD
            if not margin:
                suspects &= ~Suspect.ROUNDING
            if Suspect.BUILD in found.suspects and self._rebuild(found, rebuilt):
                continue
            if not suspects:
                return found, 0.0
            self._suspects |= suspects
            self._settle()
        if margin is None:
            return None, 0.0
        return None, max(margin.certain, 0.0 if self.expectation.summary.full_values else margin.in_text)

    def _rebuild(self, found: Mismatch, rebuilt: Callable[[], RunOutput | None]) -> bool:
        """Twice, so that a rare failure of the original is not put down to the build."""
        if found.message in self._rebuilds or len(self._rebuilds) == _MOST_REBUILDS:
            return False
        self._rebuilds.add(found.message)
        texts = []
        for _ in range(2):
            if not (output := rebuilt()) or output.status != self._history.first.status:
                return False
            texts.append(self._history.texts_of(take_snapshot(self._project, output)))
        self._history = self._history.observing_rebuilt(texts)
        self._settle()
        return True
