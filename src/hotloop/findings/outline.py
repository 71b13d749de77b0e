"""What findings need to know of the source. No other module of this package reads the IR."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass

from hotloop.lab.profiling.call_paths import ProjectLine
from hotloop.lab.profiling.names import plain_name
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Index,
    Kind,
    Opaque,
    Operation,
    Reference,
    Span,
    Variable,
)
from hotloop.source.ir.loops import Assign, Branch, Jump, Loop, Node, Routine, SourceFile, children, walk

_LONGEST_LINE = 300


@dataclass(frozen=True)
class SourceLoop:
    """A loop, a nest that OpenMP collapses into one, or a statement that is compiled to one."""

    place: ProjectLine
    lines: range
    """From its directive, if it has one."""
    control_lines: frozenset[int]
    is_statement: bool = False
    is_routine: bool = False
    """It stands for the code of a routine that no known loop holds."""
    calling_lines: frozenset[int] = frozenset()
    """Those with a call or an array expression, which may hold a loop of its own."""
    has_inner_loops: bool = False
    has_branches: bool = False
    has_fixed_length: bool = False
    ends_on_a_test: bool = False
    """It runs until a condition holds, or does nothing but look for one."""
    directive: str = ""
    """Its OpenMP directive, as written."""
    collapsed: int = 1
    strided: tuple[tuple[int, bool, str], ...] = ()
    """(line, is assigned, text) of the elements whose subscripts step through memory by whole rows."""

    def holds(self, line: ProjectLine) -> bool:
        return line.file == self.place.file and line.line in self.lines


@dataclass(frozen=True)
class CopiedArguments:
    """Arguments that a call copies, as their routine declares them."""

    place: ProjectLine
    names: tuple[str, ...]
    by_value: bool
    """Or else they are Fortran array sections."""


class SourceOutline:
    def __init__(self, files: Iterable[SourceFile]) -> None:
        self._routines: dict[str, list[tuple[SourceFile, Routine]]] = defaultdict(list)
        self._named: dict[str, list[tuple[SourceFile, Routine]]] = defaultdict(list)
        self._loops: dict[tuple[str, int], list[SourceLoop]] = {}
        self._around: dict[ProjectLine, tuple[SourceFile, Routine] | None] = {}
        self._texts: dict[str, list[bytes]] = {}
        for source in files:
            self._texts[source.file] = source.text.split(b"\n")
            for routine in source.routines:
                self._routines[source.file].append((source, routine))
                self._named[_bare(routine.name)].append((source, routine))

    def _routine_at(self, line: ProjectLine) -> tuple[SourceFile, Routine] | None:
        if line not in self._around:
            around = (it for it in self._routines[line.file] if line.line in _lines(it[1].span))
            self._around[line] = min(around, key=lambda it: len(_lines(it[1].span)), default=None)
        return self._around[line]

    def routine_name(self, line: ProjectLine) -> str:
        """Debugging information has no such name for an OpenMP region or a Fortran main program."""
        found = self._routine_at(line)
        return found[1].name if found else line.function

    def routine_start(self, line: ProjectLine) -> ProjectLine:
        found = self._routine_at(line)
        return line._replace(line=found[1].span.line) if found else line

    def has_no_body(self, line: ProjectLine) -> bool:
        """Whether the file was read, and has no statements for the function that is said to be at this line."""
        name = _bare(plain_name(line.function))
        written = (it for _, it in self._routines[line.file] if it.body and line.line in _lines(it.span))
        return line.file in self._texts and all(_bare(plain_name(it.name)) != name for it in written)

    def is_in_copy_constructor(self, line: ProjectLine) -> bool:
        if not (found := self._routine_at(line)):
            return False
        name = re.escape(_bare(plain_name(found[1].name)))
        heading = rf"[^({{]*\b{name} ?\( ?(const )?{name}(<[^()]*>)?( const)? ?& ?\w* ?\)"
        return bool(re.match(heading, _text(found[0], found[1].span)))

    def text_at(self, line: ProjectLine, count: int = 1) -> str:
        lines = self._texts.get(line.file, [])[line.line - 1 :][:count]
        return "\n".join(it[:_LONGEST_LINE].decode(errors="replace").rstrip() for it in lines)

    def loops_at(self, line: ProjectLine) -> list[SourceLoop]:
        """The innermost first."""
        if not (found := self._routine_at(line)):
            return []
        source, routine = found
        if (key := (line.file, routine.span.start)) not in self._loops:
            self._loops[key] = list(_source_loops(source, routine, routine.body))[::-1]
        return [loop for loop in self._loops[key] if loop.holds(line)]

    def copied_arguments(self, line: ProjectLine) -> CopiedArguments | None:
        if not (found := self._routine_at(line)):
            return None
        caller, routine = found
        statements = (it for it in walk(routine.body) if not children(it) and line.line in _lines(it.span))
        for call in (it for node in statements for it in _parts(node) if isinstance(it, Call)):
            for source, callee in self._named[_bare(call.name)]:
                if len(call.arguments) < len(callee.arguments):
                    continue
                # A method's call lists its object first.
                pairs = zip(reversed(call.arguments), reversed(callee.arguments), strict=False)
                copied = [formal for actual, formal in pairs if _is_copied(actual, formal, caller)][::-1]
                if copied:
                    declared = copied[0].declared or callee.span
                    place = ProjectLine(source.file, declared.line, callee.name)
                    return CopiedArguments(
                        place, tuple(it.name for it in copied), not caller.language.is_fortran
                    )
        return None


def _bare(name: str) -> str:
    return name.rpartition("::")[2]


def _lines(span: Span) -> range:
    return range(span.line, span.end_line + 1)


def _text(source: SourceFile, span: Span | None) -> str:
    return " ".join(source.text[span.start : span.end].decode(errors="replace").split()) if span else ""


def _parts(value: object) -> Iterator[object]:
    """A node or an expression, and all those within it."""
    if isinstance(value, tuple):
        yield from (part for item in value for part in _parts(item))
    elif is_dataclass(value) and not isinstance(value, Variable | Span):
        yield value
        inner = (field.name for field in fields(value) if field.name not in ("type", "effects", "extent"))
        yield from _parts(tuple(getattr(value, name) for name in inner))


def _is_copied(actual: Expression, formal: Variable, caller: SourceFile) -> bool:
    if caller.language.is_fortran:
        before, _, last = _text(caller, actual.span).rpartition("(")
        if before and ":" in last and "%" in last:  # one field of each of many records
            return True
        subscripts = last.split(",")
        ranges = [":" in subscript for subscript in subscripts]
        is_dense = ranges == sorted(ranges, reverse=True) and all(it.count(":") < 2 for it in subscripts)
        return any(ranges) and not (
            is_dense and all(it.strip() == ":" for it in subscripts[: sum(ranges) - 1])
        )
    return formal.type.kind is Kind.RECORD and (not formal.type.copyable or (formal.type.size or 0) > 128)


def _source_loops(source: SourceFile, routine: Routine, nodes: Iterable[Node]) -> Iterator[SourceLoop]:
    """Outer loops before their inner ones."""
    for node in nodes:
        if not isinstance(node, Loop):
            yield from _source_loops(source, routine, children(node))
            continue
        nest = _collapsed(node)
        body = tuple(walk(nest[-1].body))
        first = min((node.span.line, *(directive.span.line for directive in node.directives)))
        yield SourceLoop(
            ProjectLine(source.file, node.span.line, routine.name),
            range(first, node.span.end_line + 1),
            frozenset(range(first, nest[-1].header.end_line + 1)),
            is_statement=node.implicit,
            calling_lines=frozenset(line for it in body if _may_hide_a_loop(it) for line in _lines(it.span)),
            has_inner_loops=any(isinstance(it, Loop) for it in body),
            has_branches=any(isinstance(it, Branch) for it in body),
            has_fixed_length=bool(node.bounds and _is_constant((node.bounds.first, node.bounds.limit))),
            ends_on_a_test=node.bounds is None or _looks_for_a_match(body),
            directive=" ".join(_text(source, it.span) for it in node.directives if it.family == "omp"),
            collapsed=1 if node.implicit else len(nest),
            strided=tuple(dict.fromkeys(_strided(source, nest[-1]))),
        )
        yield from _source_loops(source, routine, nest[-1].body)


def _is_constant(value: object) -> bool:
    return not any(isinstance(it, Reference | Call | Opaque) for it in _parts(value))


def _may_hide_a_loop(node: Node) -> bool:
    return not children(node) and any(isinstance(it, Call | Opaque) for it in _parts(node))


def _collapsed(loop: Loop) -> list[Loop]:
    loops = [it for it in walk((loop,)) if isinstance(it, Loop)]
    if loop.implicit:
        return [it for it in loops if it.implicit]
    depths = [it.argument.strip() for one in loop.directives for it in one.clauses if it.name == "collapse"]
    return loops[: int(depths[0]) if depths and depths[0].isdecimal() else 1]


def _looks_for_a_match(body: tuple[Node, ...]) -> bool:
    if any(isinstance(it, Jump) and it.kind in ("break", "return", "goto") for it in body):
        return True
    conditions = [arm.condition for it in body if isinstance(it, Branch) for arm in it.arms]
    operators = {it.operator for it in _parts(tuple(conditions)) if isinstance(it, Operation)}
    return len(conditions) == 1 and bool(operators & {"==", "&&"})


def _strided(source: SourceFile, loop: Loop) -> Iterator[tuple[int, bool, str]]:
    def moves(value: object) -> bool:
        variables = (it.variable.key for it in _parts(value) if isinstance(it, Reference))
        return loop.bounds is not None and loop.bounds.index.key in variables

    targets = {id(it.target) for it in walk(loop.body) if isinstance(it, Assign)}
    for reference in (it for it in _parts(loop.body) if isinstance(it, Reference)):
        subscripts = [step.value for step in reference.path if isinstance(step, Index)]
        products = [
            it for it in _parts(tuple(subscripts[-1:])) if isinstance(it, Operation) and it.operator == "*"
        ]
        if reference.span and reference.span.editable and moves((*subscripts[:-1], *products)):
            yield reference.span.line, id(reference) in targets, _text(source, reference.span)
