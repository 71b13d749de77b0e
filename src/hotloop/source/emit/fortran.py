"""How new Fortran is written, in free and fixed form."""

import re
import textwrap
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import groupby, pairwise

from hotloop.source.emit.fortran_lines import FortranLines
from hotloop.source.emit.style import BINDINGS, Binding, FileStyle, Operand
from hotloop.source.ir.editing import numeral, read_of
from hotloop.source.ir.expressions import Field, Index, Kind, Literal, Operation, Reference, Variable
from hotloop.source.ir.loops import Bounds, Declare, Loop, Routine
from hotloop.source.refusal import RefusalError

_OPERATORS = {"&&": ".and.", "||": ".or.", "!=": "/="}
_DOTTED = {"<": ".lt.", "<=": ".le.", ">": ".gt.", ">=": ".ge.", "==": ".eq.", "!=": ".ne."}
_CONVERSIONS = {Kind.INTEGER: "int", Kind.REAL: "real", Kind.COMPLEX: "cmplx"}
_NAMED_CONSTRUCTS = {"do", "if", "select", "where", "associate", "block", "forall"}


class FortranStyle(FileStyle):
    fortran = True

    @cached_property
    def _lines(self) -> FortranLines:
        return FortranLines(self.source, self.text, self.newline)

    @cached_property
    def _upper(self) -> bool:
        keywords = re.findall(r"^[ \t\d]+(do|if|end|call)\b", self.text, re.IGNORECASE | re.MULTILINE)
        return 2 * sum(map(str.isupper, keywords)) > len(keywords)

    @cached_property
    def _dotted(self) -> bool:
        lower = self.text.lower()
        return sum(map(lower.count, _DOTTED.values())) > sum(map(lower.count, ("==", "<=", ">=", "/=")))

    @cached_property
    def _data_words(self) -> list[tuple[int, str]]:
        """The words that the file uses without arguments, and where."""
        found = self.between(0, len(self.text))
        tokens = [it.text.lower() for it in found]
        return [
            (it.start, b)
            for it, a, b, c in zip(found[1:], tokens, tokens[1:], tokens[2:], strict=False)
            if c not in "(:" and a != "%" and not (c == "=" and a in "(,")
        ]

    def within(self, routine: Routine) -> FileStyle:
        own = routine.span
        others = [
            it.span for it in self.source.routines if it.span.end <= own.start or own.end <= it.span.start
        ]
        words = list(self._data_words)
        for span in others:
            del words[bisect_left(words, (span.start,)) : bisect_left(words, (span.end,))]
        style = copy(self)
        style._data_words = words
        return style

    def cased(self, text: str) -> str:
        return text.upper() if self._upper else text

    def spelled(self, name: str) -> str:
        """A variable's name as the file writes it, or a new one as the file writes most."""
        names = self._spellings
        return names.get(name) or (
            name.upper() if 2 * sum(map(str.isupper, names.values())) > len(names) else name
        )

    @cached_property
    def _spellings(self) -> dict[str, str]:
        counts = Counter(it.text for it in self.between(0, len(self.text)) if it.text.isidentifier())
        return {word.lower(): word for word, _ in reversed(counts.most_common())}

    def require_intrinsic(self, name: str) -> None:
        declared = re.search(rf"intrinsic\b[^\n]*\b{name}\b", self.text, re.IGNORECASE)
        is_data = any(word == name for _, word in self._data_words)
        if (is_data or (name == "loc" and name in self.words)) and not declared:
            raise RefusalError(f"the file has a variable named {name}, which hides the intrinsic")

    def intrinsic(self, name: str, *arguments: str, gap: str = " ") -> str:
        self.require_intrinsic(name)
        return f"{self.cased(name)}({f',{gap}'.join(arguments)})"

    def indent_at(self, offset: int) -> str:
        margin = re.match(r"[ \t]*(?:\d+[ \t]*)?", self.text[self.line_start(offset) : offset])
        return "".join(" " if it.isdigit() else it for it in margin[0]) if margin else ""

    def finished(self, text: str) -> str:
        return self._lines.folded(text)

    def require_editable(self, start: int, end: int) -> None:
        self._lines.require_no_sequence_numbers(self.line_start(start), end)

    def is_labelled(self, start: int, end: int) -> bool:
        tokens = self.between(self.line_start(start), end)
        for before, token in pairwise(tokens):
            word = token.text.lower()
            if before.text == ":" and word in _NAMED_CONSTRUCTS:
                return True
            if word.isdigit() and before.text.lower() == "do":
                return True
        return any(it.text.isdigit() and self._is_label(it.start) for it in tokens)

    def _is_label(self, offset: int) -> bool:
        before = self.text[self.line_start(offset) : offset]
        if before.strip() or self.fixed:
            return not before.strip() and len(before.expandtabs(8)) < 5
        return "&" not in self.text[self.before(offset).end : offset].partition("!")[0]

    def reindented(self, text: str, old: str, new: str) -> str:
        return self._lines.reindented(text, old, new)

    @cached_property
    def _model_directive(self) -> re.Match[str] | None:
        return re.search(r"^([ \t]*)[!c*]\$(omp)", self.text, re.IGNORECASE | re.MULTILINE)

    def directive_line(self, words: str, indent: str) -> str:
        model = self._model_directive
        upper = model[2].isupper() if model else self._upper
        if words.startswith("GCC "):
            return f"{indent * (not self.fixed)}!GCC$ {self.cased(words[4:])}"
        indented = model is not None and bool(model[1]) and not self.fixed
        return f"{indent * indented}!${words.upper() if upper else words}"

    def comment(self, sentence: str, indent: str) -> list[str]:
        return [f"{'' if self.fixed else indent}! {it}" for it in textwrap.wrap(sentence, 68)]

    def control_span(self, loop: Loop) -> tuple[int, int] | None:
        tokens = self.between(loop.header.start, loop.header.end)
        index = next((a for a, b in pairwise(tokens) if b.text == "="), None)
        if not (loop.bounds and index and loop.header.editable) or tokens[0].text.lower() != "do":
            return None
        plain = index.text.lower() == loop.bounds.index.name and self.before(index.start).text != "("
        return (index.start, loop.header.end) if plain else None

    def control(self, bounds: Bounds, operand: Operand, gap: str) -> str:
        parts = [bounds.first, bounds.limit, *[bounds.step] * (numeral(bounds.step) != 1)]
        limits = f",{gap}".join(operand(it, Binding.CHOICE) for it in parts)
        return f"{self.spelled(bounds.index.name)}{gap}={gap}{limits}"

    def operation(self, value: Operation, operand: Operand, gap: str) -> tuple[str, Binding]:
        operator, operands = value.operator, value.operands
        if operator in ("min", "max", "%"):
            return self._of_one_kind(
                "mod" if operator == "%" else operator, value, operand, gap
            ), Binding.ATOM
        if operator == "cast" and value.type.kind in _CONVERSIONS and value.type.size:
            kind = value.type.size // (2 if value.type.kind is Kind.COMPLEX else 1)
            inner = operand(operands[0], Binding.CHOICE)
            return self.intrinsic(_CONVERSIONS[value.type.kind], inner, f"kind={kind}"), Binding.ATOM
        if operator == "address":
            return operand(operands[0], Binding.ATOM), Binding.ATOM
        if operator == ":":
            parts = operands[: 2 + (numeral(operands[2]) != 1)]
            return ":".join(operand(it, Binding.CHOICE) for it in parts), Binding.ATOM
        if operator == "neg":
            return "-" + operand(operands[0], Binding.PRODUCT), Binding.SUM
        if operator == "!":
            return f"{self.cased('.not.')} {operand(operands[0], Binding.ATOM)}", Binding.BITS
        if operator not in BINDINGS or len(operands) != 2:
            raise RefusalError(f"`{operator}` cannot be written in Fortran")
        binding, spelled = BINDINGS[operator], _OPERATORS.get(operator, operator)
        if operator in ("==", "!=") and operands[0].type.kind is Kind.LOGICAL:
            word = self.cased(" .eqv. " if operator == "==" else " .neqv. ")
            return word.join(operand(it, Binding.OR) for it in operands), Binding.CHOICE
        spelled = _DOTTED.get(operator, spelled) if self._dotted else spelled
        left = operand(operands[0], Binding.ATOM if operator == "**" else binding)
        space = gap if binding >= Binding.SUM else " "
        return (
            f"{left}{space}{self.cased(spelled)}{space}{operand(operands[1], Binding(binding + 1))}",
            binding,
        )

    def _of_one_kind(self, name: str, value: Operation, operand: Operand, gap: str) -> str:
        """The standard wants the arguments to be of one kind, in every configuration."""
        texts = [operand(it, Binding.CHOICE) for it in value.operands]
        kinds = [_kinds(it) for it in value.operands]
        if len(kinds[0] or {""}) > 1 or (kinds[0] or {""}) != (kinds[1] or {""}):
            wider = max((0, 1), key=lambda at: (bool(kinds[at]), value.operands[at].type.size or 4))
            texts[1 - wider] = self.intrinsic(
                "int", texts[1 - wider], self.intrinsic("kind", texts[wider]), gap=gap
            )
        return self.intrinsic(name, *texts, gap=gap)

    def reference(self, value: Reference, operand: Operand, gap: str) -> tuple[str, Binding]:
        text = self.spelled(value.variable.name)
        for subscripted, steps in groupby(value.path, lambda step: isinstance(step, Index)):
            if subscripted:
                subscripts = [
                    ":" if it.whole else operand(it.value, Binding.CHOICE)
                    for it in steps
                    if isinstance(it, Index)
                ]
                text += f"({f',{gap}'.join(reversed(subscripts))})" * (set(subscripts) != {":"})
            else:
                text += "".join(f"%{self.spelled(it.name)}" for it in steps if isinstance(it, Field))
        return text, Binding.ATOM

    def literal(self, value: Literal) -> str:
        return self.cased(str(value.value))

    def type_of(self, variable: Variable, operand: Operand) -> str:
        like = variable.like
        if value := variable.typed_as:
            models = value.operands if isinstance(value, Operation) and value.operator == "list" else (value,)
            kinds = [self.intrinsic("kind", operand(it, Binding.CHOICE)) for it in models]
            widest = self.intrinsic("max", *kinds) if kinds[1:] else kinds[0]
            return f"{self.cased(value.type.kind.value)}({widest})"
        if like is None:
            written = re.sub(r"^double(?=\w)", "double ", variable.specifier.removeprefix("implicit "))
            return (
                written
                if written and written in self.text
                else self.cased(written or variable.type.kind.value)
            )
        if like.type.kind not in _CONVERSIONS:
            raise RefusalError(f"{like.variable.name} is no plain number")
        if (
            not like.path and like.variable.name not in self.words
        ):  # It is new too, and may be declared later.
            return self.type_of(like.variable, operand)
        if like.variable.specifier.startswith("implicit ") and not any(
            isinstance(it, Field) for it in like.path
        ):
            # gfortran 12 takes an implicitly typed name in a BLOCK's declarations for a new variable.
            return self.cased(like.variable.specifier.removeprefix("implicit "))
        whole = not any(isinstance(it, Field) for it in like.path)
        model = operand(read_of(like.variable) if whole else like, Binding.CHOICE)
        return f"{self.cased(like.type.kind.value)}({self.intrinsic('kind', model)})"

    def declaration(self, nodes: Sequence[Declare], operand: Operand) -> list[str]:
        def declarator(node: Declare) -> str:
            if node.value and _is_named_value(node):
                return f"{self.spelled(node.variable.name)} = {operand(node.value, Binding.CHOICE)}"
            if ends := [
                f"{operand(a, Binding.CHOICE)}:{operand(b, Binding.CHOICE)}"
                for a, b in node.variable.shape
                if a and b
            ]:
                return (
                    f"{self.spelled(node.variable.name)}({', '.join(it.removeprefix('1:') for it in ends)})"
                )
            length = node.variable.type.elements
            shape = f"0:{length - 1}" if length else ",".join(":" * _deferred_rank(node.variable))
            return self.spelled(node.variable.name) + f"({shape})" * bool(shape)

        def kind(node: Declare) -> str:
            attribute = (
                ", parameter"
                if _is_named_value(node)
                else ", allocatable" * bool(_deferred_rank(node.variable))
            )
            return self.type_of(node.variable, operand) + self.cased(attribute)

        by_type = groupby(nodes, kind)
        return [
            *(f"{text} :: {', '.join(map(declarator, own))}" for text, own in by_type),
            *(
                f"{self.spelled(it.variable.name)} = {operand(it.value, Binding.CHOICE)}"
                for it in nodes
                if it.value and not _is_named_value(it)
            ),
        ]

    def statement(self, text: str) -> str:
        return text

    def loop(self, control: str, body: str, indent: str, single: bool) -> str:
        return self._joined(f"{indent}{self.cased('do')} {control}", body, indent + self._end("do"))

    def branch(self, arms: Sequence[tuple[str | None, str]], indent: str, single: bool) -> str:
        keyword, then = self.cased("if"), self.cased("then")
        if single and "\n" not in arms[0][1]:
            return f"{indent}{keyword} ({arms[0][0]}) {arms[0][1].lstrip()}"
        lines = []
        for number, (condition, body) in enumerate(arms):
            words = [self.cased("else")] * bool(number) + [f"{keyword} ({condition}) {then}"] * bool(
                condition
            )
            lines += [indent + " ".join(words), body]
        return self._joined(*lines, indent + self._end("if"))

    def scope(self, body: str, indent: str) -> str:
        if any(re.fullmatch(r"-std=(f95|f2003)", option) for option in self.options):
            raise RefusalError("it needs new variables, and the build asks for a Fortran that has no BLOCK")
        return self._joined(indent + self.cased("block"), body, indent + self.cased("end block"))

    def _end(self, construct: str) -> str:
        return self.cased(f"end{'' if self._ends_in_one_word else ' '}{construct}")

    @cached_property
    def _ends_in_one_word(self) -> bool:
        return self.text.lower().count("enddo") > self.text.lower().count("end do")

    def _joined(self, *lines: str) -> str:
        return self.newline.join(filter(None, lines))


def _is_named_value(node: Declare) -> bool:
    return node.variable.constant and isinstance(node.value, Literal)


def _deferred_rank(variable: Variable) -> int:
    return variable.shape.count((None, None))


def _kinds(value: object) -> set[str]:
    """How the integer kinds in an expression are written. The default kind is empty, and numerals have none."""
    if isinstance(value, Operation):
        return {kind for it in value.operands for kind in _kinds(it)}
    if isinstance(value, Reference):
        variable = value.variable.like.variable if value.variable.like else value.variable
        holder = next((it for it in reversed(value.path) if isinstance(it, Field)), variable)
        written = holder.specifier.removeprefix("implicit ").removeprefix("integer")
        return {written or ("" if value.type.size == 4 else str(value.type.size))}
    if isinstance(value, Literal) and numeral(value) is not None:
        return set()
    size = getattr(getattr(value, "type", None), "size", 4)
    return {"" if size == 4 else str(size)}
