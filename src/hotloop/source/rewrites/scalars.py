"""Where the text of a loop names a scalar or an element, for rewrites that put something else in its place."""

import re
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Span, Variable
from hotloop.source.ir.loops import Declare, Node, walk
from hotloop.source.rewrites.sites import Site

_NAME = re.compile(r"\b[A-Za-z_]\w*")


def declarator(site: Site, node: Declare) -> Span:
    """The `double s` of `double s = 0`."""
    written = site.dialect.text_of(node.span).partition("=")[0].rstrip()
    return replace(node.span, end=node.span.start + len(written))


def spellings(site: Site, variable: Variable, nodes: tuple[Node, ...]) -> tuple[Span, ...] | None:
    """Each use, and the declarator if it is declared here. None unless the text shows them all plainly."""
    spans = []
    for node in walk(nodes):
        if isinstance(node, Declare) and node.variable.key == variable.key:
            alone = rf"[\w\s:]*\b{re.escape(variable.name)}\s*=(?:[^,()]|\((?:[^()]|\([^()]*\))*\))*"
            if not (
                node.value and node.span.editable and re.fullmatch(alone, site.dialect.text_of(node.span))
            ):
                return None
            spans.append(declarator(site, node))
    for mention in mentions(nodes):
        span = mention.reference.span
        if mention.reference.variable.key == variable.key:
            if mention.addressed or mention.hidden or not span or not span.editable:
                return None
            if site.dialect.text_of(span).lower() != variable.name.lower():
                return None
            spans.append(span)
    return tuple(dict.fromkeys(spans))


def in_macro_arguments(site: Site, use: Use, element: str) -> list[Span]:
    """Where the arguments of a macro such as `MAX(a[i], x)` spell the element. Empty unless that is all its uses."""
    span = use.reference.span if use.reference else None
    if not span or not use.reference or not use.statement.start <= span.start < span.end <= use.statement.end:
        return []
    text, array = site.dialect.text_of(span), use.reference.variable.name
    variables = {it.reference.variable.name for it in mentions((use.node,))}
    if not all(word in variables or _only_operators(site, word) for word in _NAME.findall(text)):
        return []
    written = list(re.finditer(rf"(?<![\w.>]){re.escape(array)}\b(?:\[[^\[\]]*\])*", text))
    places = {
        it.place
        for it in site.analysis.uses
        if it.reference and it.reference.span == span and it.reference.variable.name == array
    }
    spelled = {it.group() for it in written}
    if len(spelled) != len(places) or any(it.count("[") != element.count("[") for it in spelled):
        return []
    own = (it for it in written if it.group() == element)
    return [replace(span, start=span.start + it.start(), end=span.start + it.end()) for it in own]


def _only_operators(site: Site, macro: str) -> bool:
    """The file defines it, from nothing but its arguments, numbers and arithmetic."""
    found = re.findall(rf"#[ \t]*define[ \t]+{macro}\b(\([^)]*\))?((?:\\\r?\n|.)*)", site.dialect.text)
    return bool(found) and all(
        set(_NAME.findall(body)) <= set(_NAME.findall(own)) and not re.search(r"[#&\[.]|->", body)
        for own, body in found
    )
