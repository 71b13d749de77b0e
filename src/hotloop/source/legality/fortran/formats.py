"""Fortran's formatted output: whether one statement with the items of several writes the same lines."""

import re
from dataclasses import dataclass, replace

from hotloop.source.emit.lexing import Lexeme
from hotloop.source.frontends.fortran.lowering.sections import is_scalar
from hotloop.source.frontends.fortran.semantics.datatypes import CHARACTER
from hotloop.source.ir.editing import numeral
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Opaque
from hotloop.source.ir.loops import Evaluate, Node
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

_DESCRIPTOR = re.compile(
    r"""(?P<text>'[^']*'|"[^"]*")|(?P<scale>-?\d+p)|\d*[x/]|,|(?P<group>\d*)\(|(?P<end>\))"""
    r"|(?P<data>\d*)(?:e[sn]|[ifedglaboz])(?:\d+(?:\.\d+(?:e\d+)?)?)?"
)


@dataclass(frozen=True)
class Record:
    """What one output statement writes."""

    unit: Expression | None
    """None for `*`."""
    layout: Literal
    """A format that starts afresh after these items."""
    items: tuple[Expression, ...]

    def statement(self, items: Opaque) -> Call:
        if self.unit is None:
            return Call("<print>", (self.layout, items))
        return Call("<write>", (self.unit, self.layout, items))


def output_of(node: Node) -> Call | None:
    value = node.value if isinstance(node, Evaluate) else None
    return value if isinstance(value, Call) and value.name in ("<write>", "<print>") else None


def record_of(site: Site, node: Node) -> Record:
    """Raises `RefusalError` unless its format can serve any number of such records."""
    call, line = output_of(node), node.span.line
    if not (call and node.span.editable and all(it.span and it.span.editable for it in call.arguments)):
        raise RefusalError(f"line {line} is no plain output of values")
    tokens = site.style.between(node.span.start, node.span.end)
    unit, layout = _control(tokens, call.name[1:-1], line)
    arguments = list(call.arguments)
    number = None if unit == ["*"] else arguments.pop(0)
    if number and number.type.kind is not Kind.INTEGER:
        raise RefusalError(f"line {line} writes to a string")
    if len(layout) != 1 or not arguments[1:] or not isinstance(literal := arguments[0], Literal):
        raise RefusalError(f"line {line} writes no values by a format that can be read")
    items = tuple(arguments[1:])
    for it in items:
        is_one = it.type.kind in (Kind.INTEGER, Kind.REAL, Kind.LOGICAL) or it.type is CHARACTER
        if not (is_one and is_scalar(it)):
            raise RefusalError(f"an item at line {line} may be several values")
    return Record(number, _repeatable(site, literal, layout[0], len(items), line), items)


def _control(tokens: list[Lexeme], keyword: str, line: int) -> tuple[list[str], list[str]]:
    """The tokens of the unit and of the format."""
    words = [it.text for it in tokens]
    words = words[len(words) - [it.lower() for it in reversed(words)].index(keyword) :]
    if keyword == "print":
        unit, layout = ["*"], words[: words.index(",")] if "," in words else words
    else:
        specifiers, depth = list[list[str]]([[]]), 0
        for word in words[1:]:
            depth += (word == "(") - (word == ")")
            if depth < 0:
                break
            specifiers += [[]] if word == "," and not depth else []
            specifiers[-1] += [word] * bool(word != "," or depth)
        named = zip(specifiers, ("unit", "fmt"), strict=False)
        plain = [it[2:] if it[0].lower() == name and it[1:2] == ["="] else it for it, name in named]
        if len(specifiers) != 2 or any("=" in it for it in plain):
            raise RefusalError(f"line {line} is unformatted, or has a specifier that holds for one statement")
        unit, layout = plain
    if layout == ["*"]:
        raise RefusalError(f"line {line} is list-directed, so a longer list would not start new lines")
    return unit, layout


def _repeatable(site: Site, literal: Literal, written: str, items: int, line: int) -> Literal:
    """When a format runs out, it starts again at its last group, and keeps its scale factor."""
    is_string = literal.type is CHARACTER and written[0] in "'\"" and written[0] == written[-1]
    if not is_string and numeral(literal) is None:
        raise RefusalError(f"the format at line {line} is not written out")
    text = written[1:-1] if is_string else _labelled(site, int(written), line)
    count, has_groups = _items_in(re.sub(r"\s", "", text.lower()), line)
    if not count or (count != items if has_groups else items % count):
        raise RefusalError(f"the items at line {line} do not use up its format exactly")
    if not has_groups:
        return literal
    if not is_string:
        raise RefusalError(f"the FORMAT of line {line} would start again at its last group")
    return replace(literal, span=None, written=f"{written[0]}({text.strip()}){written[0]}")


def _labelled(site: Site, label: int, line: int) -> str:
    span = site.view.routine.span
    words = [it.text for it in site.style.between(span.start, span.end)]
    heads = (n for n, it in enumerate(words[1:], 1) if it.lower() == "format" and words[n - 1].isdigit())
    starts = [n + 1 for n in heads if int(words[n - 1]) == label]
    depth = 0
    for end in range(starts[0], len(words)) if len(starts) == 1 else ():
        depth += (words[end] == "(") - (words[end] == ")")
        if not depth:
            return "".join(words[starts[0] : end + 1])
    raise RefusalError(f"the FORMAT of line {line} was not found")


def _items_in(text: str, line: int) -> tuple[int, bool]:
    """How many items a format takes, and whether it has groups."""
    repeats, count, groups, at = [1], 0, 0, 0
    while at < len(text):
        found = _DESCRIPTOR.match(text, at)
        is_inside = len(repeats) > 1 or (not at and text[0] == "(")
        if not (found and is_inside) or (found["scale"] and count):
            raise RefusalError(f"the format at line {line} has a descriptor that may act on the next line")
        if found["group"] is not None:
            repeats.append(repeats[-1] * int(found["group"] or 1))
            groups += 1
        elif found["end"]:
            repeats.pop()
        elif found["data"] is not None:
            count += repeats[-1] * int(found["data"] or 1)
        at = found.end()
    return count, groups > 1
