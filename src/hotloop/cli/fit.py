"""`hotloop fit`"""

from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli import options
from hotloop.cli.printing import show

Parameters = Annotated[
    str, typer.Option(metavar="A,B", show_default=False, help="A table's columns that were varied.")
]
Values = Annotated[
    str, typer.Option(metavar="A,B", show_default=False, help="A table's columns that were measured.")
]


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def command(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="CSV, one of Extra-P's formats, or a folder of Cube profiles."),
    ],
    at: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE,...", help="Predict at this point, such as p=256.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Fit only this metric.")] = None,
    parameters: Parameters = "",
    values: Values = "",
    taint: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Allow only the shapes in this project's taint result.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML report with plots.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the measurements for Extra-P: .jsonl or .txt.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Fit formulas to measurements that you have, and predict beyond them."""
    from hotloop.api.fit import fit
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.models_text import print_models

    with live_progress() as progress:
        models = fit(
            file,
            at=",".join(at) if at else None,
            metric=metric,
            parameters=names(parameters),
            values=names(values),
            taint=taint,
            report=report,
            export=export,
            progress=progress,
        )
    show(models, print_models, as_json=json)
