"""Prints a command's result: as JSON for scripts, or as text for people."""

import json
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def show(result: Result, as_text: Callable[[Result], None], *, as_json: bool) -> None:
    if as_json:
        from hotloop.results.storage import documents

        print(json.dumps(documents.as_json(result), indent=1))
    else:
        as_text(result)
