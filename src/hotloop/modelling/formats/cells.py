"""Finds the table in a CSV file as people save it: any separator, under a title, between empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from hotloop.errors import InputError
from hotloop.modelling.formats.names import plain_name
from hotloop.modelling.formats.numbers import looks_numeric

_SEPARATORS = "\t;|, "
_ROWS_TO_JUDGE = 200
MOST_COLUMNS = 5000
MOST_CELLS = 5_000_000
_RULE = re.compile(r"[-=:+ ]{3,}")
_UNIT = re.compile(r"[(\[].*[)\]]|[mµun]?s|sec|seconds|-|")


@dataclass(frozen=True)
class CellRow:
    line: int
    cells: list[str]


@dataclass(frozen=True)
class CellGrid:
    """Every row is as long as the header."""

    header: CellRow
    rows: list[CellRow]
    separator: str


def find_grid(name: str, text: str) -> CellGrid:
    stated = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda each: _regularity(text[:200_000], each))
    rows: list[CellRow] = []
    cells = 0
    try:
        for row in _rows(text, separator):
            rows.append(row)
            cells += len(row.cells)
            if len(row.cells) > MOST_COLUMNS or cells > MOST_CELLS:
                raise InputError(
                    f"{name}:{row.line}: more than the limit of {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells"
                )
    except csv.Error as error:
        raise InputError(
            f"{name}:{rows[-1].line + 1 if rows else 1}: cannot be read as CSV: {error}"
        ) from None
    start = _header(name, rows)
    header = CellRow(rows[start].line, _uncommented(rows[start].cells, separator))
    width = len(header.cells)
    body = [row for row in rows[start + 1 :] if not _is_aside(row) and row.cells != header.cells]
    if long := next((row for row in body if len(row.cells) > width), None):
        hint = "; a number with a decimal comma needs quotes" if separator == "," else ""
        raise InputError(f"{name}:{long.line}: {len(long.cells)} cells, but the header has {width}{hint}")
    if len(body) * width > MOST_CELLS:
        raise InputError(f"{name}: more than the limit of {MOST_CELLS:,} cells")
    return CellGrid(
        header, [CellRow(row.line, row.cells + [""] * (width - len(row.cells))) for row in body], separator
    )


def _rows(text: str, separator: str) -> Iterator[CellRow]:
    """Those with anything in them, without the empty cells at their ends."""
    if separator == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for raw in reader:
        cells = [plain_name(cell) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _RULE.fullmatch("".join(cells)):
            yield CellRow(line, cells)
        line = reader.line_num + 1


def _regularity(text: str, separator: str) -> int:
    """How many rows split into the commonest number of cells, one of them a number."""
    try:
        rows = list(islice(_rows(text, separator), _ROWS_TO_JUDGE))
    except csv.Error:
        return 0
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1 and _has_number(row))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    # Decimal commas split the rows evenly too, but not the header.
    is_headed = any(len(row.cells) >= width and not _has_number(row) for row in rows)
    return widths.total() + count + (2 * _ROWS_TO_JUDGE if count and is_headed and separator != " " else 0)


def _has_number(row: CellRow) -> bool:
    return any(map(looks_numeric, row.cells))


def _is_full(row: CellRow) -> bool:
    """More than a title, or a label with its value."""
    return sum(map(bool, row.cells)) > 1 and not row.cells[0].endswith(":")


def _is_aside(row: CellRow) -> bool:
    """A comment, or a row of units."""
    return row.cells[0].startswith(("#", "//")) or all(map(_UNIT.fullmatch, row.cells))


def _uncommented(cells: list[str], separator: str) -> list[str]:
    """Gnuplot's data files keep their header in a comment."""
    if separator == " " and cells[0] == "#":
        return cells[1:]
    return [cells[0].removeprefix("#").strip(), *cells[1:]]


def _header(name: str, rows: list[CellRow]) -> int:
    """The position of the last row of names before the numbers begin."""
    data = [row for row in rows[:_ROWS_TO_JUDGE] if _has_number(row) and _is_full(row) and not _is_aside(row)]
    width = Counter(len(row.cells) for row in data).most_common(1)[0][0] if data else 0
    if width < 2:
        raise InputError(
            f"{name}: found no measurements. Give a table with a header row and columns such as n,time, "
            "or one of Extra-P's formats."
        )
    first = next(row for row in data if len(row.cells) == width)
    above = [
        at for at, row in enumerate(rows) if row.line < first.line and _is_full(row) and not _has_number(row)
    ]
    named = [at for at in above if len(rows[at].cells) >= width]
    if candidates := [at for at in named if not _is_aside(rows[at])] or named:
        return candidates[-1]
    if not looks_numeric(first.cells[0]) and all(map(looks_numeric, first.cells[1:])):
        return rows.index(first)
    if above:
        # Narrower than its data, as when decimal commas have no quotes. The first such row is reported.
        return above[-1]
    raise InputError(
        f"{name}:{data[0].line}: the table has no header; put a row of names above it, such as n,time"
    )
