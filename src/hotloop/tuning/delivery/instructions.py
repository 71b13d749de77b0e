"""How to give a build the compiler settings by hand."""

import shlex
from collections.abc import Sequence


def instructions(flags: Sequence[str], wrapper: str | None) -> tuple[str, ...]:
    if wrapper:
        return (
            f"Put {wrapper} before the compiler in every compile and link. It adds the flags itself, and its "
            "first lines say if it needs a training run.",
            'Give make or configure CC="/full/path/to/compiler-wrapper gcc" on the command line, or CXX or FC '
            "with your compiler. An edit to `CC ?=` in a makefile has no effect.",
            "Build from clean, and see that each compiler command begins with it.",
        )
    if flags:
        return (
            f"Add these after the build's own flags, in every compile and link: {shlex.join(flags)}",
            "Build from clean, and see that each compiler command shows them.",
        )
    return ()
