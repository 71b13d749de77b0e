"""Measurements from a table, long (a row for each value) or wide (a column for each region, run or point)."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import TIME, MeasuredValue
from hotloop.modelling.formats.cells import CellGrid, CellRow, find_grid
from hotloop.modelling.formats.columns import NO_VALUE, Column, ColumnChoice, Role, assign_roles
from hotloop.modelling.formats.numbers import decimal_marks, is_ambiguous, looks_numeric, number
from hotloop.results.modelling.models import TOTAL, Setting

_POINT_HEADING = re.compile(r"([^\W\d]\w*) ?= ?(\S+)")
_SUMMARIES = ("total", "totals", "sum", "average", "mean")
_MOST_NAMED = 5


def read_table(
    name: str, text: str, wanted: ColumnChoice, warnings: list[str], notes: list[str]
) -> Iterator[MeasuredValue]:
    """Adds to `warnings` the rows that it leaves out, and to `notes` how it took the columns."""
    grid = _lengthened(find_grid(name, text))
    place = f"{name}:{grid.header.line}"
    if not grid.rows:
        raise InputError(f"{place}: there are no rows under the header")
    if _is_summary(grid.rows):
        warnings.append(f"{name}:{grid.rows[-1].line}: this row sums up the others and was left out")
        grid = replace(grid, rows=grid.rows[:-1])
    columns = _columns(name, grid)
    if not wanted.values and any(it.name.lower() == TIME and not any(it.cells) for it in columns):
        raise InputError(f"{place}: the column of times is empty. Fill it in, or name another with --values")
    roles = assign_roles(place, columns, wanted)
    having = {
        role: [column for column, its in zip(columns, roles, strict=True) if its is role] for role in Role
    }
    _require_usable(place, having)
    notes.append(_how_read(having))
    labels = _labels(having)
    settings = {column.name: _settings(column) for column in having[Role.PARAMETER]}
    skipped = []
    for at, row in enumerate(grid.rows):
        here = f"{name}:{row.line}"
        point = {key: value for key, values in settings.items() if (value := values[at]) is not None}
        if len(point) < len(settings):
            missing = next(key for key in settings if key not in point)
            skipped.append(f"{here}: this row has no value for {missing} and was left out")
            continue
        region, metric = (
            having[role][0].cells[at] if having[role] else "" for role in (Role.REGION, Role.METRIC)
        )
        for column, (its_region, its_metric) in zip(having[Role.VALUE], labels, strict=True):
            value = column.numbers[at]
            if column.cells[at] or len(labels) == 1:
                yield MeasuredValue(point, region or its_region, metric or its_metric, _or_nan(value), here)
    warnings += skipped[:_MOST_NAMED]
    if len(skipped) > _MOST_NAMED:
        warnings.append(f"{name}: so were {len(skipped) - _MOST_NAMED} more rows")


def _is_summary(rows: Sequence[CellRow]) -> bool:
    """Whether the last row is one of totals, and not of a region that is called so throughout."""
    label = rows[-1].cells[0]
    return len(rows) > 2 and label.lower() in _SUMMARIES and all(row.cells[0] != label for row in rows[:-1])


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _lengthened(grid: CellGrid) -> CellGrid:
    """A table with a column for each point, as a row for each. Its header is `p,2,4,8` or `function,p=2,p=4`."""
    names = grid.header.cells
    if all(map(looks_numeric, names[1:])):
        outer, _, inner = names[0].rpartition("\\")
        headings, kept = (
            {at: (inner.strip(), names[at]) for at in range(1, len(names))},
            [outer.strip() or "region"],
        )
    else:
        found = {at: _POINT_HEADING.fullmatch(cell) for at, cell in enumerate(names)}
        headings = {at: (match[1], match[2]) for at, match in found.items() if match}
        kept = [cell for at, cell in enumerate(names) if at not in headings]
    parameters = {parameter for parameter, _ in headings.values()}
    if len(parameters) != 1 or len(headings) < 2:
        return grid
    rows = []
    for row in grid.rows:
        rest = [cell for at, cell in enumerate(row.cells) if at not in headings]
        rows += [
            CellRow(row.line, [*rest, value, row.cells[at]])
            for at, (_, value) in headings.items()
            if row.cells[at]
        ]
    return CellGrid(CellRow(grid.header.line, [*kept, *parameters, TIME]), rows, grid.separator)


def _columns(name: str, grid: CellGrid) -> list[Column]:
    cells = [list(column) for column in zip(*(row.cells for row in grid.rows), strict=True)]
    marks = [decimal_marks(set(column)) for column in cells]
    anywhere = set().union(*marks)
    columns = []
    for heading, own, column in zip(grid.header.cells, marks, cells, strict=True):
        shown = own or anywhere
        doubtful = None if len(shown) == 1 else next(filter(is_ambiguous, column), None)
        if doubtful and (own or grid.separator not in ",;"):
            raise InputError(
                f"{name}:{grid.rows[column.index(doubtful)].line}: the comma in {doubtful} may part thousands or "
                "decimals; write numbers as 1024 or 1.024"
            )
        usual = "," if doubtful and grid.separator == ";" else "."
        first, second = (",", ".") if (min(shown) if len(shown) == 1 else usual) == "," else (".", ",")
        read = {cell: number(cell, first) for cell in set(column)}
        read = {cell: number(cell, second) if value is None else value for cell, value in read.items()}
        columns.append(Column(" ".join(heading.split()), column, [read[cell] for cell in column]))
    return columns


def _require_usable(place: str, having: dict[Role, list[Column]]) -> None:
    for role, option in ((Role.VALUE, "--values"), (Role.PARAMETER, "--parameters")):
        if not having[role]:
            raise InputError(f"{place}: found no column that holds a {role.value}; name it with {option}")
    name, count = Counter(column.name for column in having[Role.PARAMETER]).most_common(1)[0]
    if count > 1:
        raise InputError(f"{place}: {count} columns are named {name!r}")


def _how_read(having: dict[Role, list[Column]]) -> str:
    def listed(columns: Sequence[Column]) -> str:
        names = [column.name for column in columns if column.name]
        return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

    ignored = f"; not used: {listed(having[Role.IGNORED])}" if listed(having[Role.IGNORED]) else ""
    return (
        f"Columns taken as parameters: {listed(having[Role.PARAMETER])}; as values: {listed(having[Role.VALUE])}"
        f"{ignored}. --parameters and --values say otherwise."
    )


def _labels(having: dict[Role, list[Column]]) -> list[tuple[str, str]]:
    """The region and metric of each value column, where its row gives none."""
    columns = having[Role.VALUE]
    repeated = Counter(column.repetition_of for column in columns)
    times = [column for column in columns if column.may_be_time and not column.repetition_of]
    are_regions = not having[Role.REGION] and len(times) > 1
    labels = []
    for column in columns:
        if (column.repetition_of and repeated[column.repetition_of] > 1) or column.words == ["value"]:
            labels.append((TOTAL, TIME))
        elif are_regions and column.may_be_time:
            labels.append((TOTAL if column.is_only("total time s") else column.name, TIME))
        else:
            labels.append((TOTAL, TIME if column.name.lower() == TIME else column.name))
    return labels


def _settings(column: Column) -> list[Setting | None]:
    """None where a row has none, as a row of totals has none."""
    texts = Counter(
        cell
        for cell, value in zip(column.cells, column.numbers, strict=True)
        if value is None and cell.lower() not in NO_VALUE
    )
    if column.is_numeric and all(count == 1 for count in texts.values()):
        return list(column.numbers)
    # ON and on are one choice, under the spelling that comes first.
    spelling = {cell.casefold(): cell for cell in reversed(column.cells) if len(cell) > 1}
    return [spelling.get(cell.casefold(), cell) or None for cell in column.cells]
