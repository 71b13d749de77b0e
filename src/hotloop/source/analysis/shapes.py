"""The bounds of a local array, as its declaration writes them."""

import re
from pathlib import PurePath

from hotloop.source.ir.editing import constants_in, descendants, plus
from hotloop.source.ir.expressions import Expression, Index, Literal, Reference, Variable
from hotloop.source.ir.loops import SourceFile
from hotloop.source.ir.ranges import INT

Shape = tuple[tuple[Expression, Expression], ...]


def constant_shape(element: Reference, source: SourceFile) -> Shape:
    """The first and last subscript of each dimension, the contiguous one first. Empty unless all are constants."""
    array, steps = element.variable, [it for it in element.path if isinstance(it, Index) and not it.loose]
    if len(steps) != len(element.path):
        return ()
    if source.language.is_fortran:
        shape = tuple((a, b) for a, b in array.shape if isinstance(a, Literal) and isinstance(b, Literal))
        is_whole = len(shape) == len(array.shape) == len(steps)
        return shape if is_whole and _has_no_macro(array, shape, source) else ()
    span = array.declared
    text = source.text[span.start : span.end].decode("latin-1") if span and span.editable else ""
    declarator = re.search(rf"\b{re.escape(array.name)}((?:\s*\[\s*\w+\s*\])+)\s*$", text)
    words = re.findall(r"\w+", declarator[1]) if declarator else []
    extents = [it.extent for it in steps if isinstance(it.extent, Literal)]
    if not len(words) == len(extents) == len(steps):
        return ()
    named = (
        Literal(it.value, INT, name=word * (not word.isdigit()))
        for word, it in zip(words, extents, strict=True)
    )
    return tuple((Literal(0, INT), plus(it, -1)) for it in named)[::-1]


def _has_no_macro(array: Variable, shape: Shape, source: SourceFile) -> bool:
    """Fortran's front end reads bounds after the preprocessor, and so takes a macro for a numeral."""
    if not array.home or PurePath(array.home[0]).name != PurePath(source.file).name:
        return False
    text = source.text.decode("latin-1").lower().split("\n", array.home[1] - 1)[-1]
    bounds = re.search(rf"\b{re.escape(array.name)}\b\s*(\([^()]*\))?", text)
    attribute = re.search(r"\bdimension\s*(\([^()]*\))", text[: bounds.start()]) if bounds else None
    written = (bounds and bounds[1]) or (attribute and attribute[1])
    named = {own.name for it in descendants(shape) if isinstance(it, Literal) for own in constants_in(it)}
    return bool(written) and named.issuperset(re.findall(r"[a-z_]\w*", written or ""))
