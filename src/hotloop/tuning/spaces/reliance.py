"""What a program relies on that some flags take away, though perhaps only on another input."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from hotloop.lab.builds.binaries import exported_functions
from hotloop.lab.compiler_calls.calls import CompilerCall, is_source_text

_STATUS = re.compile(
    rb"\berrno\b(?!\.h)|\bfe(test|enable|get|hold)except|\bfe[gs]etenv|\b_mm_[gs]etcsr|\b_MM_[GS]ET_EXCEPTION"
    rb"|(?i:\bieee_(get_flag|set_halting_mode)\b)"
)


def reliances(calls: Sequence[CompilerCall], root: Path) -> dict[str, str]:
    """By the names that `takes_away` has in flag_table.toml, a sentence on each. The build stands in `root`."""
    found = {}
    for path in _texts(calls, root):
        if use := _STATUS.search(path.read_bytes()):
            found["status"] = f"{path.name} uses {use[0].decode()}"
            break
    binaries = {call.output for call in calls if call.links and call.output and call.output.is_file()}
    libraries = binaries.intersection(call.output for call in calls if "-shared" in call.arguments)
    definitions = Counter(name for binary in binaries if libraries for name in exported_functions(binary))
    if twice := sorted(
        name for path in libraries for name in exported_functions(path) if definitions[name] > 1
    ):
        found["interposition"] = f"the build defines {twice[0]} twice"
    return found


def _texts(calls: Sequence[CompilerCall], root: Path) -> Iterator[Path]:
    """The compiled files, and the project's headers."""
    sources = sorted({source for call in calls for source in call.sources})
    suffixes = {source.suffix for source in sources}
    yield from (source for source in sources if source.is_file())
    yield from (
        path
        for path in root.rglob("*.*")
        if is_source_text(path.name) and path.suffix not in suffixes and path.is_file()
    )
