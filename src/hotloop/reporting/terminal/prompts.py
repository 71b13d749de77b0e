"""Asks `init`'s questions at a terminal."""

import readline
import sys
from collections.abc import Sequence

from rich.text import Text

from hotloop.lab.progress import Progress
from hotloop.project_init.questions import Answer, Questions
from hotloop.reporting.terminal.console import console


def _typed(prompt: str, start: str = "") -> str | None:
    """None at Ctrl-D."""
    readline.set_startup_hook(lambda: readline.insert_text(start))
    try:
        return input(prompt).strip()
    except EOFError:
        print()
        return None
    finally:
        readline.set_startup_hook()


class _Prompts:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._out = console()

    def tell(self, text: str) -> None:
        with self._progress.paused():
            self._out.print(f"\n{text}")

    def choose(self, question: str, answers: Sequence[Answer], *, editable: bool = False) -> str | None:
        with self._progress.paused():
            self._out.print(f"\n{question}", style="bold")
            for number, answer in enumerate(answers, 1):
                origin = f"  ({answer.origin})" if answer.origin else ""
                self._out.print(Text.assemble(f"{number:3}  {answer.text}", (origin, "dim")))
            by_number = {str(number): answer.text for number, answer in enumerate(answers, 1)}
            prompt = (
                "A number, or your own command (Ctrl-D stops): "
                if answers
                else "Your command (Ctrl-D stops): "
            )
            while (typed := _typed(prompt)) is not None:
                if typed in by_number:
                    typed = (
                        _typed("Edit it, or press Enter: ", by_number[typed])
                        if editable
                        else by_number[typed]
                    )
                if typed and not typed.isdecimal():
                    return typed
            return None

    def confirm(self, question: str, *, default: bool) -> bool:
        with self._progress.paused():
            while (typed := _typed(f"{question} [{'Y/n' if default else 'y/N'}] ")) is not None:
                if typed.lower() in ("", "y", "yes", "n", "no"):
                    return typed.lower().startswith("y") if typed else default
            return False


def questions_for(progress: Progress) -> Questions | None:
    """None unless somebody can both see a question and answer it."""
    return _Prompts(progress) if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() else None
