"""`hotloop train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hotloop.cli import options
from hotloop.cli.printing import show

if TYPE_CHECKING:
    from hotloop.api.train import Training


def command(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DIR", help="The projects to learn from and to apply it to."),
    ] = None,
    method: Annotated[
        Literal["logistic", "svc"],
        typer.Option(metavar="NAME", help="logistic, or svc: the four-feature C-SVC of CCA/EBT."),
    ] = "logistic",
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped model.")] = False,
    json: options.Json = False,
) -> None:
    """Retrain kernel prediction with your own classifications and profiles."""
    from hotloop.api.train import train
    from hotloop.reporting.terminal.console import live_progress

    with live_progress() as progress:
        done = train(*folders or (), method=method, reset=reset, progress=progress)
    show(done, _print_reset if reset else _print_training, as_json=json)


def _print_reset(done: "Training") -> None:
    for path in done.models:
        print(f"Removed {path}")
    print("Surveys here use the shipped model.")


def _print_training(done: "Training") -> None:
    if labelled := done.classified + done.measured:
        print(
            f"Learnt from the shipped table and your nests: {done.classified} classified, {done.measured} measured."
        )
        print(
            f"This model agrees with {done.agreed_after} of {labelled}, the shipped with {done.agreed_before}."
        )
    for path in done.models:
        print(f"Saved {path}")
