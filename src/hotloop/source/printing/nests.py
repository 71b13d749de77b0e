"""Prints a rewritten nest from the pieces of the original, so that comments and layout survive."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from hotloop.source.expressions import Span
from hotloop.source.loops import Loop, Node, PlacedLoop
from hotloop.source.nests import Forest, Level, Run, band_of, levels, loose_jumps, placed_runs
from hotloop.source.openmp import directives_of
from hotloop.source.printing.c import COMMENT, C
from hotloop.source.printing.copies import Scalars, copied_text, copies, require_spelled_out
from hotloop.source.printing.dialect import MARGIN, Dialect, Shell
from hotloop.source.printing.edits import Edit, UnfitError, edit

_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:if|el|endif|define|undef|include)", re.MULTILINE)
_DECLARATION = re.compile(r"\b(?:static|extern|typedef|using|enum)\b|\b(?:struct|union|class)\s+\w+\s*\{")
"""Those that are no statement of the model, which therefore cannot keep them with their uses."""


@dataclass(frozen=True)
class _Printed:
    statements: list[str]
    """Each without the indentation of its first line."""
    declares: bool = False
    """They declare names, and so need a scope of their own."""
    compound: bool = False
    """Even one alone needs braces around it."""


def nest_edits(
    placed: PlacedLoop,
    nest: Level,
    forest: Forest,
    dialect: Dialect,
    replacements: tuple[tuple[Span, str], ...] = (),
) -> list[Edit]:
    """The edits that put `forest` in the place of `nest`, with these pieces of its statements replaced."""
    printer = _Printer(nest, forest, dialect, replacements)
    root, indent = placed.loop, dialect.indent_at(placed.loop.span.start)
    printed = printer.joined([printer.item(item, (), False) for item in forest], indent)
    text = (dialect.newline + indent).join(printed.statements)
    several = len(printed.statements) > 1 or printed.compound
    if isinstance(dialect, C) and (printed.declares or (several and not _in_braces(placed, dialect))):
        if directives_of(root):
            raise UnfitError("there is no place for braces between the directive and its loop")
        text = printer.block(printed.statements, indent)
    end = printer.shells[id(root)].end
    if dialect.folds_case and not printer.swaps_only and _shares_its_end(placed):
        raise UnfitError("the loop ends at the same label as the loop around it")
    if dialect.folds_case and not printer.swaps_only and _cycles_by_label(nest, dialect):
        raise UnfitError("a jump in the nest names a loop's label")
    if isinstance(forest[0], Level) and forest[0].hint:
        dialect.require_room_for_directive(root)
    start = root.span.start
    if text.startswith(MARGIN):
        start = dialect.line_start(start) if dialect.starts_line(start) else start
        text = text if dialect.starts_line(root.span.start) else dialect.newline + text
    edits = [edit(start, end, dialect.settled(text))]
    for level in levels(forest):
        if level.tile and level.range and level.loop.bounds:
            edits += dialect.declaration(level.range.index, level.loop.bounds.index, placed.routine)
    return edits


def _shares_its_end(placed: PlacedLoop) -> bool:
    return any(isinstance(it, Loop) and it.span.end == placed.loop.span.end for it in placed.ancestors)


def _cycles_by_label(nest: Level, dialect: Dialect) -> bool:
    jumps = (jump for run, _ in placed_runs((nest,)) for jump in loose_jumps(run.nodes))
    return any(dialect.text_of(jump.span).strip().lower() != "cycle" for jump in jumps)


def _in_braces(placed: PlacedLoop, dialect: C) -> bool:
    """Another statement may follow the loop without a change of meaning."""
    start = min([placed.loop.span.start, *(it.span.start for it in placed.loop.directives)])
    before = dialect.text[placed.routine.span.start : start]
    code = re.sub(rf"{COMMENT}|^[ \t]*#(?![ \t]*pragma[ \t]+omp).*", "", before, flags=re.MULTILINE)
    return code.rstrip()[-1:] in ("{", "}", ";")


class _Printer:
    def __init__(
        self, nest: Level, forest: Forest, dialect: Dialect, replacements: tuple[tuple[Span, str], ...]
    ) -> None:
        self.dialect = dialect
        self.shells: dict[int, Shell] = {}
        self._replacements = list(replacements)
        self._leads: dict[int, str] = {id(nest.loop): ""}
        """The comments, directives and white space before each item, by its first node."""
        self._extents: dict[Run, tuple[int, int]] = {}
        self._measure(nest)
        self._unit = self._indentation(nest)
        self._only: dict[str, int] = {}
        """The offsets to which copies are limited just now."""
        self._seen: set[int] = set()
        self._shell_uses = Counter(id(level.shell) for level in levels(forest))
        self._in_order = not replacements and all(
            level.jam == 1 and not level.held and (not level.shell or self._shell_uses[id(level.shell)] == 1)
            for level in levels(forest)
        )
        self.swaps_only = self._in_order and all(level.shell for level in levels(forest))
        whole = dialect.text[nest.loop.span.start : self.shells[id(nest.loop)].end]
        if not self.swaps_only and _CONDITIONAL.search(whole):
            raise UnfitError("the preprocessor chooses between lines of the nest")
        inner = (self._leads[id(level.loop)] for level in band_of(nest))
        moved = "\n".join(inner) if self._in_order else whole
        if not dialect.folds_case and _DECLARATION.search(re.sub(COMMENT, "", moved)):
            raise UnfitError("the nest declares a type or a static variable")

    def _measure(self, level: Level) -> None:
        extents = []
        for item in level.body:
            if isinstance(item, Level):
                self._measure(item)
                extents.append((item.loop.span.start, self.shells[id(item.loop)].end))
            else:
                self._extents[item] = item.nodes[0].span.start, self.dialect.end_of(item.nodes[-1])
                extents.append(self._extents[item])
        shell = self.shells[id(level.loop)] = self.dialect.shell(level.loop, extents[-1][1])
        done = shell.body_start
        for item, (start, end) in zip(level.body, extents, strict=True):
            if start < done or end > shell.end:
                raise UnfitError("a macro writes part of the nest")
            lead = self._leads[id(_first_node(item))] = self.dialect.text[done:start]
            if isinstance(item, Level) and _CONDITIONAL.search(lead) and not item.loop.directives:
                raise UnfitError("the preprocessor chooses between lines of the nest")
            done = end

    def _indentation(self, nest: Level) -> str:
        for level in levels((nest,)):
            outer = self.dialect.indent_at(level.loop.span.start)
            inner = self.dialect.indent_at(_first_node(level.body[0]).span.start)
            if inner.startswith(outer) and inner != outer:
                return inner[len(outer) :]
        return "\t" if "\t" in self.dialect.indent_at(nest.loop.span.start) else "  "

    def item(self, item: Level | Run, jammed: tuple[Level, ...], plain: bool) -> _Printed:
        """`plain` is for the iterations that unrolling leaves over, which get the simplest code."""
        if isinstance(item, Run):
            return _Printed(self._run(item, jammed, None))
        like = item.loop
        control = self.shells[id(like)].control
        if item.range:
            control = self.dialect.control(like, item.range, item.tile or 1, bool(item.tile))
        if item.jam == 1 or plain:
            return self._loop(item, control, jammed, plain)
        bounds = item.range or self.dialect.range_of(like)
        first, main, rest = self.dialect.unrolled(like, bounds, item.jam)
        printed = self._loop(item, main, (*jammed, item), False)
        statements = [*first, *printed.statements]
        if (bounds.trips or 1) % item.jam:
            statements += self._loop(item, rest, jammed, True).statements
        return _Printed(statements, bool(first))

    def joined(self, parts: list[_Printed], indent: str) -> _Printed:
        if len(parts) == 1:
            return parts[0]
        scoped = ([self.block(it.statements, indent)] if it.declares else it.statements for it in parts)
        return _Printed([statement for part in scoped for statement in part])

    def block(self, statements: list[str], indent: str) -> str:
        newline = self.dialect.newline
        inside = "".join(newline + indent + statement for statement in statements)
        return "{" + self.dialect.shifted(inside, self._unit) + newline + indent + "}"

    def _loop(self, level: Level, control: str, jammed: tuple[Level, ...], plain: bool) -> _Printed:
        like = _shell_below(level)
        dialect, indent = self.dialect, self.dialect.indent_at(like.span.start)
        scalars = None
        if level.held and not plain:
            (run,) = level.body
            assert isinstance(run, Run)
            scalars = Scalars(level.held, run, list(copies(jammed, dialect)), dialect, self._gap(run))
        body, several = self._body(level, jammed, plain, scalars)
        shell = self.shells[id(like)]
        if level.shell is None or (id(shell) in self._seen):
            shell = self._bare(shell, indent)
        self._seen.add(id(self.shells[id(like)]) if level.shell else 0)
        if not self.swaps_only or (several and not dialect.folds_case):
            shell = dialect.enclosing(shell, like, several)
        if level.shell is None:
            body = dialect.shifted(body, self._unit)
        closer = shell.closer
        if closer and not self._in_order and not closer.lstrip(" \t").startswith(("\r", "\n")):
            closer = dialect.newline + indent + closer.lstrip()
        text = shell.prefix + control + shell.opener + body + closer
        if level.hint:
            text = dialect.directive(level.hint) + dialect.newline + indent + text
        if scalars is None or not (loads := scalars.loads(hoisted=True)):
            return _Printed([text])
        statements = [*loads, text, *scalars.stores(hoisted=True)]
        if not level.may_be_empty:
            return _Printed(statements, declares=True)
        assert isinstance(dialect, C)
        keyword = shell.prefix.replace("for", "if").rstrip()
        guard = f"{keyword}{dialect.entry_test(level.loop, level.range)}){dialect.braces(indent)[0]}"
        return _Printed([guard + self.block(statements, indent)[1:]], compound=True)

    def _bare(self, shell: Shell, indent: str) -> Shell:
        """Without its comments, which are printed once."""
        comment = r"![^\r\n]*" if self.dialect.folds_case else COMMENT
        opener, closer = (re.sub(rf"\s*(?:{comment})", "", text) for text in (shell.opener, shell.closer))
        return replace(
            shell, opener=opener, closer=closer.strip() and self.dialect.newline + indent + closer.strip()
        )

    def _body(
        self, level: Level, jammed: tuple[Level, ...], plain: bool, scalars: Scalars | None
    ) -> tuple[str, bool]:
        """The text between a loop's opener and closer, and whether that needs braces."""
        dialect, text, count = self.dialect, "", 0
        own = dialect.indent_at(_shell_below(level).span.start)
        items = level.body
        if level.staggered and level in jammed:
            items = items[: 1 + next(n for n, item in enumerate(items) if isinstance(item, Level))]
        for item in items:
            node = _first_node(item)
            indent = dialect.indent_at(node.span.start)
            if level.shell and not dialect.starts_line(node.span.start) and not dialect.folds_case:
                indent = own + self._unit
            fresh_line = dialect.newline + indent
            lead = self._leads[id(node)] if level.shell and id(node) not in self._seen else fresh_line
            if level.shell:
                self._seen.add(id(node))
            if isinstance(item, Run):
                printed = _Printed(self._run(item, jammed, scalars))
            else:
                printed = self.item(item, jammed, plain)
            if not count and level.jam > 1 and level in jammed:
                printed = replace(
                    printed, statements=[*self._own_temporaries(level, jammed), *printed.statements]
                )
            if printed.declares and len(level.body) > 1:
                printed = _Printed([self.block(printed.statements, indent)])
            if level.staggered and level in jammed and isinstance(item, Level):
                scoped = [self.block(printed.statements, indent)] if printed.declares else printed.statements
                printed = _Printed([*scoped, *self._rests(level, item, jammed)])
            if "\n" not in lead and (not self._in_order or (isinstance(item, Level) and item.hint)):
                lead = fresh_line + lead.lstrip()
            text += lead + fresh_line.join(printed.statements)
            count += len(printed.statements) + printed.compound
        return text, count > 1

    def _rests(self, level: Level, inner: Level, jammed: tuple[Level, ...]) -> list[str]:
        """For each staggered copy in turn: its own part of the inner loop, and what follows that loop."""
        bounds, statements = self.dialect.range_of(inner.loop), []
        (last,) = bounds.upper
        for offset in range(level.jam):
            self._only = {level.name: offset}
            if offset:
                rest = replace(inner, range=replace(bounds, lower=(last + 1,), upper=(last + offset,)))
                statements += self.item(rest, jammed, True).statements
            for run in level.body[level.body.index(inner) + 1 :]:
                statements += self.item(run, jammed, True).statements
        self._only = {}
        return statements

    def _own_temporaries(self, level: Level, jammed: tuple[Level, ...]) -> list[str]:
        """Declarations for the copies of those that are declared outside the loop."""
        declarations = []
        for variable in level.copied:
            if not (
                variable.declared and level.loop.span.start < variable.declared.start < level.loop.span.end
            ):
                names = dict.fromkeys(it.names.get(variable.name) for it in copies(jammed, self.dialect))
                kind = self.dialect.type_of(variable, variable.type)
                declarations.append(f"{kind} {', '.join(filter(None, names))};")
        return declarations

    def _run(self, run: Run, jammed: tuple[Level, ...], scalars: Scalars | None) -> list[str]:
        require_spelled_out(run, jammed, self.dialect)
        start, end = self._extents[run]
        statements = scalars.loads(hoisted=False) if scalars else []
        for copy in (it for it in copies(jammed, self.dialect) if self._only.items() <= it.offsets.items()):
            held = scalars.replacements(copy) if scalars else []
            pieces = {span.start: (span.end, new) for span, new in (*self._replacements, *held)}
            text, done = "", start
            for at, (until, new) in sorted(pieces.items()):
                if done <= at and until <= end:
                    text, done = text + self.dialect.text[done:at] + new, until
            text += self.dialect.text[done:end]
            statements.append(copied_text(text, copy, self.dialect, run, self._gap(run)))
        return statements + (scalars.stores(hoisted=False) if scalars else [])

    def _gap(self, run: Run) -> str:
        """What this run puts around the operators in its subscripts."""
        start, end = self._extents[run]
        tight = re.search(r"[\[(,]\w+[-+]\w+[\]),]", self.dialect.text[start:end])
        return "" if tight else self.dialect.gap(run.loops[-1])


def _shell_below(level: Level) -> Loop:
    return next(it.shell for it in levels((level,)) if it.shell)


def _first_node(item: Level | Run) -> Node:
    return item.nodes[0] if isinstance(item, Run) else _shell_below(item)
