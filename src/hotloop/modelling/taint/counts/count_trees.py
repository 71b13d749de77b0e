"""A run as a tree of calls and loops with their counts, which can be laid over that of another run."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from hotloop.lab.loopcounts.contexts import NOWHERE, Context
from hotloop.lab.profiling.names import is_outlined
from hotloop.lab.profiling.samples import Address
from hotloop.modelling.taint.counts.code import Code, PlacedCycle
from hotloop.modelling.taint.observation import LoopSite, MessageSite, ObservedRoutine


@dataclass(eq=False, slots=True)
class Tally:
    site: ObservedRoutine | LoopSite | MessageSite | None
    """None for a library's function."""
    entries: int
    trips: int = 0
    """For an MPI call, the sum of its counts."""
    lengths: int | None = None
    """The set of the numbers of trips that its entries made, as bits, where that is known."""
    children: dict[Hashable, "Tally"] = field(default_factory=dict)

    @property
    def mean(self) -> float:
        return self.trips / max(self.entries, 1)

    def walk(self) -> Iterator["Tally"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def joined(roots: Iterable[Context]) -> Context:
    """Several threads or ranks as one."""
    root = Context(NOWHERE)
    for each in roots:
        root.add(each)
    return root


def place_workers(root: Context, code: Code) -> None:
    """Move what OpenMP's workers did to where the region was opened.

    If that was in several contexts, the share of the thread that opened it has to stand for all."""
    workers = [call for call in root.calls if is_outlined(code.symbol(call[2]))]
    shares = [root.calls.pop(call) for call in workers]
    openers: dict[Address | str, list[Context]] = {share.function: [] for share in shares}
    for context in root.walk():
        if context.function in openers:
            openers[context.function].append(context)
    for share in shares:
        if len(found := openers[share.function]) == 1:
            found[0].add(share)


def _loop(context: Context, placed: PlacedCycle, library: LoopSite | None) -> Tally:
    cycle = placed.cycle
    entries, stays = context.total(cycle.entries).count, context.total(cycle.stays)
    lengths = stays.lengths | (stays.streaks < entries) if len(cycle.stays) == 1 and placed.steady else None
    return Tally(placed.site or library, entries, context.total(cycle.trips).count, lengths)


def tally(context: Context, code: Code, caller: ObservedRoutine | None = None) -> Tally:
    """`caller` is the nearest function of the project's above this context."""
    start = context.function
    assert isinstance(start, Address)
    routine = code.routine(start)
    owner = routine or caller
    library = LoopSite(owner, owner.file, owner.line, library=True) if owner else None
    call = body = Tally(routine, context.entered.count)
    if context.recursions:
        site = LoopSite(routine, routine.file, routine.line, recursion=True) if routine else library
        body = call.children["recursion"] = Tally(site, call.entries, call.entries + context.recursions)

    loops: dict[Address | None, Tally] = {None: body}
    innermost: dict[Address, Tally] = {}
    for placed in code.loops(start):
        if placed.outer in loops and (loop := _loop(context, placed, library)).entries:
            if not placed.steady:  # which threads get any of its trips is a matter of chance
                reached = loops[placed.outer].trips if placed.outer else call.entries
                loop.entries = max(loop.entries, reached)
            key = (placed.site.line, placed.site.column) if placed.site else placed.cycle.header
            siblings = loops[placed.outer].children
            loops[placed.cycle.header] = siblings[(key, len(siblings)) if key in siblings else key] = loop
            innermost.update(dict.fromkeys(placed.cycle.blocks, loop))
    for made, callee in context.calls.items():
        siblings, sent = innermost.get(made[0], body).children, callee.entered
        if not isinstance(callee.function, str):
            siblings[code.call_key(made)] = tally(callee, code, owner)
        elif owner:
            file, line = code.place(made[1]) or (owner.file, owner.line)
            message = MessageSite(owner, file, line, callee.function)
            siblings[code.call_key(made)] = Tally(message, sent.count, sent.streaks, sent.lengths)
    return call


def overlaid(first: Tally, *others: Tally) -> Iterator[tuple[Tally, ...]]:
    """The loops and MPI calls that all these trees have in the same context."""
    if isinstance(first.site, LoopSite | MessageSite):
        yield first, *others
    for key, child in first.children.items():
        if all(key in other.children for other in others):
            yield from overlaid(child, *(other.children[key] for other in others))
