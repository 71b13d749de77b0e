"""Has the compiler say which loops it vectorised and why not the others, and reads what it said."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.pipeline import Command
from hotloop.lab.toolchain.identity import identify

REMARKS = "--hotloop-remarks"
"""Stands among a variant's flags for the options that each compiler has for this."""

_LLVM = tuple(f"-Rpass{kind}=loop-vectorize" for kind in ("", "-missed", "-analysis"))
_OPTIONS = {
    # Without `internals` gcc gives only why its last and narrowest kind of vector failed.
    "gcc": ("-fopt-info-vec-optimized-missed-internals",),
    "clang": (*_LLVM, "-fno-caret-diagnostics", "-fno-color-diagnostics"),
    "flang": _LLVM,
}
_KEEP_ERRORS = (
    '"$@" 2>"$0" && exit; status=$?; grep -Ev ": (missed|optimized|remark): " "$0" >&2; exit $status'
)
_REMARK = re.compile(r"^(.+?):(\d+):\d+: (?:missed|optimized|remark): +(.*?)(?: \[-Rpass.*)?$", re.MULTILINE)


class Remark(NamedTuple):
    path: Path
    line: int
    text: str


def _file_of(call: CompilerCall, root: Path) -> Path:
    return root / f".hotloop-remarks-{hashlib.sha256(repr(call).encode()).hexdigest()[:16]}"


def with_remarks(argv: Command, call: CompilerCall, root: Path) -> Command:
    """`argv` with REMARKS put in the compiler's own words. They become a product of the build, under `root`."""
    if REMARKS not in argv:
        return argv
    plain = tuple(word for word in argv if word != REMARKS)
    options = _OPTIONS.get(identify(argv[0]).family)
    optimises = call.compiles or any(word.startswith("-flto") for word in argv)
    if not options or not optimises:
        return plain
    # gcc refuses a second -fopt-info that names another file.
    plain = tuple(word for word in plain if not word.startswith("-fopt-info"))
    return ("sh", "-c", _KEEP_ERRORS, str(_file_of(call, root)), *plain, *options)


def remarks_of(call: CompilerCall, root: Path, content: Callable[[Path], bytes | None]) -> Iterator[Remark]:
    """`content` gives a product of the build."""
    text = (content(_file_of(call, root)) or b"").decode(errors="replace")
    found = dict.fromkeys(_REMARK.findall(text))
    # With -g, LLVM names a file from the deepest folder that it shares with the compiler's.
    folders = (call.folder, *call.folder.parents)
    paths = {
        name: next((path.resolve() for folder in folders if (path := folder / name).is_file()), None)
        for name in {name for name, _, _ in found}
    }
    return (Remark(path, int(line), said) for name, line, said in found if (path := paths[name]))
