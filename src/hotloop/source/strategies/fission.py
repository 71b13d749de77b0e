"""Where to split a loop, so that a call or a recurrence no longer keeps the rest of it from being vectorised."""

from dataclasses import dataclass
from itertools import accumulate, groupby

from hotloop.source.analysis.dependence.assumptions import NoRepeats
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.nests import body_of, loose_jumps
from hotloop.source.ir.editing import descendants, numeral
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Opaque, Operation, Variable
from hotloop.source.ir.loops import Declare, Loop, Node, children
from hotloop.source.ir.ranges import Linear, combined
from hotloop.source.legality.ordering import carried
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.costs import UNROLLED, contiguous
from hotloop.source.transforms.loops.distribute import Distribute, repeatable
from hotloop.source.transforms.loops.expand import Expand, rows_of
from hotloop.source.transforms.loops.strips import MOST_ELEMENTS, StripMine

Nodes = tuple[Node, ...]
_CALL, _DIVISION, _LINK = 20.0, 4.0, 4.0
_LEAST_WORK = 8.0
"""These are in additions. Less work does not pay for a loop of its own."""
_MOST_PIECES, _MOST_SCALARS = 5, 12
_IN_LINE = frozenset(
    """abs fabs fabsf min max dmin1 dmax1 amin1 amax1 dabs real dble float int merge sign dsign copysign copysignf
    iand ior ieor ishft size lbound ubound""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Fission:
    draft: Draft
    vector: Nodes
    scalar: Nodes
    """These two are the new loops."""
    gain: float
    was_scalar: bool
    """No compiler vectorises the loop as it was, not even with a library of vector functions."""


def trips_as_written(loop: Loop) -> int | None:
    """With named constants at today's values."""
    if not loop.bounds or numeral(loop.bounds.step) != 1:
        return None
    count = Linear.of(loop.bounds.limit) - Linear.of(loop.bounds.first) + (loop.bounds.comparison == "<=")
    return _today(count)


def _today(count: Linear) -> int | None:
    values = [int(it.value.value) * factor for it, factor in count.terms if isinstance(it.value, Literal)]
    return count.constant + sum(values) if len(values) == len(count.terms) else None


def is_unrolled(loop: Loop) -> bool:
    return (trips_as_written(loop) or UNROLLED + 1) <= UNROLLED


def work_in(node: Node) -> float:
    """Its floating-point arithmetic."""
    inner = sum(map(work_in, children(node)))
    if isinstance(node, Loop):
        return inner * (trips_as_written(node) or 1)
    found = (it for it in descendants(getattr(node, "value", None)) if isinstance(it, Operation | Call))
    names = [
        getattr(it, "operator", None) or getattr(it, "name", "") for it in found if it.type.kind is Kind.REAL
    ]
    return (
        inner
        + bool(getattr(node, "operator", ""))
        + sum(_DIVISION if it in ("/", "sqrt") else 1 for it in names)
    )


def _obstacles(site: Site, node: Node) -> list[str]:
    """The functions in it that have no vector instruction."""
    has_errno = not site.flow.fortran and not {"-fno-math-errno", "-ffast-math", "-Ofast"} & {
        *site.style.options
    }
    found = []
    for part in descendants(node):
        if isinstance(part, Operation) and part.operator == "**" and part.operands[1].type.kind is Kind.REAL:
            found.append("the power")
        elif isinstance(part, Call) and part.intrinsic and part.name not in _IN_LINE:
            is_square = part.name[:3] == "pow" and getattr(part.arguments[-1], "value", 0) == 2
            is_root = "sqrt" in part.name and not has_errno
            found += [part.name] * (
                not (is_square or is_root or (part.name == "mod" and part.type.kind is Kind.INTEGER))
            )
        elif isinstance(part, Call) and not part.intrinsic and not _will_be_inlined(site, part):
            found.append(part.name)
    return found


def _will_be_inlined(site: Site, call: Call) -> bool:
    """By the compiler, and without leaving a call or a loop behind."""
    callees = site.view.callees(call)
    parts = (it for own in callees for it in descendants(own.routine.body))
    is_plain = not any(
        isinstance(it, Loop) or (isinstance(it, Call) and it.name not in _IN_LINE) for it in parts
    )
    return bool(call.value) or (is_plain and any(it.source.file == site.view.source.file for it in callees))


def _recurrences(site: Site, body: Nodes) -> dict[int, str]:
    """By their numbers, the statements from the first to the last that a recurrence passes through."""
    found: dict[int, str] = {}
    keys = [{it.reference.variable.key for it in mentions((node,))} for node in body]
    sets = [{it.reference.variable.key for it in mentions((node,)) if it.writes} for node in body]
    for it in carried(site):
        variable = it.first.place.variable
        is_sum = it.update == "+" and not it.first.place.legs
        if (it.certain or isinstance(it.separation, NoRepeats)) and not is_sum:
            first = next((n for n, own in enumerate(keys) if variable.key in own), 0)
            last = max((n for n, own in enumerate(sets) if variable.key in own), default=-1)
            found |= dict.fromkeys(range(first, last + 1), f"the update of {variable.name}")
    return found


def _serial(site: Site, body: Nodes, chains: dict[int, str]) -> list[str]:
    """For each statement, what keeps it from being vectorised. A stretch that is too small joins those."""
    causes = [next(iter(_obstacles(site, it)), chains.get(n, "")) for n, it in enumerate(body)]
    for is_serial, own in groupby(range(len(body)), lambda n: bool(causes[n])):
        numbers = list(own)
        if not is_serial and sum(work_in(body[n]) for n in numbers) < _LEAST_WORK:
            for n in numbers:
                causes[n] = next(filter(None, causes), "")
    return causes


def _crossing(site: Site, pieces: list[Nodes]) -> list[Variable]:
    """The temporaries whose values, or whose declarations, pass from one piece to a later one."""
    again = repeatable(site)
    known = {key for it in again if getattr(it, "value", None) for key in site.flow.summary(it).changed}
    tied = {it.variable.key for it in body_of(site.loop) if isinstance(it, Declare) and it.value}
    found: dict[str, Variable] = {}
    for variable in (it.variable for it in site.analysis.temporaries if it.variable.key not in known):
        key, users = variable.key, []
        for piece in pieces:
            summary = site.flow.sequence(tuple(it for it in piece if not any(it is own for own in again)))
            users += [summary] * (key in summary.changed | summary.exposed)
        is_scalar = variable.type.kind is not Kind.ARRAY and key not in tied
        if any(key in it.exposed or not is_scalar for it in users[1:]):
            found[key] = variable
    return list(found.values())


def _elements(site: Site, variables: list[Variable]) -> Expression | None:
    """How many the arrays among them have, those of one size counted once."""
    sizes = dict[Linear, None]()
    today = 0
    for rows in filter(None, (rows_of(site, it) for it in variables)):
        extents = [Linear.of(last) - Linear.of(first) + 1 for first, last in rows]
        sizes[Linear.of(combined("*", *(it.expression() for it in extents)))] = None
        count = 1
        for extent in extents:
            count *= _today(extent) or MOST_ELEMENTS + 1
        today += count
    if today > MOST_ELEMENTS:
        raise RefusalError("its private arrays are too large to keep one for each iteration of a strip")
    named = [
        it
        for it in sizes
        if any(
            isinstance(own, Literal) and own.name
            for term, _ in it.terms
            for own in descendants(getattr(term.value, "form", None) or term.value)
        )
    ]
    return sum(named[1:], named[0]).expression() if named else None


def fissioned(draft: Draft, loop: Node) -> Fission | None:
    """None where nothing is to gain. Raises `RefusalError`."""
    site = draft.site(loop)
    body = body_of(site.loop)
    if len(body) < 2 or any(loose_jumps(body)) or sum(map(work_in, body)) < _LEAST_WORK:
        return None
    if any(isinstance(it, Opaque) and it.effects is None for it in descendants(body)):
        return None
    if not contiguous(site):
        return None
    chains = _recurrences(site, body)
    causes = _serial(site, body, chains)
    groups = [
        (bool(kind), tuple(it for _, it in own))
        for kind, own in groupby(zip(causes, body, strict=True), lambda it: bool(it[0]))
    ]
    crossing = _crossing(site, [it for _, it in groups]) if len(groups) > 1 else []
    if not 1 < len(groups) <= _MOST_PIECES or len(crossing) > _MOST_SCALARS:
        return None
    saved = (
        sum(work_in(it) for is_serial, own in groups if not is_serial for it in own) / 2 - len(crossing) / 2
    )
    total = sum(map(work_in, body)) + sum(_CALL * len(_obstacles(site, it)) for it in body) + _LINK
    cause = next(filter(None, causes))
    reason = f"The loop is split around {cause}, so that the rest is vectorised."
    keys = {it.key for it in crossing}
    sizes = [
        sum(not (isinstance(it, Declare) and not it.value and it.variable.key in keys) for it in own)
        for _, own in groups
    ]
    if crossing or site.loop.directives:
        draft = draft.then(StripMine(reason, _elements(site, crossing)), loop)
        draft = draft.then(Expand(tuple(it.name for it in crossing))) if crossing else draft
        loop, reason = draft.made[0], ""
    draft = draft.then(Distribute(tuple(accumulate(sizes[:-1])), repeats=True, reason=reason), loop)
    pairs = list(zip(groups, draft.made, strict=True))
    vector, scalar = (
        tuple(it for (is_serial, _), it in pairs if is_serial is side) for side in (False, True)
    )
    calls = any(isinstance(it, Call) and not it.intrinsic for it in descendants(body))
    return Fission(draft, vector, scalar, saved / total, bool(chains) or calls)
