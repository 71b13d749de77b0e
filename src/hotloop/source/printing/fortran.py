"""The text of loops and directives in Fortran, in free and fixed form and within their line limits."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from hotloop.source.frontends.fortran.forms import guess_form, normalised
from hotloop.source.ir.expressions import Kind, Type, Variable
from hotloop.source.ir.loops import Directive, Language, Loop, Node, Routine
from hotloop.source.linear import Linear, Range
from hotloop.source.printing.dialect import MARGIN, Dialect, Shell
from hotloop.source.printing.edits import Edit, UnfitError, edit

_FREE_WIDTH, _CARD_WIDTH, _CARD_MARGIN = 132, 72, 6
_KEYWORD = re.compile(r"(?:\w+\s*:\s*)?(do)\s*(?:\d+\s*,?\s*)?", re.IGNORECASE)
_TRAILING = re.compile(r"(?:[ \t]*![^\r\n]*)?")
_SENTINEL = re.compile(r"[ \t]*!\$omp|[c*]\$omp", re.IGNORECASE)
_END = re.compile(r"^[ \t]*(?:\d+[ \t]+)?(end[ \t]*do|continue)\b[ \t]*\w*", re.IGNORECASE | re.MULTILINE)


class Fortran(Dialect):
    folds_case = True

    @cached_property
    def _fixed(self) -> bool:
        return self.source.language is Language.FIXED_FORTRAN

    @cached_property
    def _width(self) -> int:
        if not self._fixed:
            return _FREE_WIDTH
        form = guess_form(normalised(self.source.text), PurePath(self.source.file).suffix)
        if not form.fixed or form.width <= _CARD_WIDTH:
            return _CARD_WIDTH
        # The build reads long lines, but how long is known only from those that it has.
        return max(_CARD_WIDTH, *(len(self._code(line)) for line in self.text.splitlines()))

    @cached_property
    def _shadowed(self) -> set[str]:
        """Those of `min` and `max` that the file uses as names of its own."""
        lines = (self._code(line) for line in self.text.lower().splitlines() if "intrinsic" not in line)
        return {name for line in lines for name in re.findall(r"\b(min|max)\b(?!\s*[(:])", line)}

    def indent_at(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset]
        margin = re.match(r"[ \t]*(?:\d+[ \t]*)?", line)
        return re.sub(r"\d", " ", margin.group()) if margin else ""

    def end_of(self, node: Node) -> int:
        return self._past_comment(node.span.end)

    def shell(self, loop: Loop, body_end: int) -> Shell:
        assert loop.bounds
        header = self.text[loop.span.start : loop.header.end]
        keyword = _KEYWORD.match(header)
        if not keyword or not header[keyword.end() :].lower().startswith(loop.bounds.index.name.lower()):
            raise UnfitError("the loop's header is not of the form `do i = a, b`")
        start, end = self._past_comment(loop.header.end), max(self.end_of(loop), body_end)
        lines = self.text[self.line_start(loop.span.start) : self.text.find("\n", end)].splitlines()
        if self._fixed and any(len(self._code(line)) > self._width for line in lines if line[self._width :]):
            raise UnfitError("its lines have sequence numbers")
        opener, closer = self.text[loop.header.end : start], self.text[body_end:end]
        return Shell(keyword.group(), header[keyword.end() :].rstrip(), opener, closer, start, end, True)

    def enclosing(self, shell: Shell, like: Loop, several: bool) -> Shell:
        keyword = _KEYWORD.match(shell.prefix)
        assert keyword
        if shell.prefix.strip() == keyword[1] and _END.search(shell.closer):
            return shell
        end = self.indent_at(like.span.start) + self._cased("end do", keyword[1])
        closer, found = _END.subn(end, shell.closer)
        return replace(shell, prefix=f"{keyword[1]} ", closer=closer if found else self.newline + end)

    def range_of(self, loop: Loop) -> Range:
        index, _, parts = self._parts(loop)
        return Range(index, (Linear.parse(parts[0]),), (Linear.parse(parts[1]),))

    def control(self, like: Loop, bounds: Range, step: int, new_index: bool) -> str:
        _, equals, parts = self._parts(like)
        comma = ", " if parts[1].startswith(" ") else ","
        limits = [
            self._extreme(bounds.lower, "max", like, comma),
            self._extreme(bounds.upper, "min", like, comma),
        ]
        return bounds.index + equals + comma.join([*limits, *[str(step)] * (step > 1)])

    def unrolled(self, like: Loop, bounds: Range, factor: int) -> tuple[list[str], str, str]:
        main = replace(bounds, upper=tuple(last - (factor - 1) for last in bounds.upper))
        rest = replace(bounds, lower=(Linear(((bounds.index, 1),)),))
        return [], self.control(like, main, factor, False), self.control(like, rest, 1, False)

    def type_of(self, variable: Variable, element: Type) -> str:
        if element.kind not in (Kind.INTEGER, Kind.REAL):
            raise UnfitError(f"{variable.name} is no plain number")
        return f"{element.kind.value}(kind({variable.name}))"

    def declared(self, like: Variable, names: Sequence[str], length: int = 0) -> str:
        declarators = (self.element(name, f"0:{length - 1}") if length else name for name in names)
        return f"{self.type_of(like, like.type)} :: {', '.join(declarators)}"

    def declaring(self, declarations: Sequence[str], body: str, indent: str, unit: str) -> str:
        if any(re.fullmatch(r"-std=(f95|f2003|legacy95)", option) for option in self.options):
            raise UnfitError("the build asks for a Fortran that has no BLOCK")
        line = self.newline + indent
        inside = self.shifted("".join(line + it for it in declarations) + body, unit)
        return f"{line}block{inside}{line}end block"

    def element(self, array: str, subscript: str) -> str:
        return f"{array}({subscript})"

    def guarded(self, text: str, like: Loop, bounds: Range, indent: str, unit: str, several: bool) -> str:
        sides = ((">=", bounds.lower), ("<=", bounds.upper))
        tests = [f"{bounds.index} {sign} {it.text(self.gap(like))}" for sign, side in sides for it in side]
        line = self.newline + indent
        return f"if ({' .and. '.join(tests)}) then{self.shifted(line + text, unit)}{line}end if"

    def declaration(self, name: str, like: Variable, routine: Routine) -> list[Edit]:
        head = self.text[routine.span.start : routine.body[0].span.start]
        models = list(re.finditer(r"^[ \t]*(integer)\b(?![^\n]*\bfunction\b)", head, re.I | re.MULTILINE))
        if like.home is None and not re.search(r"implicit\s*none", self.text, re.I):
            return []
        file, line = like.home or ("", 0)
        own = PurePath(file).name == PurePath(self.source.file).name and line < routine.body[0].span.line
        before = [it for it in models if own and routine.span.line + head.count("\n", 0, it.start()) <= line]
        if not before:
            raise UnfitError(f"there is no place beside the declaration of {like.name} for a new index")
        at = routine.span.start + before[-1].start(1)
        kind = before[-1][1] if like.type.size == 4 else self._cased(like.type.spelling, before[-1][1])
        separator = " :: " if "::" in head else " "
        return [self.lines_before(at, [f"{kind}{separator}{name}"], self.indent_at(at))]

    def shifted(self, text: str, unit: str) -> str:
        first, *lines = text.split("\n")
        shifted = [self._shifted_line(line, unit) for line in lines]
        fits = all(
            new == old or len(self._code(new)) <= self._width for old, new in zip(lines, shifted, strict=True)
        )
        return "\n".join([first, *shifted]) if fits else text

    def comment(self, sentence: str, indent: str) -> list[str]:
        return [f"{MARGIN * self._fixed}! {line}" for line in textwrap.wrap(sentence, 68)]

    def directive(self, text: str) -> str:
        model = re.search(r"^([ \t]*)[!c*]\$(omp)", self.text, re.IGNORECASE | re.MULTILINE)
        indented = model is not None and bool(model[1]) and not self._fixed
        return ("" if indented else MARGIN) + self._cased(f"!${text}", model[2] if model else "omp")

    def with_clauses(self, directive: Directive, clauses: Sequence[str]) -> Edit:
        start = self.line_start(directive.span.end)
        line = self.text[start : directive.span.end]
        sentinel = _SENTINEL.match(line)
        if not sentinel or not directive.span.editable:
            raise UnfitError("a macro writes the directive")
        end = start + len(self._code(line))
        return edit(end, end, "".join(f" {self._cased(it, sentinel.group()[-3:])}" for it in clauses))

    def finished(self, text: str) -> str:
        original = set(self.text.split("\n"))
        return "\n".join(
            line if line in original else "\n".join(self._folded(line)) for line in text.split("\n")
        )

    def _folded(self, line: str) -> Iterator[str]:
        ending = "\r" if self.newline == "\r\n" else ""
        while len(self._code(line)) > self._width:
            sentinel = _SENTINEL.match(line)
            hidden = re.sub(r"'[^']*'|\"[^\"]*\"", lambda it: "x" * len(it.group()), line[: self._width - 2])
            breaks = [
                it.end() for it in re.finditer(r"[ ,]|[^eEdD(][-+](?=\D)|\)\*(?!\*)", hidden.split("'")[0])
            ]
            cut = max(breaks, default=0)
            if cut <= len(line) - len(line.lstrip()) + 8:
                break
            indent = line[: len(line) - len(line.lstrip())][:30]
            yield line[:cut].rstrip() + ("" if self._fixed else " &") + ending
            if sentinel:
                line = f"{sentinel.group()}& {line[cut:].lstrip()}"
            else:
                line = (f"     &{indent[_CARD_MARGIN:]}  " if self._fixed else f"{indent}    ") + line[
                    cut:
                ].lstrip()
        yield line

    def _code(self, line: str) -> str:
        """Without its comment. A directive is code."""
        sentinel = _SENTINEL.match(line)
        start = sentinel.end() if sentinel else 0
        if self._fixed and not sentinel and line[:1] in "cC*!#":
            return ""
        code = re.match(r"""(?:[^!'"]|'[^']*'?|"[^"]*"?)*""", line[start:])
        return line[: start + (code.end() if code else 0)].rstrip()

    def _shifted_line(self, line: str, unit: str) -> str:
        if not line.strip() or line[0] in "#!" or line.lstrip().startswith(MARGIN):
            return line
        if not self._fixed:
            return unit + line
        if line[0] in "cC*dD" or line.lstrip().startswith("!"):
            return line
        if "\t" in line[:_CARD_MARGIN]:
            return line
        # In a continued string, every blank counts.
        continued_text = line[_CARD_MARGIN - 1 : _CARD_MARGIN] not in " 0" and re.search("['\"]", line)
        return line if continued_text else line[:_CARD_MARGIN] + unit.expandtabs(2) + line[_CARD_MARGIN:]

    def _past_comment(self, offset: int) -> int:
        trailing = _TRAILING.match(self.text, offset)
        return trailing.end() if trailing else offset

    def _parts(self, loop: Loop) -> tuple[str, str, list[str]]:
        """The index as it is spelt, the text of `=`, and the bounds with the spaces around them."""
        control = self.shell(loop, loop.span.end).control
        found = re.fullmatch(r"(\w+)(\s*=\s*)([^\n&!]+)", control)
        if not found:
            raise UnfitError("the loop's header runs over several lines")
        parts, depth = [""], 0
        for character in found[3]:
            depth += (character == "(") - (character == ")")
            if character == "," and not depth:
                parts.append("")
            else:
                parts[-1] += character
        if len(parts) < 2:
            raise UnfitError("a macro writes the loop's header")
        return found[1], found[2], parts

    def _extreme(self, values: tuple[Linear, ...], name: str, like: Loop, comma: str) -> str:
        texts = [value.text(self.gap(like)) for value in values]
        if len(texts) == 1:
            return texts[0]
        if name in self._shadowed:
            raise UnfitError(f"the file has a variable named {name}")
        return f"{self._cased(name, self.text_of(like.header)[:2])}({comma.join(texts)})"

    @staticmethod
    def _cased(text: str, model: str) -> str:
        """Keywords follow the model's case. What is in parentheses stays."""
        return (
            re.sub(r"(\([^)]*\))|[a-z]+", lambda it: it[1] or it.group().upper(), text)
            if model.isupper()
            else text
        )
