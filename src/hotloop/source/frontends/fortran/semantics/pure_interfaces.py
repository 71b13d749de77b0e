"""What the interface of a PURE procedure allows it to do, for calls whose body is out of sight."""

from collections.abc import Sequence

from hotloop.source.analysis.dependence.places import SHARED_DATA
from hotloop.source.analysis.effects.references import UNKNOWN_SUBSCRIPT
from hotloop.source.analysis.effects.summaries import Summary
from hotloop.source.frontends.fortran.semantics.datatypes import is_derived
from hotloop.source.frontends.fortran.semantics.symbols import Data, Symbol
from hotloop.source.frontends.fortran.structure.units import Unit
from hotloop.source.ir.expressions import Access, Index, Reference


def contract(unit: Unit, dummies: Sequence[Symbol]) -> Summary | None:
    """It may read all data of modules and COMMON blocks, and change only arguments that are not INTENT(IN)."""
    parameters, found = [], [Access(Reference(SHARED_DATA), writes=False)]
    for name, dummy in zip(unit.arguments, dummies, strict=True):
        entity = unit.declarations.entity(name)
        if not (isinstance(dummy, Data) and entity) or is_derived(dummy.type):
            return None
        if entity.attributes & {"pointer", "allocatable"}:
            return None
        place = Reference(dummy.variable, dummy.path + (Index(UNKNOWN_SUBSCRIPT),) * dummy.rank, dummy.type)
        parameters.append(dummy.variable)
        found.append(Access(place, writes=False))
        if entity.attributes.isdisjoint(("intent(in)", "value")):
            found.append(Access(place, writes=True))
    return Summary(tuple(parameters), tuple(found), stack=None)
