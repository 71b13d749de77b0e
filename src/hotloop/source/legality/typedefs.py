"""A `typedef` or a template argument may be `float`, or unsigned, in another build."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.emit.c import specifier_of
from hotloop.source.ir.editing import descendants, read_of
from hotloop.source.ir.expressions import Literal, Reference, Variable
from hotloop.source.ir.loops import Loop
from hotloop.source.ir.ranges import INT
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Holds, Verdict, assumed

_INTEGER = re.compile(
    r"(?:(?:std::)?(?:int|long|short|char|unsigned|signed|u?int\w*_t|s?size_t|ptrdiff_t)\b\s*)+"
)
_SIGNED = re.compile(r"(?:(?:std::)?(?:int|long|short|signed|int\w*_t|ssize_t|ptrdiff_t)\b\s*)+")


def stays_integer(site: Site, use: Use) -> Verdict:
    name = specifier_of(use.reference) if use.reference and not site.flow.fortran else ""
    if not name or site.allowances.reorder or _is_always(_INTEGER, name, site.view.program.texts):
        return PROVEN
    return assumed(Holds(f"{name} is an integer type", Literal(1, INT, name=f"({name})0.5 == 0")))


def stay_signed(site: Site, loops: Iterable[Loop], *others: Variable) -> Iterator[Verdict]:
    """For new bounds such as `n - 3`, which would wrap around."""
    if site.flow.fortran:
        return
    values = [*map(read_of, others)]
    for bounds in (it.bounds for it in loops if it.bounds):
        values += (it for it in descendants((read_of(bounds.index), bounds)) if isinstance(it, Reference))
    for name in dict.fromkeys(specifier_of(it) for it in values if it.type.signed):
        if name and not _is_always(_SIGNED, name, site.view.program.texts):
            yield assumed(Holds(f"{name} is signed", Literal(1, INT, name=f"({name})-1 < 0")))


@lru_cache(maxsize=64)
def _is_always(kind: re.Pattern[str], name: str, texts: frozenset[bytes], depth: int = 4) -> bool:
    """By every definition of it in the project, active or not."""
    if kind.fullmatch(name):
        return True
    own = re.escape(name.rpartition(":")[2])
    forms = rf"\btypedef\s+([\w\s:]+?)\s+{own}\s*;|\busing\s+{own}\s*=\s*([^;]+);|#\s*define\s+{own}[ \t]+([\w \t:]+)"
    meanings = ["".join(it).strip() for text in texts for it in re.findall(forms, text.decode("latin-1"))]
    overridable = any(re.search(rf"\b(?:ifn?def|defined)[\s(]+{own}\b".encode(), text) for text in texts)
    return (
        bool(meanings and depth)
        and not overridable
        and all(_is_always(kind, it, texts, depth - 1) for it in meanings)
    )
