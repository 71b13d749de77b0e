"""Tests the emitter on any folder of sources, which it reads without a build.

    python tests/source/emit/reprint.py FOLDER           # every file must come back byte for byte
    python tests/source/emit/reprint.py --force FOLDER   # rewrites the files: build and run a copy that it was given

Without --force every statement is replaced by an equal copy, so that the emitter has to compare each with its text.
With it, loops, branches and assignments lose their origins and are printed from the IR, down to the variables and
calls in them. One that cannot be printed keeps its text, and is counted.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from hotloop.source.emit.edits import Edit
from hotloop.source.emit.files import rewritten, routine_edits, style_of
from hotloop.source.emit.origins import Origins
from hotloop.source.ir.editing import copied, substituted
from hotloop.source.ir.expressions import Expression, Operation
from hotloop.source.ir.loops import Assign, Branch, Loop, Node, Routine, SourceFile, children, walk
from hotloop.source.refusal import RefusalError
from hotloop.source.unbuilt import is_source, parse_unbuilt, read_unbuilt

_PRINTED = {"+", "-", "*", "/", "**", "neg", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "!", "?:"}


def detached(part: object) -> object:
    """For `substituted`. What a macro writes has no text but the macro's."""
    if isinstance(part, Expression):
        own = isinstance(part, Operation) and part.operator in _PRINTED
        if (
            isinstance(part, Operation)
            and own
            and all(it.span and it.span.editable for it in (part, *part.operands))
        ):
            return replace(part, span=None, operands=substituted(part.operands, detached))
        return part
    if isinstance(part, Assign) and part.span.editable and part.value.span:
        return replace(part, span=part.span.anchor, value=substituted(part.value, detached))
    if isinstance(part, Loop) and (part.kind or not part.span.editable):
        return part
    if isinstance(part, Loop) and part.bounds:
        return replace(
            part, span=part.span.anchor, bounds=replace(part.bounds), body=substituted(part.body, detached)
        )
    if isinstance(part, Branch) and part.kind == "if" and part.span.editable:
        return replace(part, span=part.span.anchor, arms=substituted(part.arms, detached))
    return part if isinstance(part, Branch) and part.kind == "where" else None


def with_statement(origins: Origins, old: Node, new: Node) -> Routine:
    while parent := origins.parents.get(id(old)):
        old, new = parent, _swapped(parent, old, new)
    return replace(origins.routine, body=tuple(new if it is old else it for it in origins.routine.body))


def _swapped(parent: Node, old: Node, new: Node) -> Node:
    return substituted(
        parent, lambda it: new if it is old else it if it is not parent and isinstance(it, Node) else None
    )


def forced(origins: Origins, nodes: tuple[Node, ...], counts: Counter[str]) -> dict[int, Node]:
    """The outermost statements that can be printed anew, by identity."""
    found: dict[int, Node] = {}
    for node in nodes:
        new = substituted(node, detached) if isinstance(node, Assign | Loop | Branch) else node
        try:
            if new.span is node.span:
                raise RefusalError
            routine_edits(origins, with_statement(origins, node, new))
            found[id(node)] = new
            counts["printed"] += sum(it.span.start == it.span.end for it in walk((new,)))
            counts["kept"] += sum(it.span.start < it.span.end for it in walk((new,)))
        except RefusalError:
            counts["kept"] += 1
            implicit = isinstance(node, Loop) and node.kind
            found |= (
                {}
                if implicit or not node.span.editable
                else forced(origins, getattr(node, "body", children(node)), counts)
            )
    return found


def edits_of(source: SourceFile, force: bool, counts: Counter[str]) -> list[Edit]:
    style, edits = style_of(source), []
    for routine in {it.span: it for it in source.routines}.values():
        origins = Origins(style, routine)
        own = forced(origins, routine.body, counts) if force else {}
        body = substituted(routine.body, lambda it: own.get(id(it))) if force else copied(routine.body)  # noqa: B023
        edits += routine_edits(origins, replace(routine, body=body))
    return edits


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--force", action="store_true")
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    paths = [it for it in sorted(given.folder.rglob("*")) if is_source(it) and it.is_file()]
    counts: Counter[str] = Counter()
    # Only printing a call anew needs its effects, which take as long to find as all the rest.
    for source in (read_unbuilt if given.force else parse_unbuilt)(paths, given.folder):
        text = rewritten(source, edits_of(source, given.force, counts))
        counts["files"] += 1
        if text != source.text:
            counts["changed files"] += 1
            (given.folder / source.file).write_bytes(text) if given.force else print(f"{source.file} differs")
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    return int(bool(counts["changed files"]) and not given.force)


if __name__ == "__main__":
    sys.exit(main())
