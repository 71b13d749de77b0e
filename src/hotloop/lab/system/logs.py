"""What a failed command printed: the lines that say what went wrong, and a file with all of it."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from hotloop.lab.supervisor.process import Launch
from hotloop.lab.workspace.ownership import claim

_MOST_LOGS = 50
_END_BYTES = 2 << 20
"""Of a longer stream, this much of each end is kept."""
_LAST_LINES = 8
_BEFORE_ERROR, _AFTER_ERROR = 4, 5
_STYLE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_NOISE = re.compile(
    r"\s*((#\d+ +)?0x[\da-f]+ (in |\S+$)|(at |\t)\S+:\d+$|(\[[\w.-]+:\d+\] )?\[ ?\d+\] .*0x|\S+ +[\dA-F]{16} "
    r"|(Error termination\. )?Backtrace|\S*make(\[\d+\])?: (Entering|Leaving|\*\*\* Waiting)|[-=*\s]*$)"
)
"""Stack frames, make's comings and goings, and rules."""
_ERROR = re.compile(
    r"(?i:\b(error|fatal)\b ?[:!#(])(?! *[-+.\d])|CMake Error|undefined (reference|symbol)|multiple definition"
    r"|cannot find -l|: (command )?not found|Segmentation fault|terminate called|Assertion .* failed"
)
_MPI_NOTICE = re.compile(
    r"^-{74}\n(?:MPI_ABORT was|Primary job|\w+ (?:has exited|detected that))(?s:.*?)^-{74}$", re.M
)
"""Open MPI prints some twenty lines after the program's own last words."""


def _ends(path: Path) -> bytes:
    with path.open("rb") as stream:
        start = stream.read(_END_BYTES)
        if (skipped := path.stat().st_size - 2 * _END_BYTES) > 0:
            stream.seek(skipped, os.SEEK_CUR)
            start += b"\n[%d bytes left out]\n" % skipped
        return start + stream.read(_END_BYTES)


def _telling_lines(text: str) -> Iterator[str]:
    """The end of a stream, and before it the first error if that lies further up."""
    plain = _MPI_NOTICE.sub("", _STYLE.sub("", text)).splitlines()
    lines = [line for line, _ in groupby(line[:200] for line in plain if not _NOISE.match(line))]
    end = max(len(lines) - _LAST_LINES, 0)
    first = next((at for at, line in enumerate(lines) if _ERROR.search(line)), len(lines))
    start = max(first - _BEFORE_ERROR, 0)
    if first + _AFTER_ERROR < end:
        yield from (*lines[start : first + _AFTER_ERROR], "...", *lines[end:])
    else:
        yield from lines[min(start, end) :]


def printed_by(launch: Launch) -> str:
    """Standard output and then standard error."""
    return "\n".join(_ends(path).decode(errors="replace") for path in (launch.stdout, launch.stderr))


def excerpt(launch: Launch) -> str:
    """Indented for a message. Each stream has its share, since either may hold the cause."""
    texts = (_ends(path).decode(errors="replace") for path in (launch.stdout, launch.stderr))
    return (
        "\n".join(f"  {line}" for text in texts for line in _telling_lines(text)) or "  (it printed nothing)"
    )


def last_words(launch: Launch, folder: Path) -> str:
    """For where there is room for one line. The log goes into `folder`."""
    lines = excerpt(launch).splitlines()
    log = keep_log(launch, folder)
    return next(filter(_ERROR.search, lines), lines[-1]).strip() + (f" (full output: {log})" if log else "")


def keep_log(launch: Launch, folder: Path) -> Path | None:
    """None if it cannot be written, which must not hide the failure itself."""
    parts = (os.fsencode(launch.command), _ends(launch.stdout), _ends(launch.stderr))
    content = b"$ %s\n\n--- standard output ---\n%s\n--- standard error ---\n%s" % parts
    log = folder / f"{hashlib.sha256(content).hexdigest()[:8]}.log"
    try:
        claim(folder)
        log.write_bytes(content)
    except OSError:
        return None
    with suppress(OSError):  # another job may be doing the same
        for old in sorted(folder.glob("[0-9a-f]" * 8 + ".log"), key=os.path.getmtime)[:-_MOST_LOGS]:
            old.unlink()
    return log


def log_line(launch: Launch, folder: Path) -> str:
    """Keeps the log, and gives the line that ends a message with its path."""
    log = keep_log(launch, folder)
    return f"\nFull output: {log}" if log else ""


def failure_text(launch: Launch, ending: str, folder: Path) -> str:
    """`ending` is how the command ended, as in "exited with status 2". The log goes into `folder`."""
    return f"`{launch.command}` {ending}. It printed:\n{excerpt(launch)}{log_line(launch, folder)}"
