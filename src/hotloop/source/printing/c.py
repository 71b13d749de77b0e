"""The text of loops and pragmas in C and C++."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from hotloop.source.ir.expressions import Storage, Type, Variable
from hotloop.source.ir.loops import Directive, Language, Loop, Node, Routine
from hotloop.source.linear import Linear, Range
from hotloop.source.printing.dialect import MARGIN, Dialect, Shell
from hotloop.source.printing.edits import Edit, UnfitError, edit

COMMENT = r"/\*(?:[^*]|\*(?!/))*\*/|//(?:\\\r?\n|[^\r\n])*(?![^\r\n])"
_TRAILING = re.compile(rf"(?:[ \t]*(?:{COMMENT}))*")
_SEMICOLON = re.compile(rf"(?:\s|{COMMENT})*;")
_BRACE = re.compile(rf"(?:\s|{COMMENT})*\{{")
_QUALIFIER = r"\b(?:const|static|extern|register)\b"
_KEYWORD = re.compile(r"for\s*\(\s*")
BEFORE_C99 = re.compile(r"-ansi|-std=(c|gnu)(89|90)|-std=iso9899:199[04]\w*")


class C(Dialect):
    def end_of(self, node: Node) -> int:
        end = node.span.end
        if self.text[end - 1] not in ";}" and (semicolon := _SEMICOLON.match(self.text, end)):
            end = semicolon.end()
        return self._past_comments(end)

    def shell(self, loop: Loop, body_end: int) -> Shell:
        header = self.text[loop.span.start : loop.header.end]
        keyword = _KEYWORD.match(header)
        if not keyword or not header.endswith(")") or header.count(";") != 2:
            raise UnfitError("a macro writes the loop's header")
        control = header[keyword.end() : -1].rstrip()
        brace = _BRACE.match(self.text, loop.header.end)
        start, end = self._past_comments(brace.end() if brace else loop.header.end), self.end_of(loop)
        opener = self.text[loop.span.start + keyword.end() + len(control) : start]
        return Shell(
            keyword.group(), control, opener, self.text[body_end:end], start, max(end, body_end), bool(brace)
        )

    def enclosing(self, shell: Shell, like: Loop, several: bool) -> Shell:
        if shell.closed or not several:
            return shell
        head, _, comment = shell.opener.partition(")")
        opener, closer = self.braces(self.indent_at(like.span.start))
        return replace(shell, opener=f"{head}){opener}{comment}", closer=closer, closed=True)

    def braces(self, indent: str) -> tuple[str, str]:
        opener = f"{self.newline}{indent}{{" if self._braces_on_own_line else self._before_brace + "{"
        return opener, f"{self.newline}{indent}}}"

    def range_of(self, loop: Loop) -> Range:
        parts = self._parts(loop)
        last = Linear.parse(parts["limit"]) - (parts["comparison"] != "<=")
        return Range(parts["index"], (Linear.parse(parts["first"]),), (last,))

    def control(self, like: Loop, bounds: Range, step: int, new_index: bool) -> str:
        assert like.bounds
        parts = self._parts(like)
        kind = parts["type"]
        if new_index:
            if self.source.language is Language.C and any(map(BEFORE_C99.fullmatch, self.options)):
                raise UnfitError("the build asks for C89, in which a loop cannot declare its index")
            narrow = (like.bounds.index.type.size or 4) < 4
            kind = "int " if narrow else kind or f"{like.bounds.index.type.spelling} "
        start = f"{kind}{bounds.index}{parts['equals']}{self._extreme(bounds.lower, '>', like).strip()}"
        return parts["between"].join(
            [start, self.test(like, bounds), self._advance(like, bounds.index, step)]
        )

    def unrolled(self, like: Loop, bounds: Range, factor: int) -> tuple[list[str], str, str]:
        parts, gap = self._parts(like), self.gap(like)
        start = self.control(like, bounds, 1, False).partition(";")[0]
        ahead = f"{bounds.index}{gap}+{gap}{factor - 1}"
        main = [self.test(like, bounds, ahead), self._advance(like, bounds.index, factor)]
        rest = ["", self.test(like, bounds), parts["advance"]]
        hoisted = bool(parts["type"]) and (bounds.trips or 1) % factor != 0
        first = "" if hoisted else start
        return [f"{start};"] * hoisted, parts["between"].join([first, *main]), parts["between"].join(rest)

    def test(self, like: Loop, bounds: Range, left: str = "") -> str:
        """The condition under which the loop goes on."""
        inclusive, space = self._parts(like)["comparison"] == "<=", self._parts(like)["space"]
        limit = self._extreme(tuple(last + (not inclusive) for last in bounds.upper), "<", like)
        return f"{left or bounds.index}{space}{'<=' if inclusive else '<'}{space}{limit}"

    def entry_test(self, loop: Loop, bounds: Range | None) -> str:
        """The condition under which the loop runs at all."""
        bounds = bounds or self.range_of(loop)
        return self.test(loop, bounds, self._extreme(bounds.lower, ">", loop))

    def type_of(self, variable: Variable, element: Type) -> str:
        spelling = re.sub(_QUALIFIER, "", element.spelling).strip()
        start, end = (variable.declared.start, variable.declared.end) if variable.declared else (0, 0)
        apart = "[(,]" if variable.storage is Storage.ARGUMENT else "[(;{]"
        before = re.split(apart, self.text[self.line_start(start) : start])[-1] + self.text[start:end]
        words = re.findall(r"[A-Za-z_]\w*(?:\s*\((?!\*))?", re.sub(_QUALIFIER, "", before))
        # Where a macro names the type, the patch should too.
        plain = re.sub(_QUALIFIER, "", variable.type.spelling).strip().startswith(spelling)
        if (
            plain
            and words
            and words[0].isupper()
            and words[0].isidentifier()
            and words[0] != variable.name
            and spelling not in words
        ):
            return str(words[0])
        if not spelling:
            raise UnfitError(f"the type of {variable.name} has no name here")
        return spelling

    def declared(self, like: Variable, names: Sequence[str], length: int = 0) -> str:
        declarators = (self.element(name, str(length)) if length else name for name in names)
        kind = self.type_of(like, like.type)
        # A star binds to one name only.
        return " ".join(f"{kind} {it};" for it in (declarators if "*" in kind else [", ".join(declarators)]))

    def declaring(self, declarations: Sequence[str], body: str, indent: str, unit: str) -> str:
        return "".join(self.newline + indent + it for it in declarations) + body

    def element(self, array: str, subscript: str) -> str:
        return f"{array}[{subscript}]"

    def guarded(self, text: str, like: Loop, bounds: Range, indent: str, unit: str, several: bool) -> str:
        space = self._parts(like)["space"]
        tests = [f"{bounds.index}{space}>={space}{it.text(self.gap(like))}" for it in bounds.lower]
        tests += [self.test(like, bounds)] if bounds.upper else []
        opener, closer = self.braces(indent) if several else ("", "")
        return f"if ({' && '.join(tests)}){opener}{self.shifted(self.newline + indent + text, unit)}{closer}"

    def declaration(self, name: str, like: Variable, routine: Routine) -> list[Edit]:
        return []

    def shifted(self, text: str, unit: str) -> str:
        if 'R"' in text:
            return text
        # Spaces before a tab would move nothing.
        return re.sub(r"(?<!\\)(?<!\\\r)\n(?![#\r\n])\t*", lambda start: start.group() + unit, text)

    def comment(self, sentence: str, indent: str) -> list[str]:
        lines = textwrap.wrap(sentence, max(40, 94 - len(indent.expandtabs(4))))
        if self.source.language is Language.CXX or re.search(r"^\s*//", self.text, re.MULTILINE):
            return [f"// {line}" for line in lines]
        lines[-1] += " */"
        return [f"{'   ' if n else '/* '}{line}" for n, line in enumerate(lines)]

    def directive(self, text: str) -> str:
        return f"{'' if self._pragmas_indented else MARGIN}#pragma {text}"

    def with_clauses(self, directive: Directive, clauses: Sequence[str]) -> Edit:
        text = self.text_of(directive.span)
        if not directive.span.editable or not text.lstrip().startswith("#"):
            raise UnfitError("a macro writes the directive")
        code = re.sub(COMMENT, lambda comment: " " * len(comment.group()), text).rstrip()
        end = directive.span.start + len(code)
        return edit(end, end, "".join(f" {clause}" for clause in clauses))

    def _past_comments(self, offset: int) -> int:
        trailing = _TRAILING.match(self.text, offset)
        return trailing.end() if trailing else offset

    def _parts(self, loop: Loop) -> re.Match[str]:
        assert loop.bounds
        name = re.escape(loop.bounds.index.name)
        control = self.shell(loop, loop.span.end).control
        parts = re.fullmatch(
            rf"(?P<type>[^=,]*?)\b(?P<index>{name})(?P<equals>\s*=\s*)(?P<first>[^;]+?)(?P<between>\s*;\s*)"
            rf"{name}(?P<space>\s*)(?P<comparison><=|<|!=)\s*(?P<limit>[^;]+?)\s*;\s*(?P<advance>[^;]+)",
            control,
        )
        if not parts or re.search(COMMENT, control) or "#" in control:
            raise UnfitError(
                f"the header of the {loop.bounds.index.name} loop is not of the form `i = a; i < b; i++`"
            )
        return parts

    def _advance(self, like: Loop, index: str, step: int) -> str:
        gap = self.gap(like)
        return self._parts(like)["advance"] if step == 1 else f"{index}{gap}+={gap}{step}"

    def _extreme(self, values: tuple[Linear, ...], comparison: str, like: Loop) -> str:
        first, *rest = (value.text(self.gap(like)) for value in values)
        return f"({first} {comparison} {rest[0]} ? {first} : {rest[0]})" if rest else first

    @cached_property
    def _pragmas_indented(self) -> bool:
        indents = re.findall(r"^([ \t]*)#\s*pragma\s+omp", self.text, re.MULTILINE)
        return 2 * sum(map(bool, indents)) > len(indents)

    @cached_property
    def _braces_on_own_line(self) -> bool:
        after = re.findall(r"\b(?:for|if|while)\b.*\)(\s*)\{", self.text)
        return 2 * sum("\n" in space for space in after) > len(after)

    @cached_property
    def _before_brace(self) -> str:
        return "" if self.text.count("){") > self.text.count(") {") else " "
