"""How `init` asks. Where nobody can answer, it stops and lists the choices, with the command for each."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from hotloop.errors import ProgramError


@dataclass(frozen=True)
class Answer:
    text: str
    origin: str = ""
    """Where it was found."""


class Questions(Protocol):
    def tell(self, text: str) -> None: ...

    def choose(self, question: str, answers: Sequence[Answer], *, editable: bool = False) -> str | None:
        """The text of one of the answers, or one of the user's own. None if they give up.

        With `editable`, they may first change the answer that they picked."""

    def confirm(self, question: str, *, default: bool) -> bool: ...


class ChoiceNeeded(ProgramError):
    """`init` has written nothing, and waits for the user to say what it cannot know."""


def init_command(folder: str, options: Mapping[str, str | None]) -> str:
    words = [word for name, value in options.items() if value is not None for word in (f"--{name}", value)]
    return shlex.join(["hotloop", "init", *[folder] * (folder != "."), *filter(None, words)])
