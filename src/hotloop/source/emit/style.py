"""One file's text and habits, and what the emitter needs to know of its language."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property

from hotloop.source.emit.lexing import Lexeme, Lexical, lexemes
from hotloop.source.ir.expressions import Expression, Literal, Operation, Reference, Span, Variable
from hotloop.source.ir.loops import Bounds, Declare, Language, Loop, Routine, SourceFile


class Binding(IntEnum):
    """How tightly an expression holds together."""

    CHOICE = 0
    OR = 1
    AND = 2
    BITS = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    UNARY = 7
    ATOM = 8


BINDINGS = {
    **dict.fromkeys(("||", ".or."), Binding.OR),
    **dict.fromkeys(("&&", ".and."), Binding.AND),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), Binding.COMPARISON),
    **dict.fromkeys(("+", "-"), Binding.SUM),
    **dict.fromkeys(("*", "/", "%"), Binding.PRODUCT),
    "**": Binding.UNARY,
}
Operand = Callable[[Expression, Binding], str]
"""Prints an expression, in parentheses unless it binds at least so tightly."""


class FileStyle(ABC):
    fortran = False

    def __init__(self, source: SourceFile, options: Sequence[str] = ()) -> None:
        self.source = source
        self.options = options
        self.fixed = source.language is Language.FIXED_FORTRAN
        self.text = source.text.decode("latin-1")
        self.newline = "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    @cached_property
    def _lexemes(self) -> list[Lexeme]:
        return self.lexed(self.text)

    def lexed(self, text: str) -> list[Lexeme]:
        return list(lexemes(text, 0, len(text), fortran=self.fortran, fixed=self.fixed and text is self.text))

    def between(self, start: int, end: int, kind: Lexical = Lexical.CODE) -> list[Lexeme]:
        every = self._lexemes
        return [
            it for it in every[bisect_left(every, (start,)) : bisect_left(every, (end,))] if it.kind is kind
        ]

    def before(self, offset: int) -> Lexeme:
        """The last lexeme before an offset that is no comment."""
        at = bisect_left(self._lexemes, (offset,)) - 1
        while at >= 0 and self._lexemes[at].kind is Lexical.COMMENT:
            at -= 1
        return self._lexemes[at] if at >= 0 else Lexeme(0, 0, "", Lexical.CODE)

    def after(self, offset: int) -> Lexeme:
        at, end = bisect_left(self._lexemes, (offset,)), len(self.text)
        return self._lexemes[at] if at < len(self._lexemes) else Lexeme(end, end, "", Lexical.CODE)

    def past_comments(self, offset: int) -> int:
        """With the comments on the rest of its line."""
        while (it := self.after(offset)).kind is Lexical.COMMENT and "\n" not in self.text[offset : it.start]:
            offset = it.end
        return offset

    def text_of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def indent_at(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, offset: int) -> bool:
        return self.line_start(offset) + len(self.indent_at(offset)) >= offset

    def folded(self, name: str) -> str:
        return name.lower() if self.fortran else name

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.folded(self.text)))

    def macro_names(self, macro: str, name: str) -> bool:
        """The file defines this macro with a use of the name that is none of its parameters."""
        return name in self._free_names.get(macro, ())

    @cached_property
    def _free_names(self) -> dict[str, set[str]]:
        found = re.findall(r"#[ \t]*define[ \t]+(\w+)(\([^)]*\))?((?:\\\r?\n|.)*)", self.text)
        return {macro: {*re.findall(r"\w+", body)} - {*re.findall(r"\w+", own)} for macro, own, body in found}

    def finished(self, text: str) -> str:
        """The changed file, within the language's limits."""
        return text

    def cased(self, text: str) -> str:
        """A keyword as this file would write it."""
        return text

    def spelled(self, name: str) -> str:
        """A variable's name as this file would write it."""
        return name

    def require_editable(self, start: int, end: int) -> None:  # noqa: B027
        """Raises `RefusalError` if the lines of this text cannot be changed."""

    def within(self, routine: Routine) -> "FileStyle":
        """For writing in one routine."""
        return self

    def require_intrinsic(self, name: str) -> None:  # noqa: B027
        """Raises `RefusalError` if the file means something else by this name."""

    def is_labelled(self, start: int, end: int) -> bool:
        """The text holds a label or a name that must not stand twice in a routine."""
        return False

    @abstractmethod
    def reindented(self, text: str, old: str, new: str) -> str:
        """With `new` in the place of the indentation `old` in every line but the first."""

    @abstractmethod
    def directive_line(self, words: str, indent: str) -> str: ...

    @abstractmethod
    def comment(self, sentence: str, indent: str) -> list[str]: ...

    @abstractmethod
    def control_span(self, loop: Loop) -> tuple[int, int] | None:
        """Where `i = 0; i < n; i++` or `i = 1, n` is written. None if the text does not show it."""

    @abstractmethod
    def control(self, bounds: Bounds, operand: Operand, gap: str) -> str: ...

    @abstractmethod
    def operation(self, value: Operation, operand: Operand, gap: str) -> tuple[str, Binding]: ...

    @abstractmethod
    def reference(self, value: Reference, operand: Operand, gap: str) -> tuple[str, Binding]: ...

    @abstractmethod
    def literal(self, value: Literal) -> str: ...

    @abstractmethod
    def declaration(self, nodes: Sequence[Declare], operand: Operand) -> list[str]:
        """The statements that declare these variables, and give them their values."""

    @abstractmethod
    def statement(self, text: str) -> str: ...

    @abstractmethod
    def loop(self, control: str, body: str, indent: str, single: bool) -> str:
        """`body` is whole lines, and `single` if it is one statement that needs no braces."""

    @abstractmethod
    def branch(self, arms: Sequence[tuple[str | None, str]], indent: str, single: bool) -> str: ...

    @abstractmethod
    def scope(self, body: str, indent: str) -> str: ...

    @abstractmethod
    def type_of(self, variable: Variable, operand: Operand) -> str:
        """How a declaration writes the type of a scalar or of an array's elements."""
