"""Reaches the methods of `template class Grid<float>;`, which libclang shows only where code names them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang, string
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit

_LIBRARY_ARGUMENT = re.compile(
    rb"\b(?:make_unique|make_shared|make_optional|optional|vector|deque|list)\s*<\s*(?:\w+::)*(\w+)\s*<"
)
_PREFIX = "hotloop_method_"
_STATEMENT = re.compile(rb"^[ \t]*template\s+(?=[^<\s])(class\b|struct\b)?([^;{]*);", re.MULTILINE)


def _methods(declarations: Iterable[Cursor]) -> Iterator[tuple[Cursor, Cursor]]:
    """Each explicitly instantiated class, with each method that its template defines."""
    for record in declarations:
        if record.kind in kinds.NAMESPACES:
            yield from _methods(record.children)
        elif record.kind in (kinds.STRUCT, kinds.CLASS) and (template := record.template):
            is_specialised = any(child.kind in kinds.FUNCTIONS for child in record.children)
            if record.definition and not is_specialised and not template.in_system_header:
                for member in (template.definition or template).children:
                    if member.kind == kinds.METHOD and (method := member.definition) and method.body:
                        yield record, method


def mentions(unit: TranslationUnit) -> bytes:
    """Code that names those methods, for the parser to read after the main file."""
    names = (
        f"{string(clang.getTypeSpelling(record.canonical_type))}::{method.name}"
        for record, method in _methods(unit.declarations)
    )
    lines = [f"\n\nstatic const int {_PREFIX}{n} = sizeof(&{name});" for n, name in enumerate(names)]
    # An error at the end of the file would be taken for one in these lines.
    return "".join(lines).encode() if lines and not unit.errors() else b""


class ExplicitInstantiations:
    def __init__(self, unit: TranslationUnit) -> None:
        self._class_words: set[str] = set()
        self._function_words: set[str] = set()
        for is_class, rest in _STATEMENT.findall(unit.contents(unit.main)):
            words = self._class_words if is_class else self._function_words
            words.update(re.findall(r"\w+", rest.decode(errors="replace")))
        self._unit = unit
        mentioned = {it.name: it for it in unit.declarations if it.kind == kinds.VARIABLE}
        self._seen: dict[int, bool] = {}
        for number, (_, method) in enumerate(_methods(unit.declarations)):
            is_seen = _names_a_body(mentioned.get(f"{_PREFIX}{number}"))
            self._seen[method.identity] = is_seen and self._seen.get(method.identity, True)

    def all_seen(self, pattern: Cursor, name: str) -> bool:
        """Whether no explicit instantiation of this function of a template stays hidden."""
        parts = name.split("::")
        by_class = self._seen.get(pattern.identity, self._class_words.isdisjoint(parts))
        return by_class and self._function_words.isdisjoint(parts) and not self._runs_in_library(pattern)

    @cached_property
    def _made_by_library(self) -> set[str]:
        """The class templates that a standard template is given, and may construct for types of its own."""
        texts = map(self._unit.contents, self._unit.user_files())
        return {name.decode() for text in texts for name in _LIBRARY_ARGUMENT.findall(text)}

    def _runs_in_library(self, pattern: Cursor) -> bool:
        """It is a constructor of such a class, or one of those names it."""
        record = pattern.owner
        if record is None or record.kind not in kinds.CLASSES or record.name not in self._made_by_library:
            return False
        constructors = (it.definition for it in record.children if it.kind == kinds.CONSTRUCTOR)
        texts = (
            self._unit.contents(it.extent.file)[it.extent.start : it.extent.end] for it in constructors if it
        )
        name = re.compile(rb"\b%b\b" % re.escape(pattern.name.encode()))
        return pattern.kind == kinds.CONSTRUCTOR or any(map(name.search, texts))


def _names_a_body(mention: Cursor | None) -> bool:
    """Not so for an overloaded method, or one that another file instantiates."""
    named = (it.referenced for it in mention.descendants() if it.kind == kinds.NAME) if mention else ()
    return any(it and it.kind == kinds.METHOD and it.definition and it.definition.body for it in named)
