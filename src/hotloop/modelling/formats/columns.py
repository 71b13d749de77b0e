"""Decides what each column of a table is: a parameter, a measured value, a label, or nothing of use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from hotloop.errors import InputError

_TIMES = "time times runtime walltime wall wallclock elapsed duration seconds secs sec latency zeit laufzeit"
_OTHER_METRICS = "value values mean median avg average bytes flops gflops memory rss energy visits throughput"
_NOT_TIMES = (
    "iterations iters its residual error norm count calls cells elements dofs nnz misses bandwidth rate "
    "flop gflop mflop mflops tflops mb gb mib gib kb checksum"
)
_NOT_MEASURED = "step steps limit max end final stop start stamp interval scheme method budget"
_SPREADS = "std stddev stdev sd sigma stderr err error variance var ci min max speedup efficiency"
_COUNTERS = "rep repetition repeat run trial sample id index no # nr"
_REMARKS = "date timestamp comment comments note notes remark remarks unit units"
_REGIONS = "region callpath function routine"
_NUMBERED = re.compile(
    r"(rep|repetition|repeat|run|trial|sample|time|value|t|r)[ _#.]*\d{1,3}\b.*", re.IGNORECASE
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
NO_VALUE = frozenset(["", "-", "nan", "na", "n/a", "#n/a", "null", "inf"])


class Role(Enum):
    PARAMETER = "parameter"
    VALUE = "value"
    REGION = "region"
    METRIC = "metric"
    IGNORED = "ignored"


@dataclass(frozen=True)
class ColumnChoice:
    """The user's word on the columns. What is left empty is guessed."""

    parameters: tuple[str, ...] = ()
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    numbers: list[float | None]

    @cached_property
    def words(self) -> list[str]:
        bare = re.sub(r"[(\[].*", "", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name))
        return re.findall(r"[^\W_]+|#", bare.lower())

    def has(self, words: str) -> bool:
        return not set(self.words).isdisjoint(words.split())

    def is_only(self, words: str) -> bool:
        return "".join(self.words) in words.split() or set(self.words) <= set(words.split())

    @cached_property
    def distinct(self) -> int:
        return len(set(self.cells))

    @cached_property
    def is_numeric(self) -> bool:
        filled = sum(cell.lower() not in NO_VALUE for cell in self.cells)
        return 2 * sum(number is not None for number in self.numbers) > filled

    @property
    def repeats(self) -> bool:
        return 2 * self.distinct <= len(self.cells)

    @property
    def is_time(self) -> bool:
        return self.has(_TIMES) and not self.has(_NOT_MEASURED)

    @property
    def is_metric(self) -> bool:
        return self.is_time or self.has(_OTHER_METRICS) or bool(self.repetition_of)

    @property
    def may_be_time(self) -> bool:
        """As one that is named after a region may."""
        return self.is_time or not (self.is_metric or self.has(_NOT_TIMES))

    @property
    def repetition_of(self) -> str | None:
        """`run` for a column named `run 2`."""
        found = _NUMBERED.fullmatch(self.name)
        return found[1].lower() if found else None

    @property
    def is_ragged(self) -> bool:
        """Whether its numbers look measured, and not chosen."""
        known = {number for number in self.numbers if number is not None}
        odd = sum(not number.is_integer() and float(f"{number:.1e}") != number for number in known)
        return not self.repeats and 2 * odd > len(known)


def assign_roles(place: str, columns: Sequence[Column], wanted: ColumnChoice) -> list[Role]:
    roles: list[Role | None] = [_by_name(column) for column in columns]
    for names, role in ((wanted.parameters, Role.PARAMETER), (wanted.values, Role.VALUE)):
        for name in names:
            roles[_find(place, columns, name)] = role
    if wanted.parameters:
        rest = [
            at for at, role in enumerate(roles) if not role and columns[at].is_numeric and not wanted.values
        ]
        return [role or (Role.VALUE if at in rest else Role.IGNORED) for at, role in enumerate(roles)]
    undecided = [at for at, role in enumerate(roles) if not role]
    measured = _measured(columns, undecided, [at for at, role in enumerate(roles) if role is Role.VALUE])
    for at in undecided:
        if at in measured:
            is_spread = columns[at].has(_SPREADS) and not all(
                columns[each].has(_SPREADS) for each in measured
            )
            roles[at] = Role.IGNORED if wanted.values or is_spread else Role.VALUE
    return [role or Role.PARAMETER for role in roles]


def _find(place: str, columns: Sequence[Column], name: str) -> int:
    names = [column.name for column in columns]
    for known in (names, [each.casefold() for each in names], [" ".join(column.words) for column in columns]):
        for spelling in (name, name.casefold()):
            if spelling in known:
                return known.index(spelling)
    raise InputError(f"{place}: there is no column {name!r}; there are: {', '.join(filter(None, names))}")


def _by_name(column: Column) -> Role | None:
    if not column.name or not any(column.cells) or (column.is_only(_COUNTERS) and column.words):
        return Role.IGNORED
    if not column.is_numeric and column.words:
        if column.is_only(_REGIONS):
            return Role.REGION
        if column.is_only("metric"):
            return Role.METRIC
    is_label = not column.is_numeric and column.distinct == len(column.cells) > 12
    is_remark = column.words and column.is_only(_REMARKS)
    return Role.IGNORED if is_remark or is_label or _DATE.match(column.cells[0]) else None


def _measured(columns: Sequence[Column], undecided: list[int], stated: list[int]) -> set[int]:
    numeric = [at for at in undecided if columns[at].is_numeric]
    named = [at for at in numeric if columns[at].is_metric]
    # An option may have such a name too, as `memory` does, but then takes few values.
    named = [at for at in named if not columns[at].repeats] or ([] if stated else named[-1:])
    measured = {*stated, *named, *(at for at in numeric if columns[at].is_ragged)}
    if len(measured) > 1 and measured >= set(numeric):
        # A parameter may be as ragged as a time, as a mesh width is.
        measured -= set([at for at in numeric if at not in named][:1])
    if not measured:
        measured = {at for at in numeric[1:] if not columns[at].repeats} or set(numeric[-1:])
    before = [columns[at].cells for at in undecided if at < min(measured, default=0)]
    points = len(set(zip(*before, strict=True)))
    for at in numeric:
        # What follows the first value is a value too, unless it takes a few settings as an option does.
        if before and at > min(measured):
            column = columns[at]
            follows = column.distinct == points == len(set(zip(*before, column.cells, strict=True)))
            if follows or not column.repeats:
                measured.add(at)
    return measured
