"""Everything that runs of the original have shown so far, and what follows from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from hotloop.errors import ProgramError
from hotloop.lab.check import advice, labels
from hotloop.lab.check.evidence import Readings, Run
from hotloop.lab.check.names import as_glob, pair_names
from hotloop.lab.check.snapshot import Snapshot, Text
from hotloop.lab.check.spread import LUCK, Tolerance, covering, is_last_digits, is_near_zero
from hotloop.lab.check.stated import judge_stated, strays
from hotloop.lab.check.study import Doubt, Study
from hotloop.lab.check.template import Template
from hotloop.lab.check.tokens import layout
from hotloop.project.model import Project

_Column = tuple[str, bytes, int]
"""A token's source, the shape of its line and its position."""


def _run(snapshot: Snapshot, jumping: bool) -> Run:
    return Run(jumping, snapshot.seconds, snapshot.pids, snapshot.taken)


def _trusted(readings: Readings) -> list[bytes]:
    """The readings that show a spread. Under the jumps a program may stop early, or run its columns together."""
    is_alike = len(set(readings.jumped)) > 1 and is_last_digits(readings.tokens)
    return list(readings.tokens) if is_alike else readings.plain


@dataclass(frozen=True)
class Findings:
    project: Project
    accept_spread: bool
    first: Snapshot
    studies: Mapping[str, Study]
    renamed: frozenset[str] = frozenset()
    """Files whose names hold a date or a process id."""
    optional: frozenset[str] = frozenset()
    """Globs of the files that are written only when enough time has passed."""
    troubles: Mapping[str, str] = field(default_factory=dict)
    """The files that vary between plain runs, and how."""
    is_shaken: bool = False
    """Something not studied token by token differed under the jumping clock."""

    def observing(self, snapshot: Snapshot, jumping: bool) -> "Findings":
        if not jumping:
            self._insist_on_stated(snapshot)
        pairing = pair_names(self.first, snapshot)
        studies, troubles = dict(self.studies), {}
        for name, partner in pairing.partners.items():
            content = snapshot.contents[partner]
            if name in studies and isinstance(content, Text):
                studies[name] = studies[name].observing(_run(snapshot, jumping), content)
            elif content != self.first.contents[name]:
                troubles[name] = "differs between runs of the original, and is compared byte for byte"
        # A file that merely has another name in this run is not an extra one.
        added = set(map(as_glob, pairing.extra)) - set(map(as_glob, pairing.missing))
        optional = self.optional | added if jumping else self.optional
        for name in (*pairing.missing, *pairing.extra):
            if jumping or as_glob(name) not in optional:
                troubles[name] = "is written by only some runs of the original"
        is_shaken = bool(troubles or judge_stated(self.project.check, self.first, snapshot))
        return replace(
            self,
            studies=studies,
            renamed=self.renamed | {name for name, partner in pairing.partners.items() if name != partner},
            optional=optional,
            troubles={**self.troubles, **({} if jumping else troubles)},
            is_shaken=self.is_shaken or (jumping and is_shaken),
        )

    def _insist_on_stated(self, snapshot: Snapshot) -> None:
        check = self.project.check
        if snapshot.status != self.first.status:
            raise ProgramError(
                f"{self.project.where('run')}: the original exited with status {self.first.status} in one run "
                f"and {snapshot.status} in another, so no variant can be checked against it."
            )
        if complaint := judge_stated(check, self.first, snapshot):
            _, first, second = next(strays(check, self.first, snapshot), (None, None, None))
            wider = covering([first.token, second.token], margin=5) if first and second else None
            remedy = f" Under check.values, `{wider}` would cover this." if wider else ""
            raise ProgramError(f"the original fails its own check when run again: {complaint}.{remedy}")

    def doubts(self) -> Iterator[tuple[Study, Doubt]]:
        return ((study, doubt) for study in self.studies.values() for doubt in study.doubts)

    @cached_property
    def _sorted_doubts(self) -> tuple[list[tuple[Study, Doubt]], list[tuple[Study, Doubt]]]:
        varying = [(study, doubt) for study, doubt in self.doubts() if len(set(_trusted(doubt.readings))) > 1]
        closeness = [is_last_digits(_trusted(doubt.readings)) for _, doubt in varying]
        has_spread = any(closeness)
        spread: list[tuple[Study, Doubt]] = []
        results: list[tuple[Study, Doubt]] = []
        for (study, doubt), is_close in zip(varying, closeness, strict=True):
            is_noise = (
                not is_close
                and is_near_zero(_trusted(doubt.readings))
                and (
                    has_spread
                    or labels.label(study.text.lines, doubt.index, doubt.slot).says(labels.LEFTOVER)
                )
            )
            (spread if is_close or is_noise else results).append((study, doubt))
        return spread, results

    @property
    def spread(self) -> list[tuple[Study, Doubt]]:
        """The results that vary only by rounding."""
        return self._sorted_doubts[0]

    @property
    def varying(self) -> list[tuple[Study, Doubt]]:
        """The tokens that vary by more, unexplained."""
        return self._sorted_doubts[1]

    def _tolerances(self) -> dict[_Column, tuple[Study, Doubt, Tolerance]]:
        columns: dict[_Column, tuple[Study, Doubt, Tolerance]] = {}
        for study, doubt in self.spread:
            column = study.text.source, layout(study.text.lines[doubt.index]).shape, doubt.slot
            _, example, so_far = columns.get(column, (study, doubt, Tolerance()))
            columns[column] = study, example, so_far | (covering(_trusted(doubt.readings)) or LUCK)
        return columns

    def templates(self) -> dict[str, Template]:
        """Raises ProgramError if something varies that has been neither explained nor accepted."""
        if self.varying:
            raise ProgramError(advice.result_advice(self.varying))
        for study in self.studies.values():
            if study.unsteady:
                raise ProgramError(advice.line_advice(study))
        if self.troubles:
            raise ProgramError(advice.file_advice(list(self.troubles), next(iter(self.troubles.values()))))
        columns = self._tolerances()
        if columns and not self.accept_spread:
            raise ProgramError(advice.spread_advice(list(columns.values())))
        return {
            name: Template(
                study.text,
                self.first.taken,
                study.masks,
                study.occasional,
                study.unordered,
                {column[1:]: found[2] for column, found in columns.items() if column[0] == name},
                LUCK if self.accept_spread else None,
            )
            for name, study in self.studies.items()
        }


def first_findings(project: Project, first: Snapshot, accept_spread: bool) -> Findings:
    texts = {name: text for name, text in first.contents.items() if isinstance(text, Text)}
    studies = {name: Study(text, _run(first, jumping=False)) for name, text in texts.items()}
    return Findings(project, accept_spread, first, studies)
