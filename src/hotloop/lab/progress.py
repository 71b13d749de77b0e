"""How long steps tell the user where they are. `reporting` draws it; the default says nothing."""

from contextlib import AbstractContextManager, nullcontext


class Progress:
    def step(self, text: str) -> None:
        """What is going on now. Replaces the previous step."""

    def note(self, text: str) -> None:
        """A line that should stay on the screen."""

    def paused(self) -> AbstractContextManager[None]:
        """Meanwhile the terminal is free for a question."""
        return nullcontext()

    def standing(self, *, seconds_left: float, trials: int, best: float | None) -> None:
        """Where a search stands."""


SILENT = Progress()
