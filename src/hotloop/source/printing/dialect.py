"""What the printer of nests needs to know about a language and about one file's habits."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hotloop.source.ir.expressions import Span, Type, Variable
from hotloop.source.ir.loops import Directive, Language, Loop, Node, Routine, SourceFile
from hotloop.source.linear import Range
from hotloop.source.printing.edits import Edit, UnfitError, edit

MARGIN = "\0"
"""Marks a line that starts in the first column, however deep the code around it is indented."""


@dataclass(frozen=True)
class Shell:
    """The text of a loop around its control and its statements: `for (`, control, `) {`, statements, `}`."""

    prefix: str
    control: str
    opener: str
    closer: str
    body_start: int
    end: int
    closed: bool
    """It may hold several statements."""


class Dialect(ABC):
    folds_case = False

    def __init__(self, source: SourceFile, options: Sequence[str]) -> None:
        self.source = source
        self.options = options
        self.text = source.text.decode("latin-1")
        self.newline = "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    def text_of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def indent_at(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_start(offset) : offset].strip()

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text.lower() if self.folds_case else self.text))

    def fresh(self, *wishes: str, taken: Sequence[str] = ()) -> str:
        """The first of these names that the file does not use, or else the last with underscores."""
        names = [*wishes, *(wishes[-1] + "_" * n for n in range(1, 99))]
        return next(
            n for n in names if (n.lower() if self.folds_case else n) not in self._words and n not in taken
        )

    def lines_before(self, offset: int, lines: Sequence[str], indent: str) -> Edit:
        """Put whole lines before what starts at `offset`."""
        start = self.line_start(offset)
        text = "".join(self.settled(indent + line) + self.newline for line in lines)
        if self.starts_line(offset):
            return edit(start, start, text)
        return edit(offset, offset, self.newline + text + indent)

    def require_room_for_directive(self, loop: Loop) -> None:
        """A Fortran label must stay on its statement, and nothing may jump past a directive to it."""
        labelled = self.text[self.line_start(loop.span.start) : loop.span.end].lstrip()[:1].isdigit()
        if self.folds_case and labelled:
            raise UnfitError("the DO statement has a label of its own")

    def settled(self, text: str) -> str:
        return re.sub(rf"[ \t]*{MARGIN}", "", text)

    def gap(self, like: Loop) -> str:
        """What this loop puts around its operators."""
        return " " if " = " in self.text_of(like.header) else ""

    @property
    def inferred_type(self) -> str:
        """The word that takes a scalar's type from its first value, if the language has one."""
        old = any(re.fullmatch(r"-ansi|-std=\w+\+\+(98|03)", option) for option in self.options)
        return "auto" if self.source.language is Language.CXX and not old else ""

    def wording(self, directive: Directive) -> str:
        """A directive on one line, from its family on and without comments."""
        text = self.text_of(directive.span)
        noise = (
            r"&\s*\n|^[ \t]*[!c*]\$omp[&+\d]?|![^\n]*"
            if self.folds_case
            else r"\\\s*\n|^\s*#\s*pragma\s+omp|//.*|/\*.*?\*/"
        )
        if not self.folds_case and not text.startswith("#"):
            raise UnfitError("a macro writes the directive")
        return " ".join(["omp", *re.sub(noise, " ", text, flags=re.IGNORECASE | re.MULTILINE).split()])

    def finished(self, text: str) -> str:
        """The changed file, within the language's limits."""
        return text

    @abstractmethod
    def shell(self, loop: Loop, body_end: int) -> Shell:
        """`body_end` is where its last statement ends."""

    @abstractmethod
    def enclosing(self, shell: Shell, like: Loop, several: bool) -> Shell:
        """The shell as a copy of it, or a new loop, may be written: with no label, and closed if `several`."""

    @abstractmethod
    def end_of(self, node: Node) -> int:
        """Where a statement ends, with any comment on the rest of its line."""

    @abstractmethod
    def range_of(self, loop: Loop) -> Range:
        """For a loop that counts up by one."""

    @abstractmethod
    def control(self, like: Loop, bounds: Range, step: int, new_index: bool) -> str:
        """The control of a loop over this range, spaced as `like` is."""

    @abstractmethod
    def unrolled(self, like: Loop, bounds: Range, factor: int) -> tuple[list[str], str, str]:
        """The declarations to put first, then the controls of the main loop and of the one for the rest."""

    @abstractmethod
    def declaration(self, name: str, like: Variable, routine: Routine) -> list[Edit]:
        """What a new index needs outside the nest."""

    @abstractmethod
    def type_of(self, variable: Variable, element: Type) -> str:
        """How to declare a scalar that is like this variable, or like an element of it."""

    @abstractmethod
    def declared(self, like: Variable, names: Sequence[str], length: int = 0) -> str:
        """A declaration of scalars like this one, or of arrays of them that start at 0."""

    @abstractmethod
    def declaring(self, declarations: Sequence[str], body: str, indent: str, unit: str) -> str:
        """A loop's body, which starts with a line end, with variables of its own."""

    @abstractmethod
    def element(self, array: str, subscript: str) -> str: ...

    @abstractmethod
    def guarded(self, text: str, like: Loop, bounds: Range, indent: str, unit: str, several: bool) -> str:
        """Statements that are done only while the index is within bounds, of which one may be missing."""

    @abstractmethod
    def shifted(self, text: str, unit: str) -> str:
        """With every line but the first indented further."""

    @abstractmethod
    def comment(self, sentence: str, indent: str) -> list[str]: ...

    @abstractmethod
    def directive(self, text: str) -> str: ...

    @abstractmethod
    def with_clauses(self, directive: Directive, clauses: Sequence[str]) -> Edit: ...
