"""Takes a call such as `gfortran *.f90 -o app` apart, so that a change to one file recompiles only that file."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.compiler_calls.calls import C_SUFFIXES, FORTRAN_SUFFIXES, CompilerCall
from hotloop.lab.toolchain.identity import identify

_FEWEST_SOURCES = 5
_SEES_ALL_FILES = (
    "-x",
    "-M",
    "-Wp,",
    "-S",
    "-flto",
    "-fwhole-program",
    "-fprofile",
    "--coverage",
    "-save-temps",
    "-gsplit",
)
"""With these, what is made of a file depends on the other files in the call, or on the name of its output."""


@dataclass(frozen=True)
class SplitCall:
    calls: tuple[CompilerCall, ...]
    leftovers: tuple[Path, ...]
    """The objects that the whole call would not have left."""


def split(call: CompilerCall) -> SplitCall | None:
    """Only for gcc's drivers, which do the same inside and mind no option that a step has no use for."""
    sources = [name for name in call.inputs if os.path.splitext(name)[1] in C_SUFFIXES | FORTRAN_SUFFIXES]
    if (
        len(sources) < _FEWEST_SOURCES
        or not call.compiles
        or any(it.startswith(_SEES_ALL_FILES) for it in call.arguments)
    ):
        return None
    if any(call.arguments.count(name) > 1 for name in sources) or identify(call.compiler).family != "gcc":
        return None
    if not call.links:
        steps = (replace(call, arguments=(*call.options, "-c", name)) for name in sources)
        return (
            SplitCall(tuple(steps), ()) if call.output is None and len(sources) == len(call.inputs) else None
        )
    tag = hashlib.sha256(repr(call.arguments).encode()).hexdigest()[:12]
    objects = {name: f".hotloop-{tag}-{number}.o" for number, name in enumerate(sources)}
    steps = (
        replace(call, arguments=(*call.options, "-c", name, "-o", made)) for name, made in objects.items()
    )
    link = replace(call, arguments=tuple(objects.get(word, word) for word in call.arguments))
    return SplitCall((*steps, link), tuple(call.folder / made for made in objects.values()))
