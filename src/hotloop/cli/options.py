"""Arguments that mean the same in every command that takes them."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder, or its YAML file.")]
Build = Annotated[str | None, typer.Option(metavar="CMD", help="The build command; overrides hotloop.yaml.")]
Run = Annotated[str | None, typer.Option(metavar="CMD", help="The run command; overrides hotloop.yaml.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document; progress goes to stderr.")]
Program = Annotated[
    str | None, typer.Option(metavar="NAME[:TAG]", help="Which program and build of a FAROS file.")
]
Budget = Annotated[
    str | None, typer.Option(metavar="TIME", help="Time for the whole command, such as 90s or 5m.")
]
TrustTests = Annotated[
    bool, typer.Option("--trust-tests", help="Also offer changes that only the output check vouches for.")
]
ProvenOnly = Annotated[
    bool, typer.Option("--proven-only", help="Leave out changes whose patch tests a condition.")
]
Executor = Annotated[
    str, typer.Option(metavar="local|slurm", help="Work here, or in jobs as `slurm` in hotloop.yaml says.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="The most Slurm jobs at once.")]
Workdir = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Where private copies go, such as scratch. Default: .hotloop"),
]
At = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE,...", help="The size that matters, such as n=4096.")
]
Rtol = Annotated[
    float | None,
    typer.Option(metavar="X", help="Let every floating-point number differ by this much, such as 1e-9."),
]
AcceptSpread = Annotated[
    bool, typer.Option("--accept-spread", help="Allow the last digits to vary as they do in the original.")
]
