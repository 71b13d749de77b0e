"""Writes docs/benchmarks.md, and the README's gains on real programs, from the result files."""

import argparse
import re
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.tables import Cells, Ratio, Row, Table, load

ROOT = Path(__file__).parents[1]
SECTIONS = ("Tuning", "The search", "Findings", "Predictions", "Fitting", "Taint analysis", "Surveys")
_OPENING = """# Benchmarks

<!-- Written by `python -m benchmarks page` from benchmarks/results/. Do not edit. -->

A speed-up is the old time over the new, with its 95% interval in brackets. Each table names the commit and the
machine of its figures. An older figure has the release or the commit that first recorded it.

`python -m benchmarks NAME` runs one benchmark and writes its result file, and `python -m benchmarks page` writes
this page. The public programs are not part of this project: give the benchmarks your own copies."""
_IN_README = re.compile(r"(?s)(?<=<!-- Written by `python -m benchmarks page`. -->\n).*?(?=<!-- End)")


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 120, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def _grouped(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def _by(rows: Iterable[Row], columns: Sequence[str]) -> list[list[Row]]:
    return _grouped(rows, lambda row: tuple(row.cells[column] for column in columns))


def _markdown(rows: Sequence[Cells]) -> str:
    widest_first = sorted(rows, key=len, reverse=True)
    names = dict.fromkeys(name for row in widest_first for name in row)
    columns = [name for name in names if any(row.get(name) for row in rows)]
    lines = [
        columns,
        ["---"] * len(columns),
        *([str(row.get(name) or "") for name in columns] for row in rows),
    ]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _means(rows: Sequence[Row]) -> Cells:
    """Of the columns in which every row has a speed-up."""
    columns = {name: [row.cells.get(name) for row in rows] for name in rows[0].cells}
    return {
        name: Ratio(statistics.geometric_mean(cell.estimate for cell in cells))
        for name, cells in columns.items()
        if all(isinstance(cell, Ratio) for cell in cells)
    }


def _origin(row: Row) -> str:
    return f"{row.measured.commit}, {row.measured.date}, on {row.measured.machine}"


def _name(table: Table, row: Row) -> str:
    """The row's first cell, and as much more of its key as tells it from rows of another origin."""
    others, name = [it for it in table.rows if _origin(it) != _origin(row)], []
    for column in table.key:
        if not name or any(it.cells[column] != row.cells[column] for it in others):
            name.append(row.cells[column] or f"no {column}")
        others = [it for it in others if it.cells[column] == row.cells[column]]
    return ", ".join(name)


def _origins(table: Table) -> Iterator[str]:
    groups = _grouped(table.rows, _origin)
    for rows in groups:
        which = "; ".join(dict.fromkeys(_name(table, row) for row in rows)) + ": " if groups[1:] else ""
        loads = sorted(f for row in rows if (f := row.measured.load) is not None)
        span = " to ".join(f"{load:g}" for load in dict.fromkeys(loads[:1] + loads[-1:]))
        yield _wrapped(f"- {which}{_origin(rows[0])}{span and f', at a load of {span}'}.", "  ")


def _parts(table: Table) -> Iterator[str]:
    yield f"### {table.title}"
    yield from map(_wrapped, table.method.split("\n\n"))
    yield _markdown([row.cells for rows in _by(table.rows, table.key[:1]) for row in rows])
    yield from map(_wrapped, dict.fromkeys(row.remark for row in table.rows if row.remark))
    if table.means_by is not None:
        yield "Geometric means:"
        yield _markdown(
            [
                {
                    **{name: rows[0].cells[name] for name in table.means_by},
                    "programs": str(len(rows)),
                    **_means(rows),
                }
                for rows in _by(table.rows, table.means_by)
            ]
        )
    yield f"To measure it again, use `{table.command}`. These figures are from:"
    yield "\n".join(_origins(table))


def _headline(table: Table) -> str:
    rows = _by(table.rows, table.means_by)[0]
    first = rows[0].cells
    how = f" and `{first['options']}`" if first.get("options") else ""
    gains = ", ".join(f"{row.cells['program']} {row.cells['plain runs'].estimate:.2f}×" for row in rows)
    mean = f" The geometric mean is **{_means(rows)['plain runs']}×**." * bool(rows[1:])
    return (
        _wrapped(f"- {table.headline}, with `--budget {first['budget']}`{how}: {gains}.{mean}", "  ") + "\n"
    )


def pages(results: Path) -> dict[Path, str]:
    """The text that each page should have."""
    tables = [load(path) for path in sorted(results.glob("*.json"), key=lambda path: path.stem)]
    tables.sort(key=lambda table: SECTIONS.index(table.section))
    parts = [_OPENING]
    for section in SECTIONS:
        if own := [part for table in tables if table.section == section for part in _parts(table)]:
            parts += [f"## {section}", *own]
    readme, headlines = ROOT / "README.md", "".join(_headline(table) for table in tables if table.headline)
    return {
        ROOT / "docs" / "benchmarks.md": "\n\n".join(parts) + "\n",
        readme: _IN_README.sub(lambda _: headlines, readme.read_text()),
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(given: argparse.Namespace) -> None:
    for path, text in pages(given.results).items():
        path.write_text(text)
