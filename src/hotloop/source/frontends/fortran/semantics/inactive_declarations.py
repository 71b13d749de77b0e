"""Declarations in the cpp branches that a build skips, which may give a name other storage in the next build."""

import re
from collections.abc import Iterable, Iterator

from hotloop.source.frontends.fortran.semantics.declarations import Entity
from hotloop.source.frontends.fortran.structure.units import Unit

_SHARING = frozenset(
    {
        "equivalence",
        "pointer",
        "cray",
        "target",
        "volatile",
        "asynchronous",
        "save",
        "namelist",
        "threadprivate",
    }
)
_DECLARES = re.compile(rf"(?i)\b(?:{'|'.join(_SHARING)}|common|use|include|integer|real|double|dimension)")


def declaring(skipped: dict[int, list[str]]) -> Iterator[tuple[int, str]]:
    """The first line and the text of each skipped branch that may hold a declaration."""
    texts = ((line, "\n".join(lines)) for line, lines in skipped.items())
    return ((line, text) for line, text in texts if _DECLARES.search(text))


def unit_at(line: int, units: Iterable[Unit]) -> Unit | None:
    for unit in units:
        if unit.construct.opening.statement.line <= line <= unit.construct.last.line:
            return unit_at(line, (it for same in unit.contained.values() for it in same)) or unit
    return None


def conflicts(rival: Entity, own: Entity) -> bool:
    """A proof about the one declaration may not hold for the other. Precisions and extents may differ."""
    return bool(
        (rival.attributes & _SHARING) - own.attributes
        or rival.common not in (None, own.common)
        or (rival.shape and not own.shape)
        or (rival.type and own.type.startswith("integer") and not rival.type.startswith("integer"))
    )
