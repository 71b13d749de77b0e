"""Integers add up alike in any order, but a `typedef` or a template argument may be `float` in another build."""

import re
from functools import lru_cache

from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.emit.c import specifier_of
from hotloop.source.ir.expressions import Literal
from hotloop.source.ir.ranges import INT
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Holds, Verdict, assumed

_INTEGER = re.compile(
    r"(?:(?:std::)?(?:int|long|short|char|unsigned|signed|u?int\w*_t|s?size_t|ptrdiff_t)\b\s*)+"
)


def stays_integer(site: Site, use: Use) -> Verdict:
    name = specifier_of(use.reference) if use.reference and not site.flow.fortran else ""
    if not name or site.allowances.reorder or _is_integer(name, site.view.program.texts):
        return PROVEN
    return assumed(Holds(f"{name} is an integer type", Literal(1, INT, name=f"({name})0.5 == 0")))


@lru_cache(maxsize=64)
def _is_integer(name: str, texts: frozenset[bytes], depth: int = 4) -> bool:
    """By every definition of it in the project, active or not."""
    if _INTEGER.fullmatch(name):
        return True
    own = re.escape(name.rpartition(":")[2])
    forms = rf"\btypedef\s+([\w\s:]+?)\s+{own}\s*;|\busing\s+{own}\s*=\s*([^;]+);|#\s*define\s+{own}[ \t]+([\w \t:]+)"
    meanings = ["".join(it).strip() for text in texts for it in re.findall(forms, text.decode("latin-1"))]
    overridable = any(re.search(rf"\b(?:ifn?def|defined)[\s(]+{own}\b".encode(), text) for text in texts)
    return (
        bool(meanings and depth)
        and not overridable
        and all(_is_integer(it, texts, depth - 1) for it in meanings)
    )
