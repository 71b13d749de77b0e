"""Loop-invariant code motion, for the calls and divisions that compilers leave in the loop."""

from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.ir.editing import read_of, substituted
from hotloop.source.ir.expressions import Expression, Variable
from hotloop.source.ir.loops import Assign, Block, Declare, Language, Loop, Node, walk
from hotloop.source.ir.ranges import identity
from hotloop.source.legality.invariants import Invariants, defined_by, require_room_before
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.temporaries import scoped, sharing, temporary


@dataclass(frozen=True)
class Hoist(Transform):
    """Makes the loop."""

    verb = "hoist"
    guarded: bool = True
    """Also the values that stay the same only if arrays do not overlap."""

    def apply(self, site: Site) -> Rewritten:
        require_room_before(site)
        search, anchor = Invariants(site), site.loop.span.anchor
        found = list(search.costly(self.guarded))
        if not found:
            raise RefusalError(next(iter(search.objections), "it holds no invariant call or division"))
        moved = {id(it.node): it.node for own in found for it in own.definitions}
        whole = {id(it.at.node): it.at.node for it in found if search.may_move(it.at)}
        moved |= whole
        variables: dict[str, Variable] = {}
        values: dict[str, Expression] = {}
        readers: dict[int, Expression] = {}
        for at in (it.at for it in found if id(it.at.node) not in moved):
            if (key := identity(at.value)) not in variables:
                variables[key] = temporary(site, at.value, taken=[it.name for it in variables.values()])
                values[key] = at.value
            readers[id(at.value)] = read_of(variables[key])
        definitions = [it for it in walk(site.loop.body) if id(it) in moved]
        declared = [*(it.variable for it in definitions if isinstance(it, Declare)), *variables.values()]
        loop = sharing(site, without(site.loop, set(moved), readers), declared)
        named = [it.name for it in (*filter(None, map(defined_by, whole.values())), *variables.values())]
        if not named:
            named = [it.name for it in filter(None, map(defined_by, definitions))]
        names = listed(named)
        comment = f"{names} {'are' if len(named) > 1 else 'is'} the same in every iteration."
        if not definitions:
            new = scoped(
                site, (*(Declare(variables[it], values[it], anchor) for it in values), loop), comment
            )
        elif not declared:
            new = (replace(definitions[0], comment=comment), *definitions[1:], loop)
        elif site.flow.fortran:
            sets = (Assign(read_of(variables[it]), values[it], anchor) for it in values)
            body = (*(Declare(it, None, anchor) for it in declared), *definitions, *sets, loop)
            new = (Block(body, anchor, comment=comment),)
        else:
            body = (*definitions, *(Declare(variables[it], values[it], anchor) for it in values), loop)
            _require_declarations_first(site, body)
            new = (Block(body, anchor, comment=comment),)
        return replace(replaced(site, new, required(it.verdict for it in found), f" {names}"), made=(loop,))


def _require_declarations_first(site: Site, body: tuple[Node, ...]) -> None:
    is_c89 = site.view.source.language is Language.C and not getattr(site.style, "has_c99", True)
    if is_c89 and any(isinstance(it, Assign) for it in body):
        raise RefusalError("the build asks for C89, in which no declaration may follow a statement")


def without(loop: Loop, gone: set[int], readers: dict[int, Expression]) -> Loop:
    """Without the statements of these identities, and with other expressions for those."""

    def change(part: Any) -> Any:
        if isinstance(part, tuple) and any(id(it) in gone for it in part):
            return tuple(substituted(it, change) for it in part if id(it) not in gone)
        return readers.get(id(part))

    return substituted(loop, change)
