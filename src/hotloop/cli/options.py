"""Arguments that mean the same in every command that takes them."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder, or its YAML file.")]
Build = Annotated[str | None, typer.Option(metavar="CMD", help="The build command; overrides hotloop.yaml.")]
Run = Annotated[str | None, typer.Option(metavar="CMD", help="The run command; overrides hotloop.yaml.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document; progress goes to stderr.")]
