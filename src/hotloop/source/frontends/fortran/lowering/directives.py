"""Reads directives: OpenMP, OpenACC, Fujitsu's OCL, IBM's, and DIR$, DEC$ and GCC$."""

import re

from hotloop.source.frontends.fortran.lexical.keywords import FortranSyntaxError, closing
from hotloop.source.frontends.fortran.lexical.statements import Statement, Text
from hotloop.source.ir.loops import Clause, Directive

_CONSTRUCT_WORDS = """parallel do simd taskloop taskgroup taskwait taskyield task target teams distribute loop
    sections section single workshare master masked critical atomic barrier flush ordered kernels serial data enter
    exit update host_data end declare tile unroll wait cache routine scope"""
_CONSTRUCT_WORD = re.compile(rf" *({'|'.join(_CONSTRUCT_WORDS.split())})(?![a-z_]* *\()")
_LEADING_WORD = re.compile(r" *([a-z_]\w*)")
_CLAUSE = re.compile(r"([a-z_]\w*) *")
_LOOP_WORDS = frozenset({"do", "simd", "taskloop", "distribute", "loop", "tile", "unroll"})


def read_directive(statement: Statement, text: Text) -> Directive:
    family, _, body = statement.text[1:].lower().partition(" ")
    words: list[str] = []
    at = 0
    while family in ("omp", "acc") and (word := _CONSTRUCT_WORD.match(body, at)):
        if word[1] == "ordered" and words and words != ["end"]:
            break
        words.append(word[1])
        at = word.end()
    if words in ([], ["end"]) and (word := _LEADING_WORD.match(body, at)):
        words.append(word[1])
        at = word.start(1) if body[word.end() :].lstrip().startswith("(") else word.end()
    clauses = []
    while clause := _CLAUSE.search(body, at):
        at = start = clause.end()
        if body.startswith("(", at):
            try:
                at = closing(body, at)
            except FortranSyntaxError:
                at = len(body) + 1
        clauses.append(Clause(clause[1], body[start + 1 : at - 1].strip()))
    family = "ibm" if family.startswith("ibm") else family
    return Directive(family, tuple(words), tuple(clauses), text.span(statement, statement))


def governs_loop(directive: Directive) -> bool:
    if directive.family in ("omp", "acc"):
        return directive.words[:1] != ("end",) and not _LOOP_WORDS.isdisjoint(directive.words)
    return True


def closes(closer: Directive, opener: Directive) -> bool:
    return closer.family == opener.family and closer.words == ("end", *opener.words)
