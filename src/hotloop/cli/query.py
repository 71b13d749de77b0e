"""`hotloop query`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hotloop.cli.options import Json
from hotloop.errors import InputError

if TYPE_CHECKING:
    from hotloop.results.factbase.answers import Cell, Graph, QueryTable


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    TURTLE = "turtle"


_BY_SUFFIX = {".json": Format.JSON, ".csv": Format.CSV, ".ttl": Format.TURTLE}


def command(
    query: Annotated[
        str | None,
        typer.Argument(
            metavar="QUERY", help="SPARQL, a file of it, or a name. Leave it out to list the names."
        ),
    ] = None,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Folders or source files; default: here.")
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="Default: by the output's suffix, else a table or Turtle."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to a file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Ask about files, routines, loops, calls, arrays and directives in SPARQL, or export them."""
    from hotloop.api.query import query as ask
    from hotloop.lab.system.atomic_write import write_whole
    from hotloop.reporting.terminal.console import live_progress

    if as_json and form not in (None, Format.JSON):
        raise InputError(f"--json and --format {form} ask for different things: give one of them")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise InputError(f"{output}: --output needs the name of a file in a folder that exists")
    with live_progress() as progress:
        answer = _names() if query is None else ask(query, *paths or (), progress=progress)
    if output is None:
        # UTF-8 whatever the locale, which in a batch job is often plain ASCII.
        sys.stdout.buffer.write(_written(answer, Format.JSON if as_json else form).encode())
        sys.stdout.flush()
        return
    form = form or _BY_SUFFIX.get(output.suffix.lower())
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    text = _written(answer, form)
    content = text.encode("utf-8-sig" if form is Format.CSV and not text.isascii() else "utf-8")
    if output.is_symlink() or (output.exists() and not output.is_file()):
        output.write_bytes(content)  # such as /dev/stdout, which must not be replaced
    else:
        write_whole(output, content)
    if as_json:
        print(json.dumps({"output": str(output)}))


def _names() -> "QueryTable":
    from hotloop.results.factbase.answers import QueryTable
    from hotloop.results.factbase.questions import ready_made

    rows = tuple((name, text.partition("\n")[0].removeprefix("# ")) for name, text in ready_made().items())
    return QueryTable(("query", "answer"), rows)


def _written(answer: "QueryTable | Graph", form: Format | None) -> str:
    from hotloop.results.factbase.answers import Graph

    if isinstance(answer, Graph):
        if form in (Format.TABLE, Format.CSV):
            raise InputError(f"this query gives a graph, which is written as Turtle; for {form}, use SELECT")
        return json.dumps({"turtle": answer.turtle}) + "\n" if form is Format.JSON else answer.turtle
    if form is Format.TURTLE:
        raise InputError("this query gives a table; for Turtle, use CONSTRUCT or `hotloop query facts`")
    if form is Format.JSON:
        rows = [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]
        return json.dumps({"columns": answer.columns, "rows": rows}) + "\n"
    return answer.as_csv() if form is Format.CSV else _aligned(answer)


def _aligned(table: "QueryTable") -> str:
    """One line for each row, never wrapped, so that grep and `less -S` work on any number of them."""
    columns = []
    for number, title in enumerate(table.columns):
        cells = [row[number] for row in table.rows]
        texts = [title, *map(_text, cells)]
        width = max(map(len, texts))
        is_text = any(isinstance(cell, str | bool) for cell in cells)
        columns.append([text.ljust(width) if is_text else text.rjust(width) for text in texts])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    return "\n".join(lines if table.rows else [*lines, "(no rows)"]) + "\n"


def _text(cell: "Cell") -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell == 0 or abs(cell) >= 0.001 else f"{cell:.2e}"
    text = "" if cell is None else str(cell)
    return "".join(letter if letter.isprintable() else " " for letter in text)
