"""Messages between the submitter and its jobs, as small files in a folder that all nodes share.

It asks of the file system only what NFS gives: a whole file is renamed into place, and a hard link is made once.
Each message has one writer, and no clocks are compared.
"""

import errno
import os
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

SILENCE = 120.0
"""A job that has not been heard for so long is lost, even if no submitter is there to say so."""


class JobExit(Enum):
    DONE = "done"
    """It is not needed, and so is not replaced."""
    LOST = "lost"


@dataclass(frozen=True)
class Heartbeat:
    """A job's sign of life. The driver's also holds what the user should see."""

    count: int = 0
    step: str = ""
    notes: tuple[str, ...] = ()
    standing: tuple[float, int, float | None] | None = None
    """Seconds left, trials, and the best speed-up."""
    charged: float = 0.0
    """The part of the budget that has gone into finished trials, which a later driver does not get again."""


@dataclass(frozen=True)
class JobAnswer:
    result: Any = None
    failure: Exception | None = None


class Mailbox:
    """Jobs go by number. Drivers go by term, counted from 1: each holds its term until it is lost.

    | message           | from                | holds                                                  |
    | roll              | submitter           | the jobs submitted, for itself after a restart         |
    | term-T            | whoever comes first | the driver's number                                    |
    | heartbeat-N, gone-N   | job N or submitter  | a Heartbeat; a JobExit                                    |
    | call-T            | driver              | an Opener, or JobExit.DONE                            |
    | ready-T-N         | helper              | its context, or the exception that keeps it from one   |
    | batch-T-N         | driver              | a serial number and a batch, or JobExit.DONE          |
    | reply-T-N         | helper              | that serial number and the batch's items               |
    | answer            | driver              | an Answer                                              |
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._term = 0
        self._heard: dict[int, tuple[int, float]] = {}

    def _draft(self, value: object) -> Path:
        draft = self.folder / f".{os.urandom(8).hex()}"
        draft.write_bytes(pickle.dumps(value))
        return draft

    def put(self, name: str, value: object) -> None:
        self._draft(value).replace(self.folder / name)

    def put_first(self, name: str, value: object) -> None:
        """Does nothing if there is such a message already."""
        draft = self._draft(value)
        try:
            os.link(draft, self.folder / name)
        except FileExistsError:
            pass
        finally:
            draft.unlink()

    def get(self, name: str) -> Any:
        """None if there is no such message."""
        try:
            # Opening the folder makes an NFS client ask the server, and so forget that a file was absent.
            os.close(os.open(self.folder, os.O_RDONLY))
            return pickle.loads((self.folder / name).read_bytes())
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ESTALE):
                raise
        except (EOFError, pickle.UnpicklingError):
            pass  # its writer's node went down
        return None

    def term(self) -> int:
        """The latest, or 0 before any job has started."""
        while self.get(f"term-{self._term + 1}") is not None:
            self._term += 1
        return self._term

    def heartbeat(self, job: int) -> Heartbeat | None:
        heartbeat: Heartbeat | None = self.get(f"heartbeat-{job}")
        return heartbeat

    def driver_heartbeat(self, term: int) -> Heartbeat:
        return (term and self.heartbeat(self.get(f"term-{term}"))) or Heartbeat()

    def is_gone(self, job: int) -> bool:
        count, now = (self.heartbeat(job) or Heartbeat()).count, time.monotonic()
        if job not in self._heard or self._heard[job][0] != count:
            self._heard[job] = count, now
        return self.get(f"gone-{job}") is not None or now - self._heard[job][1] > SILENCE


def pauses(longest: float) -> Iterator[None]:
    """Yields at once, and then after pauses of a twentieth of the time waited so far."""
    began = time.monotonic()
    while True:
        yield
        time.sleep(min(max((time.monotonic() - began) / 20, 0.05), longest))
