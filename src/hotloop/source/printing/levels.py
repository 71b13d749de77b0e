"""Prints the loops of a rewritten nest from the pieces of the original, so that comments and layout survive."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Assign
from hotloop.source.linear import Range
from hotloop.source.nests import Forest, Level, Run, band_of, levels
from hotloop.source.printing.c import COMMENT, C
from hotloop.source.printing.copies import Copy, Scalars, copied_text, copies, require_spelled_out
from hotloop.source.printing.dialect import Dialect, Shell
from hotloop.source.printing.edits import UnfitError
from hotloop.source.printing.layout import CONDITIONAL, Layout, first_node, shell_below

_DECLARATION = re.compile(r"\b(?:static|extern|typedef|using|enum)\b|\b(?:struct|union|class)\s+\w+\s*\{")
"""Those that are no statement of the model, which therefore cannot keep them with their uses."""


@dataclass(frozen=True)
class Printed:
    statements: list[str]
    """Each without the indentation of its first line."""
    declares: bool = False
    """They declare names, and so need a scope of their own."""
    compound: bool = False
    """Even one alone needs braces around it."""


class Printer:
    def __init__(
        self, nest: Level, forest: Forest, dialect: Dialect, replacements: tuple[tuple[Span, str], ...]
    ) -> None:
        self.dialect = dialect
        self._layout = Layout(nest, dialect)
        self.shells, self._unit = self._layout.shells, self._layout.unit
        self._replacements = [
            *replacements,
            *(it for level in levels(forest) for it in self._elements(level)),
        ]
        self._only: dict[str, int] = {}
        """The offsets to which copies are limited just now."""
        self._seen: set[int] = set()
        self._shell_uses = Counter(id(level.shell) for level in levels(forest))
        self._in_order = not self._replacements and all(
            level.jam == 1 and not level.held and (not level.shell or self._shell_uses[id(level.shell)] == 1)
            for level in levels(forest)
        )
        self.swaps_only = self._in_order and all(level.shell for level in levels(forest))
        whole = dialect.text[nest.loop.span.start : self.shells[id(nest.loop)].end]
        if not self.swaps_only and CONDITIONAL.search(whole):
            raise UnfitError("the preprocessor chooses between lines of the nest")
        directives = (it for inner in levels(nest.body) for it in inner.loop.directives)
        if not self._in_order and any(it.words[:1] == ("end",) for it in directives):
            raise UnfitError("a loop in the nest has an END directive")
        inner = (self._layout.leads[id(level.loop)] for level in band_of(nest))
        moved = "\n".join(inner) if self._in_order else whole
        if not dialect.folds_case and _DECLARATION.search(re.sub(COMMENT, "", moved)):
            raise UnfitError("the nest declares a type or a static variable")

    def _elements(self, tile: Level) -> Iterator[tuple[Span, str]]:
        for it in tile.expanded:
            assert tile.range
            gap = self.dialect.gap(tile.loop)
            element = self.dialect.element(it.name, f"{tile.name}{gap}-{gap}{tile.range.index}")
            yield from ((span, element) for span in it.spans)

    def item(self, item: Level | Run, jammed: tuple[Level, ...], plain: bool) -> Printed:
        """`plain` is for the iterations that unrolling leaves over, which get the simplest code."""
        if isinstance(item, Run):
            return Printed(self._run(item, jammed, None))
        like = item.loop
        control = self.shells[id(like)].control
        if jammed and (rows := jammed[-1]).lag:
            own = self.dialect.range_of(like)
            longer = replace(own, upper=(own.upper[0] + rows.lag * (rows.jam - 1),))
            control = self.dialect.control(like, longer, 1, False)
        elif item.range:
            control = self.dialect.control(like, item.range, item.tile or 1, bool(item.tile))
        if item.jam == 1 or plain:
            return self._loop(item, control, jammed, plain)
        bounds = item.range or self.dialect.range_of(like)
        first, main, rest = self.dialect.unrolled(like, bounds, item.jam)
        printed = self._loop(item, main, (*jammed, item), False)
        statements = [*first, *printed.statements]
        if (bounds.trips or 1) % item.jam:
            statements += self._loop(item, rest, jammed, True).statements
        return Printed(statements, bool(first))

    def joined(self, parts: list[Printed], indent: str) -> Printed:
        if len(parts) == 1:
            return parts[0]
        scoped = ([self.block(it.statements, indent)] if it.declares else it.statements for it in parts)
        return Printed([statement for part in scoped for statement in part])

    def block(self, statements: list[str], indent: str) -> str:
        newline = self.dialect.newline
        inside = "".join(newline + indent + statement for statement in statements)
        return "{" + self.dialect.shifted(inside, self._unit) + newline + indent + "}"

    def _loop(self, level: Level, control: str, jammed: tuple[Level, ...], plain: bool) -> Printed:
        like = shell_below(level)
        dialect, indent = self.dialect, self.dialect.indent_at(like.span.start)
        scalars = None
        if level.held and not plain:
            (run,) = level.body
            assert isinstance(run, Run)
            scalars = Scalars(level.held, run, list(copies(jammed, dialect)), dialect, self._layout.gap(run))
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
            return Printed([text])
        statements = [*loads, text, *scalars.stores(hoisted=True)]
        if not level.may_be_empty:
            return Printed(statements, declares=True)
        assert isinstance(dialect, C)
        keyword = shell.prefix.replace("for", "if").rstrip()
        guard = f"{keyword}{dialect.entry_test(level.loop, level.range)}){dialect.braces(indent)[0]}"
        return Printed([guard + self.block(statements, indent)[1:]], compound=True)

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
        own = dialect.indent_at(shell_below(level).span.start)
        items = level.body
        if level.staggered and level in jammed:
            items = items[: 1 + next(n for n, item in enumerate(items) if isinstance(item, Level))]
        for item in items:
            node = first_node(item)
            indent = dialect.indent_at(node.span.start)
            if level.shell and not dialect.starts_line(node.span.start) and not dialect.folds_case:
                indent = own + self._unit
            fresh_line = dialect.newline + indent
            lead = self._layout.leads[id(node)] if level.shell and id(node) not in self._seen else fresh_line
            if level.shell:
                self._seen.add(id(node))
            if isinstance(item, Run):
                printed = Printed(self._run(item, jammed, scalars))
            else:
                printed = self.item(item, jammed, plain)
            if printed.declares and len(level.body) > 1:
                printed = Printed([self.block(printed.statements, indent)])
            if level.staggered and level in jammed and isinstance(item, Level):
                scoped = [self.block(printed.statements, indent)] if printed.declares else printed.statements
                printed = Printed([*scoped, *self._rests(level, item, jammed)])
            if "\n" not in lead and (not self._in_order or (isinstance(item, Level) and item.hint)):
                lead = fresh_line + lead.lstrip()
            text += lead + fresh_line.join(printed.statements)
            count += len(printed.statements) + printed.compound
        if declarations := self._own_temporaries(level, jammed):
            return dialect.declaring(declarations, text, indent, self._unit), True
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
        """Declarations for the expanded ones, and for the copies of those that are declared outside the loop."""
        declarations = [self.dialect.declared(it.variable, [it.name], level.tile) for it in level.expanded]
        for variable in level.copied if level in jammed else ():
            if not (
                variable.declared and level.loop.span.start < variable.declared.start < level.loop.span.end
            ):
                names = dict.fromkeys(it.names.get(variable.name) for it in copies(jammed, self.dialect))
                declarations.append(self.dialect.declared(variable, list(filter(None, names))))
        return declarations

    def _run(self, run: Run, jammed: tuple[Level, ...], scalars: Scalars | None) -> list[str]:
        require_spelled_out(run, jammed, self.dialect)
        start, end = self._layout.extents[run]
        statements = scalars.loads(hoisted=False) if scalars else []
        for copy in (it for it in copies(jammed, self.dialect) if self._only.items() <= it.offsets.items()):
            held = scalars.replacements(copy) if scalars else []
            pieces = {span.start: (span.end, new) for span, new in (*self._replacements, *held)}
            text, done = "", start
            for at, (until, new) in sorted(pieces.items()):
                if done <= at and until <= end:
                    text, done = text + self.dialect.text[done:at] + new, until
            text += self.dialect.text[done:end]
            text = copied_text(text, copy, self.dialect, run, self._layout.gap(run))
            statements.append(self._in_its_row(text, run, jammed[-1], copy) if copy.lags else text)
        return statements + (scalars.stores(hoisted=False) if scalars else [])

    def _in_its_row(self, text: str, run: Run, rows: Level, copy: Copy) -> str:
        """A copy that lags starts later than the inner loop, and all but the last end sooner."""
        inner, offset = run.loops[-1], copy.offsets[rows.name]
        own, behind = self.dialect.range_of(inner), offset * rows.lag
        lower = (own.lower[0] + behind,) if offset else ()
        upper = (own.upper[0] + behind,) if offset < rows.jam - 1 else ()
        indent = self.dialect.indent_at(run.nodes[0].span.start)
        alone = len(run.nodes) == 1 and isinstance(run.nodes[0], Assign) and run.nodes[0].span.editable
        return self.dialect.guarded(
            text, inner, Range(own.index, lower, upper), indent, self._unit, not alone
        )
