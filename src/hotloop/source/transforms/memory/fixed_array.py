"""Makes a fixed array of a short `std::vector` or allocation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import prod

from hotloop.source import openmp
from hotloop.source.emit.additions import inclusion, removal
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Literal, Span
from hotloop.source.ir.loops import Clause, Jump, walk
from hotloop.source.ir.objects import LocalPointer, LocalVector
from hotloop.source.legality.copies import value_type
from hotloop.source.legality.heap import around, block_of, has_cxx11, whole_declaration
from hotloop.source.legality.reach import reach_of
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_LARGEST, _LARGEST_IN_ALL = 512, 2048
"""Bytes."""
_OF_ARRAYS = frozenset({"operator[]", "at", "front", "back", "size", "empty", "data", "begin", "end"})


@dataclass(frozen=True)
class FixedArray(Transform):
    """At a routine as a whole, for the pointers and vectors with these keys."""

    verb = "fixed array"
    keys: tuple[str, ...]

    def apply(self, site: Site) -> Rewritten:
        view, objects = site.view, site.view.routine.objects
        pointers = [it for it in objects.pointers if it.variable.key in self.keys]
        vectors = [it for it in objects.vectors if it.variable.key in self.keys]
        made = [_of_pointer(site, it) for it in pointers]
        made += (_of_vectors(site, list(own)) for _, own in groupby(vectors, lambda it: it.statement))
        if sum(size for size, _ in made) > _LARGEST_IN_ALL or reach_of(view, view.routine.span).holds(view):
            raise RefusalError(f"the stack may have no room for more in {view.routine.name}")
        for it in (it for _, edits in made for it in edits):
            view = view.with_edit(it)
        names = [it.variable.name for it in pointers] + [it.variable.name for it in vectors]
        return Rewritten(view, PROVEN, f" for {listed(names)}", (view.whole,))


def _count(site: Site, name: str, factors: Sequence[str], element: int) -> int:
    values = [_value_of(site, it) for it in factors]
    if not all(values) or prod(values) * element > _LARGEST:
        raise RefusalError(f"the length of {name} is no small number")
    return prod(values)


def _value_of(site: Site, factor: str) -> int:
    """Of a numeral, or of a constant that the program defines once, as a numeral, in every build. Else 0."""
    if not factor.isidentifier():
        return int(factor) if re.fullmatch(r"[1-9]\d*", factor) else 0
    code = "\n".join(it.decode("latin-1") for it in site.view.program.texts if factor.encode() in it)
    numerals = re.findall(
        rf"#[ \t]*define[ \t]+{factor}[ \t]+([1-9]\d*)\s*(?:/[/*].*)?$"
        rf"|\bconst(?:expr)?\s[\w:\s]*\b{factor}\s*=\s*([1-9]\d*)\s*;",
        code,
        re.MULTILINE,
    )
    rivals = re.findall(rf"#.*\b(?:define|ifn?def|defined|undef)\W+{factor}\b|\b{factor}\s*[=({{](?!=)", code)
    is_constant = any(
        isinstance(it, Literal) and it.span and site.style.text_of(it.span) == factor for it in _values(site)
    )
    return int("".join(numerals[0])) if len(numerals) == len(rivals) == 1 and is_constant else 0


def _values(site: Site) -> Iterator[object]:
    for part in descendants(site.view.routine.body):
        yield part
        yield from descendants(part.form) if isinstance(part, Literal) else ()


def _factors(site: Site, spans: Sequence[Span]) -> list[str]:
    texts = (
        re.sub(
            r"sizeof\s*(\([^()]*\)|\*\s*\w+)", lambda it: it[0].replace("*", "@"), site.style.text_of(span)
        )
        for span in spans
    )
    return ["".join(it.split()).replace("@", "*") for text in texts for it in text.split("*")]


def _of_pointer(site: Site, pointer: LocalPointer) -> tuple[int, list[Edit]]:
    block, name, style = block_of(site, pointer), pointer.variable.name, site.style
    statement, (release, *more) = pointer.allocation.statement, block.releases
    factors = _factors(site, pointer.allocation.arguments)
    if block.allocator.unit == 1 and block.allocator.family == "malloc":
        sizes = {f"sizeof({it})" for it in ("".join(block.element.split()), f"*{name}", f"{name}[0]")} | {
            f"sizeof*{name}"
        }
        if sum(it in sizes for it in factors) != 1:
            raise RefusalError(f"the length of {name} is no small number")
        factors = [it for it in factors if it not in sizes]
    count = _count(site, name, factors, pointer.element)
    written = re.match(rf"[\w:\s]+\*\s*{name}\s*=", style.text_of(statement))
    is_alone = (
        style.after(pointer.allocation.span.end).text in ";)"
        and not any(
            it is not pointer and it.allocation.statement == statement
            for it in site.view.routine.objects.pointers
        )
        and re.fullmatch(r"[\s);]*", style.text[pointer.allocation.span.end : statement.end])
    )
    if (
        not (written and is_alone and block.element and pointer.only_lent)
        or block.nulls
        or "const" in written[0].split()
    ):
        raise RefusalError(f"{name} is used as a pointer")
    if _is_copied_to_threads(site, pointer):
        raise RefusalError(f"a thread may get a copy of {name}, which would be a copy of the array")
    holders = [
        [id(it) for it in around(site.view, span) if it.span != span]
        for span in (statement, release.statement)
    ]
    leaves = any(
        isinstance(it, Jump) and statement.end <= it.span.start < release.span.start
        for it in walk(site.view.routine.body)
    )
    is_lent = not pointer.only_indexed or len(block.releases) < len(pointer.releases)
    if is_lent and (more or leaves or holders[0] != holders[1]):
        raise RefusalError(f"a callee may keep {name} where it is not freed")
    if not all(style.before(it.statement.start).text in "{};" for it in block.releases):
        raise RefusalError(f"{name} is freed under a condition")
    text = f"{block.element} {name}[{' * '.join(factors) or 1}]{' = {0}' * block.allocator.zeroes};"
    edits = [
        edit(statement.start, statement.end, text),
        *(removal(style, it.statement) for it in block.releases),
    ]
    return count * pointer.element, edits


def _is_copied_to_threads(site: Site, pointer: LocalPointer) -> bool:
    """By a clause, or by default in a task."""
    nodes = (it for it in walk(site.view.routine.body) if it.span.start > pointer.allocation.span.start)
    return any(
        not {"task", "taskloop", "target"}.isdisjoint(directive.words)
        or directive.family == "acc"
        or any(_names(it, pointer.variable.name) for it in directive.clauses)
        for node in nodes
        for directive in openmp.directives_of(node)
    )


def _names(clause: Clause, name: str) -> bool:
    if clause.name == "default":
        return clause.argument not in ("shared", "none")
    return clause.name != "shared" and name in re.findall(r"\w+", clause.argument)


def _of_vectors(site: Site, vectors: Sequence[LocalVector]) -> tuple[int, list[Edit]]:
    style, statement = site.style, vectors[0].statement
    written = re.fullmatch(
        r"(const\s+)?(?:std::)?vector\s*<\s*([\w:\s]+?)\s*>", whole_declaration(site, vectors)
    )
    if not (written and has_cxx11(site)):
        raise RefusalError(f"the type at line {statement.line} is not written as a vector of a named type")
    size, lines = 0, []
    for vector in vectors:
        name, given = vector.variable.name, list(map(style.text_of, vector.arguments))
        names_iterator = "iterator" in style.text_of(vector.scope) and "begin" in vector.methods
        held = value_type(site.view, vector.variable.type)
        if (
            vector.passed
            or not (held and held.flat)
            or names_iterator
            or vector.form not in ("sized", "filled", "listed")
            or vector.methods - _OF_ARRAYS
        ):
            raise RefusalError(f"{name} is used as a vector")
        listed_items = vector.form == "listed"
        factors = [str(len(given))] if listed_items else _factors(site, vector.arguments[:1])
        size += _count(site, name, factors, vector.element) * vector.element
        value = f" = {{{{{', '.join(given)}}}}}" if listed_items else "{}"
        lines.append(f"{written[1] or ''}std::array<{written[2]}, {' * '.join(factors)}> {name}{value};")
        lines += (
            [f"{name}.fill({given[1]});"]
            if vector.form == "filled" and given[1] not in ("0", "0.0", "0.")
            else []
        )
    text = (style.newline + style.indent_at(statement.start)).join(lines)
    return size, [*inclusion(style, "array"), edit(statement.start, statement.end, text)]
