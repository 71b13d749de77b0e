"""The type of a declaration's elements as its text writes it, with macros and typedefs left as they are."""

import re

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering import library, types

_QUALIFIER = re.compile(
    r"\b(?:const|volatile|static|extern|register|mutable|inline|constexpr|thread_local|\w*restrict\w*)\b"
)
_BUILT_IN = r"(?:(?:un)?signed|char|short|int|long|float|double|_?[Cc]omplex)"
_NAME = r"(?:struct |enum |union |typename )?[\w:]+(?:<[\w:<>, ]*>)?(?:::\w+)?"
_TYPE = rf"{_BUILT_IN}(?: {_BUILT_IN})*\b|{_NAME}"
# Earlier declarators of the same declaration may follow the type.
_START = re.compile(rf"({_TYPE})(?:[ *&(]*|[ *&]+\w+ ?[\[=,].*)")
_CONTAINER = re.compile(r"[\w:]+< ?([\w: ]+?(?:<[\w: ]+>)?)(?:\[\])? ?(?:,.*)?>")
_LEVELS = kinds.ARRAY_TYPES | kinds.REFERENCE_TYPES | {kinds.POINTER_TYPE}


def specifier(declaration: Cursor, data: bytes) -> str:
    """`data` is the text of the declaration's file. Empty where no scalar could be declared with the words."""
    before = data[declaration.extent.start : declaration.place[1]].decode(errors="replace")
    found = _START.fullmatch(" ".join(_QUALIFIER.sub(" ", before).split()))
    element, pointers = declaration.type, 0
    while element.kind in _LEVELS:
        pointers += element.kind == kinds.POINTER_TYPE
        element = types.target(element)
    is_hidden = clang.getCanonicalType(element).kind in _LEVELS or pointers > before.count("*")
    in_template = declaration.kind == kinds.FIELD and declaration.owner and declaration.owner.template
    if not found or found[1] == "auto" or is_hidden or in_template:
        return ""
    if library.container_class(types.class_of(element)):
        found = _CONTAINER.fullmatch(found[1])
    return found[1] if found else ""
