"""How new C and C++ is written."""

import re
import textwrap
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise

from hotloop.source.emit.style import BINDINGS, Binding, FileStyle, Operand
from hotloop.source.ir.editing import numeral, plus
from hotloop.source.ir.expressions import Field, Follow, Index, Kind, Literal, Operation, Reference, Variable
from hotloop.source.ir.loops import Bounds, Declare, Language, Loop
from hotloop.source.refusal import RefusalError

_WIDTH = 100
_BEFORE_C99 = re.compile(r"-ansi|-std=(c|gnu)(89|90)|-std=iso9899:199[04]\w*")
_BEFORE_CXX11 = re.compile(r"-ansi|-std=\w+\+\+(98|03)")
_PREFIXES = {"neg": "-", "!": "!", "~": "~", "address": "&"}
_NUMBERS = Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL


def specifier_of(reference: Reference) -> str:
    """The type of a number as its declaration writes it. Empty if that is not known."""
    holder = next((it for it in reversed(reference.path) if isinstance(it, Field)), reference.variable)
    return holder.specifier if reference.type.kind in _NUMBERS and holder.specifier != "auto" else ""


class CStyle(FileStyle):
    @cached_property
    def has_c99(self) -> bool:
        return self.source.language is Language.C and not any(map(_BEFORE_C99.fullmatch, self.options))

    def reindented(self, text: str, old: str, new: str) -> str:
        if old == new or 'R"' in text:
            return text
        lines = text.split("\n")
        for number, (above, line) in enumerate(zip(lines.copy(), lines[1:], strict=False), start=1):
            stays = line[:1] == "#" or not line.strip() or above.rstrip().endswith("\\")
            if not stays and line.startswith(old):
                lines[number] = new + line[len(old) :]
        return "\n".join(lines)

    def directive_line(self, words: str, indent: str) -> str:
        return f"{indent * self._pragmas_indented}#pragma {words}"

    def comment(self, sentence: str, indent: str) -> list[str]:
        lines = textwrap.wrap(sentence, max(40, _WIDTH - 6 - len(indent.expandtabs(4))))
        if not lines or self.source.language is Language.CXX or re.search(r"^\s*//", self.text, re.MULTILINE):
            return [f"{indent}// {it}" for it in lines]
        lines[-1] += " */"
        return [f"{indent}{'   ' if number else '/* '}{it}" for number, it in enumerate(lines)]

    def control_span(self, loop: Loop) -> tuple[int, int] | None:
        tokens = self.between(loop.header.start, loop.header.end)
        words = [it.text for it in tokens]
        if not loop.header.editable or words[:2] != ["for", "("] or words.count(";") != 2:
            return None
        return tokens[2].start, tokens[-2].end

    def control(self, bounds: Bounds, operand: Operand, gap: str) -> str:
        name, step, first = bounds.index.name, numeral(bounds.step), bounds.first
        start = f"{name}{gap}={gap}{operand(first, Binding.CHOICE)}"
        if bounds.declares:
            self._require_declarations_anywhere()
            start = f"{self.type_of(bounds.index, operand)} {start}"
        elif isinstance(first, Reference) and first.variable.key == bounds.index.key:
            start = ""
        if step in (1, -1):
            sign = "++" if step == 1 else "--"
            advance = sign + name if self._increments_first else name + sign
        else:
            advance = f"{name}{gap}+={gap}{operand(bounds.step, Binding.CHOICE)}"
        return f"{start}; {name}{gap}{bounds.comparison}{gap}{operand(bounds.limit, Binding.SUM)}; {advance}"

    def operation(self, value: Operation, operand: Operand, gap: str) -> tuple[str, Binding]:
        operator, operands = value.operator, value.operands
        if operator in _PREFIXES:
            return _PREFIXES[operator] + operand(operands[0], Binding.ATOM), Binding.UNARY
        if operator == "cast":
            return f"({value.type.spelling}){operand(operands[0], Binding.UNARY)}", Binding.UNARY
        if operator in ("min", "max"):
            a, b = (operand(it, Binding.SUM) for it in operands)
            return f"({a} {'<' if operator == 'min' else '>'} {b} ? {a} : {b})", Binding.ATOM
        if operator == "?:":
            chained = isinstance(operands[2], Operation) and operands[2].span is None
            last = operand(operands[2], Binding.CHOICE if chained else Binding.OR)
            return "{} ? {} : {}".format(
                *(operand(it, Binding.OR) for it in operands[:2]), last
            ), Binding.CHOICE
        if len(operands) != 2 or operator == "{}":
            raise RefusalError(f"`{operator}` cannot be written in C")
        if operator not in BINDINGS:
            return f" {operator} ".join(operand(it, Binding.UNARY) for it in operands), Binding.BITS
        binding = BINDINGS[operator]
        # Compilers warn of `&&` inside `||`.
        chained = isinstance(operands[0], Operation) and operands[0].operator == operator
        left = operand(operands[0], Binding.BITS if operator == "||" and not chained else binding)
        right = operand(operands[1], Binding.BITS if operator == "||" else Binding(binding + 1))
        space = gap if binding >= Binding.SUM and right[0] not in "+-*&" else " "
        return f"{left}{space}{operator}{space}{right}", binding

    def reference(self, value: Reference, operand: Operand, gap: str) -> tuple[str, Binding]:
        text, steps = value.variable.name, list(value.path)
        while steps:
            step = steps.pop(0)
            if isinstance(step, Index):
                text += f"[{operand(step.value, Binding.CHOICE)}]"
            elif isinstance(step, Field):
                text += f".{step.name}"
            elif isinstance(step, Follow) and step.getter == "&":
                steps = steps[1:] if isinstance(steps[0], Index) else steps
            elif isinstance(field := steps[0], Field):
                text, steps = f"{text}->{field.name}", steps[1:]
        return text, Binding.ATOM

    def literal(self, value: Literal) -> str:
        if isinstance(value.value, float):
            return repr(value.value) + {4: "f", 16: "L"}.get(value.type.size or 8, "")
        return str(value.value)

    def type_of(self, variable: Variable, operand: Operand) -> str:
        if variable.typed_as:
            return f"__typeof__({operand(variable.typed_as, Binding.CHOICE)})"
        if variable.like is None and variable.type.kind not in _NUMBERS:
            raise RefusalError(f"the declaration of {variable.name} cannot be written again")
        if variable.like is None:
            return variable.specifier if variable.specifier not in ("", "auto") else variable.type.spelling
        return specifier_of(variable.like) or f"__typeof__({operand(variable.like, Binding.CHOICE)})"

    def declaration(self, nodes: Sequence[Declare], operand: Operand) -> list[str]:
        def declarator(node: Declare) -> str:
            length = f"[{node.variable.type.elements}]" if node.variable.type.elements else ""
            extents = (
                operand(plus(last, 1), Binding.CHOICE) for _, last in node.variable.shape[::-1] if last
            )
            length = "".join(f"[{it}]" for it in extents) or length
            value = f" = {operand(node.value, Binding.CHOICE)}" if node.value else ""
            like = node.variable.like
            points = (
                node.variable.type.kind is Kind.POINTER and like is not None and like.type.kind in _NUMBERS
            )
            return "*" * points + node.variable.name + length + value

        def kind(node: Declare) -> tuple[str, int]:
            variable = node.variable
            has_its_type = variable.typed_as or (variable.like is not None and variable.like is node.value)
            infers = self._has_auto and node.value and has_its_type
            text = "const " * variable.constant + ("auto" if infers else self.type_of(variable, operand))
            return text, id(node) if node.value or "*" in text else 0

        lines = (f"{text} {', '.join(map(declarator, own))};" for (text, _), own in groupby(nodes, kind))
        return [it for line in lines for it in self._by_choices(line)]

    def _by_choices(self, line: str) -> list[str]:
        """A long chain of `?:` has a line for each choice."""
        starts, depth = [0], 0
        for token in self.lexed(line) if len(line) > _WIDTH - 20 else ():
            depth += (token.text in "([{") - (token.text in ")]}")
            starts += [token.start] * (token.text == ":" and not depth and line[token.start - 1] == " ")
        return ["    " * bool(a) + line[a:b].rstrip() for a, b in pairwise([*starts, len(line)])]

    def statement(self, text: str) -> str:
        return text + ";"

    def loop(self, control: str, body: str, indent: str, single: bool) -> str:
        return self.headed(f"{indent}for{self._before_parenthesis}({control})", body, indent, single)

    def branch(self, arms: Sequence[tuple[str | None, str]], indent: str, single: bool) -> str:
        text = indent
        for number, (condition, body) in enumerate(arms):
            if number:
                text += f"{self.newline}{indent}else" if self._braces_on_own_line else " else"
            if condition:
                text += (
                    f"{' ' * bool(number)}if{self._before_parenthesis}({self._wrapped(condition, indent)})"
                )
            text = self.headed(text, body, indent, single)
        return text

    def scope(self, body: str, indent: str) -> str:
        return f"{indent}{{{self.newline}{body}{self.newline}{indent}}}"

    def opening_brace(self, indent: str) -> str:
        tight = self.text.count("){") > self.text.count(") {")
        return f"{self.newline}{indent}{{" if self._braces_on_own_line else "{" if tight else " {"

    def _wrapped(self, condition: str, indent: str) -> str:
        """A long one is continued before an outermost `&&`."""
        lines, start, depth = [""], 0, 0
        for token in [*self.lexed(condition), None]:
            depth += (token.text == "(") - (token.text == ")") if token else 0
            if token is None or (token.text == "&&" and not depth):
                piece, start = condition[start : token.start if token else None], token.start if token else 0
                if lines[-1] and len(indent.expandtabs(4)) + len(lines[-1] + piece) + 8 > _WIDTH:
                    lines.append("")
                lines[-1] += piece
        return f"{self.newline}{indent}    ".join(it.rstrip() for it in lines)

    def headed(self, head: str, body: str, indent: str, single: bool) -> str:
        if single:
            return head + self.newline + body
        return f"{head}{self.opening_brace(indent)}{self.newline}{body}{self.newline}{indent}}}"

    def _require_declarations_anywhere(self) -> None:
        if self.source.language is Language.C and not self.has_c99:
            raise RefusalError("the build asks for C89, in which a loop cannot declare its index")

    @cached_property
    def _has_auto(self) -> bool:
        return self.source.language is Language.CXX and not any(map(_BEFORE_CXX11.fullmatch, self.options))

    @cached_property
    def _increments_first(self) -> bool:
        return len(re.findall(r"; *\+\+\w+ *\)", self.text)) > len(re.findall(r"\w\+\+ *\)", self.text))

    @cached_property
    def _before_parenthesis(self) -> str:
        return "" if self.text.count("for(") > self.text.count("for (") else " "

    @cached_property
    def _pragmas_indented(self) -> bool:
        indents = re.findall(r"^([ \t]*)#\s*pragma\s+omp", self.text, re.MULTILINE)
        return 2 * sum(map(bool, indents)) > len(indents)

    @cached_property
    def _braces_on_own_line(self) -> bool:
        after = re.findall(r"\b(?:for|if|while)\b.*\)(\s*)\{", self.text)
        return 2 * sum("\n" in space for space in after) > len(after)
