"""Tells gcc of glibc's vector versions of `exp` and its kin, which the headers declare only under -ffast-math."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.emit.edits import edit
from hotloop.source.frontends.c.libclang.options import C_SUFFIXES, CXX_SUFFIXES
from hotloop.source.ir.expressions import Call, Kind
from hotloop.source.ir.loops import Language, Loop, Node, walk
from hotloop.source.legality.openmp.threads import watches_arithmetic
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_FUNCTIONS = frozenset({"exp", "log", "sin", "cos", "pow"})
"""libmvec has had these from its start."""
_CONDITION = "#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__clang__) && !defined(__FAST_MATH__)"
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|endif|include)\w*.*\n", re.MULTILINE)
_COMMENT = "With these, gcc calls glibc's vector versions in the loops that it vectorises."


@dataclass(frozen=True)
class VectorFunctions(Transform):
    """For all loops of the file, so that the changes to several of them share one edit. Makes the site's."""

    verb = "vector functions"

    def apply(self, site: Site) -> Rewritten:
        source, style = site.view.source, site.style
        if not site.allowances.reorder:
            raise RefusalError("vector functions round differently, and the check states no tolerance")
        if watched := watches_arithmetic(site):
            raise RefusalError(f"vector functions do not keep to {listed(sorted(watched))}")
        if PurePath(source.file).suffix not in C_SUFFIXES | CXX_SUFFIXES:
            raise RefusalError("it is in a header, whose declarations would reach other files")
        loops = tuple(it for own in source.routines for it in walk(own.body) if isinstance(it, Loop))
        linkage = 'extern "C" ' * (source.language is Language.CXX)
        declarations = (
            f"{linkage}{kind} {name}({', '.join([kind] * (1 + name.startswith('pow')))}) __THROW "
            '__attribute__((const, simd("notinbranch")));'
            for name, kind in sorted(vectorisable_calls(loops))
        )
        lines = [_CONDITION, *style.comment(_COMMENT, ""), *declarations, "#endif"]
        at = _after_includes(site)
        view = site.view.with_edit(edit(at, at, "".join(style.newline + it for it in lines) + style.newline))
        return Rewritten(view, Verdict(reorders=True), "", (site.node,))


def vectorisable_calls(nodes: tuple[Node, ...]) -> set[tuple[str, str]]:
    """Each as the name of the C function and its type."""
    found = (it for it in calls(nodes) if isinstance(it, Call) and it.intrinsic and it.type.kind is Kind.REAL)
    named = ((it.name.removesuffix("f"), it.type.size) for it in found)
    return {
        (name + "f", "float") if size == 4 else (name, "double")
        for name, size in named
        if name in _FUNCTIONS and size in (4, 8)
    }


def _after_includes(site: Site) -> int:
    """The end of the last line that includes a file, or ends a condition, before any code."""
    style, depth, found = site.style, 0, 0
    code = style.between(0, len(style.text))[0].start
    comments = [it for it in style.lexed(style.text[:code]) if it.text.startswith(("/*", "//"))]
    for line in _DIRECTIVE.finditer(style.text, 0, code):
        if not any(it.start < line.end() <= it.end for it in comments):
            depth += (line[1] == "if") - (line[1] == "endif")
            found = found if depth or line[0].rstrip().endswith("\\") else line.end()
    if not found:
        raise RefusalError("the file includes nothing before its code, after which a declaration could stand")
    return found
