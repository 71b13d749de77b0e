"""Everything that runs of the original have shown so far."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hotloop.errors import MissingToolError, ProgramError
from hotloop.lab.check.calibration.conditions import PLAIN, Conditions
from hotloop.lab.check.capture.file_names import as_glob, pair_names
from hotloop.lab.check.capture.snapshot import ArrayFile, Digest, OutputText, RunMetadata, Snapshot
from hotloop.lab.check.capture.tokens import tokens
from hotloop.lab.check.compare import bits
from hotloop.lab.check.compare.arrays import UnreadableArrays, compare_arrays
from hotloop.lab.check.compare.stated import judge_stated, strays
from hotloop.lab.check.masks.rounding import NOISE_MARGIN, Movements, is_noise, movement
from hotloop.lab.check.masks.spread import LAST_DIGITS, Tolerance, covering, is_last_digits, is_near_zero
from hotloop.lab.check.masks.study import DoubtfulToken, Study, first_study
from hotloop.lab.check.masks.timings import TokenReadings
from hotloop.project.model import Project

Doubts = list[tuple[Study, DoubtfulToken]]


def trusted(readings: TokenReadings) -> list[bytes]:
    """The readings that show a spread. Under a fake clock a program may stop early, or run its columns together."""
    first = readings.tokens[0]
    apart = [token for token in readings.tokens if token == first or not token.startswith(first)]
    is_alike = any(one != two for _, one, two in readings.pairs) and is_last_digits(apart)
    return [*apart, *readings.plain] if is_alike else readings.plain


@dataclass(frozen=True)
class History:
    project: Project
    first: Snapshot
    studies: Mapping[str, Study]
    """Of the texts, and of the notes in those array files that could be read."""
    unread: Mapping[str, MissingToolError]
    """The array files that are compared byte for byte, for want of a library."""
    runs: tuple[RunMetadata, ...]
    failed: tuple[Conditions, ...] = ()
    """Those under which the original did not end as it does in a plain run."""
    shortfalls: Mapping[RunMetadata, bits.Shortfall] = field(default_factory=dict)
    movements: Mapping[str, Movements] = field(default_factory=dict)
    array_spreads: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """By file and array: the largest change between plain runs, over its largest magnitude."""
    renamed: frozenset[str] = frozenset()
    """Files whose names hold a date or a process id."""
    optional: frozenset[str] = frozenset()
    """Globs of the files that are written only when enough time has passed."""
    troubles: Mapping[str, str] = field(default_factory=dict)
    """The files that vary between plain runs, and how."""
    disturbed: frozenset[RunMetadata] = frozenset()
    """The runs under other conditions in which something differed that is not studied token by token."""

    def text_of(self, name: str, content: OutputText | Digest) -> OutputText | None:
        """What to study, or to compare with the study, of a file that stands for the first run's `name`."""
        if name not in self.studies:
            return None
        if isinstance(content, ArrayFile):
            return self.studies[name].text if content == self.first.contents[name] else content.notes
        return content if isinstance(content, OutputText) else None

    def _partners(self, snapshot: Snapshot) -> Iterator[tuple[str, OutputText | Digest, OutputText | None]]:
        for name, partner in pair_names(self.first, snapshot).partners.items():
            try:
                yield name, snapshot.contents[partner], self.text_of(name, snapshot.contents[partner])
            except UnreadableArrays:
                yield name, snapshot.contents[partner], None

    def observing(self, snapshot: Snapshot) -> "History":
        record, is_plain = snapshot.record, snapshot.record.conditions == PLAIN
        shortfalls = {**self.shortfalls, record: bits.shortfall(self.first.printed, snapshot.printed)}
        history = replace(self, runs=(*self.runs, record), shortfalls=shortfalls)
        if record.conditions.rounding:
            return history._observing_rounded(snapshot)
        if is_plain:
            self._insist_on_stated(snapshot)
        studies, troubles, spreads = dict(self.studies), {}, dict(self.array_spreads)
        for name, content, text in self._partners(snapshot):
            ours = self.first.contents[name]
            if text:
                studies[name] = studies[name].observing(record, text)
            if content == ours:
                continue
            if text and isinstance(ours, ArrayFile) and isinstance(content, ArrayFile):
                found = compare_arrays(ours.arrays, content.arrays, None)
                if any(found.largest.get(array, 1.0) > self._widest_spread for array in found.differing):
                    troubles[name] = f"differs between runs of the original: {found.difference}"
                for array in () if name in troubles else found.differing:
                    spreads[name, array] = max(found.largest[array], spreads.get((name, array), 0.0))
            elif not text:
                if is_plain and name in self.unread:
                    raise self.unread[name]
                troubles[name] = "differs between runs of the original, and is compared byte for byte"
        pairing = pair_names(self.first, snapshot)
        # A file that merely has another name in this run is not an extra one.
        added = set(map(as_glob, pairing.extra)) - set(map(as_glob, pairing.missing))
        optional = self.optional | added if record.conditions.is_slow else self.optional
        for name in (*pairing.missing, *pairing.extra):
            if not is_plain or as_glob(name) not in optional:
                troubles[name] = "is written by only some runs of the original"
        is_disturbed = not is_plain and bool(
            troubles or judge_stated(self.project.check, self.first, snapshot)
        )
        return replace(
            history,
            studies=studies,
            array_spreads=spreads,
            renamed=self.renamed | {name for name, partner in pairing.partners.items() if name != partner},
            optional=optional,
            troubles={**self.troubles, **troubles} if is_plain else self.troubles,
            disturbed=self.disturbed | {record} if is_disturbed else self.disturbed,
        )

    @property
    def _widest_spread(self) -> float:
        return max(LAST_DIGITS, self.project.check.rtol)

    def _observing_rounded(self, snapshot: Snapshot) -> "History":
        movements = dict(self.movements)
        for name, content, text in self._partners(snapshot):
            if text is None:
                continue
            study, ours, noise = self.studies[name], self.first.contents[name], {}
            digests = study.digests(text)
            study = replace(study, stamps={**study.stamps, **digests})
            moved = {
                (index, slot): gap
                for index, line in study.aligned(text)[1].items()
                for slot, (one, two) in enumerate(
                    zip(tokens(study.text.lines[index]), tokens(line), strict=False)
                )
                if one != two and slot not in study.masks.get(index, ()) and (gap := movement(one, two))
            }
            if isinstance(ours, ArrayFile) and isinstance(content, ArrayFile):
                found = compare_arrays(ours.arrays, content.arrays, None)
                for array, gap in found.largest_absolute.items():
                    if gap and is_noise(size := gap / found.largest[array], gap):
                        noise[array] = NOISE_MARGIN * max(size, gap)
            seen = Movements(moved, moved, noise, digests)
            movements[name] = movements.get(name, seen) | seen
        return replace(self, movements=movements)

    def observing_rebuilt(self, snapshots: Sequence[Mapping[str, OutputText]]) -> "History":
        studies = {
            name: study.observing_rebuilt([texts[name] for texts in snapshots])
            for name, study in self.studies.items()
            if all(name in texts for texts in snapshots)
        }
        return replace(self, studies={**self.studies, **studies})

    def texts_of(self, snapshot: Snapshot) -> dict[str, OutputText]:
        return {name: text for name, _, text in self._partners(snapshot) if text}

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

    @property
    def doubts(self) -> Doubts:
        return [(study, doubt) for study in self.studies.values() for doubt in study.doubts]

    @cached_property
    def reruns(self) -> list[RunMetadata]:
        """The later runs that computed what the first did."""
        return [
            run
            for run in self.runs[1:]
            if run.conditions == PLAIN
            or not (
                run.conditions.rounding
                or run in self.disturbed
                or any(study.was_disturbed(run) for study in self.studies.values())
            )
        ]

    @cached_property
    def full_values(self) -> bits.FullValues:
        return bits.full_values(self.first.printed, [self.shortfalls[run] for run in self.reruns])

    @cached_property
    def _sorted_doubts(self) -> tuple[Doubts, Doubts]:
        varying = [(study, doubt, trusted(doubt.readings)) for study, doubt in self.doubts]
        varying = [item for item in varying if len(set(item[2])) > 1]
        has_spread = bool(self.full_values.spread or self.array_spreads) or any(
            is_last_digits(seen) for _, _, seen in varying
        )
        stated = Tolerance(self.project.check.rtol)
        spread: Doubts = []
        results: Doubts = []
        for study, doubt, seen in varying:
            if is_last_digits(seen) or (has_spread and is_near_zero(seen)):
                spread.append((study, doubt))
            elif not all(token == seen[0] or stated.admits(seen[0], token) for token in seen):
                results.append((study, doubt))
        return spread, results

    @property
    def spread(self) -> Doubts:
        """The results that vary only by rounding."""
        return self._sorted_doubts[0]

    @property
    def varying(self) -> Doubts:
        """The tokens that vary by more, unexplained."""
        return self._sorted_doubts[1]


def first_history(project: Project, first: Snapshot) -> History:
    studies, unread = {}, {}
    for name, content in first.contents.items():
        if isinstance(content, OutputText):
            studies[name] = first_study(content, first.record)
        elif isinstance(content, ArrayFile):
            try:
                studies[name] = first_study(content.notes, first.record)
            except MissingToolError as error:
                if project.check.rtol:
                    raise
                unread[name] = error
            except UnreadableArrays:
                continue  # it only starts like one
    return History(project, first, studies, unread, (first.record,))
