"""The edits that put a rewritten nest in the place of the original."""

import re

from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Loop, PlacedLoop
from hotloop.source.nests import Forest, Level, levels, loose_jumps, placed_runs
from hotloop.source.openmp import directives_of
from hotloop.source.printing.c import COMMENT, C
from hotloop.source.printing.dialect import MARGIN, Dialect
from hotloop.source.printing.edits import Edit, UnfitError, edit
from hotloop.source.printing.levels import Printer


def nest_edits(
    placed: PlacedLoop,
    nest: Level,
    forest: Forest,
    dialect: Dialect,
    replacements: tuple[tuple[Span, str], ...] = (),
) -> list[Edit]:
    """The edits that put `forest` in the place of `nest`, with these pieces of its statements replaced."""
    printer = Printer(nest, forest, dialect, replacements)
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
