"""Finds scratch arrays: those that every iteration fills before it reads them."""

from collections.abc import Sequence

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.dependence.places import apart
from hotloop.source.analysis.dependence.polynomials import Monomial, Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.dependence.values import Values
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.analysis.shapes import constant_shape
from hotloop.source.ir.expressions import Index, Literal, Storage
from hotloop.source.ir.loops import Declare, Loop, walk

_MOST_USES = 200


def scratch_scope(uses: Sequence[Use], root: Loop, flow: Flow, private: bool) -> tuple[Loop, ...]:
    """The loops in each of whose iterations the array of these uses starts afresh, if there are any.

    `private` says that the root's directive ends the array's life with the loop.
    """
    variable = uses[0].place.variable
    if len(uses) > _MOST_USES or not all(
        _plain(use) and use.place.shape == uses[0].place.shape for use in uses
    ):
        return ()
    if not private and (
        variable.escapes or variable.storage is not Storage.LOCAL or _used_elsewhere(uses, root, flow)
    ):
        return ()
    if variable.like:  # A transform has given it an element for each iteration.
        return ()
    loops = uses[0].run.loops
    for use in uses:
        loops = tuple(a for a, b in zip(loops, use.run.loops, strict=False) if a is b)
    reads = [(n, use) for n, use in enumerate(uses) if not use.writes]
    certain = [
        (n, it, it.place.constants) for n, it in enumerate(uses) if it.writes and _always(it, len(loops))
    ]

    def earlier(position: int, wanted: tuple[int | None, ...]) -> list[Use]:
        return [write for n, write, constants in certain if n < position and not apart(constants, wanted)]

    if reads and _is_filled_alike(uses, len(loops), flow, private):
        return loops
    covered = all(_covered(read, earlier(n, read.place.constants), flow) for n, read in reads)
    return loops if reads and covered else ()


def _is_filled_alike(uses: Sequence[Use], depth: int, flow: Flow, private: bool) -> bool:
    """Every iteration first sets the same elements, so that no other element ever has a value to read."""
    key, count = uses[0].place.variable.key, sum(it.writes for it in uses)
    writes, reads = uses[:count], uses[count:]
    values = (it for it in walk(flow.routine.body) if isinstance(it, Declare) and it.value)
    if any(it.writes for it in reads) or not (private or all(it.variable.key != key for it in values)):
        return False
    for write in writes:
        own = write.counters[depth:]
        picks = (*write.place.subscripts, *(it for counter in own for it in counter.conditions))
        is_fixed = all(
            isinstance(symbol.expression, Literal) or any(symbol == it.index for it in own)
            for value in picks
            for symbol in value.symbols()
        )
        overlaps = any(it is counter for read in reads for it in read.counters for counter in own)
        if not (is_fixed and _always(write, depth)) or overlaps:
            return False
    return bool(writes)


def _plain(use: Use) -> bool:
    subscripts = use.place.subscripts
    return bool(subscripts) and not use.place.wanders and not use.implied


def _used_elsewhere(uses: Sequence[Use], root: Loop, flow: Flow) -> bool:
    key = uses[0].place.variable.key
    everywhere, here = (
        sum(it.reference.variable.key == key for it in mentions(nodes))
        for nodes in (flow.routine.body, (root,))
    )
    return everywhere > here or flow.named_in_unread_code(uses[0].place.variable)


def _always(write: Use, depth: int) -> bool:
    """It happens in every iteration that the bounds describe."""
    exact = all(len(it.conditions) == 2 and it.step in (1, -1) for it in write.counters[depth:])
    is_known = write.reference and all(it.affine for it in write.place.subscripts)
    return bool(exact and is_known and write.sure) and not any(loose_jumps(write.run.nodes))


def _whole_dimensions(write: Use) -> list[bool]:
    """Those of which an array assignment sets every element. None do if it takes only a part of another."""
    whole = [it.whole for it in write.reference.path if isinstance(it, Index)] if write.reference else []
    sweeps = sum(it.loop.kind in ("elemental", "array") for it in write.counters)
    return whole if sum(whole) == sweeps > 0 else [False] * len(write.place.subscripts)


def _within_bounds(use: Use, flow: Flow) -> list[Polynomial]:
    """Values that are not negative, since an element that is read exists."""
    shape = constant_shape(use.reference, flow.source) if use.reference else ()
    value = Values(frozenset(), frozenset()).integer
    return [
        it
        for subscript, (lower, upper) in zip(reversed(use.place.subscripts), shape, strict=False)
        if subscript.affine
        for it in (subscript - value(lower), value(upper) - subscript)
    ]


def _covered(read: Use, writes: list[Use], flow: Flow) -> bool:
    """Each element that is read was written earlier in the same iteration of the loops around both."""
    import islpy as isl

    names: dict[tuple[int, Monomial], str] = {}

    def elements(use: Use, shared: int) -> tuple[list[str], str]:
        own: list[str] = []

        def text(value: Polynomial) -> str:
            terms = ["0"]
            for monomial, factor in value.terms:
                apart = any(symbol.depth is not None and symbol.depth >= shared for symbol in monomial)
                name = names.setdefault((id(use) * apart, monomial), f"x{len(names)}") if monomial else ""
                own.extend([name] * (apart and name not in own))
                terms.append(f"{factor:+}{name}")
            return " ".join(terms)

        free = [not it.affine for it in use.place.subscripts] if use is read else _whole_dimensions(use)
        counters = use.counters if use is read else use.counters[shared : len(use.counters) - sum(free)]
        limits = [it for counter in counters for it in counter.conditions]
        limits += _within_bounds(read, flow) if use is read else ()
        constraints = [f"{text(it)} >= 0" for it in (*limits, *use.guards)]
        constraints += [f"e{n} = {text(it)}" for n, it in enumerate(use.place.subscripts) if not free[n]]
        return own, " and ".join(constraints) or "0 = 0"

    wanted = elements(read, len(read.counters))[1]
    given = [
        elements(it, sum(a is b for a, b in zip(it.counters, read.counters, strict=False))) for it in writes
    ]
    private = {name for own, _ in given for name in own}
    axes = [
        *(name for name in names.values() if name not in private),
        *(f"e{n}" for n in range(len(read.place.subscripts))),
    ]
    parts = [f"(exists {', '.join(own)} : {text})" if own else f"({text})" for own, text in given]
    space = f"[{', '.join(axes)}]"
    return bool(parts) and bool(
        isl.Set(f"{{ {space} : {wanted} }}").is_subset(isl.Set(f"{{ {space} : {' or '.join(parts)} }}"))
    )
