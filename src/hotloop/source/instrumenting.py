"""Scratch copies of source files that test facts as they run, in any language."""

from collections.abc import Sequence

from hotloop.source.facts import Fact, Separation
from hotloop.source.frontends.c import instrument as c
from hotloop.source.frontends.fortran import instrument as fortran
from hotloop.source.ir.loops import SourceFile


def instrument(source: SourceFile, facts: Sequence[Fact], quick: bool = False) -> bytes:
    """If `quick`, only the address ranges of arrays are compared, and a fact is unsettled where they meet."""
    if source.language.is_fortran:
        return fortran.instrument(source, facts)
    return c.instrument(source, facts, quick)


def has_exact_test(source: SourceFile, fact: Fact) -> bool:
    """Whether a copy that is not quick can settle what a quick one could not."""
    return fact.separation is Separation.ARRAYS and not source.language.is_fortran


def compiler_flags(source: SourceFile) -> tuple[str, ...]:
    """What the build of its copy needs."""
    return fortran.COMPILER_FLAGS if source.language.is_fortran else c.COMPILER_FLAGS
