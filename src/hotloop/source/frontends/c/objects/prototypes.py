"""Whether a function's definition would mean the same in the place of its prototype in a header."""

import re
from collections.abc import Sequence

from hotloop.source.frontends.c.lexical.text import TokenText, tokenise
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.ir.objects import Declarator, Prototype

_LONGEST = 2000
"""Bytes of a definition. A longer one gains nothing from being inlined."""
_EXACT = frozenset({"sqrt", "fabs", "fmin", "fmax", "floor", "ceil", "copysign"})
"""Given doubles, these mean the same whichever overloads are in sight, and however they are worked out."""


def prototype_of(
    unit: TranslationUnit, function: Cursor, prototypes: Sequence[Cursor], text: TokenText
) -> Prototype | None:
    """None unless it is a short, plain function or member, with one prototype, in a header."""
    file, start, end, *_ = function.extent
    if len(prototypes) != 1 or function.kind not in (kinds.FUNCTION, kinds.METHOD) or end - start > _LONGEST:
        return None
    (own,) = prototypes
    if file != unit.main or own.extent.file == file or own.in_system_header or function.template:
        return None
    header = _DeclaredNames(unit, function, own)
    macros = (text.word(text.token_at(it)) for it in text.macro_uses if start <= it < end)
    missing = [it.decode(errors="replace") for it in macros if not header.has_number(it)]
    missing += (it.referenced.name for it in function.descendants() if it.referenced and not header.shows(it))
    obstacle = f"{missing[0]} may mean something else there" if missing else ""
    obstacle = "it is virtual" if clang.CXXMethod_isVirtual(function.raw) else obstacle
    declarator = Declarator(unit.contents(own.extent.file), own.extent.start, own.place[1])
    return Prototype(declarator, own.extent.end, function.place[1], obstacle)


class _DeclaredNames:
    """What it has declared by the place of the prototype."""

    def __init__(self, unit: TranslationUnit, function: Cursor, prototype: Cursor) -> None:
        self._unit, self._function = unit, function
        self._file, self._place = prototype.extent.file, prototype.extent.start
        self._text = unit.contents(self._file)[: self._place]
        self._included = {
            it.rpartition(b"/")[2].decode(errors="replace")
            for it in re.findall(rb'(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)', self._text)
        }

    def has_number(self, macro: bytes) -> bool:
        bodies = re.findall(rb"(?m)^[ \t]*#[ \t]*define[ \t]+%b[ \t](.*)" % re.escape(macro), self._text)
        words = (it.text[:1] for body in bodies for it in tokenise(body))
        return bool(bodies) and not any(it.isalpha() or it in b"_\\" for it in words)

    def shows(self, use: Cursor) -> bool:
        function, named = self._function, use.referenced
        assert named
        owner = named.owner
        if named.kind in kinds.NAMESPACES or named.identity == function.identity:
            return True
        if owner and owner.identity == function.identity:
            return True
        is_member = owner is not None and owner.kind in kinds.CLASSES
        if owner and function.owner and is_member and owner.identity == function.owner.identity:
            return True
        if named.in_system_header and named.kind in kinds.FUNCTIONS and not is_member:
            given = (it.bare.canonical_type for it in use.arguments) if use.kind == kinds.CALL else ()
            are_doubles = all(it.kind == kinds.DOUBLE_TYPE for it in given)
            return named.name in _EXACT and are_doubles and not self._included.isdisjoint(("math.h", "cmath"))
        if named.in_system_header:
            return is_member or named.name.encode(errors="replace") in self._text
        is_internal = clang.getCursorLinkage(named.raw) != kinds.EXTERNAL_LINKAGE
        if is_internal and (named.kind == kinds.VARIABLE or named.kind in kinds.FUNCTIONS):
            return False  # Each file that includes the header has its own.
        file, offset = Cursor(clang.getCanonicalCursor(named.raw)).place
        if file == self._file:
            return offset < self._place
        return bool(file) and file != self._unit.main and self._unit.path(file).name in self._included
