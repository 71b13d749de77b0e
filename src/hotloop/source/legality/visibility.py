"""Whether the names in a callee's statements mean the same where it is called."""

import re
from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.analysis.callees import Inlinable, words_in
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.ir.expressions import Variable
from hotloop.source.ir.loops import Block, Declare, Loop, SourceFile, walk
from hotloop.source.legality.openmp.sharing import PRIVATE
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)', re.MULTILINE)
_C_WORDS = frozenset("char short int long float double signed unsigned bool true false sizeof std".split())  # noqa: SIM905


def require_visible(site: Site, callee: Inlinable, word: str, variable: Variable | None = None) -> None:
    """`variable` is what the word names, if it names one."""
    own = {it.key for it in _variables(site) if it.name == word}
    sees = _sees_in_fortran if site.flow.fortran else _sees_in_c
    if own - {variable and variable.key} or not sees(site, callee, word, variable):
        caller = site.view.routine.name
        raise RefusalError(f"{callee.routine.name} uses {word}, which {caller} does not know by that name")
    if variable is None:
        return
    for directive in (*openmp.around(site.placed), *openmp.inside((site.loop,))):
        default = any(it.name == "default" and it.argument != "shared" for it in directive.clauses)
        counts = any(it.key == variable.key for it in _indices(site))
        if counts or word in site.names(directive, *PRIVATE) or (default and not variable.constant):
            raise RefusalError(f"the directive at line {directive.span.line} would govern {word} too")


def _indices(site: Site) -> Iterator[Variable]:
    return (it.bounds.index for it in walk(site.view.routine.body) if isinstance(it, Loop) and it.bounds)


def _variables(site: Site) -> Iterator[Variable]:
    routine = site.view.routine
    yield from (*routine.arguments, *_indices(site))
    yield from (it.variable for it in walk(routine.body) if isinstance(it, Declare))
    yield from (it.reference.variable for it in mentions(routine.body) if not it.hidden)


def _sees_in_fortran(site: Site, callee: Inlinable, word: str, variable: Variable | None) -> bool:
    """BLOCK and ASSOCIATE may give a name another meaning than the routine does."""
    ours, theirs = site.view.routine.meaning, callee.routine.meaning
    for block in (*site.ancestors, *walk(site.loop.body)):
        if isinstance(block, Block) and not block.directives:
            first = next((it.span.start for it in block.body if it.span.start > block.span.start), 0)
            if word in words_in(site.style.text[block.span.start : first].lower()):
                return False
    return bool(ours and theirs and ours(word) == (variable.key if variable else theirs(word)))


def _sees_in_c(site: Site, callee: Inlinable, word: str, variable: Variable | None) -> bool:
    """Where this leaves a doubt, the text that is read back settles it."""
    ours, theirs, caller = site.view.source, callee.reading.source, site.view.routine
    if word in _C_WORDS or (variable and any(it.key == variable.key for it in _variables(site))):
        return True
    if callee.routine.name.rpartition("::")[0] not in ("", caller.name.rpartition("::")[0]):
        return False
    if ours.file == theirs.file:
        return callee.routine.span.end <= caller.span.start or word in words_in(
            site.style.text[: caller.span.start]
        )
    is_used = word in words_in(site.style.text[: caller.span.end])
    has_headers = set(_INCLUDE.findall(theirs.text)) <= set(_INCLUDE.findall(ours.text))
    if variable:
        before = (it for it in ours.routines if it.span.end <= caller.span.start)
        if any(it.reference.variable.key == variable.key for own in before for it in mentions(own.body)):
            return True
    return (is_used or has_headers) and not _is_declared_in(theirs, word) and not _is_declared_in(ours, word)


def _is_declared_in(source: SourceFile, word: str) -> bool:
    """It stands outside all routines."""
    found = re.finditer(rb"\b%b\b" % re.escape(word.encode()), source.text)
    return any(
        not any(own.span.start <= it.start() < own.span.end for own in source.routines) for it in found
    )
