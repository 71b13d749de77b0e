"""`hotloop evidence`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from hotloop.cli import options
from hotloop.cli.printing import show
from hotloop.errors import InputError

if TYPE_CHECKING:
    from hotloop.api.evidence import Evidence

command = Typer(rich_markup_mode=None)

_Sources = Annotated[
    list[Path], Argument(metavar="PATH...", help="Exported files, or the folders of tuned projects.")
]
_WithSource = Annotated[
    bool,
    Option("--with-source", help="Include the names of projects, files and routines, and the loops' text."),
]
_KeepSource = Annotated[bool, Option("--with-source", help="Also store the loops' text in your evidence.")]


def _run(action: "Callable[[Evidence], object]", json: bool) -> None:
    from hotloop.api.evidence import evidence
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.evidence_text import print_evidence

    with live_progress() as progress:
        result = action(evidence(progress=progress))
    show(result, print_evidence, as_json=json)


@command.callback(invoke_without_command=True)
def _group(context: Context, json: options.Json = False) -> None:
    """List, share and use what earlier tunings and commits showed."""
    if context.invoked_subcommand is None:
        _list(json=json)
    elif json:
        raise InputError(f"--json goes after `{context.invoked_subcommand}`")


@command.command("list")
def _list(
    change: Annotated[str, Option(metavar="TEXT", help="Only the changes that hold this text.")] = "",
    everything: Annotated[bool, Option("--all", help="Also findings that are not confirmed.")] = False,
    json: options.Json = False,
) -> None:
    """List the confirmed gains and the measured failures."""
    _run(lambda base: base.listing(change, everything=everything), json)


@command.command("suggest")
def _suggest(
    places: Annotated[
        list[str] | None,
        Argument(metavar="PLACE", help="FILE:LINE for a loop, or a file or folder for its kernels."),
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many changes for each loop.")] = 5,
    json: options.Json = False,
) -> None:
    """Suggest changes for a loop, from those that paid on the most similar loops."""
    _run(lambda base: base.suggest(*places or (), top=top), json)


@command.command("export")
def _export(
    output: Annotated[Path, Argument(metavar="FILE", help="The file to write.")],
    with_source: _WithSource = False,
    json: options.Json = False,
) -> None:
    """Write your evidence to one file, with no source and no name from it."""
    _run(lambda base: base.export(output, with_source=with_source), json)


@command.command("import")
def _import(paths: _Sources, with_source: _KeepSource = False, json: options.Json = False) -> None:
    """Add exported evidence, or that of projects which were tuned."""
    _run(lambda base: base.add(*paths, with_source=with_source), json)


@command.command("merge")
def _merge(
    paths: _Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
    with_source: _WithSource = False,
    json: options.Json = False,
) -> None:
    """Join several exports into one, and leave your own evidence alone."""
    _run(lambda base: base.merge(*paths, output=output, with_source=with_source), json)


@command.command("forget")
def _forget(
    case: Annotated[str, Argument(metavar="CASE", help="How its id begins, or `imported` for all of those.")],
    json: options.Json = False,
) -> None:
    """Remove one tuning or commit from your evidence."""
    _run(lambda base: base.forget(case), json)


@command.command("mine")
def _mine(
    repository: Annotated[
        Path, Argument(metavar="REPO", help="A git repository, or a folder in one.")
    ] = Path(),
    revisions: Annotated[str, Option(metavar="RANGE", help="Such as main or v1.0..v2.0.")] = "HEAD",
    limit: Annotated[int, Option(metavar="N", help="Read at most this many commits, the newest.")] = 1000,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", help="Worker processes; default: up to 8.")
    ] = None,
    with_source: _KeepSource = False,
    json: options.Json = False,
) -> None:
    """Find the commits that changed a kernel, and store the rewrites among them."""
    _run(
        lambda base: base.mine(
            repository, revisions=revisions, limit=limit, jobs=jobs, with_source=with_source
        ),
        json,
    )
