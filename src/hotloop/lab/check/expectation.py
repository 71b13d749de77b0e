"""What a right run looks like, and the judging of a run by it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hotloop.errors import ProgramError
from hotloop.lab.check.calibration.conditions import Suspect
from hotloop.lab.check.calibration.history import History, trusted
from hotloop.lab.check.capture.file_names import as_glob, pair_names
from hotloop.lab.check.capture.pattern_sources import STDERR, STDOUT, last_lines
from hotloop.lab.check.capture.snapshot import ArrayFile, Digest, OutputText, RunMetadata, Snapshot
from hotloop.lab.check.capture.tokens import layout, number, shown
from hotloop.lab.check.compare import bits
from hotloop.lab.check.compare.arrays import UnreadableArrays, compare_arrays
from hotloop.lab.check.compare.knob_echoes import Echo
from hotloop.lab.check.compare.stated import judge_stated
from hotloop.lab.check.compare.template import Template
from hotloop.lab.check.compare.text import Mismatch, TextComparison
from hotloop.lab.check.masks.rounding import LARGEST_NOISE, Margin, Movements
from hotloop.lab.check.masks.spread import LAST_DIGITS, LUCK, MARGIN, Tolerance, covering
from hotloop.lab.check.masks.study import DoubtfulToken, Study
from hotloop.lab.check.report import advice, coverage
from hotloop.lab.check.report.exclusions import list_masked
from hotloop.lab.check.report.summary import CheckSummary, Masked

_Column = tuple[str, bytes, int]
"""A token's source, the shape of its line and its position."""


def _size(content: OutputText | Digest) -> int:
    return content.size if isinstance(content, Digest) else len(content.raw)


@dataclass(frozen=True)
class Expectation:
    history: History
    templates: Mapping[str, Template]
    masked: tuple[Masked, ...]
    summary: CheckSummary

    def difference(self, snapshot: Snapshot, echoes: list[Echo], margin: Margin | None) -> Mismatch | None:
        """The first thing that is wrong with a run. Without a margin, every bit counts."""
        history, original = self.history, self.history.first
        if snapshot.status != original.status:
            return Mismatch(f"the exit status is {snapshot.status} where the original's is {original.status}")
        if complaint := judge_stated(history.project.check, original, snapshot):
            return Mismatch(complaint)
        pairing = pair_names(original, snapshot, echoes)
        for name in original.contents:
            if name in pairing.partners:
                if found := self._in_file(name, snapshot.contents[pairing.partners[name]], echoes, margin):
                    return found
            elif as_glob(name) not in history.optional:
                return Mismatch(f"{name} was not written")
        for name in pairing.extra:
            if as_glob(name) not in history.optional:
                return Mismatch(f"{name} was written, which the original does not write")
        return (
            self._in_bits(snapshot, echoes, margin)
            if self.summary.full_values and snapshot.has_printed
            else None
        )

    def _in_file(
        self, name: str, got: OutputText | Digest, echoes: list[Echo], margin: Margin | None
    ) -> Mismatch | None:
        wanted = self.history.first.contents[name]
        if isinstance(wanted, Digest) and got == wanted:
            return None
        try:
            text = self.history.text_of(name, got)
        except UnreadableArrays as error:
            return Mismatch(str(error))
        if text is None or isinstance(got, ArrayFile) != isinstance(wanted, ArrayFile):
            sizes = f": it has {_size(got)} bytes, not {_size(wanted)}" if _size(got) != _size(wanted) else ""
            remedy = f" ({self.history.unread[name]})" if name in self.history.unread else ""
            return Mismatch(f"{name} differs from the original's{sizes}{remedy}")
        found = TextComparison(self.templates[name], text, echoes, margin).difference()
        if not found and isinstance(wanted, ArrayFile) and isinstance(got, ArrayFile):
            return self._in_arrays(wanted, got, margin)
        return found

    def _in_arrays(self, wanted: ArrayFile, got: ArrayFile, margin: Margin | None) -> Mismatch | None:
        name = wanted.source
        spread = max(
            (size for (file, _), size in self.history.array_spreads.items() if file == name), default=None
        )
        rtol = margin.rtol if margin else None
        if spread is not None:
            rtol = max(rtol or 0.0, LUCK.rtol, MARGIN * spread if spread <= LAST_DIGITS else 0.0)
        noise = self.history.movements.get(name, Movements()).noise_arrays if margin else {}
        found = compare_arrays(wanted.arrays, got.arrays, rtol, allowances=noise)
        if found.difference:
            is_small = all(
                found.largest_absolute.get(array, 1.0) < LARGEST_NOISE for array in found.differing
            )
            return Mismatch(
                f"in {name}, {found.difference}", Suspect.ROUNDING if is_small else Suspect.NOTHING
            )
        if margin:
            sizes = [size for array, size in found.largest.items() if array not in noise]
            margin.certain = max(margin.certain, *sizes, 0.0)
        return None

    @cached_property
    def _moved_by_rounding(self) -> bits.Values:
        history = self.history
        rounded = [found for run, found in history.shortfalls.items() if run.conditions.rounding]
        return bits.distances(history.first.printed, rounded)

    @cached_property
    def _leaves_lines_out(self) -> bool:
        """Without a whole run under the slow clock, a coarse timing may pass for a steady value too."""
        history, check = self.history, self.history.project.check
        return bool(
            check.ignore
            or check.ignore_files
            or history.project.timer
            or history.optional
            or any(template.occasional for template in self.templates.values())
            or not any(run.conditions.is_slow for run in history.reruns)
        )

    def _in_bits(self, snapshot: Snapshot, echoes: list[Echo], margin: Margin | None) -> Mismatch | None:
        original = self.history.full_values
        lost = bits.shortfall(original.values, snapshot.printed)
        wanted, allowed = original.values[lost.positions], original.allowed[lost.positions]
        with np.errstate(over="ignore"):
            gaps = abs(lost.nearest - wanted)
        moved = (gaps > allowed) & ~np.isin(wanted, [number(echo.default) for echo in echoes])
        if not moved.any():
            return None
        numbers = {name: template.numbers for name, template in self.templates.items()}
        if self._leaves_lines_out:  # a value behind such a line does not count
            shown_by = sum(found.showing(wanted) for found in numbers.values())
            moved &= shown_by > bits.count_in(snapshot.printed, wanted)
        wrong = moved
        if margin:
            moved &= sum(template.noise.showing(wanted) for template in self.templates.values()) == 0
            wrong = moved & (
                gaps > np.maximum(margin.rtol * abs(wanted), self._moved_by_rounding[lost.positions])
            )
            seen = moved & (wanted != 0) & np.isfinite(gaps)
            margin.certain = max(margin.certain, float(np.max(gaps[seen] / abs(wanted[seen]), initial=0.0)))
        if not wrong.any():
            return None
        value, other = float(wanted[wrong][0]), float(lost.nearest[wrong][0])
        places = ((self.templates[name].text, found.line_of(value)) for name, found in numbers.items())
        lines = (f"{text.place(at)}, '{shown(text.printed(at))}'," for text, at in places if at is not None)
        got = f"rests on {other!r}" if math.isfinite(other) else "is printed from no number"
        return Mismatch(
            f"{next(lines, 'its output')} {got} where the original has {value!r}", Suspect.ROUNDING
        )


def _spread_tolerances(history: History) -> dict[_Column, tuple[Study, DoubtfulToken, Tolerance]]:
    columns: dict[_Column, tuple[Study, DoubtfulToken, Tolerance]] = {}
    for study, doubt in history.spread:
        column = study.text.source, layout(study.text.lines[doubt.index]).shape, doubt.slot
        _, example, so_far = columns.get(column, (study, doubt, Tolerance()))
        columns[column] = study, example, so_far | (covering(trusted(doubt.readings)) or LUCK)
    return columns


def _is_computed(history: History, rounded: RunMetadata) -> bool:
    """Whether a printed value moved a little in this run, and by more than the reading of an input moves one."""
    moved = bits.distances(history.first.printed, [history.shortfalls[rounded]])
    sizes = abs(history.first.printed)
    return bool(((moved > 4 * np.spacing(sizes)) & (moved < LAST_DIGITS * sizes)).any())


def _templates(history: History, accept_spread: bool) -> dict[str, Template]:
    if history.varying:
        raise ProgramError(advice.result_advice(history.varying))
    for study in history.studies.values():
        if study.intermittent.unsteady:
            raise ProgramError(advice.line_advice(study))
    if history.troubles:
        raise ProgramError(advice.file_advice(list(history.troubles), next(iter(history.troubles.values()))))
    columns = _spread_tolerances(history)
    if columns and not accept_spread:
        raise ProgramError(advice.spread_advice(list(columns.values())))
    if history.array_spreads and not accept_spread:
        raise ProgramError(advice.array_spread_advice(history.array_spreads))
    # A hash of bits cannot hold under a tolerance, but it stays compared where it is the only result.
    has_other_results = any(_is_computed(history, run) for run in history.runs if run.conditions.rounding)
    return {
        name: Template(
            study.text,
            study.masks,
            study.stamps,
            study.intermittent.occasional,
            study.unordered,
            history.first.record.has_threads,
            study.steady,
            {column[1:]: found[2] for column, found in columns.items() if column[0] == name},
            LUCK if accept_spread and (columns or history.full_values.spread) else None,
            history.movements.get(name, Movements()),
            history.movements.get(name, Movements()).digests if has_other_results else {},
        )
        for name, study in history.studies.items()
    }


def conclude(history: History, accept_spread: bool) -> Expectation:
    """Raises ProgramError if something varies that is neither explained nor accepted, or nothing is left."""
    project, check = history.project, history.project.check
    templates = _templates(history, accept_spread or bool(check.rtol))
    masked = tuple(list_masked(history, templates))
    summary = coverage.summarise(history, templates, masked)
    if check.command or check.expect or coverage.has_binary_result(history):
        return Expectation(history, templates, masked, summary)
    if not summary.numbers and not any(map(coverage.says_something, templates.values())):
        ending = last_lines(templates[name].text.raw for name in (STDOUT, STDERR))
        raise ProgramError(
            f"{project.where('run')}: nothing is left to compare in the program's output once its timings "
            f"are masked, and it writes no result to a file. {ending}\n{advice.NOTHING_LEFT}"
        )
    if check.rtol and not check.values and (unstable := coverage.all_unstable(templates)):
        raise ProgramError(advice.rounding_advice(unstable))
    return Expectation(history, templates, masked, summary)
